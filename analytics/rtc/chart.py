"""Chooses what the latest points are contrasted with, from how the history behaves."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from analytics.batches.behaviour import Behaviour, behaviour_of
from analytics.batches.centring import centred
from analytics.batches.course import CourseChart
from analytics.batches.machine import MachineChart
from analytics.contract import Band, Fit, Monitoring, Progress, Series, State
from analytics.monitoring.multivariable import Arrays, Charted, MultivariableChart, pack
from analytics.monitoring.report import calibration_report
from analytics.monitoring.scaling import Scaling
from analytics.monitoring.series import ages_of, batch_starts, history_of, restarts_of, values_of
from analytics.monitoring.tolerance import ignored_changes
from analytics.rtc.parameters import RTCParameters
from analytics.wording import listed

if TYPE_CHECKING:
    from analytics.rtc.adaptive import AdaptiveChart
    from analytics.rtc.classic import ClassicChart

_ARL0 = 200
_PIECE = 100
"""So many points of the history stand for a batch in the design `recent`."""


def _design(parameters: RTCParameters) -> "type[AdaptiveChart | ClassicChart]":
    # These load numba, which the web server must not pay for when it only builds the parameters' form.
    from analytics.rtc.adaptive import AdaptiveChart
    from analytics.rtc.classic import ClassicChart

    return AdaptiveChart if parameters.design == "adaptive" else ClassicChart


class SteadyChart(MultivariableChart):
    """Contrasts the latest points with the history."""

    cause = "The recent points differ from the history"

    def __init__(self, parameters: RTCParameters, state: State) -> None:
        super().__init__(parameters, state)
        self.design = _design(parameters)(state)

    @staticmethod
    def fit(data: Series, parameters: RTCParameters, seed: int, progress: Progress) -> Fit:
        design, arl0 = _design(parameters), parameters.arl0 or _ARL0
        values = history_of(data, points=design.least_points, values_each=20)
        # Points with no value teach nothing, and the point after them follows on from nothing.
        empty = np.isnan(values).all(axis=1)
        values, restarts = values[~empty], (restarts_of(data) | np.roll(empty, 1))[~empty]
        scaling = Scaling.fit(values, trim=parameters.design == "adaptive")
        arrays, calibration = design.fit(
            scaling.levels(values), ages_of(restarts), parameters, arl0, np.random.default_rng(seed), progress
        )
        learned = {
            "variables": list(data.variables),
            "limit": calibration.limit,
            "arl0_range": list(calibration.arl0_range),
        }
        return Fit(
            State(learned, arrays | pack(scaling) | ignored_changes(data, scaling)),
            calibration_report(calibration, values.shape, arl0, scaling.warnings(data.variables)),
        )

    def chart(self, levels: np.ndarray, ages: np.ndarray, memory: Arrays) -> Charted:
        return self.design.chart(levels, ages, memory)


class SetPointChart:
    """The steady chart, with each variable whose set point moves taken from its mean so far in the batch."""

    def __init__(self, parameters: RTCParameters, state: State) -> None:
        self.steady, self.state = SteadyChart(parameters, state), state

    @staticmethod
    def fit(
        data: Series, moving: np.ndarray, parameters: RTCParameters, seed: int, progress: Progress
    ) -> Fit:
        fit = SteadyChart.fit(centred(data, moving, None)[0], parameters, seed, progress)
        fit.report.summary += (
            " These differ from batch to batch, so each is compared with its own mean so far in the batch: "
            f"{listed(data.variables, moving)}."
        )
        return Fit(State(fit.state.values, fit.state.arrays | {"moving": moving}), fit.report)

    def monitor(self, series: Series, memory: State | None) -> Monitoring:
        series = replace(series, values=values_of(series, self.state.values["variables"]))
        own, steady = _apart(memory) if memory else (None, None)
        series, means, own = centred(series, self.state.arrays["moving"], own)
        run, scaling = self.steady.monitor(series, steady), self.steady.scaling
        band = Band(means + scaling.centre, np.broadcast_to(3 * scaling.scale, means.shape))
        both = State(run.memory.values | {"batch": own.values["batch"]}, run.memory.arrays | own.arrays)
        return replace(run, band=band, memory=both)


def _apart(memory: State) -> tuple[State, State]:
    """Divide a `SetPointChart`'s memory into the centring's and the steady chart's."""
    arrays = dict(memory.arrays)
    return State(memory.values, {"totals": arrays.pop("totals")}), State(memory.values, arrays)


class RTCChart:
    def __init__(self, parameters: RTCParameters, state: State) -> None:
        self.chart: SteadyChart | SetPointChart | MachineChart | CourseChart
        match state.values.get("behaviour"):
            case Behaviour.COURSE:
                self.chart = CourseChart(state)
            case Behaviour.MACHINE:
                self.chart = MachineChart(state)
            case Behaviour.SET_POINTS:
                self.chart = SetPointChart(parameters, state)
            case _:
                self.chart = SteadyChart(parameters, state)

    @staticmethod
    def fit(data: Series, parameters: RTCParameters, seed: int, progress: Progress) -> Fit:
        if parameters.design == "recent":
            data = replace(data, values=history_of(data, points=_PIECE, values_each=20))
            data = replace(data, batches=np.arange(len(data.values)) // _PIECE + 1)
            fit = MachineChart.fit(data, parameters.arl0, progress, follows_drift=True)
            return _marked(fit, Behaviour.MACHINE)
        behaviour, moving = Behaviour.STEADY, np.zeros(len(data.variables), bool)
        # Where nothing is said of batches, the stretches between restarts may be such.
        has_batches = batch_starts(data)[1:].any() if data.batches is None else np.any(data.batches)
        if parameters.design == "adaptive" and has_batches:
            data = replace(data, values=history_of(data, points=50, values_each=20))
            behaviour, moving = behaviour_of(data)
        match behaviour:
            case Behaviour.COURSE:
                fit = CourseChart.fit(data, parameters.arl0, progress)
            case Behaviour.MACHINE:
                fit = MachineChart.fit(data, parameters.arl0, progress)
            case Behaviour.SET_POINTS:
                fit = SetPointChart.fit(data, moving, parameters, seed, progress)
            case _:
                fit = SteadyChart.fit(data, parameters, seed, progress)
        return _marked(fit, behaviour)

    def monitor(self, series: Series, memory: State | None) -> Monitoring:
        return self.chart.monitor(series, memory)


def _marked(fit: Fit, behaviour: Behaviour) -> Fit:
    return Fit(State(fit.state.values | {"behaviour": behaviour.value}, fit.state.arrays), fit.report)
