"""Which points are due, and which periods passed without a sample."""

from collections import defaultdict
from datetime import date, timedelta
from typing import Any

from django.db.models import (
    DateField,
    DateTimeField,
    Exists,
    Func,
    IntegerField,
    OuterRef,
    Q,
    QuerySet,
    Value,
)
from django.db.models.functions import TruncDate
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.environment.models import MissedSample, SamplingPoint
from qms import sdk

OPEN, ASSESSED, TAKEN = MissedSample.Status
LOOKS_BACK = timedelta(92)
"""A period that ended longer ago is checked again only while its miss is open."""
MISSED = sdk.Phrase("point.missed", _("%(point)s was not sampled from %(first)s to %(last)s."))
IS_SCHEDULED = Q(status=SamplingPoint.Status.ACTIVE, every_days__isnull=False)


def _minus(first: Any, second: Any, result: Any) -> Func:
    return Func(first, second, template="(%(expressions)s)", arg_joiner=" - ", output_field=result)


def is_due(user: Any = None) -> Q:
    """Match the points that have no sample in their present period. This is `period_of` for Postgres."""
    today = Value(timezone.localdate())
    days_in = _minus(today, OuterRef("scheduled_from"), IntegerField()) % OuterRef("every_days")
    midnight = Func(_minus(today, days_in, DateField()), template="%(expressions)s::timestamp")
    start = Func(
        Value(timezone.get_current_timezone_name()),
        midnight,
        function="timezone",
        output_field=DateTimeField(),
    )
    samples = sdk.Sample.standing(SamplingPoint).filter(record_id=OuterRef("pk"), taken_at__gte=start)
    return Q(IS_SCHEDULED, ~Exists(samples))


def find_missed(points: QuerySet[SamplingPoint]) -> None:
    """Record each past period without a sample, and close a miss whose sample has arrived. Call it inside a service."""
    today = timezone.localdate()
    locked = {point.pk: point for point in points.order_by("pk").select_for_update(no_key=True)}
    recent = Q(last_day__gte=today - LOOKS_BACK) | Q(status=OPEN)
    known = {
        (miss.point_id, miss.first_day): miss
        for miss in MissedSample.objects.filter(recent, point__in=locked)
    }
    periods = {key: miss.last_day for key, miss in known.items()}
    for point in locked.values():
        if point.status == SamplingPoint.Status.ACTIVE and point.every_days:
            first, last = point.period_of(max(point.scheduled_from, today - LOOKS_BACK))
            while last < today:
                periods[point.pk, first] = last
                first, last = point.period_of(last + timedelta(1))
    if not periods:
        return
    days: dict[int, set[date]] = defaultdict(set)
    since = sdk.within("taken_at", min(first for _point, first in periods), today)
    for pk, day in (
        sdk.Sample.standing(SamplingPoint)
        .filter(since, record_id__in=locked)
        .values_list("record_id", TruncDate("taken_at"))
    ):
        days[pk].add(day)
    new, moves = [], defaultdict(list)
    for (pk, first), last in periods.items():
        is_taken, miss = any(first <= day <= last for day in days[pk]), known.get((pk, first))
        if not (miss or is_taken):
            new.append(MissedSample(point=locked[pk], first_day=first, last_day=last))
        elif miss and miss.status == (OPEN if is_taken else TAKEN):
            moves[TAKEN if is_taken else OPEN].append(miss.pk)
    for status, ids in moves.items():
        MissedSample.objects.filter(pk__in=ids).update(status=status)
    if MissedSample.objects.bulk_create(new):
        news = [
            (miss, MISSED % {"point": miss.point, "first": miss.first_day, "last": miss.last_day})
            for miss in new
        ]
        sdk.notify(sdk.step_named(MissedSample, "assess").people(), news)
