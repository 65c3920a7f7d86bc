"""Counting a metric. One grouped query gives its period, each month of that, and the period before."""

from collections import Counter
from collections.abc import Container, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime, time
from typing import Any, NamedTuple

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Count, Func, Q, Value
from django.db.models.functions import Cast
from django.utils import timezone

from frame.metrics.kinds import Bars, Metric, Rate, Series, Tally
from frame.metrics.scope import Period, Scope
from frame.pages.any_field import is_field_path
from frame.pages.selection import Selection
from frame.records.acting import snapshot

HISTORY_FIELD = "source_system"
"""Where a record type that can be imported names the system that a record came from."""


class Group(NamedTuple):
    month: int
    """Counted from 1. It is 0 for the period before, and for a metric that is not dated."""
    measured: Any
    size: int
    imported: int


@dataclass(frozen=True)
class Counted:
    total: Tally
    before: Tally | None = None
    months: list[Tally] = field(default_factory=list)
    series: Series | None = None


_known: ContextVar[dict[Any, list[Group]]] = ContextVar("groups")


@contextmanager
def at_one_moment() -> Iterator[None]:
    """Count as the records stand now. Records that several metrics share, as a denominator, are counted once."""
    reset = _known.set({})
    try:
        with snapshot():
            yield
    finally:
        _known.reset(reset)


def count(metric: Metric, scope: Scope, *, compare: bool = True) -> Counted:
    """Count a metric that can be narrowed by all that `scope` has chosen. `compare` adds the period before."""
    records = metric.records.where(**{metric.by[key]: code for key, code in scope.codes.items()})
    period = scope.period
    if isinstance(metric, Bars):
        shown = _in_period(metric, records, period)
        return Counted(Tally("", 0, shown), series=metric.split(shown, period.last_day))
    if metric.dated_by:
        return _by_month(metric, records, period, compare)

    def at_the_end(of: Period) -> Tally:
        found = _in_period(metric, records, of)
        return _tally(metric, found, [_groups(metric, side) for side in _sides(metric, found)])

    return Counted(at_the_end(period), at_the_end(period.before) if compare and metric.on_day else None)


def _in_period(metric: Metric, records: Selection, period: Period) -> Selection:
    if metric.dated_by:
        return records.during(metric.dated_by, period.first_day, period.last_day)
    return metric.on_day(records, period.last_day) if metric.on_day else records


def _sides(metric: Metric, records: Selection) -> list[Selection]:
    """Return the records and, for a rate, its numerator."""
    return [records, records.where(**metric.part)] if isinstance(metric, Rate) else [records]


def _by_month(metric: Metric, records: Selection, period: Period, compare: bool) -> Counted:
    both = Period(period.before.first_day, period.last_day) if compare else period
    sides = [_groups(metric, side, period) for side in _sides(metric, _in_period(metric, records, both))]

    def tally(of: Period, months: Container[int], label: str = "") -> Tally:
        groups = [[group for group in side if group.month in months] for side in sides]
        return _tally(metric, _in_period(metric, records, of), groups, label)

    months = dict(enumerate(period.months, 1))
    return Counted(
        tally(period, months),
        tally(period.before, {0}) if compare else None,
        [tally(each, {number}, f"{each.first_day:%Y-%m}") for number, each in months.items()],
    )


def _groups(metric: Metric, records: Selection, period: Period | None = None) -> list[Group]:
    key = records.url, str(metric.measured()), period and (metric.dated_by, period)
    known = _known.get({})
    if key not in known:
        known[key] = _read_groups(metric, records.rows(), period)
    return known[key]


def _read_groups(metric: Metric, rows: models.QuerySet[Any], period: Period | None) -> list[Group]:
    month: Any = Value(0)
    if period:
        dated = rows.model._meta.get_field(metric.dated_by)
        starts: list[Any] = [each.first_day for each in period.months]
        if isinstance(dated, models.DateTimeField):
            starts = [timezone.make_aware(datetime.combine(day, time())) for day in starts]
        # Finding a time among the months' starts costs far less than working out its month in the site's zone.
        edges = Cast(Value(starts), ArrayField(dated.clone()))
        month = Func(metric.dated_by, edges, function="width_bucket", output_field=models.IntegerField())
    once = rows.query.distinct  # A filter through a list of related records can give a record twice.
    has_history = is_field_path(rows.model, HISTORY_FIELD)
    grouped = rows.values(in_month=month, measured=metric.measured()).annotate(
        size=Count("pk", distinct=once),
        imported=Count("pk", distinct=once, filter=~Q(**{HISTORY_FIELD: ""})) if has_history else Value(0),
    )
    found = grouped.values_list("in_month", "measured", "size", "imported")
    return [group for group in map(Group._make, found) if group.size]


def _tally(metric: Metric, records: Selection, sides: list[list[Group]], label: str = "") -> Tally:
    found: Counter[Any] = Counter()
    for group in sides[0]:
        found[group.measured] += group.size
    part = None
    if isinstance(metric, Rate):
        part = Tally(label, sum(group.size for group in sides[1]), records.where(**metric.part))
    imported = sum(group.imported for group in sides[0])
    return Tally(label, found.total(), records, metric.value_of(found, part), imported, part)
