"""What `pages` times. Each group returns `{name: job}` for the names that are `wanted`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from io import StringIO
from typing import Any

from django.core.management import call_command, get_commands
from django.db import connection, connections
from django.test import Client

from benchmarks import page_groups
from benchmarks.pages import Job, Work, fetch
from benchmarks.plant_files import ROWS, import_rows, rows_of
from benchmarks.step_posts import Post, note_ids_in_use, undone
from benchmarks.step_search import TAKERS, StepSearch
from frame.accounts.tokens import issue_token
from frame.api.viewset import Route, viewset_of
from frame.imports.kinds import kinds
from frame.records.models import Scope, User
from harness.advisor_cases import ENCODER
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
OTHER_BODY = ("files.import.map",)
COMMANDS = (f"use_encoder {ENCODER}", "use_encoder", "reset_login_methods qa --reason Lost")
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


def _undone(work: Callable[..., Any], *arguments: Any, **named: Any) -> Job:
    @contextmanager
    def job() -> Iterator[Work]:
        with undone():
            yield lambda: (work(*arguments, **named), connection.check_constraints())

    return job


def _leaves_out(what: str, names: Iterable[str], wanted: Wanted) -> None:
    if left := sorted(filter(wanted, names)):
        print(f"\nNot timed, {len(left)} {what}: {', '.join(left)}.")


def _opening(group: Callable[[], page_groups.Pages]) -> Callable[[Clients, Wanted], Jobs]:
    def jobs(clients: Clients, wanted: Wanted) -> Jobs:
        def open_as(user: User, url: str) -> None:
            fetch(clients.of(user), url)

        return {
            name: partial(nullcontext, partial(open_as, *page))
            for name, page in group().items()
            if wanted(name)
        }

    return jobs


pages, documents = _opening(page_groups.pages), _opening(page_groups.printed)
reviews, exports = _opening(page_groups.reviews), _opening(page_groups.exports)


@contextmanager
def _on_its_page(clients: Clients, post: Post) -> Iterator[Work]:
    def take() -> None:
        answer = client.post(post.on_its_page(), data)
        connection.check_constraints()
        assert answer.status_code == 302 or post.step.respond, "It was refused."

    client = clients.of(post.user)
    with post.made_ready() as data:
        yield take
    client.cookies.pop("messages", None)


def _post_api(clients: Clients, user: User, url: str, body: Any, files: Any = None) -> None:
    encoded = {"data": body | files} if files else {"content_type": "application/json"}
    answer = clients.of(user).post(url, **{"data": body} | encoded)
    assert answer.status_code < 300, answer.text[:300]


@contextmanager
def _in_the_api(clients: Clients, post: Post, prefix: str) -> Iterator[Work]:
    with post.made_ready():
        url = post.in_the_api(prefix)
        with _undone(_post_api, clients, post.user, url, post.values, post.uploads())() as work:
            yield work


@cache
def _accepted(clients: Clients, wanted: Wanted) -> list[Post]:
    for site in reversed(clients.sites):
        connections["default"] = site
        note_ids_in_use()
    search = StepSearch(wanted)
    search.run()
    what = f"of {len(search.left) + len(search.found)} steps, for which no record or no input was found"
    _leaves_out(what, (step.key for step in search.left), wanted)
    return search.found


def steps(clients: Clients, wanted: Wanted) -> Jobs:
    return {post.step.key: partial(_on_its_page, clients, post) for post in _accepted(clients, wanted)}


def api(clients: Clients, wanted: Wanted) -> Jobs:
    prefixes = {route.viewset: route.key for route in Route.all()}
    _leaves_out("steps whose page takes other input than the API", OTHER_BODY, wanted)
    found: Jobs = {
        post.step.key: partial(_in_the_api, clients, post, prefix)
        for post in _accepted(clients, wanted)
        if not post.step.signs
        and post.step.key not in OTHER_BODY
        and (prefix := prefixes.get(viewset_of(post.step.model)))
    }
    for kind, (path, key) in BULK.items():
        if wanted(name := f"{path}, {ROWS_AT_ONCE} rows"):
            body = {key: rows_of(kind, "B", ROWS_AT_ONCE)}
            found[name] = _undone(_post_api, clients, _sender(kind), f"/api/v1/{path}/", body)
    return found


def _sender(kind: str) -> User:
    return User.objects.get(username="analyst" if kind.endswith("_results") else "qa")


def files(clients: Clients, wanted: Wanted) -> Jobs:
    """Each goes through `qms import`."""
    _leaves_out("kinds of file", set(kinds) - set(ROWS), wanted)
    found: Jobs = {}
    for kind in ROWS:
        if wanted(name := f"{kind}, {ROWS_AT_ONCE} rows"):
            rows, is_history = rows_of(kind, "B", ROWS_AT_ONCE), kind in AS_HISTORY
            found[name] = _undone(import_rows, _sender(kind), kind, rows, is_history=is_history)
    return found


def commands(clients: Clients, wanted: Wanted) -> Jobs:
    """Starting Python and Postgres is left out, as it takes the same time at any size."""
    ours = {name for name, app in get_commands().items() if app.startswith(("apps.", "frame."))}
    _leaves_out("commands", ours - {"import_file", *(line.split()[0] for line in COMMANDS)}, wanted)
    return {
        line: _undone(call_command, *line.split(), stdout=StringIO()) for line in filter(wanted, COMMANDS)
    }


def tasks(clients: Clients, wanted: Wanted) -> Jobs:
    """They are rolled back too, so each round finds the same backlog that the copies left."""
    app.loader.import_default_modules()
    names = sorted({each["task"] for each in periodic_schedule().values()})
    left = [name for name in names if name.startswith(NOT_TIMED)]
    _leaves_out("tasks", left, wanted)
    return {name: _undone(app.tasks[name]) for name in filter(wanted, names) if name not in left}
