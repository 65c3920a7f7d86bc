"""Measures the slow drift in a history, and the margins that a chart needs for it.

Every adjustment here grows smoothly from none, for independent points, with the drift seen in the history.
"""

import numpy as np

_SHORT_MEMORY = 12
"""Points. Prediction and resampling in blocks already allow for a memory this short."""


def _wander(values: np.ndarray, decay: np.ndarray) -> tuple[np.ndarray, float]:
    """The variance of each column's window over what independent points give, and its variance by chance."""
    points = len(values)
    response = np.abs(np.fft.fft(decay / np.linalg.norm(decay), points)) ** 2
    power = np.abs(np.fft.fft(np.nan_to_num(values), axis=0)) ** 2
    return response @ power / points**2, 2 * float(np.mean(response**2)) / points


def seen_drift(features: np.ndarray, decay: np.ndarray) -> np.ndarray:
    """For each feature, the factor by which its window's variance exceeded 1, less what chance explains."""
    wander, by_chance = _wander(features, decay)
    excess = np.maximum(wander - 1, 0)
    return 1 + excess * max(1 - by_chance / max(np.mean(excess**2), 1e-12), 0)


def shortness(levels: np.ndarray) -> float:
    """From 0 to 1: how short the history is beside the memory of its slowest variable."""
    longest = 0.93 ** np.arange(60)
    slowest = _wander(levels, longest)[0].max()
    # A window cannot see a memory longer than itself, except by how nearly it is filled.
    filled = slowest * (longest**2).sum() / longest.sum() ** 2
    memory = slowest / (1 - min(filled, 0.9))
    return float(min(2.5 * max(memory - _SHORT_MEMORY, 0) / len(levels), 1) ** 2)


def unpredicted_drift(levels: np.ndarray) -> float:
    """A factor on the variance of a window of the levels as they are, which slow swings dominate.

    It is about one standard error of the slowest swing's variance.
    """
    return 1 + 2 * shortness(levels) ** 0.5


def unseen_drift(levels: np.ndarray, locations: np.ndarray, decay: np.ndarray, short: float) -> np.ndarray:
    """For each variable, a further factor on its window's variance, for drift that the history missed.

    A few slow swings understate those to come, and resampling cannot know it. So drift that got past the
    prediction counts against every variable, and a `short` history against those whose own levels swing.
    """
    wander, by_chance = _wander(locations, decay)
    explained = np.sqrt(1 + by_chance) * (1 + 2 * np.sqrt(by_chance / len(wander)))
    common = max(np.sqrt(np.mean(wander**2)) / explained, 1)
    return common * (1 + short * np.maximum(_wander(levels, decay)[0] - 1, 0))
