"""Class scores: a ridge regression in which every stored case has a say, by its overlap with the new one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

_EXTRA_NOISE = 0.2
_OLDER_NOISE = 0.7
_MEMORY = 1000
_STEPS = 25
_CLASSES_AT_ONCE = 32


@dataclass
class ClassScores:
    """Older cases get a linear fit, which scales; the recent ones an exact kernel fit on top of it."""

    mean: np.ndarray
    older: np.ndarray
    """Shape (stored cases, classes); no rows where all cases are recent."""
    recent: np.ndarray
    """Shape (recent cases, classes)."""
    rows: np.ndarray
    """Where the recent cases stand in the history."""

    def __call__(self, overlap: np.ndarray) -> np.ndarray:
        """Score new cases from their overlap (new, stored)."""
        scores = self.mean + _kernel(overlap[:, self.rows], overlap.shape[1] - self.rows) @ self.recent
        return scores + overlap @ self.older if len(self.older) else scores


def fit_scores(
    labels: np.ndarray,
    recent: np.ndarray,
    overlap: np.ndarray,
    noise: float,
    spread: Callable[[np.ndarray], np.ndarray],
    horizon: np.ndarray,
) -> tuple[ClassScores, np.ndarray]:
    """Return the scores, and each recent case's when fitted only on the rows before its `horizon`.

    `overlap` is that of the `recent` rows with each other; `spread` multiplies by that of all rows.
    """
    is_older = labels.any(axis=1)
    answered = is_older[recent]
    is_older[recent] = False
    mean = np.zeros(labels.shape[1], np.float32)
    older = np.zeros((0, labels.shape[1]), np.float32)
    base = np.zeros((len(recent), labels.shape[1]), np.float32)
    if is_older.any():
        mean = labels[is_older].mean(axis=0, dtype=np.float32)
        older = np.empty(labels.shape, np.float32)
        for at in range(0, labels.shape[1], _CLASSES_AT_ONCE):
            part = slice(at, at + _CLASSES_AT_ONCE)
            older[:, part] = _solve(spread, labels[:, part] - mean[part], is_older, noise + _OLDER_NOISE)
            base[:, part] = mean[part] + spread(older[:, part])[recent]

    rows = recent[answered]
    kernel = _kernel(overlap[answered], np.abs(rows[:, None] - recent))
    ridge = np.float32(noise + _EXTRA_NOISE) * np.eye(len(rows), dtype=np.float32)
    factor = linalg.cholesky(kernel[:, answered] + ridge, lower=True)
    surprises = linalg.solve_triangular(factor, labels[rows] - base[answered], lower=True)
    # A Cholesky factor's leading block is that of the leading cases, so one factor serves every horizon.
    loadings = linalg.solve_triangular(factor, kernel, lower=True).T
    held_out = base + (loadings * (rows < horizon[:, None])) @ surprises
    dual = linalg.solve_triangular(factor.T, surprises)
    return ClassScores(mean, older, np.ascontiguousarray(dual), rows), held_out


def _kernel(overlap: np.ndarray, cases_apart: np.ndarray) -> np.ndarray:
    """Favour close matches and cases near in time. The constant is the intercept."""
    nearness = np.exp(-cases_apart.astype(np.float32) / _MEMORY)
    return overlap * (0.5 + 0.5 * overlap) * (0.7 + 0.3 * nearness) + 0.1


def _solve(
    spread: Callable[[np.ndarray], np.ndarray], values: np.ndarray, used: np.ndarray, noise: float
) -> np.ndarray:
    """Solve `(K + noise·I) x = values` on the `used` rows by conjugate gradients, all columns in one pass."""
    residual = values * used[:, None]
    solution, direction = np.zeros_like(residual), residual.copy()
    size = (residual**2).sum(axis=0)
    for _ in range(_STEPS):
        image = spread(direction) * used[:, None] + noise * direction
        step = size / np.maximum((direction * image).sum(axis=0), 1e-20)
        solution += step * direction
        residual -= step * image
        size, previous = (residual**2).sum(axis=0), size
        direction = residual + size / np.maximum(previous, 1e-20) * direction
    return solution
