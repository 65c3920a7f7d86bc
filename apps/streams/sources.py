"""Where a monitor's values come from: a stream's observations, or a characteristic's lab results."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

import numpy as np
from django.db.models import QuerySet

from apps.products import trends
from apps.products.models import Batch, Product
from apps.streams.judging.normal import Normal
from apps.streams.judging.recipe import Condition
from apps.streams.models import Alarm, Monitor, Stream, Variable
from apps.streams.storage.copying import as_micros
from apps.streams.storage.rows import Rows

MOST_RESULTS_SHOWN = 5000


class StreamSource:
    def __init__(self, stream: Stream) -> None:
        self.variables = {variable.name: variable for variable in stream.variables.all()}
        self.categories = {name: each.categories for name, each in self.variables.items() if each.is_category}

    def positions(self, names: Iterable[str]) -> list[int]:
        return [self.variables[name].position for name in names]


def condition_of(record: Stream | Monitor) -> Condition:
    return Condition(
        running_variable=record.running_variable.name if record.running_variable else None,
        running_above=record.running_above,
        settling_seconds=record.settling_seconds,
    )


def batch_start(stream: Stream, at: datetime) -> datetime:
    """Return when the batch began that was running at that time. A course can be followed only from there."""
    running = stream.spans.filter(first_at__lt=at, last_at__gte=at).order_by("first_at")
    return running.values_list("first_at", flat=True).last() or at


def products_on(stream: Stream) -> QuerySet[Product]:
    return Product.objects.filter(pk__in=stream.spans.values("batch__product")).order_by("code")


def of_product(rows: Rows, product_id: int | None) -> Rows:
    """Keep the rows of that product's batches, or all of them where there is no product."""
    if product_id is None:
        return rows
    own = Batch.objects.filter(product=product_id, pk__in=np.unique(rows.batch_id).tolist())
    return rows[np.isin(rows.batch_id, list(own.values_list("pk", flat=True)))]


def normal_of(version_id: int) -> Normal | None:
    """Return the latest new normal that stands for a version."""
    signed = Alarm.objects.filter(version=version_id, new_normal__isnull=False).order_by("new_normal__place")
    found = signed.values_list("new_normal", flat=True).last()
    return Normal.model_validate(found) if found else None


def latest_lab_rows(monitor: Monitor, period: trends.Period | None = None) -> Rows:
    """Return what a page shows of the reportable values, in the order of time."""
    assert monitor.characteristic
    found = trends.source().latest(monitor.characteristic, monitor.stage, MOST_RESULTS_SHOWN, period)
    return Rows.of(
        [as_micros(at) for at, _value in found], np.reshape([value for _at, value in found], (-1, 1))
    )


def lab_rows(monitor: Monitor) -> Rows:
    """Return a row for each reportable value, numbered by its cursor and in that order."""
    assert monitor.characteristic
    found = trends.source().points(monitor.characteristic, monitor.stage)
    batch_ids = [point.batch_id for point in found]
    history = Batch.objects.filter(product=monitor.characteristic.product_id).exclude(source_system="")
    rows = Rows.of(
        [as_micros(point.at) for point in found],
        np.array([point.value for point in found], float).reshape(-1, 1),
        batch_ids,
        np.isin(batch_ids, list(history.filter(pk__in=batch_ids).values_list("pk", flat=True))),
    )
    return replace(rows, number=np.array([point.cursor for point in found], np.int64))


def labels_of(source: Monitor) -> dict[str, str]:
    """Return each variable's name with its unit."""
    if test := source.characteristic:
        return {test.code: f"{test.name} ({test.unit})" if test.unit else test.name}
    return {each.name: each.label for each in Variable.objects.filter(stream=source.stream_id)}
