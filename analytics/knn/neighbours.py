"""The neighbours' votes, the choice of k, and the weight of each stored case."""

from dataclasses import dataclass
from typing import Self

import numpy as np

SHORTLIST = 100
_NEAR_BEST = 1.02
_NEUTRAL_TIMES = 2


@dataclass(frozen=True)
class Neighbours:
    """For each of some cases, stored cases by falling similarity. A similarity of 0 is an empty place."""

    rows: np.ndarray
    similarity: np.ndarray

    @classmethod
    def shortlist(cls, similarity: np.ndarray, latest: bool = True) -> Self:
        """Pick the nearest from the similarities (cases, stored cases): of equals, the latest or earliest."""
        stored = similarity.shape[1]
        key = similarity * np.linspace(1, 1 + (1e-5 if latest else -1e-5), stored, dtype=np.float32)
        rows = np.argpartition(-key, min(SHORTLIST, stored) - 1, axis=1)[:, :SHORTLIST]
        rows = np.sort(rows, axis=1)[:, ::-1]
        return cls(rows, similarity).rescored(np.take_along_axis(similarity, rows, axis=1))

    def rescored(self, similarity: np.ndarray) -> Self:
        order = np.argsort(-similarity, axis=1, kind="stable")
        return type(self)(np.take_along_axis(self.rows, order, 1), np.take_along_axis(similarity, order, 1))

    def where(self, keep: np.ndarray) -> Self:
        return self.rescored(self.similarity * keep)

    def first(self, count: int) -> Self:
        return type(self)(self.rows[:, :count], self.similarity[:, :count])

    def of(self, cases: np.ndarray) -> Self:
        return type(self)(self.rows[cases], self.similarity[cases])

    def total(self, amounts: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Add up, for each class, the amounts of the neighbours that have it."""
        return np.einsum("ij,ijc->ic", amounts, labels[self.rows])


def choose_k(
    near: Neighbours, labels: np.ndarray, truth: np.ndarray, max_k: int, threshold: float | None
) -> tuple[int, np.ndarray]:
    """Return the least k whose leave-one-out error is within the threshold, else the best; and each error."""
    near = near.first(max_k)
    votes = np.zeros(truth.shape, np.float32)
    errors = np.empty(near.rows.shape[1])
    for place in range(len(errors)):
        votes += near.similarity[:, place, None] * labels[near.rows[:, place]]
        errors[place] = 1 - truth[np.arange(len(truth)), votes.argmax(axis=1)].mean()
    limit = errors.min() * _NEAR_BEST if threshold is None else max(threshold, errors.min())
    return int(np.argmax(errors <= limit)) + 1, errors


@dataclass(frozen=True)
class Tally:
    """How often each stored case was a neighbour of a control case, and how often it was right."""

    near: Neighbours
    credit: np.ndarray
    """For each place in `near`: 0 where it was wrong, 1 on average for its class."""
    stored: int

    @classmethod
    def count(cls, near: Neighbours, labels: np.ndarray, truth: np.ndarray) -> Self:
        counted = (near.similarity > 0).astype(float)
        theirs = labels[near.rows]
        sizes = np.maximum(theirs.sum(axis=2), 1)
        right = counted * (theirs & truth[:, None]).sum(axis=2) / sizes
        # A common class is right more often by chance, so each is measured against its own kind.
        overall = (right.sum() + 1) / (counted.sum() + 1)
        usual = (near.total(right, labels).sum(0) + 5 * overall) / (near.total(counted, labels).sum(0) + 5)
        return cls(
            near, right * sizes / np.maximum(np.einsum("ijc,c->ij", theirs, usual), 1e-12), len(labels)
        )

    def weights(self) -> np.ndarray:
        """Return each stored case's weight. One that was never a neighbour weighs 1."""
        return _weight(*self._totals())

    def weights_without_own(self, rows: np.ndarray) -> np.ndarray:
        """Return the weights of `rows` (control cases, any), so that no case's answer sways its own vote."""
        own = (rows[:, :, None] == self.near.rows[:, None]) & (self.near.similarity[:, None] > 0)
        credit, times = self._totals()
        return _weight(
            credit[rows] - np.einsum("ijk,ik->ij", own, self.credit), times[rows] - own.sum(axis=2)
        )

    def _totals(self) -> tuple[np.ndarray, np.ndarray]:
        counted = self.near.similarity > 0
        rows = self.near.rows[counted]
        return np.bincount(rows, self.credit[counted], self.stored), np.bincount(rows, minlength=self.stored)


def _weight(credit: np.ndarray, times: np.ndarray) -> np.ndarray:
    return np.minimum((credit + _NEUTRAL_TIMES) / (times + _NEUTRAL_TIMES), 2).astype(np.float32)
