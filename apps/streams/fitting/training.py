"""What a monitor learns from: its good period, prepared exactly as live observations will be."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from analytics.batches.likeness import summary_of
from analytics.contract import UnusableData
from apps.products.models import Batch
from apps.streams.fitting.good_period import GoodPeriod, good_period_of
from apps.streams.fitting.trial import Trial, trial_report
from apps.streams.judging import stuck
from apps.streams.judging.batches import good_batches
from apps.streams.judging.preparing import prepare
from apps.streams.judging.recipe import storable
from apps.streams.models import Monitor
from apps.streams.storage.copying import SECOND, as_time
from apps.streams.storage.rows import Rows
from frame.model_versions.installed import plugin_class
from frame.model_versions.models import FitRun
from frame.model_versions.subjects import Training
from frame.records.display import plain

DAY = 86_400
LEAST_ARL0, MOST_ARL0 = 10, 1e9
Unit = Monitor.Unit


def suits(monitor: Monitor, plugin: Any) -> bool:
    """A chart of one variable may take a sample size as a second. Any other needs at least two."""
    count, most = monitor.watchable().count() if monitor.stream else 1, plugin.max_variables
    return count <= most if most and most <= 2 else count > 1


def training(monitor: Monitor, run: FitRun) -> Training:
    period = good_period_of(monitor)
    prepared = prepare(period.rows, period.recipe, period.categories, {})
    if not len(points := prepared.points):
        raise UnusableData(_("Averaging and centring leave no point of the good period. Shorten them."))
    settings: dict[str, Any] = {}
    if monitor.stream:
        period.recipe.stuck_after_repeats = stuck.thresholds_of(prepared.settled.readings)
        settings["observations_stored_by_then"] = monitor.stream.count
    recipe, whole = period.recipe, _whole_batches(monitor, period.rows)
    smallest = np.array([recipe.smallest_changes.get(name, 0) for name, _title in recipe.columns], float)
    batches = np.where(np.isin(points.batch_id, whole), points.batch_id, 0)
    series = replace(prepared.series, batches=batches, smallest_changes=smallest)
    recipe.usual = storable(summary_of(points.readings))
    recipe.good_batches = good_batches(
        prepared.uncentred[np.isin(prepared.uncentred.batch_id, whole)], recipe, smallest
    )
    pace = _pace(period, points)
    if monitor.false_alarm_every is not None:
        if "arl0" in plugin_class(run.plugin).parameters_model.model_fields:
            run.parameters = run.parameters | {"arl0": _arl0(monitor, monitor.false_alarm_every, pace)}
            settings["tolerable_false_alarms"] = str(monitor.tolerable_false_alarms)
        else:
            period.warnings.append(_("This method cannot be told how often a false alarm is tolerable."))
    return Training(
        series,
        _in_words(monitor, period.rows, points),
        {Batch: points.batch_id[points.batch_id > 0]},
        settings | recipe.model_dump(by_alias=True),
        partial(trial_report, Trial(monitor, period, prepared.settled, series, pace)),
    )


def _whole_batches(monitor: Monitor, rows: Rows) -> list[int]:
    """Return the batches that the good period does not cut through. A part says nothing true of a course."""
    if not monitor.stream:
        return []
    spans = monitor.stream.spans.filter(batch__in=np.unique(rows.batch_id).tolist())
    whole = spans.filter(first_at__gte=as_time(rows.at[0]), last_at__lte=as_time(rows.at[-1]))
    return list((whole or spans).values_list("batch", flat=True))


def _pace(period: GoodPeriod, points: Rows) -> dict[str, float]:
    """Count the points in each unit that the good period has.

    Pauses in the data are not days. Counting the months between two campaigns would make a week a few hours.
    """
    pauses = np.minimum(np.diff(period.rows.at) / SECOND, period.recipe.gap_seconds or np.inf)
    lengths = {
        Unit.POINTS: len(points),
        Unit.DAYS: float(pauses.sum()) / DAY,
        Unit.BATCHES: int(np.count_nonzero(np.unique(points.batch_id))),
    }
    return {unit: len(points) / length for unit, length in lengths.items() if length}


def _arl0(monitor: Monitor, every: float, pace: dict[str, float]) -> float:
    if monitor.false_alarm_unit not in pace:
        message = _(
            "False alarms cannot be counted in %(unit)s: the good period has none. Choose another unit."
        )
        raise UnusableData(message % {"unit": monitor.get_false_alarm_unit_display()})
    arl0 = every * pace[monitor.false_alarm_unit]
    if arl0 < LEAST_ARL0:
        message = _("That is a false alarm every %(points).1f points. Tolerate at most one in %(least)d.")
        raise UnusableData(message % {"points": arl0, "least": LEAST_ARL0})
    return float(min(round(arl0), MOST_ARL0))


def _in_words(monitor: Monitor, rows: Rows, points: Rows) -> str:
    first, last = (plain(as_time(at)) for at in rows.at[[0, -1]])
    words = _("%(points)s batches, %(first)s to %(last)s")
    if monitor.stream:
        words = _("%(points)s points from %(rows)s observations, %(first)s to %(last)s")
    return words % {"points": f"{len(points):,}", "rows": f"{len(rows):,}", "first": first, "last": last}
