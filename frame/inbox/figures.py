"""Computing the metrics, and keeping them where that takes long."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from django.core.cache import cache
from django.utils import timezone

from frame.inbox.metrics import Metric, Share, Tally, Year
from frame.site.current import active

MONTHS = 12
KEPT_FROM = 2000
"""Once a figure counts this many records, pages show the last computation and its time."""
KEPT_SECONDS = 3600
_KEY = "metrics"


@dataclass(frozen=True)
class Figures:
    first_day: date
    computed_at: datetime
    values: dict[str, Any]
    """By the metric's key."""

    @property
    def is_large(self) -> bool:
        tallies = (each.whole if isinstance(each, Share) else each for each in self.values.values())
        return any(isinstance(each, Tally) and each.count >= KEPT_FROM for each in tallies)


def current_figures() -> Figures:
    """Return exact figures on a small site, and on a large one those that `refresh_figures` last kept."""
    kept = cache.get(_KEY)
    is_whole = kept and list(kept.values) == [metric.key for metric in active(Metric.all())]
    return kept if is_whole else refresh_figures()


def refresh_figures() -> Figures:
    now, year = timezone.now(), Year(_months())
    figures = Figures(
        year.days[0], now, {metric.key: metric.compute(year) for metric in active(Metric.all())}
    )
    if figures.is_large:
        cache.set(_KEY, figures, KEPT_SECONDS)
    return figures


def _months() -> list[tuple[date, date]]:
    months: list[tuple[date, date]] = []
    following = (timezone.localdate().replace(day=1) + timedelta(days=31)).replace(day=1)
    for _month in range(MONTHS):
        last = following - timedelta(days=1)
        following = last.replace(day=1)
        months.insert(0, (following, last))
    return months
