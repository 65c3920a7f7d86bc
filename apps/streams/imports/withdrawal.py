"""Observations leaving with a withdrawn import. The trail keeps their deliveries, and the import its file."""

from typing import Any

from django.db.models import Max, Min

from apps.products.models import Batch, Characteristic
from apps.streams.models import (
    Alarm,
    BatchSpan,
    Delivery,
    Monitor,
    Observation,
    Point,
    Stream,
    Variable,
    Watch,
)
from apps.streams.services.deliveries import extend_spans
from apps.streams.storage.rows import remove
from frame.imports.leaving import Leaving, OnWithdrawal, Shared


def _prepare(leaving: Leaving) -> None:
    deliveries = leaving.rows(Delivery)
    for stream in Stream.objects.filter(pk__in=deliveries.values("stream")):
        watches = list(stream.watches.select_for_update(no_key=True).order_by("pk"))
        stream.lock()
        own = deliveries.filter(stream=stream).order_by("last_number")
        first, last = own[0].last_number - own[0].stored + 1, own.reverse()[0].last_number
        observed = Observation.objects.filter(owner_id=stream.pk, number__range=(first, last))
        leaving.reach(Batch.objects.filter(pk__in=observed.values("batch_id")))
        leaving.reach(Monitor.objects.filter(stream=stream))
        period = observed.aggregate(start=Min("at"), end=Max("at"))
        leaving.reach(
            Alarm.objects.filter(stream=stream, started_at__lte=period["end"], last_at__gte=period["start"])
        )
        judged = observed.filter(is_late=False).aggregate(start=Min("at"), end=Max("at"))
        for watch in watches:
            _forget(watch, first, last, judged)
        remove(stream, first, last)
        _sum_up(stream, last - first + 1)
        if stream.count > last or stream.monitors.exists():
            leaving.keep(stream.variables.all())  # Later observations hold their readings by position.
        elif leaving.rows(Stream).filter(pk=stream.pk).exists() and not stream.alarms.exists():
            stream.watches.all().delete()


def _forget(watch: Watch, first: int, last: int, judged: dict[str, Any]) -> None:
    if judged["start"]:
        watch.batch_points.filter(at__range=(judged["start"], judged["end"])).delete()
        points = Point.objects.filter(owner_id=watch.pk, at__range=(judged["start"], judged["end"]))
        if (numbers := points.aggregate(first=Min("number"), last=Max("number")))["first"]:
            remove(watch, numbers["first"], numbers["last"])
    if first - 1 <= watch.position <= last:
        # What it remembers of the latest observations would be held against those that come next.
        watch.memory = None if watch.position >= first else watch.memory
        watch.position = last
        watch.save()


def _sum_up(stream: Stream, removed: int) -> None:
    extent = Observation.objects.filter(owner_id=stream.pk).aggregate(first_at=Min("at"), last_at=Max("at"))
    stream.first_at, stream.last_at = extent["first_at"], extent["last_at"]
    stream.late_before = stream.last_at and stream.late_before and min(stream.late_before, stream.last_at)
    stream.withdrawn += removed
    stream.save(update_fields=Stream.unaudited)
    BatchSpan.objects.filter(stream=stream).delete()
    extend_spans(stream, 0)


def _reach_lab_monitors(leaving: Leaving) -> None:
    leaving.reach(Monitor.objects.filter(characteristic__in=leaving.reached(Characteristic)))


WITHDRAWAL = (
    Shared(Stream),
    Shared(Variable, is_derived=True),
    OnWithdrawal(_prepare),
    OnWithdrawal(_reach_lab_monitors),
)
