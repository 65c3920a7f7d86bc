"""Judging what has arrived, exactly once: a step's position, memory, points and alarms are one transaction."""

import time
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
from django.db import models
from django.db.models import F, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce, Greatest, Now
from django.utils.translation import gettext_lazy as _

from apps.products import trends
from apps.products.models import Batch
from apps.streams.judging.judges import Past, judge, judge_limits
from apps.streams.judging.recipe import Recipe, storable
from apps.streams.judging.results import judge_results
from apps.streams.models import BatchPoint, Delivery, Monitor, Stream, Watch
from apps.streams.services.raising import batches_touched, record_episodes
from apps.streams.services.silence import end_silence
from apps.streams.services.telling import tell
from apps.streams.sources import StreamSource, condition_of, lab_rows, normal_of, of_product
from apps.streams.storage.copying import as_time
from apps.streams.storage.rows import Rows, append, numbered, redraw
from frame.model_versions.failures import explain
from frame.model_versions.models import ModelVersion
from frame.model_versions.models.versions import BULKY
from frame.model_versions.services.loading import load_model
from frame.phrases import Phrase
from frame.records.acting import acting, system_user
from frame.records.background import enqueue
from frame.records.models import User
from frame.records.outages import OUTAGES

STEP_READINGS, STEP_ROWS = 500_000, 20_000
TURN_SECONDS = 2
"""A watch with a backlog then goes to the end of the queue, so that it delays no other."""
RETRY_AFTER = timedelta(minutes=5)
STOPPED = Phrase("monitor.stopped", _("%(watch)s has stopped judging: %(why)s"))


def wake(watches: models.QuerySet[Watch]) -> None:
    for pk in watches.filter(Q(retry_at=None) | Q(retry_at__lte=Now())).values_list("pk", flat=True):
        enqueue("apps.streams.tasks.judge_new", pk)


def wake_lab_monitors(characteristic_ids: set[int]) -> None:
    wake(Watch.objects.filter(is_active=True, monitor__characteristic__in=characteristic_ids))


def waiting_watches() -> models.QuerySet[Any]:
    """Return the watches that are behind or have failed, each with `since` when it has kept data waiting."""
    unjudged = Delivery.objects.filter(
        stream=OuterRef("stream"), last_number__gt=Greatest(OuterRef("position"), OuterRef("live_after"))
    )
    arrived = Subquery(unjudged.order_by("last_number").values("received_at")[:1])
    # Lab results have no deliveries. A failed watch has waited since it was last tried, and counts at once.
    failed = Watch.objects.filter(is_active=True, stream=None).exclude(error="")
    return (Watch.behind() | failed).annotate(since=Coalesce(arrived, F("retry_at") - 2 * RETRY_AFTER))


def catch_up(watches: models.QuerySet[Watch]) -> None:
    """Judge everything that waits for these watches, in this process."""
    for pk in watches.filter(is_active=True).values_list("pk", flat=True):
        while take_turn(pk):
            pass


def take_turn(pk: int) -> bool:
    """Judge for a while, and return whether more may be waiting."""
    actor, until = system_user("monitors"), time.monotonic() + TURN_SECONDS
    watches = Watch.objects.filter(pk=pk, is_active=True)
    # Asked outside the lock. A task that finds the lock taken may then leave: its holder will ask again.
    while Watch.behind().filter(pk=pk).exists() or watches.filter(stream=None).exists():
        try:
            with acting(actor):
                # Nothing tells whether lab results wait but reading them, so their tasks queue for the lock.
                is_lab = watches.filter(stream=None).exists()
                watch = watches.select_for_update(skip_locked=not is_lab, no_key=True).first()
                if watch is None or not (_step(actor, watch) or watch.stream_id):
                    return False
        except OUTAGES:
            raise  # A deadlock or a lost connection may pass, and the sweep comes soon.
        except Exception as error:
            _fail(actor, pk, explain(error))
            return False
        if time.monotonic() > until:
            return True
    return False


