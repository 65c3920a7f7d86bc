"""The part of a candidate's report that says which alarms it would have raised on past data."""

from dataclasses import dataclass, replace

import numpy as np
from django.utils.translation import gettext as _

from analytics import contract
from analytics.contract import Figure, Report, Table
from analytics.monitoring.report import history_chart
from apps.products.models import Batch
from apps.records.display import plain
from apps.streams.capability import capability_table
from apps.streams.judging import points
from apps.streams.judging.episodes import Episode
from apps.streams.judging.judges import Past, judge
from apps.streams.judging.recipe import Recipe
from apps.streams.models import Alarm, Monitor
from apps.streams.models.alarm import in_words
from apps.streams.sources import StreamSource, lab_rows
from apps.streams.storage.copying import as_time
from apps.streams.storage.rows import Rows, latest

MAX_READINGS = 25_000_000
STEP = 10_000
MAX_LISTED = 200
TOO_OFTEN = 10
"""Per cent of the later points in alarm."""


@dataclass(frozen=True)
class Trial:
    monitor: Monitor
    recipe: Recipe
    categories: dict[str, list[str]]
    good_from: int
    good_until: int
    learned: Rows
    warnings: list[str]


def trial_report(trial: Trial, model: contract.Monitor) -> Report:
    rows, past = _past_rows(trial), Past()
    episodes: dict[tuple[str, int], Episode] = {}
    times, lines = [], []
    for start in range(0, len(rows), STEP):
        judged = judge(rows[start : start + STEP], model, trial.recipe, trial.categories, past)
        for episode in judged.episodes:
            earlier = episodes.get(key := (episode.kind, episode.ordinal), episode)
            episodes[key] = replace(episode, batch_ids=sorted({*earlier.batch_ids, *episode.batch_ids}))
        times.append(judged.points.at)
        lines.append(judged.points.readings[:, points.LINES])
    at, drawn = np.concatenate(times), np.vstack(lines)
    alarms = sorted(episodes.values(), key=lambda episode: episode.started_at)
    later = sum(episode.started_at > trial.good_until for episode in alarms)
    is_later = (at > trial.good_until) & ~np.isnan(drawn[:, points.STATISTIC])
    share = float(100 * np.mean(~np.isnan(drawn[is_later, points.ALARM]))) if is_later.any() else None
    counts = {"since": plain(as_time(rows.at[0])), "count": len(alarms), "later": later}
    chart = history_chart(
        _("On past data"), *(drawn[:, line] for line in (points.STATISTIC, points.UPPER)), _lower(drawn)
    )
    chart.help = _("The good period ends at point %(number)d.") % {"number": np.sum(at <= trial.good_until)}
    return Report(
        summary=_(
            "Alarms that it would have raised since %(since)s: %(count)d, of which %(later)d after the good period."
        )
        % counts,
        warnings=[*trial.warnings, *_warnings(trial, share)],
        figures=[
            Figure(name=_("Alarms in the good period"), value=len(alarms) - later),
            Figure(name=_("Alarms after it"), value=None if share is None else later),
            Figure(
                name=_("Later points in alarm"),
                value=share,
                unit="%",
                help=_("After the good period, so not learned from."),
            ),
        ],
        tables=[
            _alarm_table(alarms),
            capability_table(trial.monitor, trial.recipe.variables, trial.learned.readings),
        ],
        charts=[chart],
    )


def _lower(drawn: np.ndarray) -> np.ndarray | None:
    return None if np.isnan(drawn[:, points.LOWER]).all() else drawn[:, points.LOWER]


def _past_rows(trial: Trial) -> Rows:
    """Return what came since the good period began, or as much of its end as one fit can read."""
    if stream := trial.monitor.stream:
        source = StreamSource(stream)
        positions = source.positions(trial.recipe.inputs)
        rows = latest(
            stream, positions, MAX_READINGS // max(max(positions) + 1, 10), as_time(trial.good_from)
        )
    else:
        rows = lab_rows(trial.monitor)
        rows = rows[np.argsort(rows.at, kind="stable")]
        rows = rows[rows.at >= trial.good_from]
    return replace(rows, is_history=np.zeros(len(rows), bool))


def _warnings(trial: Trial, share: float | None) -> list[str]:
    found = []
    if share is None:
        found.append(_("No data follows the good period, so it has been tried only on what it learned from."))
    elif share > TOO_OFTEN:
        words = _(
            "%(share).0f%% of the later points would be in alarm. Either the process has changed, or the good "
            "period does not show all that is normal: try a longer or later one, or centring each batch."
        )
        found.append(words % {"share": share})
    stream = trial.monitor.stream
    if (
        stream
        and trial.recipe.centring_points
        and not stream.variables.exclude(lower=None, upper=None).exists()
    ):
        found.append(
            _("Centring hides a wrong set point, and no variable of the stream has limits. Give them some.")
        )
    return found


def _alarm_table(alarms: list[Episode]) -> Table:
    listed = alarms[-MAX_LISTED:]
    numbers = dict(
        Batch.objects.filter(pk__in=[pk for each in listed for pk in each.batch_ids]).values_list(
            "pk", "number"
        )
    )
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
        help=_("The latest %(count)d are listed.") % {"count": MAX_LISTED}
        if len(alarms) > MAX_LISTED
        else "",
    )
