"""Reading a logbook for what is due, and for the times in which the equipment could not be trusted.

History from another system decides neither, except that its passed calibrations count as good ones.
"""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from itertools import zip_longest
from typing import Any, NamedTuple

from django.db.models import Q
from django.utils import timezone

from apps.equipment.models import DUTIES, Doubt, LogEntry

Kind = LogEntry.Kind
FULFILS = {"calibration": Kind.PASSED, "maintenance": Kind.MAINTENANCE}


class Lapse(NamedTuple):
    cause: str
    since: datetime | None
    """None is from the very beginning."""
    until: datetime | None
    """None is to this day. The moment itself is no longer part of it."""
    case_id: int | None = None

    def holds(self, moment: datetime) -> bool:
        return (not self.since or self.since <= moment) and (not self.until or moment < self.until)

    def overlaps(self, first: str, last: str) -> Q:
        """Match the rows whose time, from the field `first` to the field `last`, reaches into it."""
        ends = {f"{last}__gte": self.since, f"{first}__lt": self.until}
        return Q(**{lookup: moment for lookup, moment in ends.items() if moment})


class Logbook:
    def __init__(self, entries: Sequence[LogEntry]) -> None:
        """Take the deciding entries of one piece of equipment."""
        # Work may be recorded that was done before the registration, and it is still the later news.
        self.entries = sorted(entries, key=lambda entry: (entry.kind != Kind.REGISTERED, entry.at, entry.pk))
        self.live = [entry for entry in self.entries if not entry.source_system]

    def _setting(self, duty: str) -> list[LogEntry]:
        return [
            entry for entry in self.live if entry.kind in (Kind.REGISTERED, Kind.SCHEDULED, FULFILS[duty])
        ]

    def standing(self) -> dict[str, Any]:
        """Return the values of the equipment's fields that follow from it."""
        last = next((each for each in reversed(self.live) if each.kind in (Kind.PASSED, Kind.FAILED)), None)
        return {
            **{f"{duty}_due_on": self._setting(duty)[-1].due_on(duty) for duty in DUTIES},
            "has_failed": bool(last and last.kind == Kind.FAILED),
            "calibrated_by_id": last and last.recorded_by_id,
        }

    def around_failure(self, at: datetime, case_id: int | None = None) -> Lapse:
        """From the last good calibration to the next. A pass at the same moment is the one after adjusting."""
        passes = [entry.at for entry in self.entries if entry.kind == Kind.PASSED]
        before, after = (each for each in passes if each < at), (each for each in passes if each >= at)
        return Lapse(Doubt.Cause.FAILED, max(before, default=None), min(after, default=None), case_id)

    def lapses(self) -> Iterator[Lapse]:
        """Yield those of failed calibrations first."""
        for entry in self.live:
            if entry.kind == Kind.FAILED:
                yield self.around_failure(entry.at, entry.nonconformance_id)
        returns = [entry.at for entry in self.live if entry.kind == Kind.RETURNED]
        for entry in self.live:
            if entry.kind in (Kind.TAKEN_OUT, Kind.RETIRED):
                back = min((at for at in returns if at >= entry.at), default=None)
                yield Lapse(Doubt.Cause.OUT_OF_SERVICE, entry.at, back)
        for duty in DUTIES:
            setting = self._setting(duty)
            for entry, following in zip_longest(setting, setting[1:]):
                if (day := entry.due_on(duty)) and (not following or _end_of(day) < following.at):
                    yield Lapse(duty, _end_of(day), following.at if following else None)


def _end_of(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day + timedelta(days=1), time()))
