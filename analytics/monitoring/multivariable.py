"""What is the same for every chart that compares many variables with their levels in the history."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import Field

from analytics.contract import Monitoring, Series, State
from analytics.monitoring.scaling import CONSTANT_MOVED, Scaling
from analytics.monitoring.series import ages_of, restarts_of, values_of
from analytics.monitoring.tolerance import without_small_changes

GROSS_VALUE = "A value is far outside anything in the history"
_CHUNK = 2048  # Bounds the working memory of a long delivery.

Arl0 = Annotated[
    float,
    Field(
        ge=10,
        le=1e9,
        title="Points between false alarms",
        description="The mean number of points until a false alarm while the process is in control (ARL0).",
    ),
]
Arrays = dict[str, np.ndarray]
Part = TypeVar("Part")


def pack(*parts: Any) -> Arrays:
    """Name the arrays of some dataclasses, for a state."""
    return {
        f"{type(part).__name__}.{field.name}": np.ascontiguousarray(getattr(part, field.name))
        for part in parts
        for field in fields(part)
    }


def unpack(kind: type[Part], state: State) -> Part:
    prefix = f"{kind.__name__}."
    return kind(**{k.removeprefix(prefix): v for k, v in state.arrays.items() if k.startswith(prefix)})


@dataclass(frozen=True)
class Charted:
    """What a chart makes of some points. Columns are the variables that are not constant."""

    statistic: np.ndarray
    contributions: np.ndarray
    run_length: np.ndarray
    """Needed only where the statistic is above the limit."""
    memory: Arrays
    gross: np.ndarray | None = None
    """Signed, and at least 1 in size, where a value must alarm by itself; otherwise 0."""


class MultivariableChart(ABC):
    """Its state holds `variables`, `limit` and a `Scaling`. A subclass charts the standardised points."""

    cause: str

    def __init__(self, parameters: Any, state: State) -> None:
        self.parameters, self.state = parameters, state
        self.scaling = unpack(Scaling, state)
        self.limit: float = state.values["limit"]

    @abstractmethod
    def chart(self, levels: np.ndarray, ages: np.ndarray, memory: Arrays) -> Charted:
        """Chart one or more points. `ages` is 1 at the first point ever, and at each restart."""

    def monitor(self, series: Series, memory: State | None) -> Monitoring:
        values = values_of(series, self.state.values["variables"])
        memory = memory or State({"age": 0, "outright": 0})
        ages = ages_of(restarts_of(series), memory.values["age"])
        points, varying, carried = len(values), self.scaling.varying, dict(memory.arrays)
        tolerated = {}
        if (ignored := self.state.arrays.get("ignored")) is not None:
            offsets = carried.pop("offsets", np.zeros(len(ignored)))
            values, tolerated["offsets"] = without_small_changes(values, ages, self.scaling, ignored, offsets)
        statistic, run_length = np.zeros(points), np.zeros(points, dtype=int)
        contributions, outright = np.zeros(values.shape), self.scaling.jumps(values)
        for start in range(0, points, _CHUNK):
            rows = slice(start, start + _CHUNK)
            charted = self.chart(self.scaling.levels(values[rows]), ages[rows], carried)
            statistic[rows], run_length[rows], carried = charted.statistic, charted.run_length, charted.memory
            contributions[rows, varying] = charted.contributions
            if charted.gross is not None:
                outright[rows, varying] = charted.gross

        charted_alarm = statistic > self.limit
        causes = np.where(charted_alarm, 1, 0)
        # A value that alarms by itself is lifted over the limit, so that the chart shows every alarm,
        # and is named ahead of the other variables.
        rows_hit = np.flatnonzero(outright.any(axis=1))
        hit, height = outright[rows_hit], max(abs(self.limit), 1.0)
        lift = np.abs(contributions[rows_hit]).max(axis=1, keepdims=True) + height * np.abs(hit)
        contributions[rows_hit] = np.where(hit != 0, np.sign(hit) * lift, contributions[rows_hit])
        statistic[rows_hit] = np.maximum(statistic[rows_hit], self.limit + height * np.abs(hit).max(axis=1))
        causes[rows_hit] = np.where(hit[:, ~varying].any(axis=1), 3, 2)
        # Such a value has no window to date it by: its change began with the run of such values.
        since_clear = ages_of(causes < 2, memory.values["outright"] + 1) - 1
        outright_run = np.minimum(since_clear, ages)
        run_length = np.maximum(outright_run, np.where(charted_alarm, run_length, 0))
        wording = ("", self.cause, GROSS_VALUE, CONSTANT_MOVED)
        return Monitoring(
            statistic=statistic,
            upper=np.full(points, self.limit),
            lower=np.full(points, np.nan),
            alarm=causes > 0,
            contributions=contributions,
            run_length=run_length,
            causes=[wording[cause] for cause in causes.tolist()],
            memory=State({"age": int(ages[-1]), "outright": int(outright_run[-1])}, carried | tolerated)
            if points
            else memory,
        )
