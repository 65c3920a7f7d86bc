"""A characteristic's reportable values, batch by batch. The app that keeps results provides them to monitors."""

from collections.abc import Callable, Collection
from datetime import datetime
from typing import NamedTuple, Protocol

from apps.products.models import Characteristic

Period = tuple[datetime, datetime]
Value = tuple[datetime, float]


class Point(NamedTuple):
    at: datetime
    batch_id: int
    value: float
    cursor: int
    """Grows in the order in which values became known, so a reader that follows it misses none."""


class Source(Protocol):
    def points(
        self, characteristic: Characteristic, stage: str, after: int, limit: int | None
    ) -> list[Point]: ...

    def latest(
        self, characteristic: Characteristic, stage: str, count: int, period: Period | None
    ) -> list[Value]: ...

    def cursor_of(self, characteristic: Characteristic, stage: str, batch_id: int) -> float: ...

    def revision_of(self, characteristic: Characteristic) -> str: ...

    def flag(self, cursors: Collection[int]) -> None: ...


sources: list[Source] = []

on_new_values: list[Callable[[set[int]], None]] = []
"""Called with characteristic ids, in the transaction that stored their values. Keep it to a query or an enqueue."""


def points(
    characteristic: Characteristic, stage: str, after: int = 0, limit: int | None = None
) -> list[Point]:
    """Return the values at that stage after a cursor, in its order. A corrected value comes again, as a new point."""
    return [point for source in sources for point in source.points(characteristic, stage, after, limit)]


def latest(
    characteristic: Characteristic, stage: str, count: int, period: Period | None = None
) -> list[Value]:
    """Return the last `count` values to be measured, oldest first. Unlike `points`, it reads only those."""
    return [value for source in sources for value in source.latest(characteristic, stage, count, period)]


def cursor_of(characteristic: Characteristic, stage: str, batch_id: int) -> float:
    """Return the cursor of a batch's value: 0 if it has none, and infinity if `points` has not given it yet."""
    return max((source.cursor_of(characteristic, stage, batch_id) for source in sources), default=0)


def revision_of(characteristic: Characteristic) -> str:
    """Return a text that changes whenever a value is added, corrected or withdrawn."""
    return ":".join(source.revision_of(characteristic) for source in sources)


def flag_out_of_trend(cursors: Collection[int]) -> None:
    """Mark the results behind these points as out of trend. It locks their batches, and changes no verdict."""
    for source in sources:
        source.flag(cursors)
