"""A second fault during an excursion.

By its share of all the contributions, it would be named only after a good part of the first one's time, or never.
"""

import numpy as np

from apps.streams.judging.preparing import Memory
from apps.streams.judging.recipe import storable

GROUP = 10
"""It must show in so many points in alarm, so that a spike does not count."""
LEAST_EARLIER = 50
DEVIATIONS = 4


def joining(
    readings: np.ndarray, contributions: np.ndarray, least_share: float, memory: Memory
) -> np.ndarray:
    """Return the direction of each column that has joined in, or 0. The rows are the next points in alarm."""
    moved = _moved_again(readings, memory)
    return np.where(moved, moved, _stood_out(contributions, least_share, memory))


def _stood_out(contributions: np.ndarray, least_share: float, memory: Memory) -> np.ndarray:
    """Find those that gave over `least_share` of the largest contribution at `GROUP` points in a row."""
    sizes = np.abs(contributions)
    stands_out = sizes > least_share * sizes.max(axis=1, keepdims=True)
    count = np.arange(1, len(sizes) + 1)[:, None]
    streaks = count - np.maximum.accumulate(np.where(stands_out, -np.array(memory.get("streaks", 0)), count))
    memory["streaks"] = streaks[-1].tolist()
    return _latest(np.sign(contributions) * (streaks >= GROUP), memory, "stood_out")


def _moved_again(readings: np.ndarray, memory: Memory) -> np.ndarray:
    """Compare each group's median with the excursion's earlier points.

    A monitor's contributions go to what is farthest from the good period, and can hide a smaller change.
    """
    width = readings.shape[1]
    values = np.vstack([np.array(memory.get("waiting", []), float).reshape(-1, width), readings])
    values[~(np.abs(values) < 1e100)] = np.nan
    whole = len(values) // GROUP * GROUP
    memory["waiting"] = storable(values[whole:])
    if not whole:
        return np.array(memory.get("moved", 0))
    # From each column's first value, or the squares would lose a small spread.
    origin = np.array(memory.get("origin", [None] * width), float)
    origin = np.where(np.isnan(origin), values[np.isnan(values[:whole]).argmin(axis=0), range(width)], origin)
    groups = (values[:whole] - origin).reshape(-1, GROUP, width)
    known = np.nan_to_num(groups)
    added = np.stack([(~np.isnan(groups)).sum(axis=1), known.sum(axis=1), (known**2).sum(axis=1)], axis=1)
    sums = np.cumsum([memory.get("sums", np.zeros((3, width))), *added], axis=0)
    count, total, squares = sums[:-1].transpose(1, 0, 2)
    mean = total / np.maximum(count, 1)
    spread = np.sqrt(np.maximum(squares / np.maximum(count, 1) - mean**2, 0))
    shift = np.median(np.nan_to_num(groups - mean[:, None]), axis=1)  # A missing value has not moved.
    moved = np.sign(shift) * ((count >= LEAST_EARLIER) & (np.abs(shift) > DEVIATIONS * spread))
    memory.update(origin=storable(origin), sums=sums[-1].tolist())
    return _latest(moved, memory, "moved")


def _latest(signs: np.ndarray, memory: Memory, name: str) -> np.ndarray:
    """Return each column's last sign that is not 0, those of earlier calls included."""
    last = signs[::-1][(signs[::-1] != 0).argmax(axis=0), range(signs.shape[1])]
    memory[name] = np.where(last, last, memory.get(name, 0)).tolist()
    return np.array(memory[name])
