"""The part of a candidate's report that says which alarms it would have raised on past data."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from django.utils.translation import gettext as _

from analytics import contract
from analytics.batches.likeness import LEAST_BATCHES
from analytics.contract import Chart, Figure, Report, Table
from analytics.monitoring.report import history_chart
from analytics.wording import significant
from apps.products.models import Batch
from apps.streams.capability import capability_table
from apps.streams.fitting.good_period import GoodPeriod, past_rows
from apps.streams.fitting.sensitivity import sensitivity_table
from apps.streams.judging import points
from apps.streams.judging.episodes import Episode
from apps.streams.judging.judges import Past, judge
from apps.streams.judging.recipe import Recipe
from apps.streams.judging.results import judge_results
from apps.streams.models import Alarm, Monitor
from apps.streams.models.alarm import in_words
from apps.streams.sources import batch_start
from apps.streams.storage.copying import as_time
from apps.streams.storage.rows import Rows
from frame.records.display import plain

STEP = 10_000
MAX_ALARMS_LISTED, MAX_VARIABLES_LISTED = 200, 15
TOO_OFTEN = 10
"""Per cent of the later points in alarm."""


@dataclass(frozen=True)
class Trial:
    monitor: Monitor
    period: GoodPeriod
    learned: Rows
    series: contract.Series
    pace: dict[str, float]
    """Points in a day and in a batch."""


def trial_report(trial: Trial, model: contract.Monitor) -> Report:
    period = trial.period
    since = as_time(period.rows.at[0])
    if stream := trial.monitor.stream:
        since = batch_start(stream, since)
    rows, _is_all = past_rows(trial.monitor, period.recipe, since, None)
    alarms, at, readings = _replay(replace(rows, is_history=np.zeros(len(rows), bool)), period, model)
    batches = int(np.count_nonzero(np.unique(rows.batch_id)))
    good_until = period.rows.at[-1]
    later = readings[(at > good_until) & ~np.isnan(readings[:, points.STATISTIC])]
    in_alarm = later[~np.isnan(later[:, points.ALARM])]
    share = 100 * len(in_alarm) / len(later) if len(later) else None
    after = sum(alarm.started_at > good_until for alarm in alarms)
    summary = _(
        "Alarms that it would have raised since %(since)s: %(count)d, of which %(after)d after the good period."
    )
    return Report(
        summary=summary % {"since": plain(as_time(rows.at[0])), "count": len(alarms), "after": after},
        warnings=[*period.warnings, *_warnings(trial, share)],
        figures=[
            *_false_alarms(trial, getattr(model.parameters, "arl0", None)),
            Figure(name=_("Alarms in the good period"), value=len(alarms) - after),
            Figure(name=_("Alarms after it"), value=None if share is None else after),
            Figure(
                name=_("Later points in alarm"), value=share, unit="%", help=_("It did not learn from them.")
            ),
            *_batch_figures(alarms, batches if stream else 0, period.recipe),
        ],
        tables=[
            sensitivity_table(trial.monitor, period.recipe, trial.series, model, alarms, batches),
            _alarm_table(alarms),
            _variables_table(in_alarm, period.recipe.columns),
            capability_table(trial.monitor, period.recipe.variables, trial.learned.readings),
        ],
        charts=[_chart(readings, int(np.sum(at <= good_until)))],
    )


def _replay(
    rows: Rows, period: GoodPeriod, model: contract.Monitor
) -> tuple[list[Episode], np.ndarray, np.ndarray]:
    """Return the alarms, and the points' times and readings."""
    past, times, readings = Past(), [], []
    episodes: dict[tuple[str, int], Episode] = {}
    if not period.recipe.affects_batches_since_the_change:
        judged, _in_alarm = judge_results(rows, model, period.recipe, past)
        return judged.episodes, judged.points.at, judged.points.readings
    for start in range(0, len(rows), STEP):
        judged = judge(rows[start : start + STEP], model, period.recipe, period.categories, past)
        for episode in judged.episodes:
            earlier = episodes.get(key := (episode.kind, episode.ordinal), episode)
            episodes[key] = replace(episode, batch_ids=sorted({*earlier.batch_ids, *episode.batch_ids}))
        times.append(judged.points.at)
        readings.append(judged.points.readings[:, : points.COLUMNS[0] + 1].copy())
    return (
        sorted(episodes.values(), key=lambda each: each.started_at),
        np.concatenate(times),
        np.vstack(readings),
    )


