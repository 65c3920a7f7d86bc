"""The chart of one point for each batch, in scikit-learn's manner."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from analytics.batches.behaviour import batches_in
from analytics.batches.likeness import Baseline, Change, follow, summary_of
from analytics.contract import Series
from analytics.monitoring.estimator import Sizes, as_series
from analytics.monitoring.series import history_of, smallest_changes_of


@dataclass(frozen=True)
class Comparison:
    """Row i of every array belongs to batch i, in order of time."""

    statistic: np.ndarray
    """The largest score in size. Above 1, the batch is unlike the good ones."""
    scores: np.ndarray
    """Shape (batches, 2, variables): of each level, then of each spread."""
    signal: np.ndarray
    """True at the first batch of each change."""
    memory: Change | None


def _summaries(series: Series) -> np.ndarray:
    return np.array([summary_of(batch) for batch in batches_in(series)]).reshape(-1, 2, len(series.variables))


class BatchChart(BaseEstimator):
    """Compares each whole batch's levels and spreads with the good batches'. A lasting change signals once."""

    def fit(
        self, X: ArrayLike, y: None = None, *, batches: ArrayLike, smallest_change: Sizes | None = None
    ) -> Self:
        """Learn from the points of three or more good batches, shape (points, variables)."""
        series = as_series(self, X, None, batches, smallest_change, reset=True)
        history_of(series, points=1, values_each=1)
        self.baseline_ = Baseline.fit(_summaries(series), smallest_changes_of(series))
        return self

    def monitor(self, X: ArrayLike, memory: Change | None = None, *, batches: ArrayLike) -> Comparison:
        """Judge whole batches, from a fresh start or from an earlier result's `memory`."""
        check_is_fitted(self, "baseline_")
        scores = self.baseline_.scores(_summaries(as_series(self, X, None, batches, reset=False)))
        signal = np.zeros(len(scores), bool)
        for row, each in enumerate(scores):
            memory, signal[row] = follow(memory, each)
        return Comparison(np.abs(scores).max(axis=(1, 2)), scores, signal, memory)

    def accept(self, X: ArrayLike, *, batches: ArrayLike) -> Self:
        """Take these batches as the new normal. Monitor on from a fresh start."""
        check_is_fitted(self, "baseline_")
        self.baseline_ = self.baseline_.moved_to(_summaries(as_series(self, X, None, batches, reset=False)))
        return self
