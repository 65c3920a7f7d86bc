"""The register and the logbook."""

from datetime import date, datetime, timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.equipment import doubts
from apps.equipment.lapses import FULFILS, Logbook
from apps.equipment.models import DUTIES, Equipment, LogEntry
from qms import sdk

Kind, Status = LogEntry.Kind, Equipment.Status
CLOCK_DRIFT = timedelta(minutes=10)


def _logbook(equipment: Equipment) -> Logbook:
    return Logbook(list(LogEntry.deciding().filter(equipment=equipment)))


def not_in_the_future(at: datetime | None) -> datetime:
    """A clock that runs a little ahead counts as now, so that the next entry does not come before this one."""
    now = timezone.now()
    if at and at > now + CLOCK_DRIFT:
        raise sdk.Refused({"at": _("This time is in the future.")})
    return min(at or now, now)


def _write(
    user: sdk.User, equipment: Equipment, kind: str, at: datetime | None = None, **fields: Any
) -> LogEntry:
    entry = LogEntry(equipment=equipment, kind=kind, at=not_in_the_future(at), recorded_by=user)
    return sdk.save(entry, **fields)


def _follow_logbook(user: sdk.User, equipment: Equipment) -> Equipment:
    logbook = _logbook(equipment)
    for name, value in logbook.standing().items():
        setattr(equipment, name, value)
    if sdk.save(equipment).results.exists():
        doubts.raise_doubts(user, equipment, logbook.lapses())
    return equipment


def _schedule(user: sdk.User, equipment: Equipment, kind: str, text: str = "") -> Equipment:
    for duty in DUTIES:
        if bool(getattr(equipment, f"{duty}_days")) != bool(equipment.due_on(duty)):
            raise sdk.Refused({f"{duty}_due_on": _("Give both the interval and the date, or neither.")})
        if (day := equipment.due_on(duty)) and abs((day - timezone.localdate()).days) > 3660:
            raise sdk.Refused({f"{duty}_due_on": _("This is more than ten years away. Check the year.")})
    dates: dict[str, Any] = {f"{duty}_due_on": equipment.due_on(duty) for duty in DUTIES}
    _write(user, equipment, kind, text=text, **dates)
    return _follow_logbook(user, equipment)


@sdk.service()
def register_equipment(user: sdk.User, **fields: Any) -> Equipment:
    return _schedule(user, sdk.save(Equipment(), **fields), Kind.REGISTERED)


@sdk.service()
def change_schedule(user: sdk.User, equipment: Equipment, *, reason: str, **fields: Any) -> Equipment:
    """It counts from now on: what was measured while it was overdue stays in doubt."""
    return _schedule(user, sdk.save(equipment, **fields), Kind.SCHEDULED, reason)


def _fulfil(
    user: sdk.User,
    equipment: Equipment,
    duty: str,
    at: datetime | None,
    next_due_on: date | None,
    **fields: Any,
) -> Equipment:
    at, days = not_in_the_future(at), getattr(equipment, f"{duty}_days")
    latest = timezone.localdate(at) + timedelta(days) if days else None
    if next_due_on and not (latest and timezone.localdate(at) <= next_due_on <= latest):
        raise sdk.Refused({"next_due_on": _("It must lie within the interval. QA can change the schedule.")})
    _write(user, equipment, FULFILS[duty], at, **fields, **{f"{duty}_due_on": next_due_on or latest})
    return _follow_logbook(user, equipment)


@sdk.service()
def record_maintenance(
    user: sdk.User,
    equipment: Equipment,
    *,
    at: datetime | None = None,
    next_due_on: date | None = None,
    **fields: Any,
) -> Equipment:
    return _fulfil(user, equipment, "maintenance", at, next_due_on, **fields)


