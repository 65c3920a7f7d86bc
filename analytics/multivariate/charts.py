"""The T² and MEWMA charts. T² is the MEWMA that gives the newest point all the weight."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtri

from analytics.contract import Figure, Fit, Progress, Report, Series, State, UnusableData
from analytics.monitoring.calibration import calibrate
from analytics.monitoring.change_point import points_since_change
from analytics.monitoring.covariance import blocks_of_time, fill_gaps, fit_whitener, inverse_root
from analytics.monitoring.drift import unpredicted_drift
from analytics.monitoring.multivariable import Arrays, Charted, MultivariableChart, pack
from analytics.monitoring.report import calibration_report, history_chart
from analytics.monitoring.scaling import Scaling
from analytics.monitoring.series import ages_of, history_of, restarts_of, stretches_of
from analytics.monitoring.smoothing import smooth, smoothed_variance
from analytics.monitoring.tolerance import ignored_changes
from analytics.multivariate.limits import limit_for_history, limit_for_new_points
from analytics.multivariate.parameters import HotellingParameters


def _whiten(levels: np.ndarray, whitener: np.ndarray) -> np.ndarray:
    """Whitened points, and in a last column how many of each one's values are missing."""
    return np.column_stack([np.matvec(whitener, fill_gaps(levels, whitener)), np.isnan(levels).sum(axis=1)])


def _held_out(learned: np.ndarray, block: np.ndarray) -> np.ndarray:
    # The scale is learned anew too, or an outlier would shrink its own distance. One typical point is
    # added, for a variable that moves only in the block.
    scale = np.sqrt((np.nansum(learned**2, axis=0) + 1) / ((~np.isnan(learned)).sum(axis=0) + 1))
    return _whiten(block / scale, fit_whitener(learned / scale))


def _distances(
    whitened: np.ndarray, ages: np.ndarray, weight: float, memory: Arrays
) -> tuple[np.ndarray, np.ndarray, Arrays]:
    """Return each moving average's squared distance from the centre, the averages, and what to carry on."""
    averages, absent = np.empty((len(ages), whitened.shape[1] - 1)), np.empty(len(ages))
    for rows in stretches_of(ages == 1):
        if ages[rows.start] == 1:
            memory = {"average": np.zeros(averages.shape[1]), "absent": np.zeros(1)}
        averages[rows] = smooth(whitened[rows, :-1], weight, memory["average"])
        absent[rows] = smooth(whitened[rows, -1], weight * (2 - weight), memory["absent"])
        memory = {"average": averages[rows][-1], "absent": absent[rows][-1:]}
    # A missing value adds what it would on average. Adding nothing would hide a fault in the others.
    squares = (averages**2).sum(axis=1) + absent * weight / (2 - weight)
    return squares / smoothed_variance(weight, ages), averages, memory


class _DistanceChart(MultivariableChart):
    @classmethod
    def _state(cls, data: Series, scaling: Scaling, whitener: np.ndarray, limit: float) -> State:
        return State(
            {"variables": list(data.variables), "limit": limit},
            pack(scaling) | {"whitener": whitener} | ignored_changes(data, scaling),
        )

    @classmethod
    def fit(cls, data: Series, parameters: Any, seed: int, progress: Progress) -> Fit:
        values = history_of(data, points=50, values_each=20)
        scaling, weight = Scaling.fit(values, trim=False), getattr(parameters, "smoothing", 1.0)
        levels = scaling.levels(values)
        held_out = np.vstack(
            [_held_out(levels[rest], levels[block]) for rest, block in blocks_of_time(len(levels))]
        )
        calibration = calibrate(
            lambda rows: _distances(held_out[rows], np.arange(1, len(rows) + 1), weight, {})[0],
            _distances(held_out, ages_of(restarts_of(data)), weight, {})[0],
            arl0=parameters.arl0,
            block=round(3 / weight),
            rng=np.random.default_rng(seed),
            progress=progress,
            margin=unpredicted_drift(levels) if weight < 1 else 1,
        )
        if weight == 1:
            # Resampled single points never pass the history's largest, however long the simulation.
            normal = (
                calibration.held_out.mean() / levels.shape[1] * chdtri(levels.shape[1], 1 / parameters.arl0)
            )
            calibration = replace(calibration, limit=max(calibration.limit, float(normal)))
        return Fit(
            cls._state(data, scaling, fit_whitener(levels), calibration.limit),
            calibration_report(calibration, values.shape, parameters.arl0, scaling.warnings(data.variables)),
        )

    def chart(self, levels: np.ndarray, ages: np.ndarray, memory: Arrays) -> Charted:
        whitener, weight = self.state.arrays["whitener"], getattr(self.parameters, "smoothing", 1.0)
        whitened, look_back = _whiten(levels, whitener), 1 if weight == 1 else round(6 / weight)
        statistic, averages, kept = _distances(whitened, ages, weight, memory)
        # A variable's size is what the distance would lose without it, and its sign is the way it departs
        # from what the others predict (Hawkins's regression adjustment).
        adjusted = np.matvec(whitener.T, averages) / np.linalg.norm(whitener, axis=0)
        contributions = adjusted * np.abs(adjusted) / smoothed_variance(weight, ages)[:, None]
        recent = np.vstack([memory.get("recent", levels[:0]), whitened[:, :-1]])
        leading = np.abs(contributions).argmax(axis=1)
        run_length = points_since_change(recent, statistic > self.limit, leading, ages, look_back)
        return Charted(statistic, contributions, run_length, kept | {"recent": recent[-look_back:]})


class MEWMAChart(_DistanceChart):
    cause = "The moving average is too far from the history's centre"


class HotellingChart(_DistanceChart):
    cause = "The point is too far from the history's centre"

    @classmethod
    def fit(cls, data: Series, parameters: HotellingParameters, seed: int, progress: Progress) -> Fit:
        if parameters.limit_from == "history":
            return super().fit(data, parameters, seed, progress)
        values = history_of(data, points=20, values_each=20)
        whole = values[~np.isnan(values).any(axis=1)]
        if len(whole) < values.shape[1] + 2:
            raise UnusableData(
                f"The history is too short: a limit from theory needs {values.shape[1] + 2} points with no "
                f"missing value, and there are {len(whole)}. Take the limit from the history instead."
            )
        scaling = Scaling.fit(whole, trim=False)
        levels = scaling.levels(whole)
        correlation = levels.T @ levels / (len(levels) - 1)
        if np.linalg.cond(correlation) > 1e12:
            raise UnusableData(
                "Some variables are exact combinations of others, so theory gives no limit. Leave those out, "
                "or take the limit from the history."
            )
        whitener, rate = inverse_root(correlation), 1 / parameters.arl0
        points, variables = levels.shape
        limit, own_limit = (
            limit_for_new_points(points, variables, rate),
            limit_for_history(points, variables, rate),
        )
        progress(1.0)
        report = Report(
            summary=f"Learned from {points:,} points of {values.shape[1]:,} variables, by normal theory.",
            warnings=scaling.warnings(data.variables),
            figures=[
                Figure(name="Limit", value=limit),
                Figure(
                    name="Limit for the history",
                    value=own_limit,
                    help="For the points learned from (phase I).",
                ),
            ],
            charts=[history_chart("History", ((levels @ whitener) ** 2).sum(axis=1), own_limit)],
        )
        return Fit(cls._state(data, scaling, whitener, limit), report)
