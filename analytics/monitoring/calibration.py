"""Finds the limit that gives a wanted in-control run length (ARL0), from the history alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from analytics.contract import Progress

_STEPS = 1200
_WARM_UP = 60
_LONGEST_SIMULATED = 500
"""A simulation holds 50 to 100 false alarms at this ARL0. Longer ones are extrapolated."""


@dataclass(frozen=True)
class Calibration:
    limit: float
    arl0_range: tuple[float, float]
    """Where the true ARL0 of about nine in ten such fits lies."""
    drifting: bool
    """Whether the history wanders more slowly than resampling can imitate."""
    held_out: np.ndarray
    """The statistic of held-out history, in time order."""
    extrapolated: bool


def mean_run_length(alarm: np.ndarray) -> float:
    """The mean wait for an alarm from a point that is not in alarm, with the stream joined into a ring.

    Unlike points over alarms, this counts an excursion once however long it lasts.
    """
    at = np.flatnonzero(alarm)
    if not len(at):
        return np.inf
    quiet = np.diff(at, append=at[0] + len(alarm)) - 1.0
    return float((quiet * (quiet + 1)).sum() / 2 / quiet.sum()) if quiet.any() else 1.0


def bisect_limit(statistic: np.ndarray, arl0: float) -> float:
    """The lowest limit at which one long in-control stream has a mean run length of `arl0`."""
    candidates = np.unique(statistic)
    low, high = 0, len(candidates) - 1
    while low < high:
        middle = (low + high) // 2
        if mean_run_length(statistic > candidates[middle]) < arl0:
            low = middle + 1
        else:
            high = middle
    return float(candidates[low])


def _limit_for(statistic: np.ndarray, arl0: float) -> float:
    if arl0 <= _LONGEST_SIMULATED:
        return bisect_limit(statistic, arl0)
    # These statistics are like squares. Their roots grow ever more slowly with log ARL0, so a straight
    # line errs towards fewer false alarms.
    floor = statistic.min()
    known = np.geomspace(_LONGEST_SIMULATED / 16, _LONGEST_SIMULATED, 9)
    roots = np.sqrt([bisect_limit(statistic, each) - floor for each in known])
    slope = np.polyfit(np.log(known), roots, 1)[0]
    return float(floor + (roots[-1] + slope * np.log(arl0 / _LONGEST_SIMULATED)) ** 2)


def _resample(points: int, block: int, worth: int, rng: np.random.Generator) -> np.ndarray:
    """Row numbers of one simulated site: a history is drawn first, then a stream from that history.

    The two stages put the error of having learned from only `worth` points into the stream.
    """
    starts = rng.integers(points, size=max(worth // block, 1))
    drawn = rng.choice(starts, size=(_STEPS + _WARM_UP) // block + 1)
    return ((drawn[:, None] + np.arange(block)) % points).ravel()[: _STEPS + _WARM_UP]


def _spread(sites: np.ndarray, arl0: float, points: int) -> float:
    """The standard deviation of log ARL0 from one history to another."""
    alarm = sites > bisect_limit(sites.ravel(), min(arl0, 200))
    by_tens = alarm.reshape(len(sites), -1, 10).max(axis=2)
    excursions = (by_tens[:, 1:] & ~by_tens[:, :-1]).sum(axis=1)
    mean = max(excursions.mean(), 1)
    between_sites = np.log1p(max(excursions.var(ddof=1) - mean, 0) / mean**2)
    # The limit has errors of its own: a simulation of finite length, from a tail seen only in part.
    of_limit = 0.2**2 + 20 / points
    return float(np.sqrt(between_sites + of_limit) * max(1, np.log(arl0) / np.log(200)))


def _limit_in_order(held_out: np.ndarray, resampled: np.ndarray, limit: float) -> float:
    """Stretch the limit by as much as the history, in its own order, runs higher than resampled streams."""
    floor = resampled.min()
    length = min(len(held_out), _STEPS)
    replicas = resampled[:, : _STEPS // length * length].reshape(-1, length)
    heights = np.quantile(replicas, 0.98, axis=1) - floor
    explained = heights.mean() + 1.5 * heights.std()
    stretch = (np.quantile(held_out, 0.98) - floor) / explained if explained > 0 else 1
    return float(floor + (limit - floor) * max(stretch, 1))


def calibrate(
    statistic_of: Callable[[np.ndarray], np.ndarray],
    held_out: np.ndarray,
    *,
    arl0: float,
    block: int,
    rng: np.random.Generator,
    progress: Progress,
    sites: int = 40,
    learned_from: int | None = None,
) -> Calibration:
    """Resample the held-out points singly and in blocks, and take the higher limit.

    `statistic_of` charts a stream made of the given row numbers. `held_out` is the statistic of the
    same rows in time order. `learned_from` is the history's length, where not all of it is held out.
    """
    points = len(held_out)
    worth = learned_from or points
    simulated = np.empty((2, sites, _STEPS))
    for site in range(sites):
        for scheme, length in enumerate((1, max(min(block, points // 5), 1))):
            simulated[scheme, site] = statistic_of(_resample(points, length, worth, rng))[_WARM_UP:]
        progress((site + 1) / sites)
    limits = [_limit_for(streams.ravel(), arl0) for streams in simulated]
    resampled, streams = max(limits), simulated[np.argmax(limits)]
    limit = max(_limit_in_order(held_out, streams, resampled), resampled)
    factor = np.exp(1.645 * _spread(streams, arl0, worth))
    drifting = bool(limit - resampled > 0.25 * (resampled - streams.min()))
    return Calibration(
        limit, (float(arl0 / factor), float(arl0 * factor)), drifting, held_out, arl0 > _LONGEST_SIMULATED
    )
