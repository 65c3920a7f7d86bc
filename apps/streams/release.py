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
    for link in (
        AffectedBatch.objects.filter(batch=batch, is_cleared=False).select_related("alarm").order_by("alarm")
    ):
        yield Blocker(link.alarm.finding, link.alarm)
