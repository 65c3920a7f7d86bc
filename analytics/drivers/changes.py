"""Where the outcome stepped to another level, and what else changed there."""

from collections import Counter
from itertools import pairwise

import numpy as np

from analytics.drivers.evidence import Model
from analytics.drivers.findings import Change, ChangePoint
from analytics.drivers.inputs import Batches, Factor, is_known

_SHORTEST = 5
_MOST_CANDIDATES, _MOST_CHANGES = 10, 6
_WINDOW = 10
_SLACK = 1
"""A step is placed only to within a batch or so."""
_NUMERIC_STEP = 2.5
_ODDS = 4


def find_change_points(batches: Batches) -> list[ChangePoint]:
    found = []
    for run in batches.runs:
        own = batches.only(np.arange(run.start, run.stop))
        edges = [0, *_steps(own), len(own.rows)]
        found += [
            ChangePoint(
                row=own.rows[at],
                before=np.median(own.outcome[start:at]),
                after=np.median(own.outcome[at:end]),
                changes=_changes(own, max(start, at - _WINDOW), at, min(end, at + _WINDOW)),
            )
            for (start, at), (_, end) in pairwise(pairwise(edges))
        ]
    return sorted(found, key=lambda point: point.row)


def _steps(batches: Batches) -> list[int]:
    """Split the series wherever its mean shifts, then drop the splits that drift explains as well as a step does."""
    count = len(batches.rows)
    if count < 2 * _SHORTEST or not batches.varies(batches.outcome):
        return []
    # Not ranks, which would flatten a large step; but a lone outlier is brought in, or it would pass for two steps.
    values = np.clip(batches.outcome, *np.sort(batches.outcome)[[2, -3]])
    if not values.std():
        return []
    values = (values - values.mean()) / values.std()
    steps, model = _splits(values), Model.of(batches)
    while steps:
        columns = (np.arange(count)[:, None] >= steps) * 1.0
        evidence = [
            model.adding(np.delete(columns, at, axis=1), 3).evidence(
                values[:, None], [Factor("", [2 * columns[:, [at]]], [])]
            )[0, 0]
            for at in range(len(steps))
        ]
        # A step could have been anywhere, so each place has a small share of the prior.
        if min(evidence) > np.log(_ODDS * count):
            break
        del steps[int(np.argmin(evidence))]
    return steps


def _splits(values: np.ndarray) -> list[int]:
    """Binary segmentation, for as long as a split gains more than noise would."""
    least_gain = 2 * np.log(len(values)) * np.mean(np.diff(values) ** 2) / 2
    splits: list[int] = []
    while len(splits) < _MOST_CANDIDATES:
        gains = np.zeros(len(values))
        for start, end in pairwise([0, *splits, len(values)]):
            sizes = np.arange(_SHORTEST, end - start - _SHORTEST + 1)
            sums = np.cumsum(values[start:end] - values[start:end].mean())[sizes - 1]
            gains[start + sizes] = sums**2 * (end - start) / (sizes * (end - start - sizes))
        if gains.max() <= least_gain:
            break
        splits = sorted([*splits, int(gains.argmax())])
    return splits


def _changes(batches: Batches, start: int, at: int, end: int) -> list[Change]:
    """Return what changed at a step: the levels that seldom change, then the numbers that moved most."""
    levels, numbers = [], []
    for name, column in batches.categorical.items():
        sides = column[max(start, at - _SHORTEST) : at - _SLACK], column[at + _SLACK : at + _SHORTEST]
        before, after = (Counter(side[is_known(side)]) for side in sides)
        changes = np.mean(column[1:] != column[:-1])
        # A lot that changes every few batches would be listed at every step.
        if before and after and before.keys().isdisjoint(after) and changes < 1 / 3:
            levels.append((changes, Change(name=name, before=list(before)[-1], after=next(iter(after)))))
    for name, column in batches.numeric.items():
        earlier, later = (side[is_known(side)] for side in (column[start:at], column[at:end]))
        if min(len(earlier), len(later)) < _SHORTEST - 1:
            continue
        low, high = np.median(earlier), np.median(later)
        scatter = np.sqrt((earlier.var() + later.var()) / 2)
        if abs(high - low) > _NUMERIC_STEP * scatter and abs(high - low) > 0.5 * np.nanstd(column) > 0:
            numbers.append((-abs(high - low) / np.nanstd(column), Change(name=name, before=low, after=high)))
    ranked = [change for kind in (levels, numbers) for _, change in sorted(kind, key=lambda pair: pair[0])]
    return ranked[:_MOST_CHANGES]
