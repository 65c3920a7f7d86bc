"""Class scores: a ridge regression in which every stored case has a say, by its overlap with the new one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from analytics.knn.neighbours import Neighbours

Spread = Callable[[np.ndarray], np.ndarray]
"""Multiplies by the overlap of all pairs of stored cases."""

_EXTRA_NOISE = 0.2
_OLDER_NOISE = 1.0
_MEMORY = 1000
_PEERS = 50
_STEPS = 15
_CLASSES_AT_ONCE = 32


@dataclass
class ClassScores:
    """Older cases get a linear fit, which scales; the recent ones an exact kernel fit on top of it."""

    mean: np.ndarray
    older: np.ndarray
    """Shape (stored cases, classes); no rows where all cases are recent."""
    rows: np.ndarray
    """Where the recent cases stand in the history. The other arrays have a row for each of them."""
    recent: np.ndarray
    profiles: np.ndarray
    """The direction of each one's held-out scores."""
    has_prior: bool = False

    def __call__(self, overlap: np.ndarray, labels: np.ndarray, prior: np.ndarray | None) -> np.ndarray:
        """Return (new, classes, 2) from the overlap (new, stored): the score, and the vote of its peers."""
        close = overlap[:, self.rows]
        kernel = _kernel(close, overlap.shape[1] - self.rows, self.has_prior)
        scores = self.mean + kernel @ self.recent
        if prior is not None:
            scores += prior
        if len(self.older):
            scores += overlap @ self.older
        return self.with_peers(scores, close, labels, True)

    def with_peers(
        self, scores: np.ndarray, close: np.ndarray, labels: np.ndarray, known: np.ndarray | bool
    ) -> np.ndarray:
        """Add the vote of the `known` recent cases that scored alike: it knows which classes get confused."""
        alike = (_profile(scores) @ self.profiles.T + close).clip(0) / 2 * known
        peers = Neighbours.shortlist(alike).first(_PEERS)
        say = peers.similarity**2
        votes = peers.total(say, labels[self.rows]) / (say.sum(axis=1, keepdims=True) + 1e-6)
        return np.stack([scores, votes], axis=2)


def fit_scores(
    labels: np.ndarray,
    recent: np.ndarray,
    overlap: np.ndarray,
    noise: float,
    spread: Spread,
    horizon: np.ndarray,
    prior: np.ndarray | None = None,
) -> tuple[ClassScores, np.ndarray]:
    """Return the scores, and each recent case's when fitted only on the rows before its `horizon`.

    `overlap` is that of the `recent` rows with each other. Given a `prior` score for every stored case, only
    what it leaves unexplained is learned, so it speaks where no case is near and fades where many are.
    """
    has_prior = prior is not None
    values = labels if prior is None else labels - prior
    answered = np.flatnonzero(labels[recent].any(axis=1))
    rows, close = recent[answered], overlap[:, answered]
    mean, older, base = _fit_older(
        values, np.asarray(labels.any(axis=1)), recent, noise + _OLDER_NOISE, spread
    )
    if prior is not None:
        base += prior[recent]

    kernel = _kernel(close, np.abs(recent[:, None] - rows), has_prior)
    ridge = np.float32(noise + (_EXTRA_NOISE / 4 if has_prior else _EXTRA_NOISE)) * np.eye(
        len(rows), dtype=np.float32
    )
    factor = linalg.cholesky(kernel[answered] + ridge, lower=True)
    surprises = linalg.solve_triangular(factor, labels[rows] - base[answered], lower=True)
    dual = np.ascontiguousarray(linalg.solve_triangular(factor.T, surprises))
    # A Cholesky factor's leading block is that of the leading cases, so one factor serves every horizon.
    known = rows < horizon[:, None]
    held_out = base + (linalg.solve_triangular(factor, kernel.T, lower=True).T * known) @ surprises

    scores = ClassScores(mean, older, rows, dual, _profile(held_out[answered]), has_prior)
    return scores, scores.with_peers(held_out, close, labels, known)


def _fit_older(
    labels: np.ndarray, labelled: np.ndarray, recent: np.ndarray, noise: float, spread: Spread
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the older cases' mean and coefficients, and the scores that they give the recent cases."""
    is_older = np.array(labelled)
    is_older[recent] = False
    base = np.zeros((len(recent), labels.shape[1]), np.float32)
    if not is_older.any():
        return base[0].copy(), base[:0], base
    mean = labels[is_older].mean(axis=0, dtype=np.float32)
    older = np.empty(labels.shape, np.float32)
    for at in range(0, labels.shape[1], _CLASSES_AT_ONCE):
        part = slice(at, at + _CLASSES_AT_ONCE)
        older[:, part] = _solve(spread, labels[:, part] - mean[part], is_older, noise)
        base[:, part] = mean[part] + spread(older[:, part])[recent]
    return mean, older, base


def _kernel(overlap: np.ndarray, cases_apart: np.ndarray, has_prior: bool) -> np.ndarray:
    """Favour close matches and cases near in time. The constant is the intercept, of which a prior needs less."""
    nearness = np.exp(-cases_apart.astype(np.float32) / _MEMORY)
    bend, constant = (0.3, 0.02) if has_prior else (0.5, 0.1)
    return overlap * (1 - bend + bend * overlap) * (0.7 + 0.3 * nearness) + constant


def _profile(scores: np.ndarray) -> np.ndarray:
    centred = scores - scores.mean(axis=1, keepdims=True)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-6)


def _solve(spread: Spread, values: np.ndarray, used: np.ndarray, noise: float) -> np.ndarray:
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
