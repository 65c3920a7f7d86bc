"""Simulated processes for the monitors' benchmarks. Every variable has mean 0 and σ = 1."""

from collections.abc import Callable

import numpy as np
from scipy.signal import lfilter

Process = Callable[[np.random.Generator, int, int], np.ndarray]


def _autoregress(noise: np.ndarray, correlation: float, axis: int) -> np.ndarray:
    scale = np.sqrt(1 - correlation**2)
    np.moveaxis(noise, axis, 0)[0] /= scale  # Start in the steady state.
    return lfilter([scale], [1, -correlation], noise, axis=axis)


PROCESSES: dict[str, Process] = {
    "Normal": lambda rng, points, variables: rng.normal(size=(points, variables)),
    "Heavy-tailed": lambda rng, points, variables: rng.standard_t(3, (points, variables)) / np.sqrt(3),
    "Correlated": lambda rng, points, variables: _autoregress(rng.normal(size=(points, variables)), 0.8, 1),
    "Autocorrelated": lambda rng, points, variables: _autoregress(
        rng.normal(size=(points, variables)), 0.7, 0
    ),
}
