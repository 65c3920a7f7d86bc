"""Whether the system is doing its work: for a load balancer, a monitoring system and the administrator."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from celery import current_app
from django.conf import settings
from django.db import DatabaseError, models
from django.db.models import Min
from django.http import HttpRequest, JsonResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from kombu.exceptions import OperationalError

from apps.records.models import Heartbeat

# The worker for long jobs answers only between them.
WORKERS = {
    "default": (_("Worker and scheduler"), timedelta(minutes=1)),
    "fits": (_("Worker for fits and imports"), timedelta(hours=1)),
}


@dataclass(frozen=True)
class Check:
    key: str
    label: Any
    is_ok: bool
    since: datetime | None = None
    """A worker's last sign of life, or when the oldest waiting work fell due."""


@dataclass(frozen=True)
class WaitingWork:
    key: str
    label: Any
    rows: Callable[[], models.QuerySet[Any]]
    since: str
    """The field that says since when a row has waited."""
    patience: timedelta = timedelta(minutes=5)


waiting_work: list[WaitingWork] = []
"""Each app's `tasks` module adds its own."""


def checks() -> Iterator[Check]:
    beats = dict(Heartbeat.objects.values_list("queue", "at"))
    now = timezone.now()
    yield Check("database", _("Database"), True)
    yield Check("broker", _("Broker"), _broker_answers())
    for queue, (label, patience) in WORKERS.items():
        yield Check(
            f"{queue}_worker", label, queue in beats and now - beats[queue] < patience, beats.get(queue)
        )
    for work in waiting_work:
        oldest = work.rows().aggregate(oldest=Min(work.since))["oldest"]
        yield Check(work.key, work.label, oldest is None or now - oldest < work.patience, oldest)


def _broker_answers() -> bool:
    if settings.BROKER_IS_EMBEDDED and settings.DATABASE_IS_EMBEDDED:
        return True  # It lives in the Postgres that has just answered.
    try:
        with current_app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except OperationalError:
        return False
    return True


def healthz(request: HttpRequest) -> JsonResponse:
    """Answer 200 while records can be written. With `?strict`, only while every check passes."""
    try:
        passed = {check.key: check.is_ok for check in checks()}
    except DatabaseError:
        return JsonResponse({"status": "down", "checks": {"database": False}}, status=503)
    is_ok = all(passed.values())
    status = 200 if is_ok or "strict" not in request.GET else 503
    return JsonResponse({"status": "ok" if is_ok else "degraded", "checks": passed}, status=status)
