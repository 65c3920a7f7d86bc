"""Sensors that repeat one value, or give none, for far longer than they ever did in the good period."""

import numpy as np

from apps.streams.judging.preparing import Memory, preceding

LEAST_REPEATS = 30
MARGIN = 4
LIVELY = 0.5
"""A variable is watched if it changed in at least this share of the good period's observations."""


def repeats_of(readings: np.ndarray, memory: Memory) -> np.ndarray:
    """Count, for each reading, the equal ones in a row that end with it."""
    known = np.nan_to_num(readings, nan=np.inf)
    is_new = known != preceding(known, memory, "last", [-np.inf] * known.shape[1])
    index = np.arange(len(known), dtype=np.int32)[:, None]
    repeats = index + 1 - np.maximum.accumulate(np.where(is_new, index, -np.array(memory.get("repeats", 0))))
    if len(repeats):
        memory["repeats"] = repeats[-1].tolist()
    return repeats


def thresholds_of(readings: np.ndarray) -> list[int | None]:
    repeats = repeats_of(readings, {})
    return [
        max(LEAST_REPEATS, MARGIN * longest) if share >= LIVELY else None
        for longest, share in zip(repeats.max(axis=0).tolist(), (repeats == 1).mean(axis=0), strict=True)
    ]
