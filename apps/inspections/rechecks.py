"""Rules that came after 0.1.0, for the batches and investigations that were signed under it."""

from collections.abc import Iterator

from django.utils.translation import gettext_lazy as _

from apps.inspections.documents.certificate import obstacles, release_of
from apps.inspections.models import LabInvestigation, Result
from apps.products.conditions import review
from apps.products.models import Batch
from frame.rechecks.rules import Recheck
from frame.records.models import AuditEntry, Signature


def _against_release(batch: Batch) -> Iterator[str]:
    """Ask every app's conditions of release afresh."""
    yield from obstacles(batch)
    if (release := release_of(batch)) is None:
        return
    if LabInvestigation.objects.filter(card__batch=batch).exists():
        for blocker in (each for _title, blockers in review(batch) for each in blockers):
            if release.user in blocker.barred:
                yield _("%(what)s. The same person signed that and the release.") % {"what": blocker}
    standing = Result.objects.filter(card__batch=batch, corrections=None).select_related("characteristic")
    for result in standing.filter(measured_at__gt=release.at):
        yield _("%(result)s is dated after the release.") % {"result": result}


def _rewritten_checks(investigation: LabInvestigation) -> Iterator[str]:
    trail = AuditEntry.of(investigation._meta.db_table, investigation.pk)
    if first := trail.filter(table_name=Signature._meta.db_table).order_by("pk").first():
        for entry in trail.filter(pk__gt=first.pk, old__has_key="findings"):
            yield _("%(who)s rewrote them. As signed, they read: %(text)s") % {
                "who": entry.actor,
                "text": (entry.old or {})["findings"],
            }


RECHECKS = [
    Recheck(
        "release.conditions",
        _("A released batch meets the conditions of release."),
        Batch,
        lambda: Batch.objects.filter(status=Batch.Status.RELEASED, source_system="").select_related(
            "product"
        ),
        _against_release,
    ),
    Recheck(
        "oos.signed_checks",
        _("The laboratory checks do not change once Phase II is signed on them."),
        LabInvestigation,
        LabInvestigation.objects.all,
        _rewritten_checks,
    ),
]
