"""What people do about an alarm."""

from collections.abc import Sequence
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Nonconformance
from apps.capa.services.reporting import open_nonconformances
from apps.products.models import Batch, Hold
from apps.products.services.holds import lift_holds_of
from apps.streams.models import Alarm
from apps.streams.names import FROM_AN_ALARM
from frame.phrases import Phrase
from frame.records.acting import save, service
from frame.records.display import plain
from frame.records.models import User
from frame.records.signing import Proof, sign

Status = Alarm.Status
CLEARED = Phrase("alarm.cleared", _("Alarm cleared"))


@service()
def acknowledge_alarm(user: User, alarm: Alarm, *, reason: str) -> Alarm:
    """Say that it has been looked into. Its batches still wait for QA."""
    return _answer(alarm, reason)


def _answer(alarm: Alarm, words: str) -> Alarm:
    """Keep the earlier answers of an alarm that opened again."""
    return save(alarm, response=f"{alarm.response}\n\n{words}".strip())


@service()
def raise_nonconformance(
    user: User, alarm: Alarm, *, note: str = "", at: datetime | None = None
) -> Nonconformance:
    (case,) = open_cases(user, [(alarm, list(alarm.batches.select_related("product")))], note, at)
    if alarm.status == Status.OPEN:
        _answer(alarm, note)
    return case


def open_cases(
    user: User, alarms: Sequence[tuple[Alarm, list[Batch]]], note: str = "", at: datetime | None = None
) -> list[Nonconformance]:
    """Open a nonconformance for each (alarm, its batches). Call it inside a service."""
    cases = open_nonconformances(
        user, [(_case_for(alarm, note, at), batches) for alarm, batches in alarms], at=at
    )
    for (alarm, _batches), case in zip(alarms, cases, strict=True):
        alarm.nonconformance = case
    Alarm.objects.bulk_update([alarm for alarm, _batches in alarms], ["nonconformance"])
    return cases


def _case_for(alarm: Alarm, note: str, at: datetime | None) -> Nonconformance:
    facts = {
        "alarm": alarm,
        "source": alarm.source,
        "finding": alarm.finding,
        "cause": alarm.cause,
        "started": plain(alarm.started_at),
        "changed": plain(alarm.changed_at),
    }
    told = _(
        "%(alarm)s, %(source)s. %(finding)s. %(cause)s. It began at %(started)s, after a change at about %(changed)s."
    )
    measured = alarm.stream or (alarm.monitor.characteristic if alarm.monitor else None)
    noticed_at = at or timezone.now()
    return Nonconformance(
        origin=FROM_AN_ALARM.key,
        title=f"{alarm.source}. {alarm.finding}",
        description=f"{note}\n\n{told % facts}".strip(),
        product=measured.product if measured else None,
        equipment=alarm.stream.equipment if alarm.stream else "",
        occurred_at=min(alarm.changed_at, noticed_at),
        noticed_at=noticed_at,
    )


@service()
def clear_alarm(user: User, alarm: Alarm, *, reason: str, proof: Proof) -> Alarm:
    """Sign that the alarm itself no longer stands against its batches. A nonconformance's holds stay."""
    free_batches(user, alarm, reason, proof)
    save(alarm, status=Status.CLEARED, response=alarm.response or reason)
    sign(user, alarm, CLEARED, proof, reason)
    return alarm


def free_batches(user: User, alarm: Alarm, reason: str, proof: Proof) -> None:
    alarm.affected.filter(is_cleared=False).update(is_cleared=True)
    for hold in Hold.of(alarm).filter(lot=None, lifted_at=None):
        lift_holds_of(user, hold.batch, cause=alarm, reason=reason, proof=proof)
