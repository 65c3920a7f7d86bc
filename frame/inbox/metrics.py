"""The figures that an app can put on the home page. Each leads to the records behind it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from frame.pages.selection import Selection
from frame.registry import Hook


@dataclass(frozen=True)
class Year:
    """This month and the eleven before it."""

    months: list[tuple[date, date]]
    """The first and the last day of each."""

    @property
    def days(self) -> tuple[date, date]:
        return self.months[0][0], self.months[-1][1]


@dataclass(frozen=True)
class Tally:
    label: str
    count: int
    selection: Selection

    @classmethod
    def of(cls, selection: Selection) -> "Tally":
        return cls("", selection.count(), selection)

    @property
    def value(self) -> float | None:
        return self.count


@dataclass(frozen=True)
class Durations(Tally):
    median_days: float | None

    @property
    def value(self) -> float | None:
        return self.median_days


@dataclass(frozen=True)
class Share:
    part: Tally
    whole: Tally

    @classmethod
    def of(cls, whole: Selection, **filters: Any) -> "Share":
        return cls(Tally.of(whole.where(**filters)), Tally.of(whole))

    @property
    def percent(self) -> float | None:
        return 100 * self.part.count / self.whole.count if self.whole.count else None


@dataclass(frozen=True)
class Series:
    tallies: Sequence[Tally]
    labels: Sequence[str] = ()
    """For the bars, where the tallies' own labels are codes."""
    note: str = ""
    """What the chart leaves out."""


@dataclass(frozen=True)
class Metric(Hook):
    """Register one of the subclasses. What `compute` returns must pickle, as a large site keeps it in the cache."""

    key: str
    """Its name in the API."""
    label: Any
    compute: Callable[[Year], Any]
    meaning: Any = ""
    in_days: bool = False
    """Whether its tallies are `Durations`."""


class Number(Metric):
    """Computes a `Tally`, or `Durations`. In `meaning`, `%(count)d` is the number of records."""


class Rate(Metric):
    """Computes a `Share`. `meaning` goes on from "3 of 20"."""


@dataclass(frozen=True, kw_only=True)
class Bars(Metric):
    """Computes a `Series`."""

    x_label: Any
    y_label: Any
