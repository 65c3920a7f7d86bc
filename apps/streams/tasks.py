from typing import Any

from celery import shared_task
from django.db import models
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Greatest
from django.utils.translation import gettext_lazy as _

from apps.products import trends
from apps.streams.models import Delivery, Watch
from apps.streams.services import silence, watching
from frame.health.checks import WaitingWork
from frame.records.background import enqueue
from frame.registry import register


@shared_task(soft_time_limit=120, time_limit=150)
def judge_new(watch_id: int) -> None:
    if watching.take_turn(watch_id):
        enqueue(judge_new, watch_id)


@shared_task(every=5)
def sweep_streams() -> None:
    watching.wake(Watch.behind())


@shared_task(every=300)
def sweep_lab_monitors() -> None:
    watching.wake(Watch.objects.filter(is_active=True, stream=None))


@shared_task(every=30)
def report_silence() -> None:
    silence.report_silence()


def _wake_lab_monitors(characteristic_ids: set[int]) -> None:
    watching.wake(Watch.objects.filter(is_active=True, monitor__characteristic__in=characteristic_ids))


def _waiting_watches() -> models.QuerySet[Any]:
    unjudged = Delivery.objects.filter(
        stream=OuterRef("stream"), last_number__gt=Greatest(OuterRef("position"), OuterRef("live_after"))
    )
    return Watch.behind().annotate(since=Subquery(unjudged.order_by("last_number").values("received_at")[:1]))


trends.on_new_values.append(_wake_lab_monitors)
register(WaitingWork("monitoring", _("Observations to judge"), _waiting_watches, "since"))
