"""What a monitor learns from: its good period, prepared exactly as live observations will be."""

from dataclasses import dataclass, field
from functools import partial
from math import ceil
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from analytics.contract import UnusableData
from analytics.monitoring.series import name_some
from apps.plugins.installed import plugin_class
from apps.plugins.models import FitRun
from apps.plugins.subjects import Training
from apps.products.models import Batch
from apps.records.display import plain
from apps.streams.fitting.trial import MAX_READINGS, Trial, trial_report
from apps.streams.judging import stuck
from apps.streams.judging.preparing import prepare, runs_of
from apps.streams.judging.recipe import Recipe
from apps.streams.models import Monitor, Stream, Variable
from apps.streams.sources import StreamSource, condition_of, lab_rows
from apps.streams.storage.copying import SECOND, as_micros, as_time
from apps.streams.storage.rows import Rows, latest

MAX_CATEGORIES = 20
CALM_BATCHES = 3
DAY = 86_400 * SECOND
LEAST_ARL0, MOST_ARL0 = 10, 1e9


@dataclass
class GoodPeriod:
    rows: Rows
    recipe: Recipe
    categories: dict[str, list[str]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def suits(monitor: Monitor, plugin: Any) -> bool:
    count = (monitor.variables.count() or monitor.stream.variables.count()) if monitor.stream else 1
    most = plugin.max_variables
    return count <= most if most and most <= 2 else count > 1


def training(monitor: Monitor, run: FitRun) -> Training:
    period = _of_stream(monitor, monitor.stream) if monitor.stream else _of_results(monitor)
    prepared = prepare(period.rows, period.recipe, period.categories, {})
    points = prepared.points
    if not len(points):
        raise UnusableData(
            _(
                "Averaging and centring leave no point of the good period. Shorten them, or choose a longer period."
            )
        )
    if monitor.stream:
        period.recipe.stuck_after_repeats = stuck.thresholds_of(prepared.settled.readings)
    first, last = int(period.rows.at[0]), int(period.rows.at[-1])
    batch_ids = np.unique(points.batch_id[points.batch_id > 0])
    spans = {
        Monitor.Unit.POINTS: len(points),
        Monitor.Unit.DAYS: (last - first) / DAY,
        Monitor.Unit.BATCHES: len(batch_ids),
    }
    settings = period.recipe.model_dump()
    if monitor.false_alarm_every is not None:
        if "arl0" in plugin_class(run.plugin).parameters_model.model_fields:
            run.parameters = run.parameters | {
                "arl0": _arl0(monitor, len(points), spans[Monitor.Unit(monitor.false_alarm_unit)])
            }
            settings["tolerable_false_alarms"] = str(monitor.tolerable_false_alarms)
        else:
            period.warnings.append(_("This method cannot be told how often a false alarm is tolerable."))
    facts = {
        "points": f"{len(points):,}",
        "rows": f"{len(period.rows):,}",
        "first": plain(as_time(first)),
        "last": plain(as_time(last)),
    }
    words = (
        _("%(points)s points from %(rows)s observations, %(first)s to %(last)s")
        if monitor.stream
        else _("%(points)s batches, %(first)s to %(last)s")
    )
    if monitor.stream:
        settings["observations_stored_by_then"] = monitor.stream.count
    trial = Trial(monitor, period.recipe, period.categories, first, last, prepared.settled, period.warnings)
    return Training(
        prepared.series, words % facts, {Batch: batch_ids}, settings, partial(trial_report, trial)
    )


def _arl0(monitor: Monitor, points: int, span: float) -> float:
    """Count the tolerable interval in points, at the pace of the good period."""
    assert monitor.false_alarm_every
    if not span:
        message = _(
            "False alarms cannot be counted in %(unit)s, as the good period has none. Choose another unit."
        )
        raise UnusableData(message % {"unit": monitor.get_false_alarm_unit_display()})
    arl0 = monitor.false_alarm_every * points / span
    if arl0 < LEAST_ARL0:
        message = _(
            "That would be a false alarm every %(points).1f points. Tolerate fewer: at most one in %(least)d."
        )
        raise UnusableData(message % {"points": arl0, "least": LEAST_ARL0})
    return float(min(round(arl0), MOST_ARL0))


def _of_results(monitor: Monitor) -> GoodPeriod:
    assert monitor.characteristic
    rows = lab_rows(monitor)
    rows = rows[np.argsort(rows.at, kind="stable")]
    if monitor.good_from:
        rows = rows[rows.at >= as_micros(monitor.good_from)]
    if monitor.good_until:
        rows = rows[rows.at <= as_micros(monitor.good_until)]
    if not len(rows):
        raise UnusableData(_("The good period has no numeric result of this characteristic at this stage."))
    return GoodPeriod(
        rows, Recipe(variables=[monitor.characteristic.code], calm_points_that_end_an_excursion=CALM_BATCHES)
    )


def _of_stream(monitor: Monitor, stream: Stream) -> GoodPeriod:
    source, chosen = StreamSource(stream), list(monitor.variables.all())
    variables = chosen or list(source.variables.values())
    if not stream.count:
        raise UnusableData(_("The stream has no observations yet. Import some, or have them sent."))
    recipe = Recipe(
        **condition_of(monitor).model_dump(),
        variables=[each.name for each in variables],
        averaging_seconds=monitor.averaging_seconds,
    )
    rows = _good_rows(monitor, stream, source.positions(recipe.inputs))
    pauses = np.diff(rows.at) / SECOND
    usual, long = np.quantile(pauses[pauses > 0], [0.5, 0.99]) if pauses.any() else (1.0, 1.0)
    recipe.gap_seconds = ceil(max(20 * usual, 3 * long, 2 * monitor.averaging_seconds))
    recipe.centring_points = ceil(monitor.centring_minutes * 60 / max(usual, monitor.averaging_seconds))
    recipe.restart_with_each_batch = bool(monitor.centring_minutes or monitor.settling_seconds)
    if monitor.centring_minutes and not rows.batch_id.any():
        raise UnusableData(
            _("No observation of the good period names its batch, so batches cannot be centred.")
        )
    settled = rows[runs_of(rows, recipe, {}).is_settled]
    if not len(settled):
        raise UnusableData(
            _("In the good period the process never ran and settled. Check the running condition.")
        )
    kept, warnings = _usable(settled, variables, is_chosen=bool(chosen))
    for column in kept:
        if (variable := variables[column]).is_category:
            codes = settled.readings[:, column]
            counts = np.bincount(codes[~np.isnan(codes)].astype(int))
            commonest = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MAX_CATEGORIES)]
            recipe.categories[variable.name] = [variable.categories[code] for code in commonest]
    inputs = [*kept, *range(len(variables), len(recipe.inputs))]
    recipe.variables = [variables[column].name for column in kept]
    rows = Rows(**vars(rows) | {"readings": rows.readings[:, inputs]})
    return GoodPeriod(rows, recipe, source.categories, warnings)


