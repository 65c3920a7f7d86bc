"""The RTC-LR monitor as a plugin."""

from typing import TYPE_CHECKING

import numpy as np

from analytics.contract import Fit, Progress, Series, State
from analytics.monitoring.multivariable import Arrays, Charted, MultivariableMonitor, pack
from analytics.monitoring.report import calibration_report
from analytics.monitoring.scaling import Scaling
from analytics.monitoring.series import ages_of, history_of, restarts_of
from analytics.rtc.parameters import RTCParameters

if TYPE_CHECKING:
    from analytics.rtc.adaptive import AdaptiveChart
    from analytics.rtc.classic import ClassicChart


def _design(parameters: RTCParameters) -> "type[AdaptiveChart | ClassicChart]":
    # These load numba, which the web server must not pay for when it only builds the parameters' form.
    from analytics.rtc.adaptive import AdaptiveChart
    from analytics.rtc.classic import ClassicChart

    return AdaptiveChart if parameters.design == "adaptive" else ClassicChart


class RTCLRMonitor(MultivariableMonitor):
    key = "rtc_lr"
    title = "Real-time contrasts (RTC-LR)"
    description = (
        "Watches many variables at once, and names those that moved. The usual choice for a machine."
    )
    version = "1.0"
    parameters_model = RTCParameters
    cause = "The recent points differ from the history"

    def __init__(self, parameters: RTCParameters, state: State) -> None:
        super().__init__(parameters, state)
        self.design = _design(parameters)(state)

    @classmethod
    def fit(cls, data: Series, parameters: RTCParameters, seed: int, progress: Progress) -> Fit:
        design = _design(parameters)
        values = history_of(data, points=design.least_points, values_each=20)
        # Points with no value teach nothing, and the point after them follows on from nothing.
        empty = np.isnan(values).all(axis=1)
        values, restarts = values[~empty], (restarts_of(data) | np.roll(empty, 1))[~empty]
        scaling = Scaling.fit(values, trim=parameters.design == "adaptive")
        arrays, calibration = design.fit(
            scaling.levels(values), ages_of(restarts), parameters, np.random.default_rng(seed), progress
        )
        learned = {
            "variables": list(data.variables),
            "limit": calibration.limit,
            "arl0_range": list(calibration.arl0_range),
        }
        return Fit(
            State(learned, arrays | pack(scaling)),
            calibration_report(calibration, values.shape, parameters.arl0, scaling.warnings(data.variables)),
        )

    def chart(self, levels: np.ndarray, ages: np.ndarray, memory: Arrays) -> Charted:
        return self.design.chart(levels, ages, memory)
