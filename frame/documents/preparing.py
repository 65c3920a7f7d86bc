"""A worker makes the documents that are too long to wait for, and keeps each for an hour."""

from datetime import timedelta
from functools import partial
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from frame.documents.downloads import Copy, uncontrolled_copy
from frame.documents.models import Piece, Preparation
from frame.documents.types import DocumentType
from frame.printing.progress import watched
from frame.records import progress
from frame.records.acting import require, snapshot
from frame.records.background import enqueue, only_one
from frame.records.models import Record, User
from frame.records.models.stored import CHUNK_SIZE
from frame.records.refusals import Refused
from frame.site.current import held_site

MOST_WORK_AT_ONCE = 400_000
"""About half a second's. For more, a page hands the document to a worker."""
TIME_LIMIT, KEPT = timedelta(minutes=15), timedelta(hours=1)
PATIENCE = 2 * TIME_LIMIT


def ask_for(kind: DocumentType | None, user: User, record: Record) -> Preparation:
    """A second click joins the first, as long as that is not finished."""
    same = {
        "user": user,
        "kind": kind.key if kind else "",
        "model": record._meta.label,
        "record_id": record.pk,
    }
    give_up_waiting()
    if not (preparation := Preparation.unfinished().filter(**same).first()):
        preparation = Preparation.objects.create(**same)
        enqueue("frame.documents.tasks.prepare_document", preparation.pk)
    return preparation


def record_of(preparation: Preparation) -> Any:
    """Return its record, if whoever asked may still read that and the document."""
    user, kind, model = preparation.user, preparation.document_type, preparation.record_model
    require(user, *(kind or model).readers)
    record = model.visible_to(user).filter(pk=preparation.record_id).first()
    if not record or (preparation.kind and not kind):
        raise PermissionDenied(_("The record is no longer there for you."))
    return record


def prepare(pk: int) -> None:
    # A snapshot cannot renew a lease. This lock lasts for just as long as the worker does.
    with only_one(f"document {pk}") as is_ours:
        if is_ours:
            Preparation.perform(pk, _make, _keep)


def percent_done(preparation: Preparation) -> int:
    return progress.percent_done(f"document {preparation.pk}")


def _make(preparation: Preparation) -> Copy:
    def tell(share: float) -> None:
        progress.report(f"document {preparation.pk}", int(100 * share))

    try:
        with held_site(), snapshot(), watched(tell):
            return uncontrolled_copy(preparation.document_type, preparation.user, record_of(preparation))
    except PermissionDenied as refusal:
        raise Refused(str(refusal)) from refusal


def _keep(preparation: Preparation, copy: Copy) -> None:
    with copy.file as file:
        for content in iter(partial(file.read, CHUNK_SIZE), b""):
            Piece.objects.create(preparation=preparation, content=content)
        preparation.name, preparation.size = copy.name, file.tell()


def give_up_waiting() -> None:
    """Pages call this too, since with no worker at all nothing else would."""
    Preparation.unfinished().filter(asked_at__lt=Now() - PATIENCE).update(
        status=Preparation.Status.FAILED,
        due_at=None,
        error=_("No worker finished it in time. If that happens again, tell an administrator."),
    )


def clear_away() -> None:
    give_up_waiting()
    old = Preparation.objects.filter(asked_at__lt=Now() - KEPT)
    Piece.objects.filter(preparation__in=old).delete()
    old.delete()
