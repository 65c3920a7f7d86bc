"""What the charts share that judge each batch afresh."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from analytics.contract import Band, Figure, Monitoring, Report, Series, State
from analytics.monitoring.multivariable import Arrays
from analytics.monitoring.report import history_chart
from analytics.monitoring.series import batch_starts, batches_of, stretches_of, values_of

BATCHES_BETWEEN_FALSE_ALARMS = 100
_CHUNK_VALUES = 20_000  # Bounds the working memory of a long delivery.


@dataclass(frozen=True)
class Judged:
    """What a chart makes of some points of one batch."""

    statistic: np.ndarray
    cause: np.ndarray
    """An index into the chart's `causes`."""
    run_length: np.ndarray
    contributions: np.ndarray
    centre: np.ndarray
    half_width: np.ndarray


class BatchwiseChart(ABC):
    """Its state holds `variables` and `limit`. A stop within a batch does not make it forget the batch."""

    causes: ClassVar[tuple[str, ...]]

    def __init__(self, state: State) -> None:
        self.state, self.limit = state, state.values["limit"]

    @abstractmethod
    def judge(self, values: np.ndarray, age: int, memory: Arrays) -> tuple[Judged, Arrays]:
        """Judge points of one batch, of which `age` came before. The memory is empty at its start."""

    def skips(self, batch: int) -> bool:
        return False

    def monitor(self, series: Series, memory: State | None) -> Monitoring:
        values, batches = values_of(series, self.state.values["variables"]), batches_of(series)
        memory = memory or State({"batch": None, "age": 0})
        starts = batch_starts(series, memory.values["batch"])
        points, age, carried = len(values), memory.values["age"], memory.arrays
        found = Judged(
            np.full(points, np.nan),
            np.zeros(points, int),
            np.zeros(points, int),
            np.zeros(values.shape),
            np.full(values.shape, np.nan),
            np.full(values.shape, np.nan),
        )
        for rows in stretches_of(starts | (np.arange(points) % chunk_of(values) == 0)):
            if starts[rows.start]:
                age, carried = 0, {}
            if series.batches is None or not self.skips(batches[rows.start]):
                judged, carried = self.judge(values[rows], age, carried)
                for field in fields(Judged):
                    getattr(found, field.name)[rows] = getattr(judged, field.name)
            age += int(rows.stop - rows.start)
        alarm = found.statistic > self.limit
        # Above the limit the scale is logarithmic, so that one wild value does not flatten the whole chart.
        found.statistic[alarm] = self.limit * (1 + np.log(found.statistic[alarm] / self.limit))
        wording = ("", *self.causes)
        return Monitoring(
            statistic=found.statistic,
            upper=np.full(points, self.limit),
            lower=np.full(points, np.nan),
            alarm=alarm,
            contributions=found.contributions,
            run_length=found.run_length * alarm,
            causes=[wording[cause] for cause in ((found.cause + 1) * alarm).tolist()],
            memory=State({"batch": int(batches[-1]), "age": age}, carried) if points else memory,
            band=Band(found.centre, found.half_width),
        )


def chunk_of(values: np.ndarray) -> int:
    return _CHUNK_VALUES // values.shape[1]


def batchwise_report(
    summary: str, statistics: list[np.ndarray], limit: float, how_judged: str, warnings: list[str]
) -> Report:
    """`statistics` are those of the history's batches."""
    in_alarm = sum(bool((each > limit).any()) for each in statistics)
    if len(statistics) < 10:
        warnings = [
            f"The history has only {len(statistics)} of the 10 or more batches that are advised, so it may "
            "not show all that is usual.",
            *warnings,
        ]
    return Report(
        summary=summary,
        warnings=warnings,
        figures=[
            Figure(
                key="good_batches_in_alarm",
                name="Good batches in alarm",
                value=100 * in_alarm / len(statistics),
                unit="%",
                help=how_judged,
            ),
            Figure(key="limit", name="Limit", value=limit),
        ],
        charts=[history_chart("The good batches", np.concatenate(statistics), limit)],
    )
