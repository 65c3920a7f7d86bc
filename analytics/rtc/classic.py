"""The published design: the last few points, contrasted with a fixed reference."""

import numpy as np

from analytics.contract import Progress, State
from analytics.monitoring.calibration import Calibration, calibrate
from analytics.monitoring.change_point import points_since_change
from analytics.monitoring.covariance import fill_gaps, fit_whitener
from analytics.monitoring.drift import unpredicted_drift
from analytics.monitoring.multivariable import Arrays, Charted
from analytics.rtc.kernels import classic_contrasts
from analytics.rtc.parameters import RTCParameters

_REFERENCE_POINTS = 100
_WINDOW = 10
_PRECISION = 2e-4
_SIMULATED_PRECISION = 0.05
"""The solver's last step. A limit from a simulation needs far less precision than a charted point."""


def _contrast(
    arrays: Arrays, levels: np.ndarray, ages: np.ndarray, coefficients: np.ndarray, precision: float
) -> tuple[np.ndarray, np.ndarray]:
    found = np.zeros(len(ages)), np.zeros((len(ages), levels.shape[1]))
    reference, padding, penalty = arrays["reference"], arrays["padding"], arrays["penalty"][0]
    classic_contrasts(reference, padding, levels, ages, penalty, precision, coefficients, *found)
    return found


def _understatement(centred: np.ndarray, window: int) -> float:
    """How much wider autocorrelated points swing than the few swings in a short history. 1 if independent.

    The half was found by simulation.
    """
    window = min(window, len(centred) // 5)
    sums = centred[: len(centred) // window * window].reshape(-1, window, centred.shape[1]).sum(axis=1)
    wander = (sums**2).mean() / window / max((centred**2).mean(), 1e-12)
    return float(np.sqrt(1 + max(wander - 1, 0) / len(sums) / 2))


class ClassicChart:
    least_points = _REFERENCE_POINTS + 50

    def __init__(self, state: State) -> None:
        self.arrays = state.arrays
        self.limit = state.values["limit"]

    @staticmethod
    def fit(
        levels: np.ndarray,
        ages: np.ndarray,
        parameters: RTCParameters,
        arl0: float,
        rng: np.random.Generator,
        progress: Progress,
    ) -> tuple[Arrays, Calibration]:
        whitener = fit_whitener(levels)
        filled = fill_gaps(levels, whitener)
        outside = filled[_REFERENCE_POINTS:]
        # The history's mean is a better guess at the process's than the mean of this part of it.
        centred = outside - outside.mean(axis=0)
        window = parameters.window or _WINDOW
        centred *= _understatement(centred, window)
        arrays = {
            "reference": np.ascontiguousarray(filled[:_REFERENCE_POINTS].T),
            "padding": outside[rng.choice(len(outside), window, replace=window > len(outside))],
            "penalty": np.array([parameters.penalty or 1.0]),
            "whitener": whitener,
        }

        def statistic_of(stream: np.ndarray, ages: np.ndarray) -> np.ndarray:
            return _contrast(arrays, stream, ages, np.zeros(levels.shape[1] + 1), _SIMULATED_PRECISION)[0]

        in_order = np.minimum(ages[_REFERENCE_POINTS:], np.arange(1, len(outside) + 1))
        return arrays, calibrate(
            lambda rows: statistic_of(centred[rows], np.arange(1, len(rows) + 1)),
            statistic_of(centred, in_order),
            arl0=arl0,
            block=8 * window,
            rng=rng,
            progress=progress,
            sites=20,  # Its points cost up to ten times as much as the other charts'.
            margin=unpredicted_drift(levels) ** 0.5,  # Its statistic grows as a shift does, not its square.
            learned_from=len(levels),
        )

    def chart(self, levels: np.ndarray, ages: np.ndarray, memory: Arrays) -> Charted:
        variables, lags = levels.shape[1], 3 * len(self.arrays["padding"])
        memory = memory or {"levels": np.empty((0, variables)), "coefficients": np.zeros(variables + 1)}
        recent = np.vstack([memory["levels"], fill_gaps(levels, self.arrays["whitener"])])
        coefficients = memory["coefficients"].copy()
        statistic, contributions = _contrast(self.arrays, recent, ages, coefficients, _PRECISION)
        leading = np.abs(contributions).argmax(axis=1)
        run_length = points_since_change(recent, statistic > self.limit, leading, ages, lags)
        kept = {"levels": recent[-lags:], "coefficients": coefficients}
        return Charted(statistic, contributions, run_length, kept)
