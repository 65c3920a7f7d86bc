"""Record numbers such as NC-2027-0001."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date

from django.utils import timezone

from frame.records.tables import select
from frame.registry import Choice
from frame.site.current import site

_reused: ContextVar[tuple[list[str], list[str]] | None] = ContextVar("numbers", default=None)
"""The numbers that are still to be given out again, and all that were drawn."""


class Series(Choice):
    """A run of numbers. `key` is its prefix until the site chooses another, and `label` says what it numbers."""

    @property
    def prefix(self) -> str:
        return site().prefixes.get(self.key, self.key)

    def draw(self, count: int, on: date | None = None) -> list[str]:
        """Draw numbers from that year's sequence. They never repeat, and a rollback leaves a gap."""
        series = self._start(on)
        return [
            f"{series}-{number:04}" for (number,) in select("SELECT qms_next_numbers(%s, %s)", series, count)
        ]

    def next(self, on: date | None = None) -> str:
        spare, drawn = _reused.get() or ([], [])
        if number := next((each for each in spare if each.startswith(f"{self._start(on)}-")), None):
            spare.remove(number)
            return number
        drawn += self.draw(1, on)
        return drawn[-1]

    def _start(self, on: date | None) -> str:
        return f"{self.prefix}-{(on or timezone.localdate()).year}"


@contextmanager
def reusing(numbers: list[str]) -> Iterator[None]:
    """Give out `numbers` first, and add new ones to them. Work that is rolled back and done again leaves no gap."""
    reset = _reused.set((list(numbers), numbers))
    try:
        yield
    finally:
        _reused.reset(reset)


def still_drawn(numbers: list[str]) -> list[str]:
    """Call it after the rollback. A sequence that the work itself made has gone, and will give its numbers again."""
    exists = "SELECT to_regclass(quote_ident('number_' || %s)) IS NOT NULL"
    return [number for number in numbers if select(exists, number.rpartition("-")[0])[0][0]]


def open_series() -> None:
    """Make this year's and next year's sequences ahead of their first use.

    Whoever draws from a sequence that does not exist makes it, and everyone else then waits for that
    transaction, which may be a long import.
    """
    year = timezone.localdate().year
    names = [f"{series.prefix}-{each}" for series in Series.all() for each in (year, year + 1)]
    select("SELECT qms_next_numbers(name, 0) FROM unnest(%s::text[]) AS name", names)
