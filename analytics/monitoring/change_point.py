"""Estimates when a change began."""

import numpy as np


def points_since_change(
    deviations: np.ndarray, alarm: np.ndarray, columns: np.ndarray, ages: np.ndarray, farthest: int
) -> np.ndarray:
    """For each point in alarm, the likeliest length of a step in its column that lasts until it. Otherwise 0.

    The points are the last rows of `deviations`. The length is the k with the largest (sum of the last k
    deviations)² / k. It looks back no further than `farthest`, nor past a restart, from which `ages` counts.
    """
    rows, lags = np.flatnonzero(alarm) + len(deviations) - len(alarm), np.arange(farthest)
    within = lags < ages[alarm, None]
    recent = deviations[np.where(within, rows[:, None] - lags, 0), columns[alarm, None]]
    seen = within & ~np.isnan(recent)
    sums = np.cumsum(np.where(seen, recent, 0), axis=1, dtype=float)
    lengths = np.zeros(len(alarm), dtype=int)
    lengths[alarm] = np.argmax(sums**2 / np.maximum(np.cumsum(seen, axis=1), 1), axis=1) + 1
    return lengths
