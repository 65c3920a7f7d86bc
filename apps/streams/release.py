"""What the process must have shown before a batch is released."""

from collections.abc import Iterator

from django.db.models import F
from django.utils.translation import gettext_lazy as _

from apps.products.models import Batch
from apps.products.services.release import Blocker, release_condition
from apps.streams.models import AffectedBatch, Watch


@release_condition(_("No alarm that QA has not cleared"), 70)
def _alarms(batch: Batch) -> Iterator[Blocker]:
    # First, since a watch that moves on between the two queries has raised its alarms by then.
    unjudged = Watch.objects.filter(
        is_active=True, stream__spans__batch=batch, stream__spans__last_number__gt=F("position")
    )
    for watch in unjudged.select_related("monitor", "stream"):
        yield Blocker(
            watch.error or _("Its process data is still being judged."), watch.monitor or watch.stream
        )
    stopped = Watch.objects.filter(is_active=True, monitor__characteristic__product=batch.product_id).exclude(
        error=""
    )
    for watch in stopped.select_related("monitor"):
        yield Blocker(watch.error, watch.monitor)
    monitored = Watch.objects.filter(is_active=True).exclude(monitor=None).values("stream")
    for span in batch.spans.filter(stream__in=monitored, late__gt=F("count") / 10).select_related("stream"):
        words = _("%(late)d of its %(count)d observations came late, so no monitor judged them.")
        yield Blocker(words % vars(span), span.stream, can_be_justified=True)
    for link in (
        AffectedBatch.objects.filter(batch=batch, is_cleared=False).select_related("alarm").order_by("alarm")
    ):
        yield Blocker(link.alarm.finding, link.alarm)
