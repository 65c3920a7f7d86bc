"""What a variable's readings show it to be. Each function answers for every column."""

import re

import numpy as np

from analytics.batches.behaviour import batches_in, has_course
from analytics.batches.robust import median, quantiles
from analytics.contract import Series

_NUMBERING = re.compile(r"(?i)(?<![a-z])(?:campaign|order|lot|batch|code|id|n[or]|number)\W*$")


def _batches(readings: np.ndarray, batch_ids: np.ndarray) -> list[np.ndarray]:
    return batches_in(Series([], np.clip(readings, -1e100, 1e100), None, batch_ids))


def with_course(readings: np.ndarray, batch_ids: np.ndarray) -> np.ndarray:
    return has_course(_batches(readings, batch_ids))


def counts_upwards(readings: np.ndarray, batch_ids: np.ndarray) -> np.ndarray:
    """A temperature may rise throughout each batch too, but it does not start from nothing."""
    steps = np.diff(readings, axis=0)[np.diff(batch_ids) == 0]
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    only_rises = (rises >= 20) & (falls <= rises / 20)
    if not only_rises.any():
        return only_rises
    lowest, highest = median(np.array([quantiles(batch, [0, 1]) for batch in _batches(readings, batch_ids)]))
    return only_rises & ~(with_course(readings, batch_ids) & (np.abs(lowest) > 0.05 * np.abs(highest)))


def numbers_batches(readings: np.ndarray, batch_ids: np.ndarray, names: list[str]) -> np.ndarray:
    """A campaign's number holds still throughout a batch. So does a set point, and only the name tells them apart."""
    moves = (np.abs(np.diff(readings, axis=0)[np.diff(batch_ids) == 0]) > 0).any(axis=0)
    return np.array([bool(_NUMBERING.search(name)) for name in names]) & ~moves & batch_ids.any()


def rests_at_zero(readings: np.ndarray) -> np.ndarray:
    is_zero = readings == 0
    zeros, stops = is_zero.sum(axis=0), (is_zero[1:] & ~is_zero[:-1]).sum(axis=0)
    return (stops >= 2) & (zeros >= 10 * stops) & (zeros < 0.8 * len(readings))
