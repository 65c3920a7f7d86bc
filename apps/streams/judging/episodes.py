"""Joining the points in alarm into episodes. One episode is one alarm."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from apps.streams.judging.joining import joining
from apps.streams.judging.preparing import Memory
from apps.streams.judging.recipe import storable
from apps.streams.judging.sizes import sizes_of
from apps.streams.storage.rows import Rows

LOOK_BACK = 500
"""The farthest, in points, that a change point can lie before its alarm."""
WAYS = ("up", "down")
UP, DOWN = range(2)


@dataclass
class Episode:
    kind: str
    ordinal: int
    cause: str
    started_at: int
    changed_at: int
    last_at: int
    ended_at: int | None = None
    points: int = 0
    variables: list[dict[str, Any]] = field(default_factory=list)
    farthest: list[dict[str, Any]] = field(default_factory=list)
    sizes: list[dict[str, Any]] = field(default_factory=list)
    batch_ids: list[int] = field(default_factory=list)
    """Those that the latest call found affected."""


@dataclass(frozen=True)
class Signals:
    """Which rows are in alarm, and why."""

    alarm: Any
    contributions: np.ndarray
    causes: Sequence[str]
    run_length: np.ndarray
    expected: np.ndarray | None = None
    """What each reading would have been without a change."""


@dataclass(frozen=True)
class Episodes:
    kind: str
    names: Sequence[str]
    calm: int
    """So many points in a row without an alarm end an episode."""
    least_share: float = 0
    """A variable is named if it has contributed more than this share of what the first has."""
    undirected: Sequence[str] = ()
    affects_batches_since_the_change: bool = True

    def follow(self, rows: Rows, signals: Signals, memory: Memory) -> list[Episode]:
        """Return each episode that these rows begin, prolong or end. History raises none."""
        times = np.concatenate([np.array(memory.get("times", []), np.int64), rows.at])
        batches = np.concatenate([np.array(memory.get("batches", []), np.int64), rows.batch_id])
        offset = len(times) - len(rows)
        memory.update(times=times[-LOOK_BACK:].tolist(), batches=batches[-LOOK_BACK:].tolist())
        hits = np.flatnonzero(signals.alarm & ~rows.is_history)
        going_on = memory.pop("episode", None)
        previous = -1 - (memory["calm"] if going_on else self.calm)
        parts = np.split(hits, np.flatnonzero(np.diff(hits, prepend=previous) > self.calm))
        episodes = []
        for index, part in enumerate(parts):
            if index:
                first = offset + part[0]
                changed = max(first + 1 - int(np.clip(signals.run_length[part[0]], 1, LOOK_BACK)), 0)
                memory.update(ordinal=memory.get("ordinal", 0) + 1, weights=0.0, balance=0.0)
                for name in ("joining", "led", "farthest", "sizes"):
                    memory.pop(name, None)
                at, cause = int(times[first]), signals.causes[part[0]]
                episode = Episode(self.kind, memory["ordinal"], cause, at, int(times[changed]), at)
                since = changed
            elif going_on:
                episode, since = Episode(**going_on), max(offset + previous + 1, 0)
            else:
                continue
            if len(part):
                if self.affects_batches_since_the_change:  # Also those between two points in alarm.
                    episode.batch_ids = np.unique(batches[since : offset + part[-1]]).tolist()
                self._prolong(episode, rows[part], signals.contributions[part], memory)
                self._measure(episode, rows.readings[part], signals, part, memory)
            last = part[-1] if len(part) else previous
            if last + self.calm < len(rows):
                episode.ended_at = max(int(rows.at[last + self.calm]), episode.last_at)
            else:
                memory.update(episode=vars(episode) | {"batch_ids": []}, calm=int(len(rows) - 1 - last))
            if len(part) or episode.ended_at is not None:
                episodes.append(episode)
        return episodes

    def _prolong(self, episode: Episode, rows: Rows, contributions: np.ndarray, memory: Memory) -> None:
        episode.points += len(rows)
        episode.last_at = max(episode.last_at, int(rows.at.max()))
        episode.batch_ids = sorted({*episode.batch_ids, *np.unique(rows.batch_id).tolist()} - {0})
        contributions = np.nan_to_num(contributions.astype(float), posinf=1e100, neginf=-1e100)
        led, joined = _led(contributions, memory), np.zeros(len(self.names))
        if self.least_share:  # Otherwise the sums name all that has contributed.
            joined = joining(rows.readings, contributions, self.least_share, memory.setdefault("joining", {}))
        for name, added in (("weights", np.abs(contributions)), ("balance", contributions)):
            added[0] += memory[name]
            memory[name] = np.cumsum(added, axis=0)[-1].tolist()  # In order, unlike `sum`.
        weights = np.array(memory["weights"])
        farthest = _farthest(rows.readings[:, : len(self.names)], memory)
        named: dict[tuple[str, str | None], float] = {}
        for column in np.argsort(-weights, kind="stable").tolist():
            is_major = weights[column] > self.least_share * weights.max()
            if is_major or joined[column]:
                name, sign = self.names[column], memory["balance"][column] if is_major else joined[column]
                main, other = (UP, DOWN) if sign >= 0 else (DOWN, UP)
                for way in [main, other] if led[other, column] else [main]:
                    direction = None if name in self.undirected else WAYS[way]
                    named.setdefault((name, direction), float(farthest[way, column]))
        episode.variables = [{"name": name, "direction": direction} for name, direction in named]
        episode.farthest = [
            each | {"value": float(f"{value:g}")}
            for each, value in zip(episode.variables, named.values(), strict=True)
            if each["direction"] and np.isfinite(value)
        ]

    def _measure(
        self, episode: Episode, readings: np.ndarray, signals: Signals, part: np.ndarray, memory: Memory
    ) -> None:
        if signals.expected is None:
            return
        shares = np.abs(signals.contributions[part])
        is_responsible = shares > self.least_share * shares.max(axis=1, keepdims=True)
        # A variable that joined by its own readings may never have had a share, and then gets no size.
        found = sizes_of(
            np.where(is_responsible, readings, np.nan), signals.expected[part], memory.setdefault("sizes", {})
        )
        named = dict.fromkeys(each["name"] for each in episode.variables if each["direction"])
        columns = {name: column for column, name in enumerate(self.names)}
        episode.sizes = [{"name": name, **size} for name in named if (size := found(columns[name]))]


def end_episode(memory: Memory) -> list[Episode]:
    """End the one that is going on, if any, with its last point."""
    going_on = memory.pop("episode", None)
    return [Episode(**going_on | {"ended_at": going_on["last_at"]})] if going_on else []


def _led(contributions: np.ndarray, memory: Memory) -> np.ndarray:
    """Say for each way and column whether it has been the largest contribution to a point in alarm."""
    largest = np.abs(contributions).max(axis=1, keepdims=True)
    signs = np.sign(contributions) * (np.abs(contributions) == largest)
    return _greatest(np.array([signs.max(axis=0), -signs.min(axis=0)], float), memory, "led") > 0


def _farthest(readings: np.ndarray, memory: Memory) -> np.ndarray:
    """Return each column's highest and lowest reading in alarm."""
    both_ways = np.array([np.fmax.reduce(readings), np.fmax.reduce(-readings)])
    return _greatest(both_ways, memory, "farthest") * [[1], [-1]]


def _greatest(values: np.ndarray, memory: Memory, name: str) -> np.ndarray:
    """Keep each cell's maximum over all calls. A stream can gain columns between two of them."""
    earlier = np.array(memory.get(name, [[], []]), float)
    values[:, : earlier.shape[1]] = np.fmax(values[:, : earlier.shape[1]], earlier)
    memory[name] = storable(values)
    return values
