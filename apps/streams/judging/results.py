"""Judging lab results. Unlike an observation, a result can be corrected, so each call draws the whole chart anew."""

from dataclasses import replace

import numpy as np

from analytics import contract
from analytics.contract import Series
from apps.streams.judging import points
from apps.streams.judging.episodes import Signals
from apps.streams.judging.judges import Judged, Past, excursions_of, expected
from apps.streams.judging.preparing import Memory
from apps.streams.judging.recipe import Recipe
from apps.streams.storage.rows import Rows


def judge_results(
    rows: Rows, model: contract.Monitor, recipe: Recipe, past: Past, judged_until: int = 0
) -> tuple[Judged, np.ndarray]:
    """Return every point, the episodes that have news, and the numbers of the rows that are newly in alarm.

    `rows` are all the values that stand today, one for each batch. `judged_until` is the last number seen before.
    """
    memory = past.part("results")
    rows = _in_their_places(rows, memory)
    if not len(rows):
        return Judged([], replace(rows, readings=np.empty((0, len(points.EVERYTHING))))), rows.number
    result = model.monitor(Series(recipe.variables, rows.readings, np.arange(len(rows)) == 0), None)
    past.remember_lines(result)
    # A value shares the fate of the next point that is plotted: its own, or the one that closes its subgroup.
    plotted = np.flatnonzero(~np.isnan(result.statistic) | result.alarm)
    decided = rows[: plotted.max(initial=-1) + 1]
    subgroup = np.searchsorted(plotted, np.arange(len(decided)))
    deciding = plotted[subgroup]
    is_live = np.isin(subgroup, subgroup[~decided.is_history])
    in_alarm = np.asarray(result.alarm, bool)[deciding] & is_live

    # Without a memory of its own, whatever was plotted by then has had its consequences.
    earlier = rows.number[deciding] <= judged_until
    followed = memory.get("followed", decided.number[earlier])
    alarmed = memory.get("alarmed", decided.number[earlier & in_alarm])
    is_news = ~np.isin(decided.number, followed) | (in_alarm & ~np.isin(decided.number, alarmed))
    memory.update(
        followed=decided.number.tolist(), alarmed=np.union1d(alarmed, decided.number[in_alarm]).tolist()
    )
    news = np.flatnonzero(is_news)
    usual = expected(result, recipe)
    signals = Signals(
        in_alarm[news],
        result.contributions[deciding[news]],
        [result.causes[row] for row in deciding[news]],
        result.run_length[deciding[news]] - (deciding[news] - news),
        None if usual is None else usual[news],
    )
    told = replace(decided, is_history=~is_live)[news]
    episodes = excursions_of(recipe).follow(told, signals, past.part("excursions")) if len(news) else []
    return Judged(episodes, replace(rows, readings=points.readings_of(result))), told.number[signals.alarm]


def _in_their_places(rows: Rows, memory: Memory) -> Rows:
    """Order the rows as their batches were first seen, so that a corrected value stays in its subgroup."""
    memory["batches"] = list(dict.fromkeys([*memory.get("batches", ()), *rows.batch_id.tolist()]))
    places = {batch: place for place, batch in enumerate(memory["batches"])}
    return rows[np.argsort([places[batch] for batch in rows.batch_id.tolist()], kind="stable")]
