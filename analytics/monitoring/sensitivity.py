"""Measures the smallest step that a fitted monitor catches, by adding steps to its own history."""

from dataclasses import replace
from functools import partial

import numpy as np

from analytics.batches.robust import moments
from analytics.contract import Monitor, Series, State
from analytics.monitoring.series import batches_of, restarts_of, stretches_of

WITHIN = 20
"""Points, in which a step must give an alarm."""
_MOST_PLACES, _MOST_TRIES = 5, 100
"""Fewer places are tried for many variables."""
_LEAD_IN = 100
_SMALLEST, _LARGEST = 1 / 256, 256
"""In standard deviations of the whole history, which moving set points or a course make wide."""


def _part(history: Series, rows: slice) -> Series:
    batches = None if history.batches is None else history.batches[rows]
    return Series(history.variables, history.values[rows], restarts_of(history)[rows], batches)


def _places(history: Series) -> list[tuple[int, int]]:
    """Where to start a run, and where its step comes: in the middle of a batch, if batches are long enough."""
    batches = batches_of(history)
    parts = stretches_of(np.diff(batches, prepend=0) != 0)
    long = [rows for rows in parts if batches[rows.start] and rows.stop - rows.start >= 2 * WITHIN]
    steps = range(len(batches) - WITHIN, -1, -WITHIN)[::-1]
    return [(rows.start, (rows.start + rows.stop) // 2) for rows in long] or [
        (max(step - _LEAD_IN, 0), step) for step in steps
    ]


def smallest_steps(monitor: Monitor, history: Series) -> np.ndarray:
    """For each variable, the step up that alarms within `WITHIN` points at half of the places tried.

    It is 0 for a constant, in which any change alarms, and NaN where no step was caught.
    """
    places, variables = _places(history), len(history.variables)
    wanted = int(np.clip(_MOST_TRIES // variables, 1, _MOST_PLACES))
    quiet: list[tuple[Series, State | None]] = []
    for place in np.random.default_rng(0).permutation(len(places))[: 4 * wanted]:
        start, step = places[place]
        memory = monitor.monitor(_part(history, slice(start, step)), None).memory if step > start else None
        after = _part(history, slice(step, step + WITHIN))
        if len(quiet) < wanted and not np.any(monitor.monitor(after, memory).alarm):
            quiet.append((after, memory))

    def is_caught(column: int, size: float) -> bool:
        step, caught = size * (np.arange(variables) == column), 0
        for after, memory in quiet:
            caught += bool(np.any(monitor.monitor(replace(after, values=after.values + step), memory).alarm))
        return bool(quiet) and 2 * caught >= len(quiet)

    found = np.full(variables, np.nan)
    is_constant = np.nanmax(history.values, axis=0) == np.nanmin(history.values, axis=0)
    stated = np.zeros(variables) if history.smallest_changes is None else history.smallest_changes
    scales = np.fmax(np.where(is_constant, 0, np.sqrt(moments(history.values)[2])), stated)
    for column, scale in enumerate(scales):
        catches, low, high = partial(is_caught, column), _SMALLEST * scale, _LARGEST * scale
        if not scale:
            found[column] = 0 if catches(1e-6 * (1 + abs(np.nanmax(history.values[:, column])))) else np.nan
            continue
        for _ in range(7):  # To within a tenth.
            if catches(middle := np.sqrt(low) * np.sqrt(high)):
                found[column] = high = middle
            else:
                low = middle
    return found
