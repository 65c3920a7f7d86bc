"""A fitted boundary: each class is a normal distribution, and a card goes to the likeliest."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from analytics.discriminant.sample import standardise


@dataclass(frozen=True)
class Rule:
    """A missing value is integrated out: a card is judged as by a model that never had that feature."""

    centre: np.ndarray
    gain: np.ndarray
    means: np.ndarray
    """Shape (classes, features). Like the precisions, on the standardised scale."""
    precisions: np.ndarray
    """Inverse covariances, of shape (classes, features, features); one for all makes the boundary linear."""
    offsets: np.ndarray
    """For each class, the log of its prior probability times the cost of missing it."""

    @property
    def linear(self) -> bool:
        return len(self.precisions) == 1

    def log_scores(self, values: np.ndarray) -> np.ndarray:
        """Return shape (cards, classes): log-likelihoods plus offsets, up to a constant for each card."""
        scores = np.empty((len(values), len(self.means)))
        for rows, cards, _, precisions, log_dets in self._by_gaps(values):
            if self.linear:
                weights = self.means @ precisions[0]
                scores[rows] = cards @ weights.T - (weights * self.means).sum(axis=1) / 2
                continue
            for code, mean in enumerate(self.means):
                deviations = cards - mean
                distances = (deviations @ precisions[code] * deviations).sum(axis=1)
                scores[rows, code] = (log_dets[code] - distances) / 2
        return scores + self.offsets

    def contributions(self, values: np.ndarray, first: int, second: int) -> np.ndarray:
        """Split the log-likelihood ratio of two classes among the features; shape (cards, features).

        On a linear boundary a feature's part is its weight times its distance from midway between the means.
        """
        parts = np.zeros(np.shape(values))
        middle, half = (
            (self.means[first] + self.means[second]) / 2,
            (self.means[first] - self.means[second]) / 2,
        )
        one, other = (0, 0) if self.linear else (first, second)
        for rows, cards, known, precisions, log_dets in self._by_gaps(values):
            away = cards - middle
            part = away * ((precisions[one] + precisions[other]) @ half)
            if not self.linear and known.any():
                change = precisions[one] - precisions[other]
                part -= (away * (away @ change) + half * (change @ half)) / 2
                # The tighter class gains by each feature's spread; what correlation adds is shared evenly.
                spreads = np.log(precisions[one].diagonal()[known] / precisions[other].diagonal()[known])
                rest = log_dets[one] - log_dets[other] - spreads.sum()
                part[:, known] += (spreads + rest / known.sum()) / 2
            parts[rows] = np.where(known, part, 0)
        return parts

    def weights(self, first: int, second: int) -> np.ndarray:
        """Return a linear boundary's `a`, which solves `D a = m₁ − m₂`, in the features' own units."""
        return self.precisions[0] @ (self.means[first] - self.means[second]) * self.gain

    def threshold(self, first: int, second: int) -> float:
        """Return the `c` above which `a·x` favours the first class."""
        one, other = self.means[first], self.means[second]
        middle = (
            self.weights(first, second) @ self.centre + (one - other) @ self.precisions[0] @ (one + other) / 2
        )
        return float(middle + self.offsets[second] - self.offsets[first])

    def distance(self, first: int, second: int) -> float:
        """Return the Mahalanobis distance Δ; where covariances differ, under their mean."""
        gap = self.means[first] - self.means[second]
        if self.linear:
            return float(np.sqrt(gap @ self.precisions[0] @ gap))
        covariance = np.linalg.inv(self.precisions[[first, second]]).mean(axis=0)
        return float(np.sqrt(gap @ np.linalg.solve(covariance, gap)))

    def in_units(self, standardised: np.ndarray) -> np.ndarray:
        return self.centre + standardised / np.where(self.gain > 0, self.gain, np.inf)

    def _by_gaps(self, values: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """For cards that lack the same features, yield their rows and values, and the model of the rest."""
        cards = standardise(values, self.centre, self.gain)
        missing = np.isnan(cards)
        cards[missing] = 0
        groups: dict[bytes, list[int]] = {}
        for row, gaps in enumerate(np.packbits(missing, axis=1)):
            groups.setdefault(gaps.tobytes(), []).append(row)
        full_log_dets = np.zeros(1) if self.linear else np.linalg.slogdet(self.precisions)[1]
        for rows in groups.values():
            gaps, precisions, log_dets = missing[rows[0]], self.precisions, full_log_dets
            if gaps.any():
                lost = precisions[:, gaps]
                precisions = precisions - lost.mT @ np.linalg.solve(lost[..., gaps], lost)
                precisions[:, gaps] = precisions[..., gaps] = 0
                log_dets = log_dets - np.linalg.slogdet(lost[..., gaps])[1]
            yield np.array(rows), cards[rows], ~gaps & (self.gain > 0), precisions, log_dets


def probabilities(log_scores: np.ndarray) -> np.ndarray:
    """Normalise along the second axis, which is that of the classes."""
    odds = np.exp(log_scores - log_scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
