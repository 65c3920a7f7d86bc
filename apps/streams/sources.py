"""Where a monitor's values come from: a stream's observations, or a characteristic's lab results."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from apps.products import trends
from apps.products.models import Batch
from apps.streams.judging.recipe import Condition
from apps.streams.models import Monitor, Stream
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
