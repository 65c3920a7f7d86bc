"""The means and covariances of each class, from cards with gaps, for several training sets at once."""

import numpy as np

from analytics.discriminant.sample import Sample

PRIOR_CARDS = 2.0
"""A class's covariance is estimated as if it had so many more cards, uncorrelated and of the pooled variance.

That keeps it invertible when a feature is constant within the class, or repeats another.
"""
VARIANCE_FLOOR = 1e-6
"""As a share of a feature's overall variance: for one that is constant within every class."""


class Moments:
    """Arrays have the shape (training sets, classes, features), unless said otherwise."""

    def __init__(
        self, sample: Sample, training: np.ndarray | None = None, prior: float = PRIOR_CARDS
    ) -> None:
        """`training`, of shape (sets, cards), marks each set's cards. By default one set has them all."""
        if training is None:
            training = np.ones((1, len(sample.codes)), dtype=bool)
        self._classes = []
        for code in range(len(sample.classes)):
            rows = sample.codes == code
            values = sample.values[rows]
            known = ~np.isnan(values)
            self._classes.append(
                (training[:, rows].astype(float), np.where(known, values, 0), known.astype(float))
            )
        self.cards = np.stack([chosen.sum(axis=1) for chosen, _, _ in self._classes], axis=1)
        counts, sums, squares = np.stack(
            [
                [chosen @ known, chosen @ values, chosen @ values**2]
                for chosen, values, known in self._classes
            ],
            axis=2,
        )
        self.means = sums / np.maximum(counts, 1)
        scatter = np.maximum(squares - sums * self.means, 0)
        freedom = np.maximum(counts - 1, 0)
        total = freedom.sum(axis=1, keepdims=True)
        pooled = np.where(total > 0, scatter.sum(axis=1, keepdims=True) / np.maximum(total, 1), 1)
        self.pooled_variances = pooled[:, 0] + VARIANCE_FLOOR
        self.variances = (scatter + prior * pooled) / (freedom + prior) + VARIANCE_FLOOR
        self._root_freedom = np.sqrt(freedom + prior)

    def covariances_with(self, feature: int) -> np.ndarray:
        """Return one column of every covariance matrix. A search needs few, so none is computed ahead."""
        column = np.empty_like(self.means)
        for code, (chosen, values, known) in enumerate(self._classes):
            means = self.means[:, code]
            deviations = chosen * (values[:, feature] - means[:, feature, None] * known[:, feature])
            column[:, code] = deviations @ values - means * (deviations @ known)
        column /= self._root_freedom * self._root_freedom[..., feature, None]
        column[..., feature] = self.variances[..., feature]
        return column
