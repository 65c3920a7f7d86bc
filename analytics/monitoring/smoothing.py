"""The exponentially weighted moving average."""

import numpy as np


def smooth(values: np.ndarray, weight: float, start: np.ndarray | float) -> np.ndarray:
    """Return zₜ = weight·xₜ + (1 − weight)·zₜ₋₁ down the rows. Carrying on from the last z is exact."""
    from scipy.signal import lfilter  # Slow to import, and the web server needs only the parameters.

    carried = np.broadcast_to((1 - weight) * start, (1, *values.shape[1:]))
    return lfilter([weight], [1, weight - 1], values, axis=0, zi=carried)[0]


def smoothed_variance(weight: float, ages: np.ndarray | float) -> np.ndarray:
    """The variance of that average of independent points with variance 1, `ages` points from a start at 0."""
    return weight / (2 - weight) * (1 - np.power(1 - weight, 2.0 * ages))
