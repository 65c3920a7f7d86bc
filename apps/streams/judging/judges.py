"""Judging the next observations. Live monitoring and a candidate's trial on past data share this code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from django.utils.translation import gettext as _

from analytics import contract
from analytics.batches.likeness import LEVEL
from analytics.contract import State
from analytics.monitoring.series import restarts_of
from apps.streams.judging import points, stuck
from apps.streams.judging.batches import Compared, changes, compared
from apps.streams.judging.episodes import Episode, Episodes, Signals, end_episode
from apps.streams.judging.normal import Normal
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
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def from_bytes(cls, content: bytes | memoryview | None) -> Self:
        if content is None:
            return cls()
        state = State.from_bytes(bytes(content))
        nested = state.arrays.pop("plugin", None)
        return cls(state.values, None if nested is None else State.from_bytes(nested.tobytes()), state.arrays)

    def to_bytes(self) -> bytes:
        nested = {"plugin": np.frombuffer(self.plugin.to_bytes(), np.uint8)} if self.plugin else {}
        return State(self.own, self.arrays | nested).to_bytes()

    def part(self, name: str) -> Memory:
        return self.own.setdefault(name, {})

    def remember_lines(self, result: contract.Monitoring) -> None:
        """Keep what the chart needs beside its points."""
        self.own.update(centre=result.centre, companion=result.companion and result.companion.name)
        self.own.update(has_band=result.band is not None)


@dataclass(frozen=True)
class Judged:
    episodes: list[Episode]
    points: Rows
    """With the readings that `judging.points` names. One that gave no statistic is among them."""
    batches: list[Compared] = field(default_factory=list)

    @property
    def charted(self) -> Rows:
        return self.points[~np.isnan(self.points.readings[:, points.STATISTIC])]


def judge(
    rows: Rows,
    model: contract.Monitor,
    recipe: Recipe,
    categories: Mapping[str, Sequence[str]],
    past: Past,
    normal: Normal | None = None,
) -> Judged:
    prepared = prepare(rows, recipe, categories, past.part("preparation"))
    episodes = _stuck(prepared.settled, recipe, past)
    readings, responsible = np.empty((0, len(points.EVERYTHING))), {}
    if (signed := normal and [normal.alarm_id, normal.judged_until]) != past.own.get("normal"):
        episodes += _begin_anew(normal, past)
        past.own["normal"] = signed
    if len(prepared.points):
        series = normal.as_before(prepared.series) if normal else prepared.series
        if past.own.pop("restarts", False):
            series = replace(series, restarts=restarts_of(series) | (np.arange(len(series.values)) == 0))
        result = model.monitor(series, past.plugin)
        past.plugin = result.memory
        past.remember_lines(result)
        alarm, readings = np.asarray(result.alarm, bool), points.readings_of(result)
        signals = Signals(
            alarm, result.contributions, result.causes, result.run_length, expected(result, recipe, normal)
        )
        episodes += excursions_of(recipe).follow(prepared.points, signals, past.part("excursions"))
        shares = np.abs(result.contributions[alarm])
        is_responsible = shares > LEAST_SHARE * shares.max(axis=1, keepdims=True)
        responsible = dict(zip(prepared.points.at[alarm].tolist(), is_responsible, strict=True))
    batches: list[Compared] = []
    if good := normal.good_batches if normal else recipe.good_batches:
        batches = compared(prepared.uncentred, good, past.part("batch"), past.arrays)
        episodes += changes(batches, good, recipe, responsible, past.part("unlike"))
    return Judged(episodes, replace(prepared.points, readings=readings), batches)


def _begin_anew(normal: Normal | None, past: Past) -> list[Episode]:
    """QA has signed a new normal, or withdrawn one. The change that it settles ends, and the windows are cleared."""
    past.own["restarts"] = True
    ended = end_episode(past.part("unlike"))
    past.part("unlike").pop("change", None)
    return ended + (end_episode(past.part("excursions")) if normal and normal.ends_the_excursion else [])


def expected(result: contract.Monitoring, recipe: Recipe, normal: Normal | None = None) -> np.ndarray | None:
    """Return what each value would have been without a change. A version of 0.1.0 kept no record of it."""
    if recipe.usual is None:
        return None
    centre = result.band.centre if result.band else np.array(recipe.usual[LEVEL], float)
    return np.broadcast_to(centre + (normal.shift if normal else 0), result.contributions.shape)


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
