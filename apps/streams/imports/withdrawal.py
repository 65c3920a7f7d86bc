"""Observations leaving with a withdrawn import. The trail keeps their deliveries, and the import its file."""

from typing import Any

from django.db import connection
from django.db.models import Max, Min, QuerySet

from apps.products.models import Batch, Characteristic
from apps.streams.models import (
    Alarm,
    Delivery,
    Monitor,
    Observation,
    Point,
    Stream,
    Variable,
    Watch,
)
from apps.streams.services.deliveries import ADD_SPANS, SPANS_BETWEEN
from apps.streams.storage.rows import mend_blocks, remove
from frame.imports.leaving import Leaving, OnWithdrawal, Shared

_SPANS_OF_SOME = f"{SPANS_BETWEEN} HAVING batch_id = ANY (%s::bigint[])"


def _prepare(leaving: Leaving) -> None:
    for stream in Stream.objects.filter(pk__in=leaving.rows(Delivery).values("stream")):
        departure = Departure(leaving, stream)
        departure.begin()
        leaving.endings.append(departure.end)


class Departure:
    """The rows are removed while the stream's senders and watches carry on. Only `end` locks them out, briefly."""

    def __init__(self, leaving: Leaving, stream: Stream) -> None:
        self.leaving, self.stream, self.seen = leaving, stream, stream.count
        own = leaving.rows(Delivery).filter(stream=stream).order_by("last_number")
        self.first, self.last = own[0].last_number - own[0].stored + 1, own.reverse()[0].last_number
        self.observations = Observation.objects.filter(owner_id=stream.pk)
        self.points: dict[int, list[tuple[int, int]]] = {}
        """By watch: the first and last number of those that were removed."""

    def begin(self) -> None:
        leaving, stream = self.leaving, self.stream
        observed = self.observations.filter(number__range=(self.first, self.last))
        leaving.reach(Batch.objects.filter(pk__in=observed.values("batch_id")))
        leaving.reach(Monitor.objects.filter(stream=stream))
        start, end = _period(observed)
        leaving.reach(Alarm.objects.filter(stream=stream, started_at__lte=end, last_at__gte=start))
        self.judged = _period(observed.filter(is_late=False))
        self.charted = dict(stream.watches.values_list("pk", "count"))
        for watch in stream.watches.all():
            self._remove_points(watch, 0, self.charted.get(watch.pk, 0))
        self.batches = set(observed.values_list("batch_id", flat=True).distinct())
        remove(stream, self.first, self.last)
        self.kept = _period(self.observations.filter(number__lte=self.seen))
        stream.spans.filter(first_number__gte=self.first, last_number__lte=self.last).delete()
        with connection.cursor() as cursor:
            cursor.execute(
                f"CREATE TEMPORARY TABLE spans AS {_SPANS_OF_SOME}",
                [stream.pk, 0, self.seen, list(self.batches)],
            )
        self._settle_variables()

    def _settle_variables(self) -> None:
        leaving, stream = self.leaving, self.stream
        if stream.count == self.last and leaving.rows(Variable).exists():
            stream.lock()  # No sender may begin to use a variable that is about to leave.
        if stream.count > self.last or stream.monitors.exists():
            leaving.keep(stream.variables.all())  # Later observations hold their readings by position.
        elif leaving.rows(Stream).filter(pk=stream.pk).exists() and not stream.alarms.exists():
            stream.watches.all().delete()

    def _remove_points(self, watch: Watch, after: int, up_to: int) -> None:
        if self.judged[0]:
            watch.batch_points.filter(at__range=self.judged).delete()
            points = Point.objects.filter(owner_id=watch.pk, number__range=(after + 1, up_to))
            first, last = (
                points.filter(at__range=self.judged).aggregate(Min("number"), Max("number")).values()
            )
            if first:
                remove(watch, first, last)
                self.points.setdefault(watch.pk, []).append((first, last))

    def end(self) -> None:
        for watch in self.stream.watches.select_for_update(no_key=True).order_by("pk"):
            self._forget(watch)
        if stream := Stream.objects.select_for_update(no_key=True).filter(pk=self.stream.pk).first():
            mend_blocks(stream, self.first, self.last)
            self._sum_up(stream)
        with connection.cursor() as cursor:
            cursor.execute("DROP TABLE spans")

    def _forget(self, watch: Watch) -> None:
        self._remove_points(watch, self.charted.get(watch.pk, 0), watch.count)
        for numbers in self.points.get(watch.pk, ()):
            mend_blocks(watch, *numbers)
        if self.first - 1 <= watch.position <= self.last:
            # What it remembers of the latest observations would be held against those that come next.
            watch.memory = None if watch.position >= self.first else watch.memory
            watch.position = self.last
            watch.save()

    def _sum_up(self, stream: Stream) -> None:
        since = stream.deliveries.filter(last_number__gt=self.seen).aggregate(Min("first_at"), Max("last_at"))
        times = [time for time in (*self.kept, *since.values()) if time]
        stream.first_at, stream.last_at = min(times, default=None), max(times, default=None)
        stream.late_before = stream.last_at and stream.late_before and min(stream.late_before, stream.last_at)
        stream.withdrawn += self.last - self.first + 1
        stream.save(update_fields=Stream.unaudited)
        stream.spans.filter(batch__in=self.batches).delete()
        with connection.cursor() as cursor:
            cursor.execute(ADD_SPANS.format("SELECT * FROM spans"))
            cursor.execute(
                ADD_SPANS.format(_SPANS_OF_SOME),
                [stream.pk, self.seen, stream.count, list(self.batches)],
            )


def _period(observations: QuerySet[Observation]) -> tuple[Any, ...]:
    return tuple(observations.aggregate(Min("at"), Max("at")).values())


def _reach_lab_monitors(leaving: Leaving) -> None:
    leaving.reach(Monitor.objects.filter(characteristic__in=leaving.reached(Characteristic)))


WITHDRAWAL = (
    Shared(Stream),
    Shared(Variable, is_derived=True),
    OnWithdrawal(_prepare),
    OnWithdrawal(_reach_lab_monitors),
)
