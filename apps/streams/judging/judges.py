"""Judging the next observations. Live monitoring and a candidate's trial on past data share this code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from django.utils.translation import gettext as _

from analytics import contract
from analytics.contract import State
from apps.streams.judging import points, stuck
from apps.streams.judging.episodes import Episode, Episodes, Signals
from apps.streams.judging.preparing import Memory, prepare, steady
from apps.streams.judging.recipe import Condition, Recipe
from apps.streams.models import Alarm, Variable
from apps.streams.storage.rows import Rows

Kind = Alarm.Kind
CALM_OBSERVATIONS = 30
LEAST_SHARE = 0.2


@dataclass
class Past:
    """All that a watch must remember between deliveries."""

    own: Memory = field(default_factory=dict)
    plugin: State | None = None

    @classmethod
    def from_bytes(cls, content: bytes | memoryview | None) -> Self:
        if content is None:
            return cls()
        state = State.from_bytes(bytes(content))
        nested = state.arrays.get("plugin")
        return cls(state.values, None if nested is None else State.from_bytes(nested.tobytes()))

    def to_bytes(self) -> bytes:
        nested = {"plugin": np.frombuffer(self.plugin.to_bytes(), np.uint8)} if self.plugin else {}
        return State(self.own, nested).to_bytes()

    def part(self, name: str) -> Memory:
        return self.own.setdefault(name, {})

    def remember_lines(self, result: contract.Monitoring) -> None:
        """Keep what the chart needs beside its points."""
        self.own.update(centre=result.centre, companion=result.companion and result.companion.name)


@dataclass(frozen=True)
class Judged:
    episodes: list[Episode]
    points: Rows
    """With the readings that `judging.points` names. One that gave no statistic is among them."""

    @property
    def charted(self) -> Rows:
        return self.points[~np.isnan(self.points.readings[:, points.STATISTIC])]


def judge(
    rows: Rows, model: contract.Monitor, recipe: Recipe, categories: Mapping[str, Sequence[str]], past: Past
) -> Judged:
    prepared = prepare(rows, recipe, categories, past.part("preparation"))
    episodes = _stuck(prepared.settled, recipe, past)
    if not len(prepared.points):
        return Judged(episodes, replace(prepared.points, readings=np.empty((0, len(points.EVERYTHING)))))
    result = model.monitor(prepared.series, past.plugin)
    past.plugin = result.memory
    past.remember_lines(result)
    signals = Signals(np.asarray(result.alarm, bool), result.contributions, result.causes, result.run_length)
    episodes += excursions_of(recipe).follow(prepared.points, signals, past.part("excursions"))
    return Judged(episodes, replace(prepared.points, readings=points.readings_of(result)))


def excursions_of(recipe: Recipe) -> Episodes:
    return Episodes(
        Kind.EXCURSION,
        [name for name, _title in recipe.columns],
        recipe.calm_points_that_end_an_excursion,
        LEAST_SHARE,
        list(recipe.categories),
        recipe.affects_batches_since_the_change,
    )


def _stuck(rows: Rows, recipe: Recipe, past: Past) -> list[Episode]:
    if not any(recipe.stuck_after_repeats):
        return []
    repeats = stuck.repeats_of(rows.readings, past.part("repeats"))
    is_stuck = repeats >= [threshold or np.inf for threshold in recipe.stuck_after_repeats]
    cause = _("The same value, or none, for far longer than ever in the good period")
    signals = Signals(is_stuck.any(axis=1), is_stuck, [cause] * len(rows), (repeats * is_stuck).max(axis=1))
    episodes = Episodes(Kind.STUCK, recipe.variables, CALM_OBSERVATIONS, undirected=recipe.variables)
    return episodes.follow(rows, signals, past.part("stuck"))


def judge_limits(
    rows: Rows, variables: Sequence[Variable], condition: Condition, past: Past
) -> list[Episode]:
    """Hold each reading against its plain limits. They need no order in time, so late rows count too."""
    rows = steady(rows, condition, past.part("runs"))
    lower, upper = (np.array([getattr(each, end) for each in variables], float) for end in ("lower", "upper"))
    readings = rows.readings[:, : len(variables)]
    beyond = (readings > upper).astype(np.int8) - (readings < lower)
    memory = past.part("limits")
    if np.ndim(memory.get("weights", 0)):  # Variables may have been added since the episode began.
        for name in ("weights", "balance"):
            memory[name] += [0.0] * (len(variables) - len(memory[name]))
    causes = [_("A value is outside its variable's limits")] * len(rows)
    signals = Signals(beyond.any(axis=1), beyond, causes, np.ones(len(rows), int))
    return Episodes(Kind.LIMIT, [each.name for each in variables], CALM_OBSERVATIONS).follow(
        rows, signals, memory
    )
