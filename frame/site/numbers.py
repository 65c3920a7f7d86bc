"""Record numbers such as NC-2027-0001."""

from datetime import date

from django.utils import timezone

from frame.records.tables import select
from frame.registry import Choice
from frame.site.current import site


class Series(Choice):
    """A run of numbers. `key` is its prefix until the site chooses another, and `label` says what it numbers."""

    @property
    def prefix(self) -> str:
        return site().prefixes.get(self.key, self.key)

    def draw(self, count: int, on: date | None = None) -> list[str]:
        """Draw numbers from that year's sequence. They never repeat, and a rollback leaves a gap."""
        series = f"{self.prefix}-{(on or timezone.localdate()).year}"
        return [
            f"{series}-{number:04}" for (number,) in select("SELECT qms_next_numbers(%s, %s)", series, count)
        ]

    def next(self, on: date | None = None) -> str:
        return self.draw(1, on)[0]


def open_series() -> None:
    """Make this year's and next year's sequences ahead of their first use.

    Whoever draws from a sequence that does not exist makes it, and everyone else then waits for that
    transaction, which may be a long import.
    """
    year = timezone.localdate().year
    names = [f"{series.prefix}-{each}" for series in Series.all() for each in (year, year + 1)]
    select("SELECT qms_next_numbers(name, 0) FROM unnest(%s::text[]) AS name", names)
