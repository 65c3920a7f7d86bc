"""What a figure is asked about: some days, and perhaps a part of the site."""

from calendar import monthrange
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from frame.records.refusals import Refused
from frame.registry import Hook

DAY = timedelta(days=1)
EARLIEST_DAY = date(1970, 1, 1)
MOST_YEARS = 10


def month_start(day: date, months_back: int = 0) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 - months_back, 12)
    return date(year, month + 1, 1)


@dataclass(frozen=True)
class Period:
    """Days at the site, both ends included."""

    first_day: date
    last_day: date

    def __str__(self) -> str:
        return _("%(first)s to %(last)s") % {"first": self.first_day, "last": self.last_day}

    @classmethod
    def checked(cls, first_day: date, last_day: date) -> "Period":
        """Return the period that someone asked for, or refuse it."""
        if last_day > timezone.localdate():
            raise Refused({"last_day": _("A period covers only days that have come.")})
        if first_day > last_day:
            raise Refused({"first_day": _("The period ends before it begins.")})
        if first_day < max(EARLIEST_DAY, month_start(max(last_day, EARLIEST_DAY), 12 * MOST_YEARS)):
            raise Refused({"first_day": _("Give a period of at most %(most)d years.") % {"most": MOST_YEARS}})
        return cls(first_day, last_day)

    @classmethod
    def last_twelve_months(cls) -> "Period":
        """This month so far, and the eleven before it."""
        today = timezone.localdate()
        return cls(month_start(today, 11), today)

    @classmethod
    def last_finished(cls, months: int) -> "Period":
        """The last calendar month, quarter or year that is over, for 1, 3 or 12 months."""
        today = timezone.localdate()
        following = month_start(today, (today.month - 1) % months)
        return cls(month_start(following, months), following - DAY)

    @property
    def days(self) -> int:
        return (self.last_day - self.first_day).days + 1

    @property
    def is_over(self) -> bool:
        return self.last_day < timezone.localdate()

    @property
    def is_whole_months(self) -> bool:
        return self.first_day.day == (self.last_day + DAY).day == 1

    @property
    def months(self) -> list["Period"]:
        """Its part of each calendar month."""
        found, first = [], self.first_day
        while first <= self.last_day:
            following = month_start(first, -1)
            found.append(Period(first, min(following - DAY, self.last_day)))
            first = following
        return found

    @property
    def length_in_months(self) -> float:
        return sum(each.days / monthrange(*each.first_day.timetuple()[:2])[1] for each in self.months)

    @property
    def before(self) -> "Period":
        """As many whole months, or else as many days, just before it."""
        if self.is_whole_months:
            return Period(month_start(self.first_day, len(self.months)), self.first_day - DAY)
        return Period(self.first_day - self.days * DAY, self.first_day - DAY)


@dataclass(frozen=True)
class Dimension(Hook):
    """Something by which figures can be narrowed, such as an area. `key` names it in addresses and in `Metric.by`."""

    key: str
    label: Any
    choices: Callable[[], QuerySet[Any]]


@dataclass(frozen=True)
class Scope:
    period: Period
    chosen: Mapping[Dimension, Any] = field(default_factory=dict)
    """The record that was chosen for each dimension that narrows it."""

    @property
    def codes(self) -> dict[str, str]:
        return {each.key: getattr(record, record.code_field) for each, record in self.chosen.items()}

    @property
    def query(self) -> dict[str, Any]:
        return {"first_day": self.period.first_day, "last_day": self.period.last_day, **self.codes}
