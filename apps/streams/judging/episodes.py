"""Joining the points in alarm into episodes. One episode is one alarm."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from apps.streams.judging.joining import joining
from apps.streams.judging.preparing import Memory
from apps.streams.storage.rows import Rows

LOOK_BACK = 500
"""The farthest, in points, that a change point can lie before its alarm."""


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
    batch_ids: list[int] = field(default_factory=list)
    """Those that the latest call found affected."""


@dataclass(frozen=True)
class Signals:
    """Which rows are in alarm, and why."""

    alarm: Any
    contributions: np.ndarray
    causes: Sequence[str]
    run_length: np.ndarray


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
                memory.pop("joining", None)
                at, cause = int(times[first]), signals.causes[part[0]]
                episode = Episode(self.kind, memory["ordinal"], cause, at, int(times[changed]), at)
                if self.affects_batches_since_the_change:
                    episode.batch_ids = batches[changed:first].tolist()
            elif going_on:
                episode = Episode(**going_on)
            else:
                continue
            if len(part):
                self._prolong(episode, rows[part], signals.contributions[part], memory)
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
        joined = np.zeros(len(self.names))
        if self.least_share:  # Otherwise the sums name all that has contributed.
            joined = joining(rows.readings, contributions, self.least_share, memory.setdefault("joining", {}))
        for name, added in (("weights", np.abs(contributions)), ("balance", contributions)):
            added[0] += memory[name]
            memory[name] = np.cumsum(added, axis=0)[-1].tolist()  # In order, unlike `sum`.
        weights = np.array(memory["weights"])
        named: dict[str, str | None] = {}
        for column in np.argsort(-weights, kind="stable").tolist():
            is_major = weights[column] > self.least_share * weights.max()
            if is_major or joined[column]:
                sign = memory["balance"][column] if is_major else joined[column]
                name, direction = self.names[column], "up" if sign >= 0 else "down"
                named.setdefault(name, None if name in self.undirected else direction)
        episode.variables = [{"name": name, "direction": direction} for name, direction in named.items()]
