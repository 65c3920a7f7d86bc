"""Proposes a monitor's set-up from the stream's latest observations, and says why."""

from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import compress
from typing import Any

import numpy as np
from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from analytics.batches.behaviour import batches_in
from analytics.batches.odd import odd_batches
from analytics.batches.robust import median, quantiles, spread
from analytics.contract import Series, UnusableData
from analytics.monitoring.series import stretches_of
from analytics.wording import listed
from apps.products.models import Batch, Hold
from apps.streams.fitting.good_period import set_intervals
from apps.streams.fitting.traits import counts_upwards, numbers_batches, rests_at_zero, with_course
from apps.streams.judging.preparing import prepare, runs_of
from apps.streams.judging.recipe import Recipe
from apps.streams.models import AffectedBatch, Monitor, Stream, Variable
from apps.streams.sources import batch_start, condition_of, products_on
from apps.streams.storage.copying import SECOND, as_time
from apps.streams.storage.rows import Rows, latest

MOST_READINGS, MOST_BATCHES = 600_000, 100
ROUND_SECONDS = [5, 10, 20, 30, 60, 120, 300, 600]
POINTS_IN_A_BATCH, POINTS_IN_ALL = 100, 500
"""Averaging must leave so many."""


@dataclass
class Proposal:
    fields: dict[str, Any] = field(default_factory=dict)
    """Initial values for the set-up's form."""
    reasons: list[str] = field(default_factory=list)
    left_out: dict[int, str] = field(default_factory=dict)
    """Why each batch should not be learned from."""


def offered_batches(stream: Stream) -> list[int]:
    return list(stream.spans.order_by("-last_at").values_list("batch", flat=True)[:MOST_BATCHES])


def propose(stream: Stream) -> Proposal:
    proposal, variables = Proposal(), list(stream.variables.filter(kind=Variable.Kind.NUMBER))
    if not variables or not stream.count:
        return proposal
    most = MOST_READINGS // max(variables[-1].position + 1, 10)
    rows = latest(stream, [each.position for each in variables], most)
    rows.readings[~(np.abs(rows.readings) < 1e100)] = np.nan
    monitor = Monitor(
        running_variable=stream.running_variable,
        running_above=stream.running_above,
        settling_seconds=stream.settling_seconds,
    )
    if not monitor.running_variable and (column := _running_column(rows)) is not None:
        monitor.running_variable, monitor.running_above = variables[column], 0
        proposal.reasons.append(_("It stands still while %(name)s is 0.") % {"name": variables[column].name})
    if told_by := monitor.running_variable:
        rows = replace(rows, readings=rows.readings[:, [*range(len(variables)), variables.index(told_by)]])
    running = _in_runs(rows, _recipe(monitor, variables, rows), len(variables))
    if len(running) < 2:
        return proposal
    is_watched = _choose_variables(proposal, variables, running)
    if told_by and not monitor.settling_seconds and (seconds := _settling(running, is_watched)):
        monitor.settling_seconds = seconds
        proposal.reasons.append(
            _("After a start, the values take %(count)d seconds to settle.") % {"count": seconds}
        )
    if seconds := _averaging(running):
        monitor.averaging_seconds = seconds
        words = _("Means of %(count)d seconds are calmer than single observations, and leave enough points.")
        proposal.reasons.append(words % {"count": seconds})
    for name in ("running_variable", "running_above", "settling_seconds", "averaging_seconds"):
        proposal.fields[name] = getattr(monitor, name)
    points = prepare(rows, _recipe(monitor, variables, rows), {}, {}).points
    _choose_batches(
        proposal, stream, replace(points, readings=points.readings[:, is_watched]), len(rows) == most
    )
    return proposal


def _choose_variables(proposal: Proposal, variables: list[Variable], running: Rows) -> np.ndarray:
    """Return which of them measure the process."""
    names = [each.name for each in variables]
    is_counter = counts_upwards(running.readings, running.batch_id)
    is_number = numbers_batches(running.readings, running.batch_id, names)
    is_left_out = is_counter | is_number
    if is_left_out.any() and not is_left_out.all():
        proposal.fields.update(variables=list(compress(variables, is_left_out)), leave_out=True)
        reasons = [
            (is_counter, _("Left out, as they only count upwards: %(names)s.")),
            (is_number, _("Left out, as they seem to number the batches or campaigns: %(names)s.")),
        ]
        proposal.reasons += [words % {"names": listed(names, some)} for some, words in reasons if some.any()]
    return ~is_left_out


def _recipe(monitor: Monitor, variables: list[Variable], rows: Rows) -> Recipe:
    recipe = Recipe(**condition_of(monitor).model_dump(), variables=[each.name for each in variables])
    set_intervals(recipe, monitor, np.diff(rows.at) / SECOND)
    return recipe


def _in_runs(rows: Rows, recipe: Recipe, width: int) -> Rows:
    """Keep the rows of steady running, numbered by their run."""
    runs = runs_of(rows, recipe, {})
    return replace(rows, number=runs.number, readings=rows.readings[:, :width])[runs.is_settled]


