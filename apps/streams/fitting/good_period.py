"""Reading a monitor's good period, and working out from it how observations are to become points."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from math import ceil

import numpy as np
from django.utils.translation import gettext as _

from analytics.contract import UnusableData
from analytics.wording import listed
from apps.streams.fitting.traits import counts_upwards, rests_at_zero, with_course
from apps.streams.judging.preparing import runs_of
from apps.streams.judging.recipe import Recipe
from apps.streams.models import Monitor, Stream, Variable
from apps.streams.sources import StreamSource, condition_of, lab_rows, of_product
from apps.streams.storage.copying import SECOND, as_micros
from apps.streams.storage.rows import Rows, latest
from frame.records.display import plain

MAX_READINGS = 25_000_000
MAX_CATEGORIES = 20
CALM_BATCHES = 3


@dataclass(frozen=True)
class GoodPeriod:
    rows: Rows
    recipe: Recipe
    categories: dict[str, list[str]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def _most_rows(stream: Stream, recipe: Recipe) -> int:
    return MAX_READINGS // max(max(StreamSource(stream).positions(recipe.inputs)) + 1, 10)


def past_rows(
    monitor: Monitor, recipe: Recipe, start: datetime | None, end: datetime | None
) -> tuple[Rows, bool]:
    """Return a period in the order of time, or as much of its end as a fit can hold, and whether that is all."""
    if monitor.stream:
        positions = StreamSource(monitor.stream).positions(recipe.inputs)
        most = _most_rows(monitor.stream, recipe)
        rows = latest(monitor.stream, positions, most + 1, start, end)
        return of_product(rows, recipe.product_id), len(rows) <= most
    rows = lab_rows(monitor)
    rows = rows[np.argsort(rows.at, kind="stable")]
    rows = rows[rows.at >= as_micros(start)] if start else rows
    return rows[rows.at <= as_micros(end)] if end else rows, True


def good_period_of(monitor: Monitor) -> GoodPeriod:
    if monitor.stream:
        return _of_stream(monitor, monitor.stream)
    assert monitor.characteristic
    recipe = Recipe(
        variables=[monitor.characteristic.code],
        calm_points_that_end_an_excursion=CALM_BATCHES,
        affects_batches_since_the_change=False,
    )
    rows, _is_all = past_rows(monitor, recipe, monitor.good_from, monitor.good_until)
    if not len(rows):
        raise UnusableData(_("The good period has no numeric result of this characteristic at this stage."))
    return GoodPeriod(rows, recipe)


def _of_stream(monitor: Monitor, stream: Stream) -> GoodPeriod:
    if not stream.count:
        raise UnusableData(_("The stream has no observations yet. Import some, or have them sent."))
    if not (variables := list(monitor.watchable())):
        raise UnusableData(_("Every variable is left out."))
    recipe = Recipe(**condition_of(monitor).model_dump(), variables=[each.name for each in variables])
    recipe.product_id = monitor.product_id
    rows, is_all = past_rows(monitor, recipe, monitor.good_from, monitor.good_until)
    if not is_all:
        message = _("The good period has over %(limit)s observations. Choose a shorter one.")
        raise UnusableData(message % {"limit": f"{_most_rows(stream, recipe):,}"})
    had_rows = len(rows)
    rows = rows[~np.isin(rows.batch_id, list(monitor.left_out_batches.values_list("pk", flat=True)))]
    if not len(rows) and (had_rows or monitor.product_id):
        raise UnusableData(
            _("The good period has no batch left to learn from. Choose another, or leave out fewer.")
        )
    if not len(rows):
        message = _("The good period has no observations. The stream runs from %(first)s to %(last)s.")
        raise UnusableData(message % {"first": plain(stream.first_at), "last": plain(stream.last_at)})
    if monitor.centring_minutes and not rows.batch_id.any():
        raise UnusableData(_("No observation of the good period names its batch, so none can be centred."))
    set_intervals(recipe, monitor, np.diff(rows.at) / SECOND)
    settled = rows[runs_of(rows, recipe, {}).is_settled]
    if not len(settled):
        raise UnusableData(
            _("In the good period the process never ran and settled. Check the running condition.")
        )
    kept, warnings = _suitable(settled, variables, monitor)
    inputs = [*kept, *range(len(variables), len(recipe.inputs))]
    recipe.variables = [variables[column].name for column in kept]
    recipe.categories = {
        variables[column].name: _commonest(variables[column], settled.readings[:, column])
        for column in kept
        if variables[column].is_category
    }
    recipe.smallest_changes = {
        each.name: each.smallest_change
        for each in (variables[column] for column in kept)
        if each.smallest_change and not each.is_category
    }
    rows = replace(rows, readings=rows.readings[:, inputs])
    return GoodPeriod(rows, recipe, StreamSource(stream).categories, warnings)


def set_intervals(recipe: Recipe, monitor: Monitor, pauses: np.ndarray) -> None:
    usual, long = np.quantile(pauses[pauses > 0], [0.5, 0.99], method="lower") if pauses.any() else (1.0, 1.0)
    recipe.averaging_seconds = monitor.averaging_seconds
    recipe.gap_seconds = ceil(max(20 * usual, 3 * long, 2 * monitor.averaging_seconds))
    recipe.centring_points = ceil(monitor.centring_minutes * 60 / max(usual, monitor.averaging_seconds))
    recipe.restart_with_each_batch = bool(monitor.centring_minutes or monitor.settling_seconds)


def _commonest(variable: Variable, codes: np.ndarray) -> list[str]:
    counts = np.bincount(codes[~np.isnan(codes)].astype(int))
    ranked = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MAX_CATEGORIES)]
    return [variable.categories[code] for code in ranked]


def _suitable(settled: Rows, variables: list[Variable], monitor: Monitor) -> tuple[list[int], list[str]]:
    """Return the columns to watch, and what to say of the others. A person's own choice stands."""
    readings, names = settled.readings[:, : len(variables)], [variable.name for variable in variables]
    is_number = np.array([not variable.is_category for variable in variables])
    is_counter = is_number & counts_upwards(readings, settled.batch_id)
    is_sparse = np.isnan(readings).mean(axis=0) > 0.5
    if monitor.variables.exists() and not monitor.leave_out:
        notes = [
            (is_counter, _("These look like counters, which raise false alarms: %(names)s. Leave them out."))
        ]
        is_unsuitable = np.zeros(len(names), bool)
    else:
        notes = [
            (is_counter, _("Left out, as they only count upwards: %(names)s.")),
            (is_sparse, _("Left out, as most of their values are missing: %(names)s.")),
        ]
        is_unsuitable = is_counter | is_sparse
    if not monitor.running_variable:
        advice = _(
            "These rest at 0 for long stretches: %(names)s. If that is a standstill, set a running condition "
            "and a settling time. The monitor then sees much smaller changes."
        )
        notes.append(
            (
                rests_at_zero(readings) & is_number & ~is_counter & ~with_course(readings, settled.batch_id),
                advice,
            )
        )
    warnings = [words % {"names": listed(names, which)} for which, words in notes if which.any()]
    if is_unsuitable.all():
        raise UnusableData(" ".join([_("No variable is left to watch."), *warnings]))
    return np.flatnonzero(~is_unsuitable).tolist(), warnings
