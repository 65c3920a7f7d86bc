"""Finds the limit that gives a wanted in-control run length (ARL0), from the history alone."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy  # It loads `special` on first use, which would add a tenth of a second to every start.

from analytics.contract import Progress

_STEPS = 1200
_WARM_UP = 60
_LONGEST_SIMULATED = 500
"""A simulated site has two or three false alarms at this ARL0. Longer ones are extrapolated."""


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


def lowest_limit(statistic: np.ndarray, is_quiet_enough: Callable[[np.ndarray], bool]) -> float:
    """Bisect for the lowest limit whose alarms pass the test."""
    limits = np.unique(statistic)
    return float(limits[bisect_left(limits[:-1], True, key=lambda limit: is_quiet_enough(statistic > limit))])


def _log_run_lengths(alarms: np.ndarray) -> np.ndarray:
    return np.log([min(mean_run_length(site), _STEPS) for site in alarms])


def _log_run_length_by_chance(arl0: float) -> tuple[float, float]:
    """The mean and variance of `_log_run_lengths` for sites whose true ARL0 is `arl0`.

    So short a stream understates it. With n alarms at random, its run length is Greenwood's statistic.
    """
    n = np.arange(_STEPS // 2)
    chance = np.exp(n * np.log(_STEPS / arl0) - _STEPS / arl0 - scipy.special.gammaln(n + 1))
    variance = np.maximum(n - 1, 0) / ((n + 2) * (n + 3))
    logs = np.log(_STEPS / (n + 1)) - variance / 2
    return float(chance @ logs), float(chance @ (variance + (logs - chance @ logs) ** 2))


def _simulated_limit(sites: np.ndarray, arl0: float) -> float:
    """The limit that gives the typical site `arl0`. In a plain mean, a few quiet sites would hide the rest."""
    wanted = _log_run_length_by_chance(arl0)[0]
    return lowest_limit(sites, lambda alarms: bool(_log_run_lengths(alarms).mean() >= wanted))


def _limit_for(sites: np.ndarray, arl0: float, hidden: float) -> float:
    if arl0 <= _LONGEST_SIMULATED:
        return _simulated_limit(sites, arl0)
    # A squared normal score grows in step with log ARL0. Where the statistic's relation to such a score is
    # not known, a straight line through its root errs towards fewer false alarms.
    floor, power = sites.min(), 2 if hidden else 1
    known = np.geomspace(_LONGEST_SIMULATED / 16, _LONGEST_SIMULATED, 5)
    heights = (hidden + np.sqrt([_simulated_limit(sites, each) - floor for each in known])) ** power
    height = heights[-1] + np.polyfit(np.log(known), heights, 1)[0] * np.log(arl0 / _LONGEST_SIMULATED)
    return float(floor + (height ** (1 / power) - hidden) ** 2)


def _resample(points: int, block: int, worth: int, rng: np.random.Generator) -> np.ndarray:
    """Row numbers of one simulated site: a history is drawn first, then a stream from that history.

    The two stages put the error of having learned from only `worth` points into the stream.
    """
    starts = rng.integers(points, size=max(worth // block, 1))
    drawn = rng.choice(starts, size=(_STEPS + _WARM_UP) // block + 1)
    return ((drawn[:, None] + np.arange(block)) % points).ravel()[: _STEPS + _WARM_UP]


def _spread(sites: np.ndarray, arl0: float, points: int) -> float:
    """The standard deviation of log ARL0 from one history to another."""
    measured_at = min(arl0, 200)
    logs = _log_run_lengths(sites > _simulated_limit(sites, measured_at))
    between_sites = max(logs.var(ddof=1) - _log_run_length_by_chance(measured_at)[1], 0)
    # The limit has errors of its own: a simulation of finite length, from a tail seen only in part.
    of_limit = 0.2**2 + 20 / points
    return float(np.sqrt(between_sites + of_limit) * np.log(arl0) / np.log(measured_at))


def _stretch(held_out: np.ndarray, sites: np.ndarray) -> float:
    """How much higher the history runs in its own order than chance would let a resampled stream."""
    floor, length = sites.min(), min(len(held_out), _STEPS)
    replicas = sites[:, : _STEPS // length * length].reshape(-1, length)
    heights = np.quantile(replicas, 0.98, axis=1) - floor
    explained = heights.mean() + 1.5 * heights.std()
    return float(max((np.quantile(held_out, 0.98) - floor) / explained, 1)) if explained > 0 else 1.0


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
    hidden: float = 0,
    margin: float = 1,
) -> Calibration:
    """Resample the held-out points singly and in blocks, take the higher limit, and stretch it for drift.

    `statistic_of` charts a stream made of the given row numbers. `held_out` is the statistic of the
    same rows in time order. `learned_from` is the history's length, where not all of it is held out.
    `hidden` is for a statistic like (score − hidden)², whose score is normal. `margin` is the least stretch.
    """
    points = len(held_out)
    worth = learned_from or points
    simulated = np.empty((2, sites, _STEPS))
    for site in range(sites):
        for scheme, length in enumerate((1, max(min(block, points // 5), 1))):
            simulated[scheme, site] = statistic_of(_resample(points, length, worth, rng))[_WARM_UP:]
        progress((site + 1) / sites)
    limits = [_limit_for(streams, arl0, hidden) for streams in simulated]
    streams = simulated[np.argmax(limits)]
    floor, stretch = streams.min(), max(_stretch(held_out, streams), margin)
    factor = np.exp(1.645 * _spread(streams, arl0, worth))
    return Calibration(
        limit=float(floor + (max(limits) - floor) * stretch),
        arl0_range=(float(max(arl0 / factor, 1)), float(arl0 * factor)),
        drifting=stretch > 1.25,
        held_out=held_out,
        extrapolated=arl0 > _LONGEST_SIMULATED,
    )
