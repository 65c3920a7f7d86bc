"""Finds how far along the usual course a batch is, where batches differ in pace.

This is dynamic time warping: with each point the batch stays, or goes on by one or two positions, and the path
that fits best so far says where it is. It uses no later point, so a judgement is final.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from analytics.batches.robust import median, moments

_WORST_FIT = 9.0
"""A value counts as at most 3σ off, so that a fault in one variable cannot drag the position along."""
_GIVEN_UP = 100.0
"""A path that fits this much worse than the best is dropped, which bounds the cost of a point."""


@dataclass(frozen=True)
class Course:
    mean: np.ndarray
    """Shape (positions, variables)."""
    sigma: np.ndarray
    pace: np.ndarray
    """How many positions a batch may be ahead or behind, and the cost of each change of pace."""
    ignored: np.ndarray
    """How far each variable may be off the course unseen. Such an offset must not move the position either."""

    @classmethod
    def fit(cls, aligned: np.ndarray, pace: np.ndarray, least: np.ndarray, ignored: np.ndarray) -> Self:
        """`aligned` is (batches, positions, variables), and `least` the smallest σ of each variable."""
        counts, mean, variance = moments(aligned)
        # Neighbouring positions lend each other precision, but a position keeps a wider spread of its own.
        squares, freedom = np.nan_to_num(variance) * (counts - 1), np.maximum(counts - 1, 0)
        reach, positions = max(2, round(30 / len(aligned))), np.arange(len(mean))
        near = np.minimum(positions + reach + 1, len(mean)), np.maximum(positions - reach, 0)
        totals = np.cumsum(np.pad([squares, freedom], ((0, 0), (1, 0), (0, 0))), axis=1)
        squares, freedom = totals[:, near[0]] - totals[:, near[1]]
        pooled = np.maximum(squares, 0) / np.maximum(freedom, 1)
        # No batch keeps time to within a point, so the band is wide where the course is steep.
        moves = np.pad(np.nan_to_num(np.diff(mean, axis=0)) ** 2, ((1, 1), (0, 0)))
        timing = np.maximum(moves[1:], moves[:-1]) / 12
        sigma = np.sqrt(np.fmax(variance, pooled) * (1 + 1 / np.maximum(counts, 1)) + timing)
        return cls(mean, np.maximum(sigma, np.maximum(median(sigma) / 3, least)), pace, ignored)

    def follow(
        self, values: np.ndarray, age: int, costs: np.ndarray | None, *, with_hindsight: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each point's position, and the cost of the best path to each position, for the next call.

        `with_hindsight` gives the positions on the path that is best at the end.
        """
        (slack, penalty), last = self.pace, len(self.mean) - 1
        if not slack:
            return np.minimum(age + np.arange(len(values)), last), np.zeros(0)
        # Two places before the first position let a path begin at the first or the second.
        costs = np.r_[np.inf, 0, np.full(last + 1, np.inf)] if costs is None else costs.copy()
        sigma = np.maximum(self.sigma, self.ignored)
        widths = 2 * np.log(sigma)
        positions, trail = np.empty(len(values), int), []
        for row, point in enumerate(values):
            alive = np.flatnonzero(costs < _GIVEN_UP) - 2
            low = int(min(max(alive[0], age + row - slack, 0), last))
            high = int(min(alive[-1] + 2, age + row + slack, last)) + 1
            ways = np.array([costs[low + 2 : high + 2], costs[low + 1 : high + 1], costs[low:high]])
            ways[::2] += penalty
            misfit = np.minimum(((point - self.mean[low:high]) / sigma[low:high]) ** 2, _WORST_FIT)
            reached = ways.min(axis=0) + np.nansum(misfit + widths[low:high], axis=1)
            costs[:] = np.inf
            costs[low + 2 : high + 2] = reached - reached.min()
            positions[row] = low + reached.argmin()
            if with_hindsight:
                trail.append((low, ways.argmin(axis=0).astype(np.int8)))
        for row in range(len(trail) - 1, 0, -1):
            low, steps = trail[row]
            positions[row - 1] = positions[row] - steps[positions[row] - low]
        return positions, costs


def _placed(batch: np.ndarray, positions: np.ndarray, length: int) -> np.ndarray:
    """The batch's value at each position up to its last; between two of its points, on the line."""
    wanted = np.arange(min(positions[-1] + 1, length))
    at = np.interp(wanted, positions + np.linspace(-1e-6, 1e-6, len(batch)), np.arange(len(batch)))
    at = np.where(np.isin(wanted, positions), at.round(), at)
    below, share = at.astype(int), (at % 1)[:, None]
    placed = np.full((length, batch.shape[1]), np.nan)
    placed[wanted] = batch[below] * (1 - share) + batch[np.ceil(at).astype(int)] * share
    return placed


def align(batches: list[np.ndarray], least: np.ndarray, ignored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the batches on common positions, shape (batches, positions, variables), and their `pace`."""
    lengths = np.array([len(batch) for batch in batches])
    usual = int(np.median(lengths))
    if np.ptp(lengths) <= 1:
        return np.array([_placed(batch, np.arange(len(batch)), usual) for batch in batches]), np.zeros(2)
    share = np.clip(lengths.std() / usual, 0.01, 0.25)
    pace = np.array([np.ceil(1.5 * np.abs(lengths - usual).max()) + 2, 2 * np.log((1 - 2 * share) / share)])
    # A long batch is either slower throughout, or goes further along the course. Start from what fits better.
    longest = int(np.sort(lengths)[-2])
    starts = (
        np.array(
            [
                _placed(batch, np.linspace(0, usual - 1, len(batch)).round().astype(int), usual)
                for batch in batches
            ]
        ),
        np.array([_placed(batch, np.arange(len(batch)), longest) for batch in batches]),
    )
    aligned = min(starts, key=lambda each: np.log(Course.fit(each, pace, least, ignored).sigma).mean())
    for _ in range(2):
        course = Course.fit(aligned, pace, least, ignored)
        paths = [course.follow(batch, 0, None, with_hindsight=True)[0] for batch in batches]
        length = sorted(path[-1] for path in paths)[-2] + 1
        aligned = np.array([_placed(batch, path, length) for batch, path in zip(batches, paths, strict=True)])
    return aligned, pace
