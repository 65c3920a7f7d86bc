"""What the live chart draws, as JSON. Times are in seconds, and each line has a lowest and a highest value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

import numpy as np
from django.db import models
from django.db.models import Max, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.products import trends
from apps.products.models import Batch, Characteristic
from apps.products.models.specification import STAGES_AND_SAMPLE
from apps.products.trends import marks_of
from apps.streams.capability import limits_of
from apps.streams.judging import points
from apps.streams.judging.judges import Past
from apps.streams.judging.recipe import Recipe, storable
from apps.streams.models import Alarm, Monitor, Observation, Stream, Watch
from apps.streams.replaying import has_band, replayed
from apps.streams.sources import MOST_RESULTS_SHOWN, latest_lab_rows, normal_of
from apps.streams.storage.copying import SECOND, as_micros, as_time
from apps.streams.storage.rows import select
from apps.streams.storage.thinning import Envelope, envelope, thinned
from frame.model_versions.models import ModelVersion
from frame.records.display import plain

FIRST_SHOWN = 2000
MAX_ALARMS = 300
BAND_READINGS, BAND_POINTS = 200_000, 1500
Json = dict[str, Any]


@dataclass(frozen=True)
class View:
    start: int | None
    end: int | None
    length: int | None

    def within(self, first: int, last: int, usual_start: int) -> tuple[int, int]:
        if self.start is not None and self.end is not None:
            start, end = self.start, self.end
        else:
            start, end = (
                usual_start if self.length is None else last - self.length if self.length else first,
                last,
            )
        return min(start, end - SECOND), end


def revision_of(stream: Stream) -> str:
    """Return what changes whenever there is something new to draw."""
    judged = stream.watches.aggregate(judged=Sum("position"))["judged"]
    return f"{stream.count}:{judged}:{stream.alarms.aggregate(last=Max('id'))['last']}"


def revision_of_results(test: Characteristic) -> str:
    watches = Watch.objects.filter(monitor__characteristic=test)
    return f"{trends.source().revision_of(test)}:{watches.aggregate(judged=Sum('position'), points=Sum('count'))}"


def of_stream(stream: Stream, names: Sequence[str], watch: Watch | None, view: View) -> Json:
    if not (stream.first_at and stream.last_at):
        return {"plots": []}
    times = Observation.objects.filter(owner_id=stream.pk).order_by("-at").values_list("at", flat=True)
    usual = (
        next(iter(times[FIRST_SHOWN : FIRST_SHOWN + 1]), stream.first_at)
        if view == View(None, None, None)
        else stream.first_at
    )
    last_at = stream.last_at
    if stream.is_ahead and stream.late_before:  # A stray time must not push the present out of view.
        last_at = max(stream.late_before, times.get(number=stream.count))
    start, end = view.within(as_micros(stream.first_at), as_micros(last_at), as_micros(usual))
    plots = _control_charts(watch, start, end)
    known = {variable.name: variable for variable in stream.variables.all()}
    if variables := [known[name] for name in names if name in known]:
        columns = envelope(stream, [variable.position for variable in variables], start, end)
        bands = _bands(watch, start, end)
        plots += [
            _plot(
                each.label,
                columns,
                index,
                variable=each.name,
                limits=[each.lower, each.upper],
                categories=each.categories,
                band=bands(each.name),
            )
            for index, each in enumerate(variables)
        ]
    return _chart(start, end, plots, stream.alarms.all())


def _bands(watch: Watch | None, start: int, end: int) -> Callable[[str], list[Json]]:
    """Return what gives a variable's band, in one piece for each batch or run that is in view."""
    if watch is None or not has_band(watch):
        return lambda name: []
    assert watch.version_id
    normal = normal_of(watch.version_id)
    run = replayed(watch, as_time(start), as_time(end), BAND_READINGS, normal)
    points, band, titles = run.points, run.band, [title for _name, title in run.recipe.columns]

    def of_variable(name: str) -> list[Json]:
        if band is None or name not in titles or run.recipe.centring_points:
            return []
        centre, half_width = (each[:, titles.index(name)] for each in (band.centre, band.half_width))
        shown = np.flatnonzero(np.isfinite(centre + half_width) & (points.at >= start))
        shown = shown[:: len(shown) // BAND_POINTS + 1]
        begins = (np.diff(points.batch_id[shown]) != 0) | (np.diff(points.number[shown]) != 0)
        return [
            {
                "times": (points.at[piece] / SECOND).tolist(),
                "lower": (centre - half_width)[piece].tolist(),
                "upper": (centre + half_width)[piece].tolist(),
            }
            for piece in np.split(shown, np.flatnonzero(begins) + 1)
            if len(piece)
        ]

    return of_variable


def of_results(test: Characteristic, stage: str, watch: Watch | None, view: View) -> Json:
    stages = [stage] if stage else sorted(set(test.limits.values_list("stage", flat=True)))
    monitors = [Monitor(characteristic=test, stage=each) for each in stages]
    period = None if view.start is None or view.end is None else (as_time(view.start), as_time(view.end))
    found = [(each, rows) for each in monitors if len(rows := latest_lab_rows(each, period)) or period]
    if not found:
        return {"plots": []}
    times = [int(at) for _each, rows in found for at in (*rows.at[:1], *rows.at[-1:])]
    first, last = min(times, default=0), max(times, default=0)
    start, end = view.within(first, last, first)
    plots = _control_charts(watch, start, end)
    for monitor, rows in found:
        title = ", ".join(filter(None, [test.name, test.unit, str(dict(STAGES_AND_SAMPLE)[monitor.stage])]))
        if len(rows) == MOST_RESULTS_SHOWN and rows.at[0] >= start:
            title += " " + _("(only the latest %(count)d results of the period)") % {"count": len(rows)}
        limits = [limit and float(limit) for limit in limits_of(monitor).get(test.code, ())]
        plots.append(_plot(title, thinned(rows, start, end), 0, limits=limits))
    alarms = Alarm.objects.filter(monitor__characteristic=test, monitor__stage__in=stages)
    events = [
        {"at": at.timestamp(), "label": f"{mark.day}: {mark.label}"}
        for mark in marks_of(test.product_id)
        if as_time(start) <= (at := timezone.make_aware(datetime.combine(mark.day, time()))) <= as_time(end)
    ]
    return _chart(start, end, plots, alarms) | {"events": events}


def _chart(start: int, end: int, plots: list[Json], alarms: models.QuerySet[Alarm]) -> Json:
    inside = alarms.filter(changed_at__lte=as_time(end), last_at__gte=as_time(start)).order_by("-started_at")
    marks = [
        {
            "start": alarm.changed_at.timestamp(),
            "end": alarm.last_at.timestamp(),
            "label": f"{alarm}. {alarm.finding}",
            "url": alarm.get_absolute_url(),
        }
        for alarm in inside[:MAX_ALARMS]
    ]
    return {"start": start / SECOND, "end": end / SECOND, "plots": plots, "alarms": marks}


def _plot(title: str, columns: Envelope, index: int, **more: Any) -> Json:
    return {
        "title": title,
        "times": (columns.first_at / SECOND).tolist(),
        "ends": (columns.last_at / SECOND).tolist(),
        "lowest": storable(columns.lowest[:, index]),
        "highest": storable(columns.highest[:, index]),
        **more,
    }


def _control_charts(watch: Watch | None, start: int, end: int) -> list[Json]:
    if watch is None:
        return []
    columns = envelope(watch, points.LINES, start, end)
    title, name, watched = ModelVersion.objects.values_list(
        "plugin_title", "subject_name", "settings__variables"
    ).get(watch=watch)
    if len(watched) > 2:  # QA knows the charts of one variable by name, but not the methods for many.
        title = _("%(monitor)s: how unlike the good period") % {"monitor": name}
    charts = [(title, points.STATISTIC, points.UPPER, points.LOWER)]
    remembered = Past.from_bytes(watch.memory).own
    if companion := remembered.get("companion"):
        charts.append((companion, points.SPREAD, points.SPREAD_UPPER, points.SPREAD_LOWER))
    plots = [
        _plot(
            title,
            columns,
            line,
            upper=storable(columns.lowest[:, upper]),
            lower=storable(columns.highest[:, lower]),
        )
        for title, line, upper, lower in charts
    ]
    plots[0]["inAlarm"] = [
        storable(extreme[:, points.ALARM]) for extreme in (columns.lowest, columns.highest)
    ]
    plots[0]["centre"] = remembered.get("centre")
    if companion:
        low, high = columns.lowest[:, points.SPREAD], columns.highest[:, points.SPREAD]
        plots[1]["beyond"] = [
            storable(np.where(low < columns.highest[:, points.SPREAD_LOWER], low, np.nan)),
            storable(np.where(high > columns.lowest[:, points.SPREAD_UPPER], high, np.nan)),
        ]
    return plots


def contributions(watch: Watch, start: int, end: int) -> Json:
    """Explain the most telling point of a chart's column: one in alarm, or else the highest."""
    alarm, statistic = (f"readings[{line + 1}]" for line in (points.ALARM, points.STATISTIC))
    clause = f"at BETWEEN %s AND %s ORDER BY {alarm} = 'NaN', {statistic} DESC LIMIT 1"
    rows = select(watch, points.EVERYTHING, clause, [as_time(start - 1), as_time(end + 1)])
    if not len(rows):
        return {}
    (readings,) = rows.readings
    columns = Recipe.model_validate(
        ModelVersion.objects.values_list("settings", flat=True).get(watch=watch)
    ).columns
    shares = [
        {"variable": columns[int(column)][0], "label": columns[int(column)][1], "value": value}
        for column, value in zip(readings[points.COLUMNS], readings[points.CONTRIBUTIONS], strict=True)
        if np.isfinite(value) and value
    ]
    batch = Batch.objects.select_related("product").filter(pk=rows.batch_id[0]).first()
    verdict = _("within the limits") if np.isnan(readings[points.ALARM]) else _("in alarm")
    facts = [plain(as_time(rows.at[0])), _("batch %(batch)s") % {"batch": batch} if batch else "", verdict]
    if rows.is_history[0]:
        facts.append(_("history or from before the approval, so it raised nothing"))
    return {"at": rows.at[0] / SECOND, "title": ", ".join(filter(None, facts)), "shares": shares}
