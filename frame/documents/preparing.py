"""Work on a document or a preview is tried within the request, and handed to a worker if it turns out long."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import lru_cache
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from frame.audit.guards import audited_models
from frame.documents import orders
from frame.documents.downloads import Copy, file_of, uncontrolled_copy
from frame.documents.models import Piece, Preparation
from frame.documents.types import DocumentType
from frame.printing.progress import TooLong, watched
from frame.records import progress
from frame.records.acting import require, snapshot
from frame.records.background import enqueue, only_one
from frame.records.models import Listed, Record, User
from frame.records.refusals import Refused
from frame.records.tables import renew_statistics
from frame.site.current import held_site
from frame.site.numbers import reusing
from frame.workflow.steps import Step

MOST_WORK_AT_ONCE = 400_000
"""About half a second's. For more, a request hands the work to a worker."""
TIME_LIMIT, KEPT = timedelta(minutes=15), timedelta(hours=1)
PATIENCE = 2 * TIME_LIMIT
TASK = "frame.documents.tasks.prepare_document"


def file_or_preparation(
    kind: DocumentType | None, user: User, record: Record, *, is_from_a_page: bool = False
) -> HttpResponseBase | Preparation:
    try:
        with watched(most_work=MOST_WORK_AT_ONCE):
            return file_of(kind, user, record)
    except (TooLong, Refused):  # A preparation can also say why it failed.
        same = _about(user, type(record), record) | {"kind": kind.key if kind else "", "step_name": ""}
        give_up_waiting()
        return (is_from_a_page and _under_way(same).first()) or _hand_over(same)


def result_or_preparation(step: Step, user: User, record: Listed | None, order: orders.Order) -> Any:
    """Take the step. One that turns out long is rolled back, and a worker takes it from the start."""
    same = _about(user, step.model, record) | {"step_name": step.name}
    if (
        order.is_from_a_page
        and order.values.keys() <= {"proof"}
        and (first_click := _under_way(same).first())
    ):
        return first_click
    try:
        with watched(most_work=MOST_WORK_AT_ONCE), reusing(order.numbers):
            return step.take(user, record, order.values, order.seen)
    except TooLong:
        with transaction.atomic():
            orders.leave(preparation := _hand_over(same), order)
        return preparation


def _about(user: User, model: Any, record: Listed | None) -> dict[str, Any]:
    return {"user": user, "model": model._meta.label, "record_id": record.pk if record else None}


def _under_way(same: dict[str, Any]) -> QuerySet[Preparation]:
    """A second click joins the first, as long as that is not finished.

    A program's call joins none: it may have changed the record since, or hold a lock for which the first waits.
    """
    return Preparation.unfinished().filter(asked_at__gt=Now() - PATIENCE, **same)


def _hand_over(fields: dict[str, Any]) -> Preparation:
    preparation = Preparation.objects.create(**fields)
    enqueue(TASK, preparation.pk)
    return preparation


def record_of(preparation: Preparation) -> Any:
    """Return its record, if whoever asked may still read that and the document."""
    user, kind, model = preparation.user, preparation.document_type, preparation.record_model
    require(user, *(kind or model).readers)
    if preparation.record_id is None:
        return None
    record = model.visible_to(user).filter(pk=preparation.record_id).first()
    if not record or (preparation.kind and not kind):
        raise PermissionDenied(_("The record is no longer there for you."))
    return record


def finished_download(user: User, pk: int) -> Preparation:
    preparation = get_object_or_404(
        Preparation, pk=pk, user=user, status=Preparation.Status.DONE, step_name=""
    )
    record_of(preparation)
    return preparation


def prepare(pk: int) -> None:
    # A transaction cannot renew a lease. This lock lasts for just as long as the worker does.
    with only_one(f"document {pk}") as is_ours:
        if is_ours:
            Preparation.perform(pk, _make, _finish)


def percent_done(preparation: Preparation) -> int:
    return progress.percent_done(f"document {preparation.pk}")


@contextmanager
def _working_on(preparation: Preparation) -> Iterator[Any]:
    """Yield its record, and report the progress. Call it in a transaction."""

    @lru_cache(maxsize=1)
    def report(percent: int) -> None:
        progress.report(f"document {preparation.pk}", percent)

    try:
        with held_site(), watched(lambda share: report(int(100 * share))):
            yield record_of(preparation)
    except PermissionDenied as refusal:
        raise Refused(str(refusal)) from refusal


def _make(preparation: Preparation) -> Copy | None:
    renew_statistics(*audited_models())  # What makes it long may only just have been loaded.
    if preparation.step_name:
        return None
    with snapshot(), _working_on(preparation) as record:
        return uncontrolled_copy(preparation.document_type, preparation.user, record)


def _finish(preparation: Preparation, copy: Copy | None) -> None:
    """A step is taken in the transaction that ends its preparation: once, and never after a failure was shown."""
    if copy is None:
        with _working_on(preparation) as record:
            orders.carry_out(preparation, record, PATIENCE)
    else:
        with copy.file as file:
            preparation.keep(file)
            preparation.name, preparation.size = copy.name, file.tell()


@transaction.atomic
def give_up_waiting() -> None:
    """Requests call this too, since with no worker at all nothing else would."""
    late = Preparation.unfinished().filter(asked_at__lt=Now() - PATIENCE)
    for preparation in late.select_for_update(skip_locked=True, no_key=True):
        preparation.status, preparation.due_at = Preparation.Status.FAILED, None
        preparation.error = _("No worker finished it in time. If that happens again, tell an administrator.")
        preparation.save()
        preparation.on_failed()


def clear_away() -> None:
    give_up_waiting()
    old = Preparation.objects.filter(asked_at__lt=Now() - KEPT)
    Piece.objects.filter(preparation__in=old).delete()
    old.delete()
