"""From observations to the points that a plugin judges.

Each stage keeps in `memory`, as JSON, all that it needs of the past, and adds floats in one order only.
So any division of the observations into calls gives the same points, bit for bit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from analytics.contract import Series
from analytics.monitoring.series import stretches_of
from apps.streams.judging.recipe import Condition, Recipe
from apps.streams.storage.copying import SECOND
from apps.streams.storage.rows import Rows

Memory = dict[str, Any]


def preceding(column: np.ndarray, memory: Memory, name: str, first: Any) -> np.ndarray:
    """Return each row's predecessor, and remember the last row for the next call."""
    joined = np.concatenate([np.array([memory.get(name, first)], column.dtype), column])
    memory[name] = joined[-1].tolist()
    return joined[:-1]


def _carried_on(column: np.ndarray, known: np.ndarray, memory: Memory, name: str, first: Any) -> np.ndarray:
    """Fill each row from the latest one that is `known`."""
    source = np.maximum.accumulate(np.concatenate([[0], np.where(known, np.arange(1, len(column) + 1), 0)]))
    filled = np.concatenate([np.array([memory.get(name, first)], column.dtype), column])[source]
    memory[name] = filled[-1].tolist()
    return filled[1:]


@dataclass(frozen=True)
class Runs:
    is_settled: np.ndarray
    number: np.ndarray
    """Grows with each start."""
    elapsed: np.ndarray
    """Since the run had settled."""


def runs_of(rows: Rows, condition: Condition, memory: Memory) -> Runs:
    """Divide rows at each start. Their last reading is that of the condition, if it has a variable."""
    is_running = np.ones(len(rows), bool)
    if condition.running_variable:
        told = rows.readings[:, -1]
        # A missing speed must not look like a standstill.
        is_running = _carried_on(told > condition.running_above, ~np.isnan(told), memory, "is_running", True)
    begins = ~preceding(is_running, memory, "was_running", False)
    pause = rows.at - preceding(rows.at, memory, "at", 0)
    if condition.gap_seconds:
        begins |= pause > condition.gap_seconds * SECOND
    if condition.gap_seconds or condition.settling_seconds:
        begins |= pause < 0  # After a stray time from the future, from which nothing can be measured.
    if condition.restart_with_each_batch:
        begins |= rows.batch_id != preceding(rows.batch_id, memory, "batch", 0)
    begins &= is_running
    number = _carried_on(memory.get("run", 0) + np.cumsum(begins), begins, memory, "run", 0)
    started = _carried_on(rows.at, begins, memory, "started", 0)
    # Lab results come in the order of their entry, so one can be older than the start.
    elapsed = np.maximum(rows.at - started, 0) - round(condition.settling_seconds * SECOND)
    return Runs(is_running & (elapsed >= 0), number, elapsed)


def steady(rows: Rows, condition: Condition, memory: Memory) -> Rows:
    """Keep those made in steady running. Of a late row, only its own reading can tell."""
    is_kept = np.ones(len(rows), bool)
    if condition.running_variable:
        is_kept = ~(rows.readings[:, -1] <= condition.running_above)
    is_kept[~rows.is_late] = runs_of(rows[~rows.is_late], condition, memory).is_settled
    return rows[is_kept]


@dataclass(frozen=True)
class Prepared:
    settled: Rows
    """The observations made in steady running, as they were."""
    uncentred: Rows
    points: Rows
    series: Series


