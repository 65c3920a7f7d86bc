"""What the process must have shown before a batch is released."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from math import inf
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils.translation import gettext_lazy as _

from apps.products import trends
from apps.products.conditions import Blocker, ReleaseCondition
from apps.products.models import Batch
from apps.streams.models import AffectedBatch, BatchPoint, BatchSpan, Monitor, Observation, Point, Watch
from frame.model_versions.models import ModelVersion
from frame.site.kept_rows import Among, Kept

Gap = tuple[int, float]
"""What came after the first number, up to the second, was judged by no version of a monitor."""


def _alarms(batch: Batch) -> Iterator[Blocker]:
    # First, since a watch that moves on between the two queries has raised its alarms by then.
    yield from _unjudged(batch)
    for link in Kept(batch.pk, _not_cleared):
        yield Blocker(link.alarm.finding, link.alarm)


def _not_cleared(batch: int) -> QuerySet[AffectedBatch]:
    return (
        AffectedBatch.objects.filter(batch=batch, is_cleared=False).select_related("alarm").order_by("alarm")
    )


def _watches(streams: Any, product: int) -> QuerySet[Watch]:
    concerned = Q(Among(F("stream"), streams)) | Q(monitor__characteristic__product=product)
    found = (
        Watch.objects.filter(concerned).defer("memory").select_related("monitor__characteristic", "stream")
    )
    return found.filter(Q(monitor__product=None) | Q(monitor__product=product)).order_by("monitor", "pk")


def _unjudged(batch: Batch) -> Iterator[Blocker]:
    """Yield what is still to be judged, which release waits for, and what never will be, which needs a reason."""
    found = Kept(batch.pk, lambda pk: BatchSpan.objects.filter(batch=pk).select_related("stream"))
    spans = {span.stream_id: span for span in found}
    watches = list(Kept(list(spans), _watches, (batch.product_id,)))
    for watch in watches:
        if watch.is_active and watch.stream_id and spans[watch.stream_id].last_number > watch.position:
            yield Blocker(
                watch.error or _("Its process data is still being judged."), watch.monitor or watch.stream
            )
    for monitor, same in groupby(watches, lambda watch: watch.monitor):
        if monitor and monitor.stream_id:
            yield from _of_observations(spans[monitor.stream_id], monitor, list(same))
        elif monitor:
            yield from _of_result(batch, monitor, list(same))


def _gaps(watches: list[Watch]) -> Iterator[Gap]:
    for watch, following in pairwise([*watches, None]):
        if watch and not watch.is_active:
            ends = [watch.missed_until, following.live_after if following else None]
            yield max(watch.position, watch.live_after), min(inf if end is None else end for end in ends)


def _of_result(batch: Batch, monitor: Monitor, watches: list[Watch]) -> Iterator[Blocker]:
    assert monitor.characteristic
    cursor, latest = trends.source().cursor_of(monitor.characteristic, monitor.stage, batch.pk), watches[-1]
    if latest.is_active and (latest.error or (cursor and cursor > max(latest.position, latest.live_after))):
        yield Blocker(latest.error or _("Its result is still being judged."), monitor)
    elif cursor and any(after < cursor <= until for after, until in _gaps(watches)):
        words = _("Its result came while this monitor was out of use, and was not judged.")
        yield Blocker(words, monitor, can_be_justified=True)


def _of_observations(span: BatchSpan, monitor: Monitor, watches: list[Watch]) -> Iterator[Blocker]:
    first, last = span.first_number, span.last_number
    own = Observation.objects.filter(owner_id=span.stream_id, batch_id=span.batch_id)
    own = own.filter(number__range=(first, last))
    acted = [
        each for each in watches if each.live_after < last and (each.is_active or each.position >= first)
    ]
    missed = sum(
        own.filter(number__gt=after, number__lte=min(until, last)).count()
        for after, until in _gaps(watches)
        if after < min(until, last) and until >= first
    )
    facts = {"count": span.count, "late": span.late, "missed": missed}
    reasons = []
    if missed:
        reasons.append(_("%(missed)d of its %(count)d observations came while this monitor was out of use."))
    if acted and span.late > span.count / 10:
        reasons.append(_("%(late)d of its %(count)d observations came late, so no monitor judged them."))
    if acted and not reasons and acted[-1].position >= last and not _has_a_point(span, acted):
        reasons.append(
            _(
                "This monitor judged none of its %(count)d observations. "
                "They came as history, at a standstill, or too few for a point."
            )
        )
    if acted and not reasons and acted[-1].position >= last and _is_uncompared(span, acted):
        reasons.append(_("It has too few points for this monitor to compare it with the good batches."))
    for words in reasons:
        yield Blocker(words % facts, monitor, can_be_justified=True)


def _has_a_point(span: BatchSpan, watches: list[Watch]) -> bool:
    during = Point.objects.filter(at__range=(span.first_at, span.last_at), is_history=False)
    return during.filter(owner_id__in=[watch.pk for watch in watches]).exists()


NO_ALARM = ReleaseCondition(
    _("No alarm that QA has not cleared"),
    _alarms,
    lambda user: Q(~Exists(AffectedBatch.objects.filter(batch=OuterRef("pk"), is_cleared=False))),
    order=70,
)


def _is_uncompared(span: BatchSpan, watches: list[Watch]) -> bool:
    comparing = ModelVersion.objects.filter(watch=watches[-1], settings__contains={"_good_batches": {}})
    return (
        comparing.exists() and not BatchPoint.objects.filter(watch__in=watches, batch=span.batch_id).exists()
    )
