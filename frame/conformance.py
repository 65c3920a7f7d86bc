"""The checks that every record type must pass. Call them from a test, once it has made some records.

They look at the records that there are, so make one in each status. Nothing that they try is kept.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db import DatabaseError, transaction
from django.test import Client
from django.urls import NoReverseMatch, reverse

from frame.api.viewset import Route
from frame.records.forms import ReasonForm, StepForm
from frame.records.models import AuditEntry, Record, User
from frame.records.refusals import Refused
from frame.records.roles import Role
from frame.records.signing import Proof
from frame.workflow.queues import Group, Queue, queues_of
from frame.workflow.standing import Standing
from frame.workflow.steps import Step, steps_of
from frame.workflow.workflows import Workflow


def check_record_type(model: Any, people: Sequence[User]) -> None:
    """Raise an `AssertionError` that lists what is wrong. `people` should hold every role between them."""
    if not model.objects.exists():
        raise AssertionError(f"Make some {model._meta.verbose_name_plural} first.")
    if faults := [*trail_faults(model), *access_faults(model, people), *queue_faults(model, people)]:
        raise AssertionError("\n".join(faults))


def trail_faults(model: Any) -> Iterator[str]:
    if not issubclass(model, Record):
        yield f"{model.__name__} is no Record, so it has no audit trail."
        return
    workflow = Workflow.find(model)
    for record in model.objects.all():
        first = (
            AuditEntry.objects.filter(table_name=model._meta.db_table, row_id=record.pk)
            .order_by("pk")
            .first()
        )
        if first is None or first.actor.startswith("database:"):
            yield f"The trail does not say who made {record}. Write it in a service."
        row = model.objects.filter(pk=record.pk)
        if not model.deletable and _database_allows(lambda: row._raw_delete(row.db)):  # noqa: B023
            yield f"{record} can be deleted."
        for status, _label in model._meta.get_field("status").flatchoices if workflow else ():
            is_declared = status == record.status or (
                workflow and (record.status, status) in workflow.moves()
            )
            if not is_declared and _database_allows(lambda: row.update(status=status)):  # noqa: B023
                yield f"{record} can go from {record.status} to {status}, which no step declares."


def _database_allows(write: Any) -> bool:
    try:
        with _undone():
            write()
    except DatabaseError:
        return False
    return True


@contextmanager
def _undone() -> Iterator[None]:
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def access_faults(model: Any, people: Sequence[User]) -> Iterator[str]:
    record = model.objects.earliest("pk")
    prefixes = [
        route.key for route in Route.all() if getattr(route.viewset, "model", lambda: None)() is model
    ]
    reading = [
        model.list_url(),
        record.url("change"),
        *(reverse(f"api:{prefix}-list") for prefix in prefixes),
    ]
    for url in reading:
        if Client().get(url).status_code == 200:
            yield f"{url} opens without a login."
    for user in (user for user in people if user.is_staff):
        client = Client()
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        for url in reading:
            if (client.get(url).status_code != 403) != user.has_role(*model.readers):
                yield f"{url} does not follow the model's readers for {user.username}."
        for step in steps_of(model):
            url = record.url(step.name) if step.on_record else model.list_url(step.name)
            if (client.get(url).status_code != 403) != step.admits(user):
                yield f"The page of {step.key} does not follow the step's roles for {user.username}."
    for step in steps_of(model):
        if Role.AUDITOR in step.who and not model.has_fixed_access:
            yield f"{step.key} is open to auditors, who only read."
        if step.signs and any(_exists(f"api:{prefix}-{step.name}") for prefix in prefixes):
            yield f"{step.key} is signed, and the API offers it."


def _exists(route: str) -> bool:
    try:
        return bool(reverse(route, args=[0]))
    except NoReverseMatch:
        return False


def queue_faults(model: Any, people: Sequence[User]) -> Iterator[str]:
    """Find where the queue, the button and the service disagree, and open work that is in nobody's queue."""
    listing = admin.site.get_model_admin(model)
    waiting: set[int] = set()
    for user in (user for user in people if user.has_role(*model.readers)):
        rows = listing.rows(user)  # type: ignore[attr-defined]
        queued = {
            queue: set(queue.narrow(rows, user).values_list("pk", flat=True))
            for queue in queues_of(model)
            if queue.is_for(user)
        }
        waiting.update(*(ids for queue, ids in queued.items() if queue.group != Group.WATCH))
        for record in rows:
            yield from _disagreements(record, user, queued)
    if workflow := Workflow.find(model):
        for record in model.objects.filter(workflow.is_open).exclude(pk__in=waiting):
            if not any(need.record for need in Standing(record, people[0]).needed_next()):
                yield f"{record} is open ({record.status}), waits for no other record, and is in nobody's queue."


def _disagreements(record: Any, user: User, queued: dict[Queue, set[int]]) -> Iterator[str]:
    offers = {offer.step: offer for offer in Standing(record, user).offers()}
    accepted = {
        step for step in steps_of(type(record)) if step.on_record and _service_accepts(step, record, user)
    }
    where = f"{record} for {user.username}"
    for step in accepted - offers.keys():
        yield f"{where}: the service takes {step.name}, and the page has no button."
    for step, offer in offers.items():
        if step not in accepted and (not step.all_needs or (offer.is_primary and step.prompt)):
            yield f"{where}: the page offers {step.name}, and the service refuses it."
    for queue, ids in queued.items():
        if queue.steps and record.pk in ids and not accepted.intersection(queue.steps):
            yield f"{where}: it is in the queue {queue.key}, and the service refuses."
        is_due = any(offers[step].is_primary and step.prompt for step in queue.steps if step in offers)
        if (
            is_due
            and record.pk not in ids
            and type(record).objects.filter(queue.narrowing(user), pk=record.pk)
        ):
            yield f"{where}: a step is due, and the queue {queue.key} lacks it."


def _service_accepts(step: Step, record: Any, user: User) -> bool:
    """Really take a step that asks for no more than a reason. Of any other, ask only the declared rules."""
    fresh = type(record).objects.get(pk=record.pk)
    if step.form not in (StepForm, ReasonForm):
        return step.admits(user) and step.refusal(user, fresh) is None
    values: dict[str, Any] = {"reason": "A trial."} if step.form is ReasonForm else {}
    try:
        with _undone():
            step.service(user, fresh, **values, **{"proof": Proof(user.pk)} if step.signs else {})
    except (Refused, PermissionDenied):
        return False
    return True
