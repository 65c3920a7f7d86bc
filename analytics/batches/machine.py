"""Contrasts the latest points of a batch with its own earlier ones, for a machine whose set points move.

A change alarms when it is large beside both what the good batches did by themselves, and the noise of this
batch. The second part follows a machine whose noise differs from campaign to campaign.

Each variable is averaged over 4 points. The tests then compare, in the order of `TESTS`:

- step: the latest 16 points with the median of the 24 before;
- jump: the latest 4, likewise;
- ramp: the latest 16 with the median of 60 that end 30 points back;
- drift: the latest 16 with the median of the batch's first 24;
- scatter: how far the latest 16 go both up and down from point to point, with the earlier moves.

A test's bound is the root of the sum of the squares of its two margins.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import log
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from analytics.batches.behaviour import batches_in, mostly_rests, whole_batches
from analytics.batches.chart import (
    BATCHES_BETWEEN_FALSE_ALARMS,
    BatchwiseChart,
    Judged,
    batchwise_report,
    chunk_of,
)
from analytics.batches.robust import median, quantiles
from analytics.contract import Fit, Progress, Series, State
from analytics.monitoring.multivariable import Arrays
from analytics.monitoring.scaling import Scaling, rounding_noise
from analytics.monitoring.series import IGNORED_SHARE, smallest_changes_of


class Test(NamedTuple):
    cause: str
    usual: float
    """The multiple of the good batches' largest such change that alarms, were there no noise."""
    noise: float
    """The multiple of the noise that alarms, had the good batches never changed."""
    span: float
    """For a variable that mostly rests, such as a setting: the multiple of its range in the history."""
    reach: int | None
    """How many points back the change may have begun; None for anywhere in the batch."""


TESTS = (
    Test("The level has stepped away from the points before", 1.1, 1.7, 1.2, 20),
    Test("The level has jumped far from the points before", 4, 6, 4, 7),
    Test("The level has been moving one way", 1.5, 3, 1.2, 50),
    Test("The level has drifted from where the batch began", 2, 5, 1.2, None),
    Test("The values scatter more than the points before", 1, 1.7, 1.2, 17),
)
_MARGINS_SET_FOR = 10_000
"""The ARL0 at which the limit is 1. Real tails are about exponential, so it grows with the logarithm."""
_AVERAGED, _RECENT, _BEFORE = 4, 16, 24
_LONG_BEFORE, _LONG_LAG = 60, 30
_KEPT = _LONG_BEFORE + _LONG_LAG + _AVERAGED


@dataclass(frozen=True)
class Changes:
    """Each array is (tests, points, variables)."""

    sizes: np.ndarray
    """Signed; NaN until the batch has enough points."""
    noises: np.ndarray
    references: np.ndarray
    """The levels that the latest points were compared with."""


