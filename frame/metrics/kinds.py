"""What an app registers. A metric counts through the filters of a list, so its link shows just what it counted."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, ClassVar

from django.db import models
from django.db.models import Func, Value
from django.db.models.functions import Greatest
from django.utils.translation import gettext_lazy as _

from frame.metrics.scope import Dimension
from frame.pages.selection import Selection
from frame.registry import Hook

ELSEWHERE = _("Elsewhere on the site")


@dataclass(frozen=True)
class Tally:
    """Some records, and what a metric makes of them."""

    label: str
    count: int
    selection: Selection
    value: float | None = None
    imported: int = 0
    """How many of them are history from another system."""
    part: "Tally | None" = None
    """For a rate, those in its numerator."""

    @classmethod
    def bar(cls, label: str, count: int, selection: Selection) -> "Tally":
        return cls(label, count, selection, count)


@dataclass(frozen=True)
class Series:
    tallies: Sequence[Tally]
    labels: Sequence[str] = ()
    """For the bars, where the tallies' own labels are codes."""
    note: str = ""
    """What the chart leaves out."""


@dataclass(frozen=True)
class Metric(Hook):
    """Register one of the subclasses.

    With `dated_by` it is a figure of a period, and with `on_day` one of the period's last day. With neither it is
    today's whatever the period, and says so.
    """

    key: str
    """Its name in the API, and in targets."""
    label: Any
    meaning: Any
    """Whole sentences: what is counted, what is left out, and which date places a record in a period."""
    records: Selection
    """What is counted. For a rate it is the denominator."""
    dated_by: str = ""
    """The date field that places a record in a period. The list must have it among its filters."""
    on_day: Callable[[Selection, date], Selection] | None = None
    """Narrows the records to those that counted at the end of a day."""
    by: Mapping[str, str] = field(default_factory=dict)
    """For each `Dimension` by which it can be narrowed, the name of the list's filter."""
    topic: Any = ELSEWHERE
    """The heading under which it stands."""
    higher_is_better: bool = False
    """Whether a target is a least value. Otherwise it is a greatest."""
    caveat: Callable[[Selection], Any] | None = None
    """Says what is missing from the figure of these records, if anything is."""
    is_headline: bool = False
    """Whether the home page shows it."""
    on_dashboard: bool = False
    """Whether `/api/v1/dashboard/figures/` gives it."""
    dashboard_months: str = ""
    """The name under which that endpoint gives its months."""

    unit: ClassVar[Any] = ""

    def faults(self) -> Iterator[str]:
        if self.dated_by and self.on_day:
            yield f"Metric {self.key} has both dated_by and on_day."
        if unknown := [key for key in self.by if not Dimension.find(key)]:
            yield f"Metric {self.key} is narrowed by {unknown}, which no Dimension declares."

    @property
    def is_todays(self) -> bool:
        return not (self.dated_by or self.on_day)

    @property
    def grows_with_the_period(self) -> bool:
        return False

    def measured(self) -> Any:
        """Return the expression for what each record adds."""
        return Value(1)

    def value_of(self, found: Counter[Any], part: Tally | None) -> float | None:
        """Return the figure, from how many records have each measured value."""
        return found.total()

    @classmethod
    def choices(cls) -> list[tuple[str, Any]]:
        """Those that can have a target."""
        return [(each.key, each.label) for each in cls.all() if not isinstance(each, Bars)]


class Number(Metric):
    """How many records there are."""

    @property
    def grows_with_the_period(self) -> bool:
        return bool(self.dated_by)


@dataclass(frozen=True, kw_only=True)
class Rate(Metric):
    """The share of the records that also pass the filters `part`."""

    part: Mapping[str, Any]
    unit = "%"

    def value_of(self, found: Counter[Any], part: Tally | None) -> float | None:
        return 100 * part.count / found.total() if part and found else None


@dataclass(frozen=True, kw_only=True)
class MedianDays(Metric):
    """The median of the days from `start` to `end`. Each is a date field or an expression, and is never null."""

    start: Any
    end: Any
    unit = _("days")

    def measured(self) -> Any:
        minus: dict[str, Any] = {"template": "(%(expressions)s)", "arg_joiner": " - "}
        return Greatest(Func(self.end, self.start, output_field=models.IntegerField(), **minus), 0)

    def value_of(self, found: Counter[Any], part: Tally | None) -> float | None:
        return statistics.median(found.elements()) if found else None


@dataclass(frozen=True, kw_only=True)
class Bars(Metric):
    """A chart. `split` gets the records in scope and the period's last day, and divides them."""

    split: Callable[[Selection, date], Series]
    x_label: Any
