"""Signing a lasting change as the new normal, and taking that back."""

from datetime import datetime
from typing import Any

import numpy as np
from django.utils.translation import gettext_lazy as _

from analytics.batches.likeness import LEVEL, NOTABLE, SPREAD, summary_of
from analytics.batches.robust import median
from apps.products.models import Batch
from apps.streams.judging.batches import LEAST_POINTS, differences
from apps.streams.judging.normal import Normal
from apps.streams.judging.recipe import GoodBatches, Recipe
from apps.streams.judging.sizes import Size
from apps.streams.models import Alarm, Watch
from apps.streams.models.alarm import LASTING_POINTS
from apps.streams.replaying import Replayed, replayed
from apps.streams.services.alarms import free_batches
from apps.streams.services.raising import block_batches
from apps.streams.sources import normal_of
from apps.streams.storage.copying import as_micros
from frame.phrases import Phrase
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.signing import Proof, sign

SIGNED = Phrase("alarm.new_normal", _("Accepted as the new normal"))
WITHDRAWN = Phrase("alarm.new_normal_withdrawn", _("New normal withdrawn"))
MOST_READINGS, MOST_BATCHES = 1_000_000, 20
LEAST_SHIFT, LEAST_WIDENING = 0.3, 1.3
"""In the old spread. Less is as likely to be chance, and is left as it was learned."""


def proposed_normal(alarm: Alarm, until: datetime) -> Normal:
    """Work out the new normal from the alarm's latest points and batches, up to that time."""
    watch = Watch.objects.select_related("stream").get(version=alarm.version_id)
    assert watch.version_id
    before, affected = normal_of(watch.version_id), list(alarm.affected.values_list("batch", flat=True))
    run = replayed(watch, alarm.changed_at, until, MOST_READINGS)
    is_changed = run.points.at >= as_micros(alarm.changed_at)
    if alarm.kind == Alarm.Kind.UNLIKE:
        is_changed &= np.isin(run.points.batch_id, affected)
    moves, sizes = _moves(
        run, np.flatnonzero(is_changed)[-LASTING_POINTS:], _columns_named(alarm, run.recipe)
    )
    good = before.good_batches if before else run.recipe.good_batches
    unlike = watch.batch_points.filter(batch__in=affected, statistic__gt=1, at__lte=until).order_by("-at")
    if good and (summaries := list(unlike.values_list("summary", flat=True)[:MOST_BATCHES])):
        good, of_batches = _moved(good, np.array(summaries, float), run.recipe)
        listed = {(each["name"], each["of"]) for each in of_batches}
        sizes = of_batches + [each for each in sizes if (each["name"], each["of"]) not in listed]
    return Normal(
        alarm_id=alarm.pk,
        place=before.place + 1 if before else 1,
        judged_until=watch.position,
        ends_the_excursion=alarm.kind == Alarm.Kind.EXCURSION,
        sizes=sizes,
        good_batches=good,
        **moves,
    )


def _moved(good: GoodBatches, summaries: np.ndarray, recipe: Recipe) -> tuple[GoodBatches, list[Size]]:
    old, new = good.baseline, good.baseline.moved_to(summaries)
    scores = np.abs(old.scores(summaries)).max(axis=0)
    return GoodBatches.of(new, good.points), differences(scores / NOTABLE, old.usual, new.usual, recipe)


def _columns_named(alarm: Alarm, recipe: Recipe) -> np.ndarray:
    """Mark the columns that this alarm names, or one that is a new normal of its version already."""
    signed = Alarm.objects.filter(version=alarm.version_id, new_normal__isnull=False)
    names = {each["name"] for one in (alarm, *signed) for each in one.variables}
    return np.array([name in names for name, _title in recipe.columns])


def _moves(run: Replayed, chosen: np.ndarray, is_named: np.ndarray) -> tuple[dict[str, Any], list[Size]]:
    """Return how to take the change out of each column's values, and its sizes."""
    values, usual = np.clip(run.points.readings[chosen], -1e100, 1e100), np.array(run.recipe.usual, float)
    if run.band:
        # Such a method may follow the level by itself. It then lags a little behind whatever wanders, which is
        # no change to take out.
        usual = np.array([median(run.band.centre[chosen]), median(run.band.half_width[chosen]) / 3])
        found = np.array([usual[LEVEL] + is_named * median(values - run.band.centre[chosen]), usual[SPREAD]])
    else:
        found = summary_of(values)
    has_moved = np.array(
        [
            np.abs(found - usual)[LEVEL] > LEAST_SHIFT * usual[SPREAD],
            found[SPREAD] > LEAST_WIDENING * usual[SPREAD],
        ]
    ) & (len(values) >= LEAST_POINTS)
    moves = {
        "shifts": np.where(has_moved[LEVEL], (found - usual)[LEVEL], 0),
        "levels": np.where(has_moved[LEVEL], found[LEVEL], usual[LEVEL]),
        "narrowings": has_moved[SPREAD] * (1 - usual[SPREAD] / np.where(has_moved[SPREAD], found[SPREAD], 1)),
        "reaches": 2 * np.fmax.reduce(np.abs(values - found[LEVEL]), axis=0, initial=0),
    }
    sizes = differences(2.0 * has_moved, usual, found, run.recipe)
    return {name: np.nan_to_num(each).tolist() for name, each in moves.items()}, sizes


@service()
def sign_new_normal(
    user: User, alarm: Alarm, *, reason: str, proof: Proof, until: datetime | None = None
) -> Alarm:
    """Clear the alarm, and have its version judge by how the process ran up to `until`, as the page showed it."""
    normal = proposed_normal(alarm, min(until or alarm.last_at, alarm.last_at))
    if not normal.sizes:
        raise Refused(
            _("No level or spread has changed by enough to explain this alarm. Fit a new baseline.")
        )
    free_batches(user, alarm, reason, proof)
    save(
        alarm,
        status=Alarm.Status.CLEARED,
        response=alarm.response or reason,
        ended_at=alarm.last_at,
        new_normal=normal.model_dump(),
    )
    sign(user, alarm, SIGNED, proof, reason)
    return alarm


@service()
def withdraw_new_normal(user: User, alarm: Alarm, *, reason: str) -> Alarm:
    """Go back to the normal before it. The alarm then stands against its own batches and all that ran since."""
    assert alarm.stream and alarm.monitor
    since = alarm.stream.spans.filter(last_number__gt=Normal.model_validate(alarm.new_normal).judged_until)
    if alarm.monitor.product_id:
        since = since.filter(batch__product=alarm.monitor.product_id)
    ids = {*alarm.affected.values_list("batch", flat=True), *since.values_list("batch", flat=True)}
    Batch.lock_all(ids)
    save(alarm, new_normal=None, status=Alarm.Status.OPEN)
    block_batches(
        user, {alarm: list(Batch.objects.filter(pk__in=ids, source_system="").select_related("product"))}
    )
    return alarm