def _step(actor: User, watch: Watch) -> bool:
    past, before = Past.from_bytes(watch.memory), watch.position
    results = past.part("results").get("count")
    if watch.monitor is None:
        assert watch.stream
        _judge_limits(actor, watch, watch.stream, past)
    elif watch.stream:
        _judge_observations(actor, watch, watch.stream, past)
    else:
        _judge_results(actor, watch, watch.monitor, past)
    if watch.position > before or watch.error or past.part("results").get("count") != results:
        watch.memory, watch.error, watch.retry_at = past.to_bytes(), "", None
        watch.save()
    return watch.position > before


def _next_rows(watch: Watch, stream: Stream, positions: list[int]) -> Rows:
    if stream.count - watch.position > STEP_ROWS:
        _pass_over_the_past(watch, stream)
    # No further than the count that was read before the variables, so that every code has its category.
    count = min(STEP_ROWS, STEP_READINGS // len(positions), stream.count - watch.position)
    rows = numbered(stream, positions, watch.position, count)
    watch.position += count
    return replace(rows, is_history=rows.is_history | (rows.number <= watch.live_after))


def _pass_over_the_past(watch: Watch, stream: Stream) -> None:
    """Late history is neither judged nor charted. Reading an import of it would keep the live data waiting."""
    waiting = stream.deliveries.filter(last_number__gt=watch.position, last_number__lte=stream.count)
    first = waiting.exclude(is_history=True, late=F("stored")).order_by("last_number").first()
    watch.position = max(watch.position, first.last_number - first.stored) if first else stream.count


def _judge_limits(actor: User, watch: Watch, stream: Stream, past: Past) -> None:
    variables, condition = list(stream.variables.all()), condition_of(stream)
    told_by = [stream.running_variable.position] if stream.running_variable else []
    rows = _next_rows(watch, stream, [*range(len(variables)), *told_by])
    record_episodes(actor, watch, judge_limits(rows, variables, condition, past) + end_silence(rows, past))


def _judge_observations(actor: User, watch: Watch, stream: Stream, past: Past) -> None:
    version, source = _version(watch), StreamSource(stream)
    recipe = Recipe.model_validate(version.settings)
    rows = _next_rows(watch, stream, source.positions(recipe.inputs))
    rows = of_product(rows[~rows.is_late], recipe.product_id)
    judged = judge(rows, load_model(version), recipe, source.categories, past, normal_of(version.pk))
    if len(charted := judged.charted):
        append(watch, charted)
    BatchPoint.objects.bulk_create(
        BatchPoint(
            watch=watch,
            batch_id=each.batch_id,
            at=as_time(each.at),
            statistic=each.statistic,
            summary=storable(each.summary),
        )
        for each in judged.batches
    )
    record_episodes(actor, watch, judged.episodes)


def _judge_results(actor: User, watch: Watch, monitor: Monitor, past: Past) -> None:
    rows, memory = lab_rows(monitor), past.part("results")
    # A new or corrected value has a higher number, and a withdrawn one leaves fewer.
    last = int(rows.number.max(initial=watch.position))
    if (last, len(rows)) == (watch.position, memory.get("count")):
        return
    version = _version(watch)
    marked = replace(rows, is_history=rows.is_history | (rows.number <= watch.live_after))
    recipe = Recipe.model_validate(version.settings)
    judged, in_alarm = judge_results(marked, load_model(version), recipe, past, watch.position)
    watch.position, memory["count"] = last, len(rows)
    Batch.lock_all(batches_touched(watch, judged.episodes))
    if flagged := np.intersect1d(in_alarm, rows.number[~rows.is_history]).tolist():
        trends.source().flag(flagged)
    redraw(watch, judged.charted)
    record_episodes(actor, watch, judged.episodes)


def _version(watch: Watch) -> ModelVersion:
    return ModelVersion.objects.defer(*BULKY).get(watch=watch)


def _fail(actor: User, pk: int, message: str) -> None:
    """Stay at the last good step, so that nothing is skipped, and say so once."""
    with acting(actor):
        watch = Watch.objects.select_for_update(no_key=True).get(pk=pk)
        if not watch.error:
            tell([(watch.monitor or watch.stream, STOPPED % {"watch": watch, "why": message})])
        Watch.objects.filter(pk=pk).update(error=message, retry_at=Now() + RETRY_AFTER)
