"""One point for each batch, and one episode for each run of batches that are unlike the good ones.

Nothing says when a batch has ended but the next one's start, which may come after its release. So a batch is
compared as soon as it has three quarters of the usual points, with the same part of the good ones.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from django.utils.translation import gettext as _

from analytics.batches.behaviour import batches_in, whole_batches
from analytics.batches.likeness import LEAST_BATCHES, LEVEL, SPREAD, Baseline, Change, follow, summary_of
from analytics.contract import Series
from analytics.monitoring.series import stretches_of
from apps.streams.judging.episodes import Episode, end_episode
from apps.streams.judging.preparing import Memory, preceding
from apps.streams.judging.recipe import GoodBatches, Recipe
from apps.streams.judging.sizes import Size, size
from apps.streams.models import Alarm
from apps.streams.storage.rows import Rows

LEAST_POINTS, MOST_KEPT = 10, 120
"""Of a longer batch, evenly spaced points are kept."""


@dataclass(frozen=True)
class Compared:
    batch_id: int
    first_at: int
    at: int
    is_history: bool
    is_full: bool
    """Otherwise it was compared only when the next batch began."""
    summary: np.ndarray
    scores: np.ndarray

    @property
    def statistic(self) -> float:
        return float(np.abs(self.scores).max())


def _stride(points: int) -> int:
    return ceil(points / MOST_KEPT)


def good_batches(points: Rows, recipe: Recipe, smallest_changes: np.ndarray) -> GoodBatches | None:
    """Learn from the points of whole batches. None where they are too few or too short."""
    if not len(points):
        return None
    numbers = np.where(recipe.is_number, points.readings, np.nan)
    batches = whole_batches(batches_in(Series([], numbers, None, points.batch_id)))
    count = int(0.75 * np.median([len(batch) for batch in batches]))
    if len(batches) < LEAST_BATCHES or count < LEAST_POINTS:
        return None
    summaries = np.array([summary_of(batch[: count : _stride(count)]) for batch in batches])
    return GoodBatches.of(Baseline.fit(summaries, smallest_changes), count)


def compared(
    points: Rows, good: GoodBatches, memory: Memory, arrays: dict[str, np.ndarray]
) -> list[Compared]:
    """Compare each batch that these points bring to its full count, or that they show to have ended short of it."""
    found, baseline = [], good.baseline

    def close() -> None:
        if len(kept := arrays.pop("batch", ())) and memory["count"] >= LEAST_POINTS:
            summary = summary_of(np.clip(kept, -1e100, 1e100))
            is_full = memory["count"] == good.points
            batch_id, first_at, at, is_history = memory["facts"]
            scores = baseline.scores(summary[None])[0]
            found.append(Compared(batch_id, first_at, at, is_history, is_full, summary, scores))

    points = points[points.batch_id > 0]
    begins = points.batch_id != preceding(points.batch_id, memory, "batch", 0)
    for stretch in stretches_of(begins):
        if begins[stretch.start]:
            close()
            memory.update(count=0, first_at=int(points.at[stretch.start]))
        if len(rows := points[stretch][: good.points - memory["count"]]):
            kept = rows.readings[(memory["count"] + np.arange(len(rows))) % _stride(good.points) == 0]
            arrays["batch"] = np.vstack([arrays.get("batch", kept[:0]), kept])
            memory["count"] += len(rows)
            memory["facts"] = (
                int(rows.batch_id[0]),
                memory["first_at"],
                int(rows.at[-1]),
                bool(rows.is_history[-1]),
            )
            if memory["count"] == good.points:
                close()
    return found


def changes(
    batches: list[Compared],
    good: GoodBatches,
    recipe: Recipe,
    in_alarm: Mapping[int, np.ndarray],
    memory: Memory,
) -> list[Episode]:
    """Return each episode that these batches begin, prolong or end. History raises none.

    `in_alarm` says which columns are behind the excursion at each time. What that has told is not told twice.
    """
    episodes: list[Episode] = []
    for batch in batches:
        known, leading = memory.get("change"), np.abs(batch.scores).max(axis=0).argmax()
        is_told = known is None and batch.is_full and batch.at in in_alarm and in_alarm[batch.at][leading]
        if batch.is_history or is_told:
            continue
        before = known and Change(np.array(known[0]), np.array(known[1]), known[2])
        change, is_new = follow(before, batch.scores)
        memory["change"] = change and (change.lowest.tolist(), change.highest.tolist(), change.calm)
        if change is None or is_new:
            episodes += end_episode(memory)
        if batch.statistic > 1:
            episodes.append(_prolonged(batch, good, recipe, memory))
    # The alarm is told of an episode once, as it stands after the last of these batches.
    merged: dict[int, Episode] = {}
    for episode in episodes:
        earlier = merged.get(episode.ordinal, episode)
        merged[episode.ordinal] = replace(episode, batch_ids=sorted({*earlier.batch_ids, *episode.batch_ids}))
    return list(merged.values())


def _prolonged(batch: Compared, good: GoodBatches, recipe: Recipe, memory: Memory) -> Episode:
    sizes = differences(batch.scores, good.baseline.usual, batch.summary, recipe)
    if "episode" in memory:
        episode = Episode(**memory["episode"])
    else:
        memory["ordinal"] = memory.get("ordinal", 0) + 1
        cause = _("A level or a spread of the batch is outside what the good batches showed")
        episode = Episode(Alarm.Kind.UNLIKE, memory["ordinal"], cause, batch.at, batch.first_at, batch.at)
        # It is named once. A batch that differs in some other way, and by much, gives a signal of its own.
        ways = {each["name"]: _way(each) for each in reversed(sizes)}
        names = dict.fromkeys(each["name"] for each in sizes)
        episode.variables = [{"name": name, "direction": ways[name]} for name in names]
    episode.points, episode.last_at, episode.sizes = episode.points + 1, batch.at, sizes
    memory["episode"] = dict(vars(episode))
    return replace(episode, batch_ids=[batch.batch_id])


def _way(difference: Size) -> str | None:
    if difference["of"] == "spread":
        return None
    return "up" if difference["found"] >= difference["expected"] else "down"


def differences(scores: np.ndarray, usual: np.ndarray, found: np.ndarray, recipe: Recipe) -> list[Size]:
    """List the levels and spreads whose scores are beyond 1, the farthest first."""
    order = np.unravel_index(np.argsort(-np.abs(scores), axis=None, kind="stable"), scores.shape)
    words, columns = {LEVEL: "level", SPREAD: "spread"}, recipe.columns
    return [
        {"name": columns[column][1], **size(words[of], usual[of, column], found[of, column])}
        for of, column in zip(*order, strict=True)
        if abs(scores[of, column]) > 1
    ]
