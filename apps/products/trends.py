"""A characteristic's reportable values, batch by batch. The app that keeps results provides them to monitors."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from apps.products.models import Characteristic
from frame.registry import Hook, Listener
from frame.site.current import active

Period = tuple[datetime, datetime]
Value = tuple[datetime, float]


class Point(NamedTuple):
    at: datetime
    batch_id: int
    value: float
    cursor: int
    """Grows in the order in which values became known, so a reader that follows it misses none."""


class Source(Hook):
    """The one provider of these values. `source()` returns it."""

    key = "reportable values"

    def points(
        self, characteristic: Characteristic, stage: str, after: int = 0, limit: int | None = None
    ) -> list[Point]:
        """Return the values at that stage after a cursor, in its order. A corrected one comes again, as a new point."""
        raise NotImplementedError

    def latest(
        self, characteristic: Characteristic, stage: str, count: int, period: Period | None = None
    ) -> list[Value]:
        """Return the last `count` values to be measured, oldest first. Unlike `points`, it reads only those."""
        raise NotImplementedError

    def cursor_of(self, characteristic: Characteristic, stage: str, batch_id: int) -> float:
        """Return the cursor of a batch's value: 0 if it has none, and infinity if `points` has not given it yet."""
        raise NotImplementedError

    def revision_of(self, characteristic: Characteristic) -> str:
        """Return a text that changes whenever a value is added, corrected or withdrawn."""
        raise NotImplementedError

    def flag(self, cursors: Collection[int]) -> None:
        """Mark the results behind these points as out of trend. It locks their batches, and changes no verdict."""
        raise NotImplementedError


class NewValues(Listener):
    """Called with characteristic ids, in the transaction that stored their values. Keep it to a query or an enqueue."""


def source() -> Source:
    return Source.all()[0]


class Mark(NamedTuple):
    day: date
    label: str


@dataclass(frozen=True)
class TrendMarks(Hook):
    """Days on which something happened that may show in a product's results. `of` takes the product's id."""

    of: Callable[[int], Iterable[Mark]]


def marks_of(product_id: int) -> list[Mark]:
    return sorted(mark for hook in active(TrendMarks.all()) for mark in hook.of(product_id))
