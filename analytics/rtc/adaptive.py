"""The adaptive design: weighted windows of whitened residuals, contrasted with held-out history."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from analytics.contract import Progress, State
from analytics.monitoring.calibration import Calibration, calibrate
from analytics.monitoring.change_point import points_since_change
from analytics.monitoring.drift import seen_drift, shortness, unseen_drift
from analytics.monitoring.multivariable import Arrays, Charted, pack, unpack
from analytics.rtc.kernels import MOST_FEATURES, adaptive_contrasts
from analytics.rtc.parameters import RTCParameters
from analytics.rtc.residuals import CLIP, Predictor, cross_fit
from analytics.rtc.scores import Ranking, gross_bounds

_REFERENCE_POINTS = 256
_WINDOW = 60
_SPREAD_GAIN = 0.8  # Most faults move a mean, so spreads get the smaller share of the false alarms.
_SLUGGISH, _SHORT, _LONG_WINDOW = 0.4, 0.1, 150
_LONG_GAIN = 1.15  # A long window has fewer separate chances to alarm falsely, so it may be more eager.


@dataclass(frozen=True)
class Contrast:
    reference: np.ndarray
    """Shape (features, points), centred."""
    decays: np.ndarray
    """Shape (windows, lags)."""
    lengths: np.ndarray
    gains: np.ndarray
    """Shape (windows, features)."""
    threshold: np.ndarray
    """The penalty, in standard deviations of a feature's score."""

    @classmethod
    def fit(
        cls,
        features: np.ndarray,
        is_sluggish: np.ndarray,
        parameters: RTCParameters,
        rng: np.random.Generator,
    ) -> Self:
        """`is_sluggish` marks the variables that get a fourth, long window."""
        points, count = features.shape
        window = parameters.window or _WINDOW
        smoothing = np.geomspace(0.5, min(4.2 / window, 0.5), 3)
        lengths = np.minimum(np.round(4.2 / smoothing), window).astype(np.int64)
        if is_sluggish.any():
            smoothing, lengths = np.append(smoothing, 3 / _LONG_WINDOW), np.append(lengths, _LONG_WINDOW)
        lags = np.arange(lengths[-1])
        decays = np.where(lags < lengths[:, None], (1 - smoothing[:, None]) ** lags, 0).astype(np.float32)
        # Each variable's points are drawn in an order of their own. If whole points of the history were in
        # the reference, streams resampled from it would look more like it than new points do.
        spaced = np.linspace(0, points - 1, min(points, _REFERENCE_POINTS)).astype(int)
        rows = rng.permuted(np.tile(spaced, (count // 2, 1)), axis=1)
        reference = np.nan_to_num(np.take_along_axis(features.T, np.vstack([rows, rows]), axis=1)).astype(
            float
        )
        gains = np.array([seen_drift(features, decay) ** -0.5 for decay in decays])
        gains[:, count // 2 :] *= _SPREAD_GAIN
        gains[3:] *= _LONG_GAIN * np.append(is_sluggish, np.zeros(count // 2))
        # About one variable passes this by chance, so the noise of the others is left out of the sum.
        threshold = parameters.penalty or max(ndtri(1 - 1 / count), 1.0)
        return cls(
            np.ascontiguousarray(reference - reference.mean(axis=1, keepdims=True)),
            decays,
            lengths,
            gains.astype(np.float32),
            np.array([threshold]),
        )

    def with_margin(self, variance: np.ndarray) -> Self:
        """Allow for so many times the variance, given for each window and variable."""
        # Drift moves a residual's mean, and its spread only at second hand.
        return replace(
            self, gains=(self.gains / np.hstack([variance**0.5, variance**0.25])).astype(np.float32)
        )

    def run(self, features: np.ndarray, ages: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the statistic, window, fitted features and their shares for the last `len(ages)` rows."""
        missing, points = np.isnan(features), len(ages)
        found = (
            np.zeros(points),
            np.zeros(points, dtype=np.int64),
            np.zeros((points, MOST_FEATURES), dtype=np.int64),
            np.zeros((points, MOST_FEATURES)),
        )
        gaps = missing.any(axis=1)
        filled = np.where(missing, np.float32(0), features) if gaps.any() else features
        windows = (self.decays, self.lengths, self.gains, self.threshold[0])
        adaptive_contrasts(self.reference, filled, ~missing, gaps, ages, *windows, *found)
        return found


class AdaptiveChart:
    least_points = 50

    def __init__(self, state: State) -> None:
        self.predictor = unpack(Predictor, state)
        self.ranking = unpack(Ranking, state)
        self.contrast = unpack(Contrast, state)
        self.bounds = state.arrays["gross_bounds"]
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
        clipped = np.clip(levels, -CLIP, CLIP)
        predictor, residuals = cross_fit(clipped, ages == 1)
        ranking = Ranking.fit(residuals)
        features = ranking.features(residuals)
        short, locations = shortness(clipped), features[:, : levels.shape[1]]
        # Prediction cancels most of a lasting shift in an autocorrelated variable, and what is left needs a
        # long window. That would take slow drift for a shift, so the history must be long and free of it.
        allows_long = parameters.window is None and len(levels) >= 4 * _LONG_WINDOW and short <= _SHORT
        contrast = Contrast.fit(
            features, allows_long & (np.diag(predictor.transition) > _SLUGGISH), parameters, rng
        )
        # The limit is found without the margins, or it would fall to cancel them.
        drift = np.array([unseen_drift(clipped, locations, decay, short) for decay in contrast.decays])
        cautious = contrast.with_margin(drift * predictor.optimism(len(levels)))
        progress(0.3)
        calibration = calibrate(
            lambda rows: contrast.run(features[rows], np.arange(1, len(rows) + 1))[0],
            cautious.run(features, ages)[0],
            arl0=arl0,
            block=10,
            hidden=contrast.threshold[0] / np.sqrt(2),
            rng=rng,
            progress=lambda done: progress(0.3 + 0.7 * done),
        )
        arrays = pack(predictor, ranking, cautious) | {"gross_bounds": gross_bounds(levels, arl0)}
        return arrays, replace(
            calibration, limit=max(calibration.limit, 1e-6), drifting=calibration.drifting or short > _SHORT
        )

    def chart(self, levels: np.ndarray, ages: np.ndarray, memory: Arrays) -> Charted:
        variables, lags = levels.shape[1], int(self.contrast.lengths[-1])
        memory = memory or {
            "last": np.zeros(variables),
            "doubt": np.ones(variables),
            "features": np.empty((0, 2 * variables), dtype=np.float32),
            "levels": np.empty((0, variables), dtype=np.float32),
        }
        clipped = np.clip(levels, -CLIP, CLIP)
        residuals, last, doubt = self.predictor.residuals(clipped, ages == 1, memory["last"], memory["doubt"])
        features = np.vstack([memory["features"], self.ranking.features(residuals)])
        recent = np.vstack([memory["levels"], np.nan_to_num(clipped).astype(np.float32)])
        statistic, windows, fitted, shares = self.contrast.run(features, ages)
        contributions = self._contributions(statistic, windows, fitted, shares, recent, ages)

        leading = fitted[np.arange(len(ages)), np.abs(shares).argmax(axis=1)]
        run_length = points_since_change(features, statistic > self.limit, leading, ages, lags)
        beyond = np.abs(levels) > self.bounds
        gross = np.zeros_like(levels)
        gross[beyond] = np.sign(levels[beyond]) * (1 + np.log(np.abs(levels / self.bounds)[beyond]))
        kept = {"last": last, "doubt": doubt, "features": features[-lags:], "levels": recent[-lags:]}
        return Charted(statistic, contributions, run_length, kept, gross)

    def _contributions(
        self,
        statistic: np.ndarray,
        windows: np.ndarray,
        fitted: np.ndarray,
        shares: np.ndarray,
        levels: np.ndarray,
        ages: np.ndarray,
    ) -> np.ndarray:
        """Divide the statistic among the variables, each signed by the way that it moved.

        When one of two correlated variables shifts, both residuals do. Weighing each share by how far the
        variable itself has moved names the right one first.
        """
        points, variables = len(ages), levels.shape[1]
        rows, slots = np.nonzero(shares)
        features, share = fitted[rows, slots], shares[rows, slots]
        columns, window, row = features % variables, windows[rows], rows + len(levels) - points
        moved, length = np.zeros(len(rows)), np.minimum(self.contrast.lengths[window], ages[rows])
        decays = self.contrast.decays / self.contrast.decays.sum(axis=1, keepdims=True)
        for lag in range(length.max(initial=0)):
            live = np.flatnonzero(length > lag)
            moved[live] += decays[window[live], lag] * levels[row[live] - lag, columns[live]]
        size = np.abs(share) * (0.25 + np.abs(moved))
        size *= statistic[rows] / np.bincount(rows, size, points)[rows]
        direction = np.where((features < variables) & (np.abs(moved) < 0.5), share, moved)
        cells, shape = rows * variables + columns, (points, variables)
        sizes = np.bincount(cells, size, points * variables).reshape(shape)
        leaning = np.bincount(cells, np.copysign(size, direction), points * variables).reshape(shape)
        return np.copysign(sizes, leaning)
