"""Figures of the last twelve months that a worker counts ahead. Each is shown with the time of its counting."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from django.core.cache import cache
from django.utils import timezone

from frame.metrics.counting import at_one_moment, count
from frame.metrics.figures import figures_of
from frame.metrics.kinds import Metric
from frame.metrics.scope import Period, Scope
from frame.site.current import active, site

KEPT_SECONDS = 600
"""Without a worker, a page counts again after this long."""
KEPT_FROM = 2000
"""Until a figure counts this many records, the dashboard's endpoint counts anew for each call."""


@dataclass(frozen=True)
class Kept:
    first_day: date
    computed_at: datetime
    values: dict[str, Any]
    """By the metric's key."""


@dataclass(frozen=True)
class Keeper:
    name: str
    compute: Callable[[Scope], dict[str, Any]]
    is_worth_keeping: Callable[[dict[str, Any]], bool] = lambda values: True

    def current(self) -> Kept:
        stamp, kept = cache.get(self.name, (None, None))
        return kept if stamp == self._stamp() else self.refresh()

    def refresh(self) -> Kept:
        stamp, period = self._stamp(), Period.last_twelve_months()
        kept = Kept(period.first_day, timezone.now(), self.compute(Scope(period)))
        if self.is_worth_keeping(kept.values):
            cache.set(self.name, (stamp, kept), KEPT_SECONDS)
        return kept

    def _stamp(self) -> tuple[Any, ...]:
        """A new day, or any change to the set-up such as a target, ends what was kept."""
        return site().edition, timezone.localdate(), [metric.key for metric in Metric.all()]


def _headlines(scope: Scope) -> dict[str, Any]:
    return {
        each.metric.key: {
            "label": str(each.metric.label),
            "text": each.text,
            "basis": each.basis,
            "notes": each.notes,
            "target": each.target_text,
            "meets_target": each.meets_target,
            "url": each.total and each.total.selection.url,
        }
        for each in figures_of(scope, (metric for metric in active(Metric.all()) if metric.is_headline))
    }


def _dashboard(scope: Scope) -> dict[str, Any]:
    with at_one_moment():
        return {
            each.key: count(each, scope, compare=False) for each in active(Metric.all()) if each.on_dashboard
        }


HEADLINES = Keeper("metrics.headlines", _headlines)
DASHBOARD = Keeper(
    "metrics.dashboard",
    _dashboard,
    lambda values: any(each.total.count >= KEPT_FROM for each in values.values()),
)
