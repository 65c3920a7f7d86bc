"""The site's quality over the last twelve months, each figure with the records behind it."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from django.core.cache import cache
from django.db import models
from django.db.models import Aggregate, Count, F, Func
from django.db.models.functions import Greatest, TruncDate, TruncMonth
from django.utils import timezone

from apps.capa.models import EffectivenessCheck, Nonconformance
from apps.products.models import Batch
from apps.reviews.dashboard.selection import Selection, select

MONTHS, CAUSES = 12, 10
KEPT_FROM = 2000
"""With this many nonconformances and batches in the period, pages show the last computation and its time."""
KEPT_SECONDS = 3600
_KEY = "dashboard-figures-2"
"""Change it with the fields of `Figures`: what an earlier version kept may still be in the cache."""


@dataclass(frozen=True)
class Tally:
    label: str
    count: int
    selection: Selection


@dataclass(frozen=True)
class Share:
    part: Tally
    whole: Tally

    @property
    def percent(self) -> float | None:
        return 100 * self.part.count / self.whole.count if self.whole.count else None


@dataclass(frozen=True)
class Closures(Tally):
    median_days: float | None


@dataclass(frozen=True)
class Figures:
    first_day: date
    computed_at: datetime
    reported: Tally
    by_month: list[Tally]
    by_risk: list[Tally]
    by_cause: list[Tally]
    """The most frequent, in falling order. A case counts under each of its causes."""
    causes_named: int
    causes_left_out: int
    without_cause: int
    closed: Closures
    closed_by_month: list[Closures]
    recurrence: Share
    effective_actions: Share
    right_first_time: Share

    @property
    def is_large(self) -> bool:
        return self.reported.count + self.right_first_time.whole.count >= KEPT_FROM


class Median(Aggregate):
    template = "percentile_cont(0.5) WITHIN GROUP (ORDER BY %(expressions)s)"
    output_field = models.FloatField()


def current_figures() -> Figures:
    """Return exact figures on a small site, and on a large one those that `refresh_figures` last kept."""
    return cache.get(_KEY) or refresh_figures()


def refresh_figures() -> Figures:
    figures = _compute()
    if figures.is_large:
        cache.set(_KEY, figures, KEPT_SECONDS)
    return figures


def _months() -> list[tuple[date, date]]:
    """Return the first and last day of each month, up to the current one."""
    months: list[tuple[date, date]] = []
    following = (timezone.localdate().replace(day=1) + timedelta(days=31)).replace(day=1)
    for _month in range(MONTHS):
        last = following - timedelta(days=1)
        following = last.replace(day=1)
        months.insert(0, (following, last))
    return months


def _compute() -> Figures:
    now, months = timezone.now(), _months()
    first_day, last_day = months[0][0], months[-1][1]
    reported = _during(select(Nonconformance, cancelled=False), "reported_at", first_day, last_day)
    closed = _during(select(Nonconformance, status="closed"), "ended_on", first_day, last_day)
    judged = _during(select(EffectivenessCheck, judged=True), "decided_on", first_day, last_day)
    decided = _during(select(Batch), "decided_on", first_day, last_day)

    cases = reported.rows()
    per_month = _counts(cases, TruncMonth("reported_at", output_field=models.DateField()))
    per_risk = _counts(cases, F("risk"))
    per_cause = _counts(cases.filter(root_causes__isnull=False), F("root_causes__label"))
    total = Tally("", sum(per_risk.values()), reported)
    all_closed, closed_by_month = _closures(closed, months)
    return Figures(
        first_day=first_day,
        computed_at=now,
        reported=total,
        by_month=[
            Tally(f"{first:%Y-%m}", per_month.get(first, 0), _during(reported, "reported_at", first, last))
            for first, last in months
        ],
        by_risk=[
            *(
                Tally(risk, per_risk.get(risk, 0), reported.where(risk=risk))
                for risk in Nonconformance.Risk.values
            ),
            Tally("", per_risk.get("", 0), reported.where(has_risk=False)),
        ],
        by_cause=[
            Tally(cause, count, reported.where(root_cause=cause))
            for cause, count in sorted(per_cause.items(), key=lambda pair: (-pair[1], pair[0]))[:CAUSES]
        ],
        causes_named=sum(per_cause.values()),
        causes_left_out=max(len(per_cause) - CAUSES, 0),
        without_cause=cases.filter(root_causes=None).count(),
        closed=all_closed,
        closed_by_month=closed_by_month,
        recurrence=Share(_tally(reported.where(recurrence=True)), total),
        effective_actions=Share(_tally(judged.where(status="effective")), _tally(judged)),
        right_first_time=Share(_tally(decided.where(right_first_time=True)), _tally(decided)),
    )


def _during(selection: Selection, field: str, first: date, last: date) -> Selection:
    return selection.where(**{f"{field}_after": first, f"{field}_before": last})


def _tally(selection: Selection) -> Tally:
    return Tally("", selection.rows().count(), selection)


def _counts(rows: models.QuerySet[Any], key: Any) -> dict[Any, int]:
    return dict(rows.values(key=key).annotate(count=Count("pk")).values_list("key", "count"))


def _closures(closed: Selection, months: list[tuple[date, date]]) -> tuple[Closures, list[Closures]]:
    between: dict[str, Any] = {"template": "(%(expressions)s)", "arg_joiner": " - "}
    days = Func("ended_on", TruncDate("reported_at"), output_field=models.IntegerField(), **between)
    measures = {"count": Count("pk"), "median_days": Median(Greatest(days, 0))}
    rows = closed.rows()
    found = {row.pop("month"): row for row in rows.values(month=TruncMonth("ended_on")).annotate(**measures)}
    none = {"count": 0, "median_days": None}
    return Closures("", selection=closed, **rows.aggregate(**measures)), [
        Closures(
            f"{first:%Y-%m}", selection=_during(closed, "ended_on", first, last), **found.get(first, none)
        )
        for first, last in months
    ]