def _running_column(rows: Rows) -> int | None:
    """Find the variable at whose long rests at 0 others freeze, or leave their running levels."""
    readings, is_counter = rows.readings, counts_upwards(rows.readings, rows.batch_id)
    moves = np.vstack([np.zeros(readings.shape[1], bool), np.abs(np.diff(readings, axis=0)) > 0])
    is_timed, followers, unsteadiness = with_course(readings, rows.batch_id), {}, {}
    busiest, batches = (moves.sum(axis=0) * is_counter).argmax(), len(np.unique(rows.batch_id))
    for column in np.flatnonzero(rests_at_zero(readings) & ~is_counter)[:20].tolist():
        stands, runs = readings[:, column] == 0, readings[:, column] > 0
        if len(np.unique(rows.batch_id[runs])) < max(
            0.8 * (batches - 1), 1
        ):  # The others were not made at a standstill.
            continue
        # A valve that closes at the same stage of every batch is part of the course.
        if is_timed[column] and (with_course(readings[runs], rows.batch_id[runs]) & ~is_counter).any():
            continue
        freezes = moves[runs].mean(axis=0) - moves[stands].mean(axis=0)
        leaves = np.abs(median(readings[stands]) - median(readings[runs])) > 4 * spread(readings[runs])
        followers[column] = np.delete(np.maximum(freezes, leaves), column).sum()
        unsteadiness[column] = moves[runs, column].mean() + spread(readings[runs, column]) / median(
            readings[runs, column]
        )
        if is_counter.any():
            unsteadiness[column] += 10 * (moves[:, busiest] != runs).mean()
    # Of several that rest together, the speed is set rather than measured, and a counter keeps time with it.
    least = max(0.5, 0.7 * max(followers.values(), default=0))
    return min(
        (each for each in followers if followers[each] >= least), key=unsteadiness.__getitem__, default=None
    )


def _settling(running: Rows, watched: np.ndarray) -> int:
    """Return the round time after which three starts in four are as near their later levels as they ever get."""
    usual = max(float(np.median(np.diff(running.at))) / SECOND, 1e-3)
    length = int(np.clip(2 * ROUND_SECONDS[-1] / usual, 20, 2400))
    runs = [running.readings[rows, watched] for rows in stretches_of(np.diff(running.number, prepend=0) != 0)]
    starts = np.array([run[:length] for run in runs if len(run) >= length])
    if len(starts) < 2:
        return 0
    later = starts[:, length // 2 :]
    (distances,) = quantiles(np.abs(starts - median(later, axis=1)[:, None]), [0.75])
    scale = np.fmax.reduce(distances[length // 2 :])
    is_calm = ~((distances > 1.5 * scale) & (scale > 0)).any(axis=1)
    settled = np.argmax(np.convolve(is_calm, np.ones(3), "valid") == 3) * usual
    return next((each for each in ROUND_SECONDS if each >= settled), ROUND_SECONDS[-1]) if settled else 0


def _averaging(running: Rows) -> int:
    """Return the longest round interval, up to a minute, that joins several observations and leaves enough points."""
    usual = float(np.median(np.diff(running.at))) / SECOND
    longest = usual * len(running) / POINTS_IN_ALL
    if running.batch_id.any():
        counts = np.unique(running.batch_id[running.batch_id > 0], return_counts=True)[1]
        longest = min(longest, usual * float(np.median(counts)) / POINTS_IN_A_BATCH)
    return max((each for each in ROUND_SECONDS if 2 * usual <= each <= min(longest, 60)), default=0)


def _choose_batches(proposal: Proposal, stream: Stream, points: Rows, is_cut: bool) -> None:
    batches = Batch.objects.filter(pk__in=offered_batches(stream)).annotate(
        is_held=Exists(Hold.objects.filter(batch=OuterRef("pk"), lifted_at=None)),
        has_alarm=Exists(AffectedBatch.objects.filter(batch=OuterRef("pk"), is_cleared=False)),
    )
    products: dict[int, list[int]] = {}
    for batch in batches:
        if batch.status == Batch.Status.REJECTED:
            proposal.left_out[batch.pk] = _("rejected")
        elif batch.is_held or batch.has_alarm:
            proposal.left_out[batch.pk] = _("on hold") if batch.is_held else _("has an alarm")
        else:
            products.setdefault(batch.product_id, []).append(batch.pk)
    if is_cut and len(points):  # The first batch read is only a part.
        points = points[points.batch_id != points.batch_id[0]]
    for ids in products.values():
        proposal.left_out |= _unusual(points[np.isin(points.batch_id, ids)])
    if len(proposal.left_out) == len(batches):
        proposal.left_out = {}
    proposal.fields["left_out_batches"] = [batch for batch in batches if batch.pk in proposal.left_out]
    if proposal.left_out:
        words = _(
            "Ticked as not to learn from, with the reason: %(count)d of the latest %(batches)d batches."
        )
        proposal.reasons.append(words % {"count": len(proposal.left_out), "batches": len(batches)})
    if products_on(stream).count() > 1:
        proposal.fields["for_each_product"] = True
        proposal.reasons.append(
            _("It makes several products, so each gets a monitor with a baseline of its own.")
        )
    elif len(points) and (is_cut or stream.spans.count() > len(batches)):
        oldest = points.at[np.argmax(np.isin(points.batch_id, [batch.pk for batch in batches]))]
        proposal.fields["good_from"] = batch_start(stream, as_time(oldest)) - timedelta(minutes=1)
        proposal.reasons.append(
            _("The good period is the latest part of the stream, which was looked at for this.")
        )


def _unusual(points: Rows) -> dict[int, str]:
    if not len(points):
        return {}
    ids, counts = np.unique(points.batch_id, return_counts=True)
    found = dict.fromkeys(ids[2 * counts < np.median(counts)].tolist(), _("much shorter than the others"))
    points = points[~np.isin(points.batch_id, list(found))]
    values = points.readings[:, (~np.isnan(points.readings)).sum(axis=0) >= 20]
    history = Series([str(column) for column in range(values.shape[1])], values, None, points.batch_id)
    firsts = np.cumsum([0, *map(len, batches_in(history))])[:-1]
    try:
        odd = points.batch_id[firsts[odd_batches(history)]].tolist() if values.size else []
    except UnusableData:
        odd = []
    return found | dict.fromkeys(odd, _("ran unlike the others"))
