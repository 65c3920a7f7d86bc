"""Quadratic models that grow by one feature at a time, so that trying a feature needs no refit.

Each class's covariance is kept as a partial Cholesky factor. A further feature then enters only through
its regression on those already chosen, and the variance that the regression leaves.
"""

import numpy as np

from analytics.discriminant.moments import Moments
from analytics.discriminant.sample import Sample


class GrowingModels:
    """One model for each training set. The first `len(held_out)` also score cards that they never saw."""

    def __init__(self, sample: Sample, training: np.ndarray, held_out: np.ndarray, size: int) -> None:
        """`training` is a mask of shape (sets, cards); `held_out` has rows of the sample, a line a set."""
        self.chosen: list[int] = []
        self._moments = Moments(sample, training)
        self._left = self._moments.variances.copy()
        self._factor = np.zeros((*self._left.shape, size))
        self._scoring = slice(len(held_out))
        self._cards = np.ascontiguousarray(sample.values[held_out].mT)
        absent = self._moments.cards[self._scoring, :, None] == 0
        self.log_scores = np.where(absent, -np.inf, np.zeros(held_out.shape[1]))
        """Shape (sets, classes, held-out cards), on the chosen features."""
        self._whitened = np.zeros((*self.log_scores.shape[:2], size, held_out.shape[1]))

    def log_scores_with(self, candidates: np.ndarray) -> np.ndarray:
        """Return shape (sets, classes, candidates, held-out cards): the scores were each candidate added."""
        scores = self._step(candidates)[1]
        scores += self.log_scores[:, :, None]
        return scores

    def add(self, feature: int) -> None:
        size = len(self.chosen)
        whitened, scores = self._step(np.array([feature]))
        self._whitened[:, :, size] = whitened[:, :, 0]
        self.log_scores += scores[:, :, 0]
        explained = (self._factor[..., :size] @ self._factor[:, :, feature, :size, None])[..., 0]
        column = (self._moments.covariances_with(feature) - explained) / np.sqrt(
            self._left[..., feature, None]
        )
        self._factor[..., size] = column
        self._left = np.maximum(self._left - column**2, 1e-12)
        self.chosen.append(feature)

    def divergence_gains(self) -> tuple[np.ndarray, np.ndarray]:
        """Return what each feature would add to each pair's J in the last set, and the part due to the means.

        Both have shape (classes, classes, features). By the chain rule, a Kullback-Leibler distance grows by
        how badly one class's regression predicts the feature in the other class.
        """
        means, left = self._moments.means[-1], self._left[-1]
        factor = self._factor[-1, ..., : len(self.chosen)]
        corner = factor[:, self.chosen]
        slopes = factor @ np.linalg.inv(corner)
        gaps = means[:, None] - means
        bias = gaps - (slopes @ gaps[..., self.chosen, None])[..., 0]
        scatter = left[:, None] + np.square(factor[:, None] - slopes @ corner[:, None]).sum(axis=-1)
        one_way = ((scatter + bias**2) / left - 1) / 2
        return one_way + one_way.swapaxes(0, 1), (bias**2 + bias.swapaxes(0, 1) ** 2) / (left[:, None] + left)

    def _step(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the held-out cards' whitened residuals on these features, and their log-likelihoods."""
        size, sets = len(self.chosen), self._scoring
        values, left = self._cards[:, None, features], self._left[sets][..., features, None]
        whitened = values - self._moments.means[sets][..., features, None]
        if size:
            whitened -= self._factor[sets][:, :, features, :size] @ self._whitened[:, :, :size]
        whitened *= left**-0.5
        scores = np.square(whitened)
        scores += np.log(left)
        scores *= -0.5
        if (missing := np.isnan(values)).any():
            # A missing value is taken to be what each class expects, and is evidence for none.
            np.copyto(whitened, 0, where=missing)
            np.copyto(scores, 0, where=missing)
        return whitened, scores
