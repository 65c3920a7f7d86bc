"""Estimates when a change began."""

import numpy as np


def points_since_change(
    deviations: np.ndarray, rows: np.ndarray, columns: np.ndarray, ages: np.ndarray, farthest: int
) -> np.ndarray:
    """For each of `rows`, the likeliest length of a step in its column that lasts until that row.

    That is the k with the largest (sum of the last k deviations)² / k. It looks back no further than
    `farthest`, nor past a restart: `ages` counts each row's points since one.
    """
    lags = np.arange(farthest)
    within = lags < ages[:, None]
    recent = deviations[np.where(within, rows[:, None] - lags, 0), columns[:, None]]
    seen = within & ~np.isnan(recent)
    sums = np.cumsum(np.where(seen, recent, 0), axis=1, dtype=float)
    return np.argmax(sums**2 / np.maximum(np.cumsum(seen, axis=1), 1), axis=1) + 1
