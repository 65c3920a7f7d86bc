"""What every chart of one variable does: forms subgroups, sets its width and reports on its history."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from analytics.contract import (
    Companion,
    Figure,
    Fit,
    Monitor,
    Monitoring,
    Progress,
    Report,
    Series,
    State,
    UnusableData,
)
from analytics.monitoring.calibration import mean_run_length
from analytics.monitoring.multivariable import Arrays
from analytics.monitoring.report import history_chart
from analytics.monitoring.series import history_of, restarts_of, stretches_of, values_of
from analytics.wording import significant

_LEAST_SUBGROUPS = 10
_ADVISED_SUBGROUPS = 25
_SIMULATED_SUBGROUPS = 40_000

Width = Annotated[
    float, Field(ge=1, le=20, title="Width of the limits", description="In σ of what is plotted.")
]
WantedArl0 = Annotated[
    float | None,
    Field(
        ge=10,
        le=1e9,
        title="Points between false alarms",
        description="If given, this sets the width of the limits. Nelson rules 2 to 8 add false alarms.",
    ),
]


@dataclass(frozen=True)
class Plotted:
    """The judgement of some subgroups."""

    statistic: np.ndarray
    upper: np.ndarray | float
    lower: np.ndarray | float
    deviation: np.ndarray
    """Signed, in σ."""
    run_length: np.ndarray
    """In subgroups."""
    causes: np.ndarray
    memory: Arrays
    companion: Companion | None = None


class SubgroupChart(Monitor):
    """Its state holds `centre`, `sigma` (of one value or unit) and `width`.

    A missing value is skipped. A restart clears the chart, and drops a subgroup that was not finished.
    """

    version = "1.0"
    max_variables: ClassVar[int] = 1
    companion_name: ClassVar[str | None] = None
    plots_the_mean: ClassVar[bool] = False

    def __init__(self, parameters: Any, state: State) -> None:
        super().__init__(parameters, state)
        self.size: int = getattr(parameters, "subgroup_size", 1)
        self.centre: float = state.values["centre"]
        self.sigma: float = state.values["sigma"]
        self.width: float = state.values["width"]

    @classmethod
    @abstractmethod
    def estimate(cls, stretches: list[np.ndarray], parameters: Any, name: str) -> dict[str, float]:
        """Learn `centre`, `sigma` and any more from stretches shaped (subgroups, size, variables)."""

    @abstractmethod
    def plot(self, subgroups: np.ndarray, memory: Arrays) -> Plotted:
        """Judge one or more subgroups that follow on from `memory`."""

    @abstractmethod
    def subgroups_to_false_alarm(self) -> float:
        """The ARL0 of the limits alone, in theory."""

    @abstractmethod
    def simulate(self, points: int, error: float, rng: np.random.Generator) -> np.ndarray:
        """Draw in-control points from a process that is `error` standard errors worse than estimated."""

    @classmethod
    def usable(cls, values: np.ndarray) -> np.ndarray:
        return ~np.isnan(values).any(axis=1)

    @classmethod
    def fit(cls, data: Series, parameters: Any, seed: int, progress: Progress) -> Fit:
        if len(data.variables) > cls.max_variables:
            most = "one variable" if cls.max_variables == 1 else "a count and, optionally, its sample size"
            raise UnusableData(f"The {cls.title} takes {most}, and {len(data.variables)} were chosen.")
        size = getattr(parameters, "subgroup_size", 1)
        values = history_of(data, points=_LEAST_SUBGROUPS * size, values_each=_LEAST_SUBGROUPS * size)
        parts = (values[stretch] for stretch in stretches_of(restarts_of(data)))
        stretches = [_whole_subgroups(part[cls.usable(part)], size) for part in parts]
        if (count := sum(map(len, stretches))) < _LEAST_SUBGROUPS:
            raise UnusableData(
                f"The history is too short: it has {count} whole subgroups of {size} between restarts, "
                f"and at least {_LEAST_SUBGROUPS} are needed."
            )
        learned: dict[str, Any] = {"variables": list(data.variables), "subgroups": count}
        learned |= cls.estimate(stretches, parameters, data.variables[0])
        width = parameters.width
        if parameters.arl0 is not None:
            low, width = 0.0, 1000.0
            for _ in range(30):
                chart = cls(parameters, State(learned | {"width": (low + width) / 2}))
                too_often = size * chart.subgroups_to_false_alarm() < parameters.arl0
                low, width = (chart.width, width) if too_often else (low, chart.width)
        chart = cls(parameters, State(learned | {"width": width}))
        report = chart._report(data, seed)
        progress(1.0)
        return Fit(chart.state, report)

    def monitor(self, series: Series, memory: State | None) -> Monitoring:
        values, restarts = values_of(series, self.state.values["variables"]), restarts_of(series)
        points, usable = len(values), self.usable(values)
        lines = np.full((6, points), np.nan)
        contributions, run_length = np.zeros(values.shape), np.zeros(points, dtype=int)
        causes = np.full(points, "", dtype=object)
        carried = dict(memory.arrays) if memory else {}
        waiting = carried.pop("waiting", values[:0])
        for stretch in stretches_of(restarts):
            if restarts[stretch.start]:
                carried, waiting = {}, values[:0]
            rows = stretch.start + np.flatnonzero(usable[stretch])
            ends = rows[self.size - 1 - len(waiting) :: self.size]
            pool = np.vstack([waiting, values[rows]])
            waiting = pool[len(ends) * self.size :]
            if not len(ends):
                continue
            plotted = self.plot(_whole_subgroups(pool, self.size), carried)
            for first, drawn in ((0, plotted), (3, plotted.companion)):
                if drawn is not None:
                    lines[first : first + 3, ends] = np.broadcast_arrays(
                        drawn.statistic, drawn.upper, drawn.lower
                    )
            contributions[ends, 0], run_length[ends] = plotted.deviation, plotted.run_length * self.size
            causes[ends], carried = plotted.causes, plotted.memory
        alarm = causes != ""
        return Monitoring(
            statistic=lines[0],
            upper=lines[1],
            lower=lines[2],
            alarm=alarm,
            contributions=contributions,
            run_length=np.where(alarm, run_length, 0),
            causes=causes.tolist(),
            memory=State({}, carried | {"waiting": waiting}),
            companion=Companion(self.companion_name, *lines[3:]) if self.companion_name else None,
            centre=self.centre if self.plots_the_mean else None,
        )

    def _simulated_run_length(self, error: float, seed: int) -> float:
        values = self.simulate(_SIMULATED_SUBGROUPS * self.size, error, np.random.default_rng(seed))
        return mean_run_length(self.monitor(Series(self.state.values["variables"], values), None).alarm)

    def _report(self, history: Series, seed: int) -> Report:
        run, count = self.monitor(history, None), self.state.values["subgroups"]
        in_alarm, plotted = int(run.alarm.sum()), run.statistic[~np.isnan(run.statistic)]
        figures = [
            Figure(key="centre", name="Centre", value=self.centre),
            Figure(key="sigma", name="Sigma", value=self.sigma),
            Figure(key="width", name="Width of the limits", value=self.width),
            Figure(key="history_in_alarm", name="History in alarm", value=100 * in_alarm / count, unit="%"),
        ]
        summary = f"Learned from {count * self.size:,} points of {history.variables[0]}."
        low, typical, high = sorted(self._simulated_run_length(error, seed) for error in (-1.645, 0, 1.645))
        if typical < _SIMULATED_SUBGROUPS * self.size / 20:
            low, typical, high = (
                significant(min(each, _SIMULATED_SUBGROUPS * self.size), 2) for each in (low, typical, high)
            )
            summary += (
                f" While the process stays as it was, expect a false alarm about every {typical:,.0f} points."
            )
            help_text = "Simulated with the chosen rules. The range allows for the history's length."
            figures.insert(
                0,
                Figure(
                    key="arl0",
                    name="Points between false alarms",
                    value=typical,
                    interval=(low, high),
                    help=help_text,
                ),
            )
        warnings = []
        if count < _ADVISED_SUBGROUPS:
            warnings.append(
                f"Limits from {count} points or subgroups are rough: {_ADVISED_SUBGROUPS} are advised."
            )
        if in_alarm:
            warnings.append(
                f"{in_alarm} of the history's {len(plotted)} points would have alarmed. If those had a "
                "special cause, choose a period without them."
            )
        charts = [history_chart(self.title, run.statistic, run.upper, run.lower)]
        if spread := run.companion:
            charts.append(history_chart(spread.name, spread.statistic, spread.upper, spread.lower))
        return Report(summary=summary, warnings=warnings, figures=figures, charts=charts)


def _whole_subgroups(values: np.ndarray, size: int) -> np.ndarray:
    return values[: len(values) // size * size].reshape(-1, size, values.shape[1])
