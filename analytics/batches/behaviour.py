"""Finds out how a history's batches behave, which decides what a new point is compared with."""

from enum import StrEnum

import numpy as np
import scipy  # It loads `special` on first use, which would add a tenth of a second to every start.

from analytics.batches.robust import median, moments, spread
from analytics.contract import Series
from analytics.monitoring.scaling import rounding_noise
from analytics.monitoring.series import batch_starts, batches_of, stretches_of

_PIECE = 100
_LEAST_FOR_A_COURSE, _LEAST_FOR_A_MACHINE = 10, 40
"""Points in a batch."""


class Behaviour(StrEnum):
    STEADY = "steady"
    """Every batch runs at the same levels."""
    SET_POINTS = "set_points"
    """Each batch is steady, at levels of its own."""
    MACHINE = "machine"
    """Each batch has levels of its own, and within it values wander, spike or are adjusted."""
    COURSE = "course"
    """Every batch goes through the same rises and falls."""


def batches_in(history: Series) -> list[np.ndarray]:
    """The values of each batch. Where some points have a batch, those that have none are left out."""
    numbers = batches_of(history)
    parts = stretches_of(batch_starts(history))
    return [history.values[rows] for rows in parts if numbers[rows.start] or not numbers.any()]


def stretched(values: np.ndarray, length: int) -> np.ndarray:
    """Take `length` evenly spaced points."""
    return values[np.linspace(0, len(values) - 1, length).round().astype(int)]


def whole_batches(batches: list[np.ndarray]) -> list[np.ndarray]:
    """Leave out those under half the usual length, which are likely to be parts of a batch."""
    usual = np.median([len(batch) for batch in batches])
    return [batch for batch in batches if 2 * len(batch) >= usual]


def mostly_rests(values: np.ndarray) -> np.ndarray:
    """Whether a variable seldom changes from one point to the next, as a setting or a coarse sensor."""
    moves = np.abs(np.diff(values, axis=0))
    return (moves <= rounding_noise(values[1:])).sum(axis=0) > 0.75 * (~np.isnan(moves)).sum(axis=0)


def behaviour_of(history: Series) -> tuple[Behaviour, np.ndarray]:
    """Return the behaviour, and which variables differ in level from batch to batch."""
    batches, values = batches_in(history), history.values
    least = rounding_noise(np.nanmax(np.abs(values), axis=0))
    varying = np.nanmax(values, axis=0) - np.nanmin(values, axis=0) > least
    long = [batch for batch in batches if len(batch) >= _LEAST_FOR_A_COURSE]
    if not varying.any() or 2 * sum(map(len, long)) < sum(map(len, batches)):
        return Behaviour.STEADY, varying & False
    far, surely = _moves_far(long, least), _moves_surely(long, least)
    course = has_course(long)
    # One variable that warms up alike in a few batches does not make a course of a machine's set points.
    if course.any() and course.sum() >= (far & ~course).sum():
        return Behaviour.COURSE, course
    moving = far | surely
    mostly_long = 2 * sum(len(each) for each in long if len(each) >= _LEAST_FOR_A_MACHINE) >= len(values)
    untidy = ~_is_tidy(long, least)
    many_move = untidy.any() and far.any() and 4 * moving.sum() >= varying.sum()
    # One or two batches cannot show that set points move, but settings that are adjusted now and then do.
    is_adjusted = (far | varying & mostly_rests(values)).any() and 2 * untidy.sum() >= varying.sum()
    if mostly_long and (many_move or is_adjusted):
        return Behaviour.MACHINE, moving
    if history.batches is None and not far.any():
        return Behaviour.STEADY, far
    # Where many set points move, the others are likely to as well, by less than these few batches show.
    moving = varying if 2 * moving.sum() >= varying.sum() else moving
    return (Behaviour.SET_POINTS if moving.any() and len(long) > 1 else Behaviour.STEADY), moving


def _moves_far(batches: list[np.ndarray], least: np.ndarray) -> np.ndarray:
    """Whether the levels of pieces of the history differ by more than the values within a piece do."""
    pieces = [piece for batch in batches for piece in np.array_split(batch, len(batch) // _PIECE + 1)]
    between = np.sqrt(moments(np.array([median(piece) for piece in pieces]))[2])
    return between > 2 * median(np.array([spread(piece) for piece in pieces])) + least


def _moves_surely(batches: list[np.ndarray], least: np.ndarray) -> np.ndarray:
    """An F test of the batches' means against the differences of their halves, which drift inflates alike."""
    halves = np.array([[moments(half)[1] for half in np.array_split(batch, 2)] for batch in batches])
    counts, _mean, between = moments(halves.mean(axis=1))
    within = moments((halves[:, 0] - halves[:, 1]) ** 2 / 4)[1]
    freedom = np.maximum(counts - 1, 1)
    return between > scipy.special.fdtri(freedom, freedom + 1, 1 - 0.002 / len(least)) * within + least**2


def has_course(batches: list[np.ndarray]) -> np.ndarray:
    """Whether the mean course varies more than the batches do around it, with a margin for few batches."""
    batches = whole_batches(batches)
    length = min(_PIECE, *map(len, batches))
    if len(batches) < 3 or length < _LEAST_FOR_A_COURSE:
        return np.zeros(batches[0].shape[1], bool)
    _counts, course, variance = moments(np.array([stretched(batch, length) for batch in batches]))
    least = rounding_noise(median(course))
    return spread(course) > (1 + 4 / len(batches)) * np.sqrt(moments(variance)[1]) + least


def _is_tidy(batches: list[np.ndarray], least: np.ndarray) -> np.ndarray:
    """Whether a variable is plain noise around its batch's level, with no spike, step or slow wander."""
    centred = np.vstack([batch - median(batch) for batch in batches])
    largest = np.fmax.reduce(np.abs(centred), axis=0)
    blocks = np.array([moments(block)[1] for block in np.array_split(centred, len(centred) // 30 + 1)])
    is_noise = (largest < 8 * spread(centred)) & (moments(blocks)[2] < moments(centred)[2] / 3)
    return is_noise | ~(largest > least)
