"""Levels and spreads that a few wild or missing values do not upset."""

import numpy as np

NORMAL_RANGE = 2.563
"""From the 10th to the 90th percentile of a normal distribution, in σ."""


def quantiles(values: np.ndarray, shares: list[float], axis: int = 0, least: int = 1) -> list[np.ndarray]:
    """Quantiles of the values that are not missing; NaN where there are fewer than `least`.

    NumPy's `nanquantile` does the same in a Python loop over the other axes, a hundred times as slowly.
    """
    ordered = np.sort(np.moveaxis(values, axis, -1))
    if not ordered.shape[-1]:
        return [np.full(ordered.shape[:-1], np.nan) for _ in shares]
    counts = np.count_nonzero(ordered == ordered, axis=-1)
    flat, firsts = ordered.ravel(), np.arange(counts.size).reshape(counts.shape) * ordered.shape[-1]
    last, unknown, found = np.maximum(counts - 1, 0), np.where(counts < least, np.nan, 0.0), []
    for share in shares:
        below = (last * share).astype(int)
        low, high = flat[firsts + below], flat[firsts + np.minimum(below + 1, last)]
        found.append(low + (high - low) * (last * share - below) + unknown)
    return found


def median(values: np.ndarray, axis: int = 0) -> np.ndarray:
    return quantiles(values, [0.5], axis)[0]


def spread(values: np.ndarray, axis: int = 0, least: int = 1) -> np.ndarray:
    """The σ of a normal distribution whose middle 80% is as wide."""
    low, high = quantiles(values, [0.1, 0.9], axis, least)
    return (high - low) / NORMAL_RANGE


def moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The count, mean and variance down the rows, of the values that are not missing. NaN if too few."""
    counts = (~np.isnan(values)).sum(axis=0)
    mean = np.nansum(values, axis=0) / np.where(counts > 0, counts, np.nan)
    return counts, mean, np.nansum((values - mean) ** 2, axis=0) / np.where(counts > 1, counts - 1, np.nan)
