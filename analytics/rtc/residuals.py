"""What is new in each point: the part that neither the point before nor the other variables explain."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from analytics.monitoring.covariance import blocks_of_time, explain, fit_whitener

CLIP = 5.0
_RIDGES = (3.0, 1.0, 0.3, 0.1, 0.03)
"""Penalties to try, for each point learned from."""


def _own_lags(now: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Each variable's regression on its own last value, or 0 where that is not significant."""
    paired = ~np.isnan(now + before)
    pairs = np.maximum(paired.sum(axis=0), 1)
    now, before = np.where(paired, now, 0), np.where(paired, before, 0)
    lags = (now * before).sum(axis=0) / np.maximum((before**2 + now**2).sum(axis=0) / 2, 1e-9)
    lags = np.clip(lags + (1 + 3 * lags) / pairs, -0.99, 0.99)  # Kendall's correction of the bias.
    noise = (1 - lags**2) / pairs
    # Variables that behave alike lend each other precision.
    between = max(lags.var() - noise.mean(), 0)
    lags = lags.mean() + (lags - lags.mean()) * between / (between + noise)
    return np.where((np.abs(lags) > 2.5 / np.sqrt(pairs)) & (pairs >= 20), lags, 0)


def _transitions(now: np.ndarray, before: np.ndarray, ridges: tuple[float, ...]) -> list[np.ndarray]:
    """Matrices that predict a point from the one before: own lags alone, then with each ridge."""
    lags = _own_lags(now, before)
    if not ridges:
        return [np.diag(lags)]
    left, known = np.nan_to_num(now - lags * before), np.nan_to_num(before)
    # Centred on the whole history, these points would give away the mean of a block that is held out.
    known = known - known.mean(axis=0)
    sizes, directions = np.linalg.eigh(known.T @ known)
    turned = left.T @ known @ directions
    return [np.diag(lags), *(np.diag(lags) + turned / (sizes + r * len(now)) @ directions.T for r in ridges)]


def _errors(now: np.ndarray, before: np.ndarray, transition: np.ndarray) -> np.ndarray:
    """Errors of prediction; NaN also where a variable's own last value was needed and is missing."""
    errors = now - np.nan_to_num(before) @ transition.T
    errors[np.isnan(before) & (np.abs(np.diag(transition)) > 0.3)] = np.nan
    return errors


def _choose_ridge(now: np.ndarray, before: np.ndarray) -> tuple[float, ...]:
    """The ridge that predicts held-out blocks best, or none if it gains under 1%."""
    squares = np.full((len(_RIDGES) + 1, now.shape[1]), 1e-9)
    for rest, block in blocks_of_time(len(now)):
        transitions = _transitions(now[rest], before[rest], _RIDGES)
        judged = ~np.isnan(now[block] + before[block])
        for i, transition in enumerate(transitions):
            errors = now[block] - np.nan_to_num(before[block]) @ transition.T
            squares[i] += np.sum(errors**2, axis=0, where=judged)
    loss = np.log(squares).mean(axis=1)
    return (_RIDGES[np.argmin(loss[1:])],) if loss[1:].min() < loss[0] - 0.01 else ()


@dataclass(frozen=True)
class Predictor:
    transition: np.ndarray
    whitener: np.ndarray
    variance: np.ndarray
    """Of each variable's error of prediction."""

    @classmethod
    def fit(cls, now: np.ndarray, before: np.ndarray, ridge: tuple[float, ...]) -> Self:
        transition = _transitions(now, before, ridge)[-1]
        errors = _errors(now, before, transition)
        # One typical point is added, for a variable that moves only in the block held out.
        variance = (np.nansum(errors**2, axis=0) + 1) / ((~np.isnan(errors)).sum(axis=0) + 1)
        scale = np.sqrt(variance)
        return cls(transition, fit_whitener(errors / scale) / scale, variance)

    def optimism(self, points: int) -> float:
        """The factor by which new points' scores vary more than those of the history that scaled them.

        The 3 is as in the variance of a prediction from a sample. Prediction adds to it, and whitening by
        as much as it mixes the variables: their weights were found by simulation.
        """
        mixing = self.whitener * np.sqrt(self.variance)
        mixed = 1 - (np.diag(mixing) ** 2).sum() / (mixing**2).sum()
        return float(1 + (3 + 3 * self.transition.any(axis=1).mean() + 30 * mixed) / points)

    def residuals(
        self, levels: np.ndarray, fresh: np.ndarray, last: np.ndarray, doubt: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the whitened errors of prediction, and the `last` and `doubt` for the next call.

        `last` is the point before, with estimates for its missing values; `doubt` is their variance.
        Nothing is known of the point before one that is `fresh`.
        """
        missing = np.isnan(levels)
        known = np.vstack([last, np.where(missing, 0, levels)])
        known[:-1][fresh] = 0
        predictive = self.transition.any(axis=0)
        # matvec works row by row. A matrix product would round differently for each size of delivery.
        errors = np.where(missing, 0, levels)
        if predictive.any():
            errors -= np.matvec(self.transition, known[:-1])
        whitened = np.matvec(self.whitener, errors)

        gapped = missing.any(axis=1)
        for row in np.flatnonzero(gapped | fresh | np.append(doubt.any(), gapped[:-1])):
            doubt = np.ones_like(doubt) if fresh[row] else doubt
            absent, doubted = missing[row], (doubt > 0) & predictive
            before = np.zeros_like(last) if fresh[row] else known[row]
            expected, carried = self.transition @ before, self.transition[:, doubted]
            point = self.whitener @ np.where(absent, 0, levels[row] - expected)
            # Whatever the unknown values could explain is no evidence of a fault.
            directions = np.hstack([self.whitener[:, absent], self.whitener @ carried])
            unknown = explain(point, directions, np.append(np.zeros(absent.sum()), 1 / doubt[doubted]))
            whitened[row] = np.where(absent, np.nan, point - directions @ unknown)
            known[row + 1, absent] = np.clip(expected[absent] - unknown[: absent.sum()], -CLIP, CLIP)
            doubt = np.where(absent, np.minimum(self.variance + carried**2 @ doubt[doubted], 1), 0)
        return whitened, known[-1], doubt


def cross_fit(levels: np.ndarray, fresh: np.ndarray) -> tuple[Predictor, np.ndarray]:
    """Return the predictor of the whole history, and each point's residual from one that never saw it."""
    before = np.roll(levels, 1, axis=0)
    before[fresh] = np.nan
    ridge = _choose_ridge(levels, before)
    held_out = np.empty_like(levels)
    last, doubt = np.zeros(levels.shape[1]), np.ones(levels.shape[1])
    for rest, block in blocks_of_time(len(levels)):
        predictor = Predictor.fit(levels[rest], before[rest], ridge)
        held_out[block], last, doubt = predictor.residuals(levels[block], fresh[block], last, doubt)
    return Predictor.fit(levels, before, ridge), held_out
