"""Removes the correlation between variables, where some may be missing."""

from collections.abc import Iterator

import numpy as np

FOLDS = 10
_LEAST_SHRINKAGE = 1e-3  # Keeps the inverse finite where one variable copies another.


def blocks_of_time(points: int) -> Iterator[tuple[np.ndarray, slice]]:
    """Yield a mask of the points to learn from, and the block that it holds out."""
    for fold in range(FOLDS):
        block = slice(points * fold // FOLDS, points * (fold + 1) // FOLDS)
        rest = np.ones(points, dtype=bool)
        rest[block] = False
        yield rest, block


def inverse_root(covariance: np.ndarray) -> np.ndarray:
    """The symmetric root: of all whitenings, it keeps each output closest to its own variable."""
    sizes, directions = np.linalg.eigh(covariance)
    return (directions / np.sqrt(sizes)) @ directions.T


def fit_whitener(standardised: np.ndarray) -> np.ndarray:
    """Return the inverse root of the Ledoit-Wolf correlation of columns with mean 0 and variance 1."""
    from sklearn.covariance import ledoit_wolf_shrinkage  # Slow to import, and only a fit needs it.

    filled = np.nan_to_num(standardised)
    shrinkage = np.clip(ledoit_wolf_shrinkage(filled, assume_centered=True), _LEAST_SHRINKAGE, 1)
    # Unit length, not the point count, keeps this a correlation matrix in a fold or with gaps.
    unit = filled / np.sqrt(np.maximum((filled**2).sum(axis=0), len(filled)))
    correlation = (1 - shrinkage) * unit.T @ unit
    np.fill_diagonal(correlation, 1)
    return inverse_root(correlation)


def explain(whitened: np.ndarray, directions: np.ndarray, precision: np.ndarray | float = 0) -> np.ndarray:
    """Return the likeliest sizes of unknown errors that move a whitened point along `directions`.

    `precision` is the inverse variance of each error; 0 is for one that could be of any size.
    """
    gram = directions.T @ directions
    gram[np.diag_indices_from(gram)] += precision
    return np.linalg.solve(gram, directions.T @ whitened)


def fill_gaps(levels: np.ndarray, whitener: np.ndarray) -> np.ndarray:
    """Replace each missing value by its expectation given the rest of its point, which adds no evidence."""
    missing = np.isnan(levels)
    filled = np.where(missing, 0, levels)
    for row in np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1)):
        filled[row, missing[row]] = -explain(whitener @ filled[row], whitener[:, missing[row]])
    return filled