def _good_rows(monitor: Monitor, stream: Stream, positions: list[int]) -> Rows:
    most = MAX_READINGS // max(max(positions) + 1, 10)
    rows = latest(stream, positions, most + 1, monitor.good_from, monitor.good_until)
    if len(rows) > most:
        raise UnusableData(
            _("The good period has over %(limit)s observations. Choose a shorter one.")
            % {"limit": f"{most:,}"}
        )
    if not len(rows):
        message = _("The good period has no observations. The stream runs from %(first)s to %(last)s.")
        raise UnusableData(message % {"first": plain(stream.first_at), "last": plain(stream.last_at)})
    return rows


def _usable(settled: Rows, variables: list[Variable], *, is_chosen: bool) -> tuple[list[int], list[str]]:
    """Return the columns to watch, and what to say of the unsuitable ones. A person's own choice stands."""
    readings, names = settled.readings[:, : len(variables)], [variable.name for variable in variables]
    steps = np.diff(readings, axis=0)[np.diff(settled.batch_id) == 0]
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    is_counter = (rises >= 20) & (falls <= rises / 20) & [not each.is_category for each in variables]
    is_sparse = np.isnan(readings).mean(axis=0) > 0.5
    if is_chosen:
        notes = [
            (is_counter, _("These look like counters, which raise false alarms. Leave them out: %(names)s."))
        ]
        is_unsuitable = np.zeros(len(names), bool)
    else:
        notes = [
            (is_counter, _("Left out, as they only count upwards: %(names)s.")),
            (is_sparse, _("Left out, as most of their values are missing: %(names)s.")),
        ]
        is_unsuitable = is_counter | is_sparse
    warnings = [words % {"names": name_some(names, which)} for which, words in notes if which.any()]
    if is_unsuitable.all():
        raise UnusableData(" ".join([_("No variable is left to watch."), *warnings]))
    return np.flatnonzero(~is_unsuitable).tolist(), warnings