def _batch_figures(alarms: list[Episode], batches: int, recipe: Recipe) -> list[Figure]:
    during = {pk for each in alarms if each.kind != Alarm.Kind.UNLIKE for pk in each.batch_ids}
    unlike = sum(each.kind == Alarm.Kind.UNLIKE for each in alarms)
    if not batches:
        return []
    return [
        Figure(
            key="batches_with_an_alarm",
            name=_("Past batches with an alarm during them"),
            value=100 * len(during) / batches,
            unit="%",
            help=_("%(count)d of %(batches)d, the good ones included.")
            % {"count": len(during), "batches": batches},
        ),
        Figure(
            key="unlike_signals",
            name=_("Signals of unlike batches"),
            value=unlike if recipe.good_batches else None,
            help=_("One for each lasting change. It takes %(count)d whole good batches.")
            % {"count": LEAST_BATCHES},
        ),
    ]


def _false_alarms(trial: Trial, arl0: float | None) -> list[Figure]:
    names = {
        Monitor.Unit.DAYS: _("Days between false alarms"),
        Monitor.Unit.BATCHES: _("Batches between false alarms"),
    }
    return [
        Figure(
            name=name,
            value=significant(arl0 / trial.pace[unit], 3),
            help=_("The target, at the good period's pace."),
        )
        for unit, name in names.items()
        if arl0 and unit in trial.pace
    ]


def _warnings(trial: Trial, share: float | None) -> list[str]:
    found = []
    if share is None:
        found.append(_("No data follows the good period, so it has been tried only on what it learned from."))
    elif share > TOO_OFTEN:
        words = _(
            "%(share).0f%% of the later points would be in alarm, and a table below says which variables moved. "
            "If those changes are harmless, choose a longer or later good period, or leave the variables out. "
            "For a process that never stops drifting, fit RTC-LR with the design “recent”."
        )
        found.append(words % {"share": share})
    stream = trial.monitor.stream
    if (
        stream
        and trial.period.recipe.centring_points
        and not trial.period.recipe.good_batches
        and not stream.variables.exclude(lower=None, upper=None).exists()
    ):
        found.append(
            _("Centring hides a wrong set point, and no variable of the stream has limits. Give them some.")
        )
    if np.any(trial.series.batches) and not trial.period.recipe.good_batches:
        words = _(
            "With under %(count)d whole good batches, or very short ones, batches are not compared with each other. "
            "A wrong set point may then give no signal."
        )
        found.append(words % {"count": LEAST_BATCHES})
    if stream and trial.monitor.running_variable and not stream.running_variable:
        found.append(
            _(
                "The stream has no running condition of its own, so its limits, its silence alarm and its "
                "batches' figures take a standstill for running. Edit the stream to give it this one."
            )
        )
    return found


def _chart(readings: np.ndarray, good_points: int) -> Chart:
    statistic, upper, lower = readings[:, [points.STATISTIC, points.UPPER, points.LOWER]].T
    chart = history_chart(_("On past data"), statistic, upper, None if np.isnan(lower).all() else lower)
    chart.help = _("The good period ends at point %(number)d.") % {"number": good_points}
    return chart


def _alarm_table(alarms: list[Episode]) -> Table:
    listed = alarms[-MAX_ALARMS_LISTED:]
    batches = Batch.objects.filter(pk__in={pk for each in listed for pk in each.batch_ids})
    numbers = dict(batches.values_list("pk", "number"))
    return Table(
        title=_("Alarms that it would have raised"),
        columns=[_("Began"), _("Kind"), _("Variables"), _("Points in alarm"), _("Batches")],
        rows=[
            [
                plain(as_time(each.started_at)),
                str(Alarm.Kind(each.kind).label),
                in_words(each.variables),
                each.points,
                ", ".join(numbers[pk] for pk in each.batch_ids),
            ]
            for each in listed
        ],
        help=_("The latest %(count)d are listed.") % {"count": len(listed)} if listed != alarms else "",
    )


def _variables_table(in_alarm: np.ndarray, columns: list[tuple[str, str]]) -> Table:
    leading = Counter(columns[int(column)][0] for column in in_alarm[:, points.COLUMNS[0]])
    return Table(
        title=_("Variables behind the later alarms"),
        columns=[_("Variable"), _("Points in alarm at which it moved most")],
        rows=[[name, count] for name, count in leading.most_common(MAX_VARIABLES_LISTED)]
        if len(columns) > 1
        else [],
    )