def _changes(values: np.ndarray, age: int, memory: Arrays) -> tuple[Changes, Arrays]:
    points, variables = values.shape
    memory = memory or {
        "latest": np.full((_KEPT, variables), np.nan),
        "opening": np.full((3, variables), np.nan),
    }
    raw = np.vstack([memory["latest"], values])

    def windows(of: np.ndarray, length: int, lag: int = 0) -> np.ndarray:
        return sliding_window_view(of[: len(of) - lag], length, axis=0)[-points:]

    # A short average takes out a rotor's beat and a coarse sensor's flicker, which would widen every window.
    parts = [raw[lag : len(raw) - _AVERAGED + 1 + lag] for lag in range(_AVERAGED)]
    counts = sum((~np.isnan(part)).astype(float) for part in parts)
    level = sum(np.nan_to_num(part) for part in parts) / np.where(counts, counts, np.nan)

    def middle(length: int, lag: int, least: int) -> np.ndarray:
        return np.array(quantiles(windows(level, length, lag), [0.1, 0.5, 0.9], -1, least))

    recent, newest = middle(_RECENT, 0, _RECENT // 2), middle(_AVERAGED, 0, _AVERAGED)
    before, just_before = (
        middle(_BEFORE, _RECENT, _BEFORE // 2),
        middle(_BEFORE, 2 * _AVERAGED - 1, _BEFORE // 2),
    )
    # The opening is the first full `before`, or for a sensor that starts late, the first that there is.
    is_kept = (age + np.arange(points) < _BEFORE + _RECENT)[:, None] & ~np.isnan(before[1])
    known = np.vstack([~np.isnan(memory["opening"][1]), ~np.isnan(before[1])])
    is_kept |= known[1:] & ~np.logical_or.accumulate(known)[:-1]
    source = np.maximum.accumulate(np.where(is_kept, np.arange(1, points + 1)[:, None], 0))
    opening = np.take_along_axis(np.hstack([memory["opening"][:, None], before]), source[None], axis=1)

    pairs = (
        (recent, before),
        (newest, just_before),
        (recent, middle(_LONG_BEFORE, _LONG_LAG, 20)),
        (recent, opening),
    )
    # Nine in ten of the latest points must have moved, so the spike as a hopper runs empty is no step.
    sizes = [np.maximum(now[0] - then[1], 0) + np.minimum(now[2] - then[1], 0) for now, then in pairs]
    noises = [then[2] - then[0] for _now, then in pairs]
    noises[0] = noises[0] + recent[2] - recent[0]

    # Scatter is how far the values go both up and down from point to point, which a step or a trend does not.
    moves = np.diff(raw, axis=0)
    down, up = quantiles(windows(moves, _RECENT), [0.25, 0.75], -1, _RECENT // 2)
    (earlier,) = quantiles(windows(np.abs(moves), _BEFORE + _RECENT, _RECENT), [0.75], -1, _BEFORE // 2)
    sizes.append(np.maximum(np.minimum(-down, up), 0) + 0 * earlier)
    references = [then[1] for _now, then in pairs]
    changes = Changes(np.array(sizes), np.array([*noises, earlier]), np.array([*references, before[1]]))
    return changes, {"latest": raw[-_KEPT:], "opening": np.ascontiguousarray(opening[:, -1])}


def _largest(batch: np.ndarray, measure: Callable[[Changes], np.ndarray]) -> np.ndarray:
    """The batch's largest changes by some measure, shape (tests, variables)."""
    memory: Arrays = {}
    largest = np.full((len(TESTS), batch.shape[1]), np.nan)
    for start in range(0, len(batch), chunk := chunk_of(batch)):
        changes, memory = _changes(batch[start : start + chunk], start, memory)
        largest = np.fmax(largest, np.fmax.reduce(np.abs(measure(changes)), axis=1))
    return largest


def _margins(name: str) -> np.ndarray:
    return np.array([getattr(test, name) for test in TESTS])[:, None]


class MachineChart(BatchwiseChart):
    causes = tuple(test.cause for test in TESTS)

    @classmethod
    def fit(cls, data: Series, arl0: float | None, progress: Progress, *, follows_drift: bool = False) -> Fit:
        """With `follows_drift` there are no true batches, and so no beginning to stay near."""
        batches = whole_batches(batches_in(data))
        values = np.vstack(batches)
        # The upper quartile leaves out a batch in which something did happen.
        usual = np.nan_to_num(
            quantiles(np.array([_largest(batch, attrgetter("sizes")) for batch in batches]), [0.75])[0]
        )
        progress(0.5)
        least = rounding_noise(np.nanmax(np.abs(data.values), axis=0))
        moves = np.abs(np.diff(values, axis=0))
        low, high = np.nan_to_num(quantiles(values, [0.01, 0.99]))
        # A setting that was hardly ever touched still shows the size of an ordinary adjustment.
        span = np.maximum(high - low, np.nan_to_num(median(np.where(moves > least, moves, np.nan))))
        limit = log(arl0 or BATCHES_BETWEEN_FALSE_ALARMS * len(values) / len(batches)) / log(_MARGINS_SET_FOR)
        ignored = IGNORED_SHARE * smallest_changes_of(data) / limit
        arrays = {
            "usual": _margins("usual") * usual,
            "noise": _margins("noise"),
            "least": np.maximum(_margins("span") * span * mostly_rests(values), np.maximum(ignored, least)),
        }
        # A constant shows no scale: it may be a coarse sensor that will flicker. Only a step that holds is sure.
        scaling = Scaling.fit(data.values)
        unsure = np.where(scaling.varying, 0, np.where(scaling.centre, np.abs(scaling.centre) / 10, np.inf))
        arrays["least"][1:] = np.maximum(arrays["least"][1:], unsure)
        levels = {"level": np.where(low > 0, median(values), np.inf)}
        arrays["least"][[follows_drift and test.reach is None for test in TESTS]] = np.inf
        chart = cls(State({"variables": list(data.variables), "limit": limit}, arrays | levels))
        # Among hundreds of spiky sensors, one does something new in nearly every batch. A test that would alarm
        # in most good batches is widened until it alarms in none.
        peaks = np.array([_largest(batch, chart._ratios).max(axis=1) for batch in batches]) / limit
        widening = np.where(np.median(peaks, axis=0) > 1, 1.1 * peaks.max(axis=0), 1)[:, None]
        chart = cls(
            State(chart.state.values, {name: widening * each for name, each in arrays.items()} | levels)
        )
        report = batchwise_report(
            f"Learned from {len(values):,} points of {values.shape[1]:,} variables, in {len(batches):,} "
            + ("pieces. " if follows_drift else "batches whose set points differ. ")
            + "The latest points are compared with those before them. False alarms cannot be simulated for such a "
            "process, so judge their rate by past data.",
            [chart.monitor(Series(data.variables, batch), None).statistic for batch in batches],
            limit,
            "It learned from them.",
            scaling.warnings(data.variables, "Any step that holds"),
        )
        progress(1.0)
        return Fit(chart.state, report)

    def _bounds(self, changes: Changes) -> np.ndarray:
        usual, noise, least = (self.state.arrays[name][:, None] for name in ("usual", "noise", "least"))
        # A constant's level in this batch may be far above the history's, and its rounding with it.
        least = np.fmax(least, rounding_noise(changes.references))
        # A force or a flow that runs higher than it did in the history also wanders further.
        usual = usual * np.fmin(np.fmax(changes.references / self.state.arrays["level"], 1), 10)
        return np.maximum(np.sqrt(usual**2 + (noise * changes.noises) ** 2), least)

    def _ratios(self, changes: Changes) -> np.ndarray:
        return np.nan_to_num(changes.sizes / self._bounds(changes))

    def judge(self, values: np.ndarray, age: int, memory: Arrays) -> tuple[Judged, Arrays]:
        changes, memory = _changes(values, age, memory)
        bounds = self._bounds(changes)
        ratios = np.nan_to_num(changes.sizes / bounds)
        tests = np.abs(ratios).argmax(axis=0)[None]
        ratio, reference = (np.take_along_axis(each, tests, 0)[0] for each in (ratios, changes.references))
        rows, leading = np.arange(len(values)), np.abs(ratio).argmax(axis=1)
        cause, ages = tests[0, rows, leading], age + rows + 1
        reaches = np.array([test.reach or ages[-1] for test in TESTS])
        is_over = np.abs(ratio) > self.limit
        # In an alarm only the variables over the limit are named, since each is judged by itself.
        contributions = np.where(is_over | ~is_over.any(axis=1, keepdims=True), ratio, 0)
        centre = np.where(is_over, reference, changes.references[0])
        statistic = np.abs(ratio[rows, leading])
        judged = Judged(
            statistic, cause, np.minimum(reaches[cause], ages), contributions, centre, self.limit * bounds[0]
        )
        return judged, memory