def prepare(rows: Rows, recipe: Recipe, categories: Mapping[str, Sequence[str]], memory: Memory) -> Prepared:
    """Turn the readings of `recipe.inputs` into points. `categories` names the codes in those readings."""
    runs = runs_of(rows, recipe, memory.setdefault("runs", {}))
    watched = replace(rows, readings=rows.readings[:, : len(recipe.variables)])
    # From here on, a row's number is that of its run.
    points = replace(watched, number=runs.number, readings=_coded(watched.readings, recipe, categories))
    if recipe.averaging_seconds:
        interval = runs.elapsed // round(recipe.averaging_seconds * SECOND)
        points = _averaged(points, np.where(runs.is_settled, interval, -1), memory.setdefault("means", {}))
    else:
        points = points[runs.is_settled]
    uncentred = points
    if recipe.centring_points:
        points = _centred(points, recipe, memory.setdefault("centres", {}))
    restarts = points.number != preceding(points.number, memory, "run", 0)
    series = Series([title for _name, title in recipe.columns], points.readings, restarts, points.batch_id)
    return Prepared(watched[runs.is_settled], uncentred, points, series)


def _coded(readings: np.ndarray, recipe: Recipe, categories: Mapping[str, Sequence[str]]) -> np.ndarray:
    """Give each category a column of ones and zeros, and all those that the good period lacked one more."""
    if not recipe.categories:
        return readings
    columns = []
    for name, column in zip(recipe.variables, readings.T[:, :, None], strict=True):
        if name in recipe.categories:
            is_it = column == [categories[name].index(each) for each in recipe.categories[name]]
            column = np.where(np.isnan(column), np.nan, np.column_stack([is_it, ~is_it.any(axis=1)]))
        columns.append(column)
    return np.hstack(columns)


def _totals(groups: np.ndarray, values: np.ndarray, carried: Any) -> np.ndarray:
    """Add up each group's rows one after another. Group 0 goes on from `carried`."""
    width = values.shape[1]
    cells = np.concatenate([[0], groups])[:, None] * width + np.arange(width)
    return np.bincount(cells.ravel(), np.vstack([np.full(width, carried), values]).ravel()).reshape(-1, width)


def _averaged(rows: Rows, interval: np.ndarray, memory: Memory) -> Rows:
    """Return the mean of each interval that a later row has closed, at the time of its last row."""
    keys = np.column_stack([interval, rows.number, rows.batch_id, rows.at, rows.is_history])
    before = preceding(keys, memory, "keys", [-1, 0, 0, 0, 0])
    closes = (keys[:, :3] != before[:, :3]).any(axis=1)
    groups, is_seen = np.cumsum(closes), ~np.isnan(rows.readings)
    sums = _totals(groups, np.where(is_seen, rows.readings, 0), memory.get("sums", 0.0))
    counts = _totals(groups, is_seen, memory.get("counts", 0.0))
    memory.update(sums=sums[-1].tolist(), counts=counts[-1].tolist())
    interval, run, batch_id, at, is_history = before[closes].T
    with np.errstate(invalid="ignore"):
        means = Rows.of(at, sums[:-1] / counts[:-1], batch_id, is_history)
    return replace(means, number=run)[interval >= 0]


def _centred(points: Rows, recipe: Recipe, memory: Memory) -> Rows:
    """Subtract from each number the mean of its first values in the batch, which are not judged."""
    needed, readings = recipe.centring_points, points.readings.copy()
    numbers = [index for index, (name, _title) in enumerate(recipe.columns) if name not in recipe.categories]
    if not numbers:
        return points
    begins = points.batch_id != preceding(points.batch_id, memory, "batch", -1)
    is_judged = np.ones(len(points), bool)
    for stretch in stretches_of(begins):
        if begins[stretch.start]:
            memory.update(sums=0.0, counts=0)
        values = readings[stretch, numbers]
        is_seen = ~np.isnan(values)
        counts = np.add(memory["counts"], np.cumsum(is_seen, axis=0))
        is_first = counts <= needed
        (sums,) = _totals(np.zeros(len(values), int), np.where(is_seen & is_first, values, 0), memory["sums"])
        memory.update(sums=sums.tolist(), counts=counts[-1].tolist())
        readings[stretch, numbers] = np.where(is_first, np.nan, values - sums / needed)
        is_judged[stretch] = ~is_first.all(axis=1)
    return replace(points, readings=readings)[is_judged]
