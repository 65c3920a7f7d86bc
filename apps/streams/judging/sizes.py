"""How large the change behind an alarm is, in each variable's own unit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from analytics.wording import significant
from apps.streams.judging.preparing import Memory

Size = dict[str, Any]


def size(of: str, expected: float, found: float) -> Size:
    """`of` is "level" or "spread"."""
    known = significant(expected, 6) if np.isfinite(expected) else None
    return {"of": of, "expected": known, "found": significant(found, 6)}


def sizes_of(readings: np.ndarray, expected: np.ndarray, memory: Memory) -> Callable[[int], Size | None]:
    """Take in an episode's next points in alarm, and return what gives a column's size.

    A chart stays in alarm for a while after a change has passed. So the mean is taken up to the point at which it
    stood out most, where the square of the deviations' sum over their count was largest.
    """
    with np.errstate(invalid="ignore"):
        deviations = np.clip(readings - expected, -1e100, 1e100)
    is_seen = ~np.isnan(deviations)
    deviations, width = np.nan_to_num(deviations), readings.shape[1]
    added = np.stack([is_seen, np.where(is_seen, expected, 0), deviations, deviations**2], axis=1)
    sums = np.cumsum([memory.get("sums", np.zeros((4, width))), *added], axis=0)
    sums[0] = memory.get("best", 0)
    evidence = sums[:, 2] ** 2 / np.maximum(sums[:, 0], 1)
    best = sums[evidence.argmax(axis=0), :, range(width)].T
    memory.update(sums=sums[-1].tolist(), best=best.tolist())

    def of_column(column: int) -> Size | None:
        (count, usual, total, _squares), (all_count, *_rest, squares) = best[:, column], sums[-1, :, column]
        if not count:
            return None
        if total**2 / count < squares / 4:  # A change of level explains little of the deviations.
            return size("spread", np.nan, np.sqrt(squares / all_count))
        return size("level", usual / count, (usual + total) / count)

    return of_column
