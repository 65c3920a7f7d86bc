import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from analytics.knn.scores import _solve, fit_scores

CHANCE = np.random.default_rng(0)
POINTS = CHANCE.random((40, 6), np.float32) ** 3
POINTS /= np.linalg.norm(POINTS, axis=1, keepdims=True)
OVERLAP = POINTS @ POINTS.T
LABELS = np.eye(3, dtype=bool)[POINTS[:, :3].argmax(axis=1)]


def test_the_older_cases_fit_is_a_ridge_regression():
    used = np.arange(40) < 30
    expected = KernelRidge(alpha=1.5, kernel="precomputed").fit(OVERLAP[:30, :30], LABELS[:30]).dual_coef_
    solution = _solve(OVERLAP.__matmul__, LABELS.astype(np.float32), used, 1.5)
    assert solution == pytest.approx(np.vstack([expected, np.zeros((10, 3))]), abs=1e-3)


def test_held_out_scores_know_only_the_answers_before_their_horizon():
    def held_out(labels):
        horizon = np.repeat([10, 20, 30], 10)
        return fit_scores(labels, np.arange(10, 40), OVERLAP[10:, 10:], 0.3, OVERLAP.__matmul__, horizon)[1]

    changed = LABELS.copy()
    changed[20:] = np.roll(changed[20:], 1, axis=1)
    assert held_out(changed)[:20] == pytest.approx(held_out(LABELS)[:20], abs=1e-5)
    assert np.abs(held_out(changed)[20:] - held_out(LABELS)[20:]).max() > 0.1
