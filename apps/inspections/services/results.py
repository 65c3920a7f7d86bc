"""Taking results: one service, whether for one or for thousands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import IntegrityError, OperationalError
from django.utils import timezone
from django.utils.translation import gettext as _
from psycopg.errors import DeadlockDetected, UniqueViolation

from apps.inspections.judging.verdicts import UNDETERMINED
from apps.inspections.models import InspectionCard, Result, Sample
from apps.inspections.submissions import Fault, ResultsConflict, ResultsRefused, Submission
from apps.inspections.worksheets.intake import Intake, SampleIntake
from apps.inspections.worksheets.loading import read_sheet, read_sheets
from apps.inspections.worksheets.storing import store
from apps.products.models import Batch
from frame.records.acting import require, service
from frame.records.models import User
from frame.records.refusals import Conflict, Refused
from frame.records.roles import Role

SENDERS = (Role.ANALYST, Role.LAB_SYSTEM)
IMPORTERS = (Role.ANALYST, Role.QA)


@dataclass(slots=True)
class Answer:
    id: int | None
    """None for a blank, and for a new result in a dry run."""
    reported: str
    verdict: str
    nonconformance: str | None
    is_new: bool
    warning: str = ""


BLANK = Answer(None, "", UNDETERMINED, None, False)


@service(*SENDERS, Role.QA)
def record_results(
    user: User,
    *,
    results: Sequence[Submission] | Mapping[int, Submission],
    source_system: str = "",
    dry_run: bool = False,
    at: datetime | None = None,
    faults: Sequence[Fault] = (),
    of_samples: bool = False,
) -> list[Answer]:
    """Judge and store all of these results or none, and answer each in turn.

    With a `source_system` they are history. `at` dates what a failure opens. A caller that has already found
    `faults` in some rows passes the others by their numbers, so that one refusal names them all.
    """
    require(user, *(IMPORTERS if source_system else SENDERS))
    rows = results if isinstance(results, Mapping) else dict(enumerate(results))
    return _record(
        user, rows, source_system, at or timezone.now(), faults, dry_run=dry_run, of_samples=of_samples
    )


def _record(
    user: User,
    rows: Mapping[int, Submission],
    source_system: str,
    at: datetime,
    faults: Sequence[Fault] = (),
    *,
    dry_run: bool = False,
    of_samples: bool = False,
) -> list[Answer]:
    intake = (SampleIntake if of_samples else Intake)(user, rows, source_system, at)
    if faults := [*faults, *intake.faults]:
        raise (ResultsConflict if all(fault.is_conflict for fault in faults) else ResultsRefused)(faults)
    entries = list(intake.taken.values())
    new = {entry: True for entry in entries if entry and not entry.id}
    if dry_run:
        for sheet in intake.touched:
            sheet.judge(user.pk)
    else:
        try:
            store(user, intake.touched, at)
        except (IntegrityError, OperationalError) as error:
            if not isinstance(error.__cause__, UniqueViolation | DeadlockDetected):
                raise
            raise Conflict(
                _("Another request used one of these ids just now. Nothing was stored.")
            ) from error
    intake.sheets.close()
    warnings = {key: warning_for(subject) for key, subject in intake.batches.items()}
    return [
        Answer(
            entry.id or None,
            entry.reported,
            entry.verdict,
            entry.nonconformance,
            new.pop(entry, False),  # A row that repeats an earlier one of this call is not new.
            warnings[sent.product, sent.batch],
        )
        if entry
        else BLANK
        for entry, sent in zip(entries, rows.values(), strict=True)
    ]


def warning_for(subject: Batch | Sample) -> str:
    """Return what whoever sends it a result must know, if anything."""
    if not isinstance(subject, Batch) or subject.status != Batch.Status.REJECTED:
        return ""
    message = _(
        "%(batch)s is rejected, for good. Check that you have the right one: a result is stored, and changes nothing."
    )
    return message % {"batch": subject}


@service(*SENDERS)
def enter_results(
    user: User, subject: Batch | Sample, *, stage: str, results: Sequence[Submission], seen: str
) -> InspectionCard:
    """Take what was typed on a card's page, unless the card's state is no longer the one `seen`."""
    if read_sheets(subject, stage)[0].state != seen:
        raise Conflict(
            _("The card changed after you opened this page. Check it, then save again."), code="stale"
        )
    if not results:
        raise Refused(_("Enter at least one value."))
    record_results(user, results=results, of_samples=isinstance(subject, Sample))
    return subject.cards.get(stage=stage)


@service()
def correct_result(
    user: User,
    result: Result,
    *,
    value: str,
    reason: str,
    measured_at: datetime | None = None,
    with_the_others: bool = False,
    **details: Any,
) -> Result:
    """Correct the value, its time, or its sample, method, analyst or equipment.

    `with_the_others` gives the new time to every value on the card that has the same wrong one.
    """
    card = result.card
    others = card.results.filter(measured_at=result.measured_at, corrections=None, is_calculated=False)
    standing = read_sheet(card).standing_ids if with_the_others and measured_at else ()
    rows = [(result, value.strip(), details)]
    rows += [(other, other.value, {}) for other in others.filter(pk__in=standing).exclude(pk=result.pk)]
    corrections = [
        Submission(
            card.subject.product.code,
            card.subject.number,
            wrong.characteristic.code,
            text,
            stage=None if card.sample_id else card.stage,
            corrects=wrong.pk,
            reason=reason.strip(),
            measured_at=measured_at,
            **more,
        )
        for wrong, text, more in rows
    ]
    try:
        answers = _record(
            user, dict(enumerate(corrections)), "", timezone.now(), of_samples=bool(card.sample_id)
        )
    except ResultsRefused as refusal:
        fault = refusal.faults[0]
        raise (Conflict if fault.is_conflict else Refused)({fault.field: fault.cause}) from None
    return Result.objects.get(pk=answers[0].id or 0)
