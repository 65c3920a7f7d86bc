"""Checks of the points that a chart is given, and their division at restarts."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from analytics.contract import Series, UnusableData
from analytics.wording import listed

MAX_VARIABLES = 1000
MAX_HISTORY_VALUES = 20_000_000
LARGEST = 1e100
"""Live values are held within this, so that their squares stay finite."""
IGNORED_SHARE = 0.75
"""Of the smallest change that matters. With any more ignored, noise would hide a change of the full size."""


def values_of(series: Series, variables: Sequence[str]) -> np.ndarray:
    """Return the series' values, having checked that they are those of `variables`."""
    values = np.ascontiguousarray(series.values, dtype=float)
    if values.ndim != 2 or values.shape[1] != len(variables):
        raise UnusableData(
            f"Expected one column for each of {len(variables)} variables, but the shape is {values.shape}."
        )
    if list(series.variables) != list(variables):
        differing = np.array([name not in series.variables[i : i + 1] for i, name in enumerate(variables)])
        raise UnusableData(
            "The variables must be those that the monitor was fitted on, in the same order. "
            f"Absent or out of place: {listed(variables, differing)}."
        )
    return np.clip(values, -LARGEST, LARGEST)


def restarts_of(series: Series) -> np.ndarray:
    points = len(series.values)
    if series.restarts is None:
        return np.zeros(points, dtype=bool)
    restarts = np.array(series.restarts, dtype=bool)
    if restarts.shape != (points,):
        raise UnusableData(f"Expected one restart flag for each of {points} points, not {restarts.shape}.")
    return restarts


def batches_of(series: Series) -> np.ndarray:
    points = len(series.values)
    if series.batches is None:
        return np.zeros(points, dtype=np.int64)
    if np.shape(series.batches) != (points,):
        raise UnusableData(f"Expected one batch for each of {points} points, not {np.shape(series.batches)}.")
    return np.asarray(series.batches, dtype=np.int64)


def batch_starts(series: Series, batch_before: int | None = None) -> np.ndarray:
    """Mark the first point of each batch. Among points without a batch, each restart begins one."""
    batches = batches_of(series)
    starts = (batches == 0) & restarts_of(series)
    starts[1:] |= batches[1:] != batches[:-1]
    starts[:1] |= batches[:1] != batch_before
    return starts


def smallest_changes_of(series: Series) -> np.ndarray:
    count = len(series.variables)
    sizes = np.zeros(count) if series.smallest_changes is None else np.asarray(series.smallest_changes, float)
    if sizes.shape != (count,) or not (np.isfinite(sizes) & (sizes >= 0)).all():
        raise UnusableData(
            f"The smallest change that matters must be 0 or more for each of {count} variables."
        )
    return sizes


def history_of(series: Series, points: int, values_each: int) -> np.ndarray:
    """Return the values to fit on, which must have so many points, and so many values of each variable."""
    names = series.variables
    if not 1 <= len(names) <= MAX_VARIABLES:
        raise UnusableData(f"A monitor takes 1 to {MAX_VARIABLES:,} variables, not {len(names):,}.")
    if np.size(series.values) > MAX_HISTORY_VALUES:
        raise UnusableData(
            f"The history has over {MAX_HISTORY_VALUES:,} values. Choose a shorter period, or average it."
        )
    values = values_of(series, names)
    seen = ~np.isnan(values)
    if (usable := seen.any(axis=1).sum()) < points:
        raise UnusableData(
            f"The history is too short: it has {usable} points with values, and at least {points} are "
            "needed. Choose a longer period or a shorter averaging interval."
        )
    if (infinite := (np.abs(values) >= LARGEST).any(axis=0)).any():
        raise UnusableData(f"The history has infinite values in {listed(names, infinite)}.")
    if (sparse := seen.sum(axis=0) < values_each).any():
        raise UnusableData(
            f"Too many values are missing in {listed(names, sparse)}: each variable needs at least "
            f"{values_each}. Leave those variables out, or choose another period."
        )
    return values


def ages_of(restarts: np.ndarray, age_before: int = 0) -> np.ndarray:
    """Number each point from the latest restart, which is 1."""
    index = np.arange(len(restarts))
    return index + 1 - np.maximum.accumulate(np.where(restarts, index, -age_before))


def stretches_of(restarts: np.ndarray) -> list[slice]:
    """Divide the points so that only the first of each part can be a restart."""
    edges = np.unique([0, *np.flatnonzero(restarts), len(restarts)])
    return [slice(start, stop) for start, stop in pairwise(edges)]