@sdk.service()
def record_calibration(
    user: sdk.User,
    equipment: Equipment,
    *,
    outcome: str,
    at: datetime | None = None,
    next_due_on: date | None = None,
    **fields: Any,
) -> Equipment:
    """A failure takes it out of service, and opens a case for all that it did since its last good calibration."""
    if outcome == "passed":
        return _fulfil(user, equipment, "calibration", at, next_due_on, **fields)
    at = not_in_the_future(at)
    case = _case_for(user, equipment, at, fields.get("text", ""))
    _write(user, equipment, Kind.FAILED, at, nonconformance=case, **fields)
    if equipment.status == Status.IN_SERVICE:
        equipment.status = Status.OUT_OF_SERVICE
        _write(user, equipment, Kind.TAKEN_OUT, text=_("It failed its calibration."))
    return _follow_logbook(user, equipment)


def _case_for(user: sdk.User, equipment: Equipment, at: datetime, text: str) -> sdk.Nonconformance:
    """Return a new case, or the open one of a failure since the same good calibration."""
    lapse = _logbook(equipment).around_failure(at)
    failures = LogEntry.standing().filter(lapse.overlaps("at", "at"), equipment=equipment, kind=Kind.FAILED)
    for failure in failures.exclude(nonconformance=None):
        if failure.nonconformance.is_open:
            return failure.nonconformance
    results = doubts.results_in(equipment, lapse)
    ran_on_it = sdk.Batch.objects.filter(
        lapse.overlaps("spans__first_at", "spans__last_at"), spans__stream__in=equipment.streams
    )
    tested = set(results.filter(source_system="").values_list("card__batch", flat=True))
    batches = doubts.batches_to_hold(Q(pk__in={*tested, *ran_on_it.values_list("pk", flat=True)}))
    since = _("It has no good calibration on record before that.")
    if lapse.since:
        since = _("Its last good calibration was on %(day)s.") % {"day": timezone.localdate(lapse.since)}
    lines = [text, since, _("What it measured since is in doubt, and the batches are held or flagged.")]
    if imported := results.exclude(source_system="").count():
        words = _("Imported history has %(count)d more results of that time. Their batches are not held.")
        lines.append(words % {"count": imported})
    case = sdk.Nonconformance(
        origin=doubts.ORIGIN.key,
        title=_("%(code)s %(name)s failed its calibration") % vars(equipment),
        description="\n".join(filter(None, lines)),
        equipment=equipment.code,
        area=equipment.area,
        noticed_at=at,
    )
    return sdk.open_nonconformances(user, [(case, batches)])[0]


@sdk.service()
def add_note(user: sdk.User, equipment: Equipment, *, kind: str, **fields: Any) -> Equipment:
    if kind not in LogEntry.NOTES:
        raise sdk.Refused({"kind": _("This kind of entry has a step of its own.")})
    _write(user, equipment, kind, **fields)
    return equipment


@sdk.service()
def take_out(user: sdk.User, equipment: Equipment, *, reason: str, at: datetime | None = None) -> Equipment:
    if at and equipment.logbook.filter(kind=Kind.RETURNED, at__gte=at).exists():
        raise sdk.Refused(
            {"at": _("It was returned to service after this time. Report a nonconformance for that.")}
        )
    _write(user, equipment, Kind.TAKEN_OUT, at, text=reason)
    return _follow_logbook(user, equipment)


@sdk.service()
def return_to_service(user: sdk.User, equipment: Equipment, *, reason: str) -> Equipment:
    _write(user, equipment, Kind.RETURNED, text=reason)
    return equipment


@sdk.service()
def retire(user: sdk.User, equipment: Equipment, *, reason: str) -> Equipment:
    _write(user, equipment, Kind.RETIRED, text=reason)
    return equipment


@sdk.service()
def withdraw_entry(user: sdk.User, entry: LogEntry, *, reason: str) -> LogEntry:
    _follow_logbook(user, sdk.save(entry, status=LogEntry.Status.WITHDRAWN).equipment)
    return entry
