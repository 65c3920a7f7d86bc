"""What `pages` times. Each group returns `{name: job}` for the names that are `wanted`."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from django.db import connection, connections, transaction
from django.test import Client

from benchmarks import page_groups
from benchmarks.pages import Job, fetch
from benchmarks.plant_files import ROWS, import_rows, rows_of
from benchmarks.step_posts import TAKERS, Post, tries_of_each_step
from frame.accounts.tokens import issue_token
from frame.api.viewset import Route, viewset_of
from frame.records.models import Scope, User
from harness.every_page import PEOPLE
from qms.celery import app, periodic_schedule

Jobs = dict[str, Job]
Wanted = Callable[[str], object]
ROWS_AT_ONCE = 100
AS_HISTORY = ("procedures", "training", "changes", "complaints", "recalls", "organisms", "stability_studies")
BULK = {
    "shipments": ("shipments/bulk", "shipments"),
    "stability_results": ("stability-pulls/results", "results"),
    "environment_results": ("sampling-points/results", "results"),
}
OTHER_BODY = ("files.import.map", "records.user.add")
"""What is typed on the pages of these does not suit the API."""
NOT_TIMED = ("apps.demo", "apps.streams", "apps.grading", "frame.audit", "frame.health")
"""Tasks that have a benchmark of their own, or that need what a copied site lacks, such as a sealed trail."""


class Clients:
    """Someone's browser and token, on whichever site is being timed."""

    def __init__(self, sites: list[Any]) -> None:
        self.sites, self._clients = sites, {}
        for site in sites:
            connections["default"] = site
            for user in User.objects.filter(username__in=[*PEOPLE, *TAKERS]):
                token = issue_token(user, account=user, name="benchmark", scopes=[Scope.ALL], days=1)
                client = self._clients[site, user.pk] = Client(
                    headers={"Authorization": f"Bearer {token.secret}"}
                )
                client.force_login(user, "django.contrib.auth.backends.ModelBackend")

    def of(self, user: User) -> Client:
        return self._clients[connections["default"], user.pk]


def _undone(work: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    """Roll it back, so that it can be repeated. What it would have handed to a worker is not run."""
    with transaction.atomic():
        outcome = work(*arguments, **named)
        connection.check_constraints()
        transaction.set_rollback(True)
    return outcome


def _opening(group: Callable[[], page_groups.Pages]) -> Callable[[Clients, Wanted], Jobs]:
    def jobs(clients: Clients, wanted: Wanted) -> Jobs:
        def open_as(user: User, url: str) -> None:
            fetch(clients.of(user), url)

        return {name: partial(open_as, *page) for name, page in group().items() if wanted(name)}

    return jobs


pages, documents = _opening(page_groups.pages), _opening(page_groups.printed)
reviews, exports = _opening(page_groups.reviews), _opening(page_groups.exports)


def _post_page(clients: Clients, post: Post) -> bool:
    client = clients.of(post.user)
    answer = _undone(client.post, *post.on_its_page())
    client.cookies.pop("messages", None)
    return answer.status_code == 302


def _post_api(clients: Clients, user: User, url: str, body: Any, post: Post | None = None) -> None:
    encoded = {"data": body | post.uploads()} if post and post.files else {"content_type": "application/json"}
    answer = _undone(clients.of(user).post, url, **{"data": body} | encoded)
    assert answer.status_code < 300, answer.text[:300]


@cache
def _accepted(clients: Clients, wanted: Wanted) -> list[Post]:
    """Return the first try of each step that its page accepts."""
    found = {
        step.key: next((post for post in tries if _post_page(clients, post)), None)
        for step, tries in tries_of_each_step()
        if wanted(step.key)
    }
    left = [key for key, post in found.items() if not post]
    print(
        f"\n{len(left)} of {len(found)} steps found no record or no input to be taken with: {', '.join(left)}."
    )
    return [post for post in found.values() if post]


def steps(clients: Clients, wanted: Wanted) -> Jobs:
    def take(post: Post) -> None:
        assert _post_page(clients, post), "It was refused."

    posts = _accepted(clients, wanted)
    for site in clients.sites:  # A browser has the revision from the page, so finding it is not timed.
        connections["default"] = site
        for post in posts:
            post.on_its_page()
    return {post.step.key: partial(take, post) for post in posts}


def api(clients: Clients, wanted: Wanted) -> Jobs:
    prefixes = {route.viewset: route.key for route in Route.all()}
    found = {
        post.step.key: partial(_post_api, clients, post.user, post.in_the_api(prefix), post.values, post)
        for post in _accepted(clients, wanted)
        if not post.step.signs
        and post.step.key not in OTHER_BODY
        and (prefix := prefixes.get(viewset_of(post.step.model)))
    }
    for kind, (path, key) in BULK.items():
        if wanted(name := f"{path}, {ROWS_AT_ONCE} rows"):
            body = {key: rows_of(kind, "B", ROWS_AT_ONCE)}
            found[name] = partial(_post_api, clients, _sender(kind), f"/api/v1/{path}/", body)
    return found


def _sender(kind: str) -> User:
    return User.objects.get(username="analyst" if kind.endswith("_results") else "qa")


def files(clients: Clients, wanted: Wanted) -> Jobs:
    found: Jobs = {}
    for kind in ROWS:
        if wanted(name := f"{kind}, {ROWS_AT_ONCE} rows"):
            rows, is_history = rows_of(kind, "B", ROWS_AT_ONCE), kind in AS_HISTORY
            found[name] = partial(_undone, import_rows, _sender(kind), kind, rows, is_history=is_history)
    return found


def tasks(clients: Clients, wanted: Wanted) -> Jobs:
    """They are not rolled back, so they run only when asked for. Some find a backlog that the copies left."""
    app.loader.import_default_modules()
    names = sorted({each["task"] for each in periodic_schedule().values()})
    return {name: app.tasks[name] for name in filter(wanted, names) if not name.startswith(NOT_TIMED)}
