"""Turns residuals of any distribution into near-normal features, and says which values are gross."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

_KNOTS = 17
_STEEPEST = 3.0


@dataclass(frozen=True)
class Ranking:
    """Each residual's rank normal score, for its location, and that score's size, for its spread."""

    knots: np.ndarray
    """Shape (variables, knots): the residuals whose scores are `scores`."""
    scores: np.ndarray
    means: np.ndarray

    @classmethod
    def fit(cls, residuals: np.ndarray) -> Self:
        scores = np.linspace(-1, 1, _KNOTS) * ndtri(1 - 0.5 / len(residuals))
        quantiles = np.nanquantile(residuals, ndtr(scores), axis=0, method="hazen").T
        # Ranks would blow up the mere noise between the ties of a coarse sensor into whole deviations.
        steps = np.maximum(np.diff(quantiles), (scores[1] - scores[0]) / _STEEPEST)
        knots = np.cumsum(np.insert(steps, 0, 0, axis=1), axis=1)
        knots += (quantiles - knots)[:, [_KNOTS // 2]]
        uncentred = cls(knots, scores, np.zeros(2 * len(knots))).features(residuals)
        return cls(knots, scores, np.nanmean(uncentred, axis=0, dtype=float))

    def features(self, residuals: np.ndarray) -> np.ndarray:
        """Shape (points, 2 × variables), with mean 0 and a variance of about 1 in control."""
        columns = zip(residuals.T, self.knots, strict=True)
        location = np.array([np.interp(column, knots, self.scores) for column, knots in columns]).T
        spread = np.abs(location) / np.sqrt(1 - 2 / np.pi)
        return np.ascontiguousarray(np.hstack([location, spread]) - self.means, dtype=np.float32)


def gross_bounds(levels: np.ndarray, arl0: float) -> np.ndarray:
    """How many standard deviations from its mean each variable must be to alarm by itself.

    Ranks stop at the history's extremes, so they cannot tell a gross value from a large one. The bound
    follows each tail outwards as a power law (Hill's estimator), to where natural outliers of all the
    variables together add a twentieth to the false alarms.
    """
    counts = (~np.isnan(levels)).sum(axis=0)
    sizes = -np.sort(-np.nan_to_num(np.abs(levels)), axis=0)
    tail = max(10, len(levels) // 50)
    start = np.maximum(sizes[tail], 1)
    own = np.log(np.maximum(sizes[:tail] / start, 1)).mean(axis=0)
    # A few points fix a power poorly, so a variable keeps its own only where that is clearly heavier.
    power = np.maximum(np.median(own), own / (1 + 2 / np.sqrt(tail)))
    rarity = tail / counts * 20 * arl0 * levels.shape[1]
    return np.maximum(start * rarity ** np.minimum(power, 0.5), np.maximum(1.5 * sizes[0], 6))
