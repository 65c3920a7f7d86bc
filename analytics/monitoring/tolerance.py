"""Keeps a chart of fixed levels from seeing changes that an engineer has called too small to matter."""

import numpy as np

from analytics.contract import Series
from analytics.monitoring.scaling import Scaling
from analytics.monitoring.series import IGNORED_SHARE, smallest_changes_of, stretches_of
from analytics.monitoring.smoothing import smooth

_SMOOTHING = 0.3


def ignored_changes(history: Series, scaling: Scaling) -> dict[str, np.ndarray]:
    """The part of a state that says how far each variable may move unseen; nothing if none may.

    Within 2σ, hiding the small values would leave only large noise to be seen, and add false alarms.
    """
    sizes = IGNORED_SHARE * smallest_changes_of(history)
    sizes = np.where(sizes > 2 * scaling.scale, sizes, 0)
    return {"ignored": sizes} if sizes.any() else {}


def without_small_changes(
    values: np.ndarray, ages: np.ndarray, scaling: Scaling, ignored: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Make a value missing while its variable is within what is `ignored`. Also return the next `offsets`."""
    deviations = np.nan_to_num(values - scaling.centre)
    averages = np.empty_like(values)
    for rows in stretches_of(ages == 1):
        averages[rows] = smooth(deviations[rows], _SMOOTHING, offsets * (ages[rows.start] > 1))
        offsets = averages[rows.stop - 1]
    is_small = (np.abs(averages) < ignored) & (np.abs(deviations) < ignored + 4 * scaling.scale)
    return np.where(is_small, np.nan, values), offsets
