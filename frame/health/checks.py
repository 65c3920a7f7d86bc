"""Whether the system is doing its work: for a load balancer, a monitoring system and the administrator."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from celery import current_app
from django.conf import settings
from django.db import DatabaseError, InternalError, ProgrammingError, connection, models, transaction
from django.db.models import Min
from django.http import HttpRequest, JsonResponse
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from kombu.exceptions import OperationalError

from frame.records.models import Heartbeat
from frame.records.outages import OUTAGES
from frame.registry import Hook
from qms.runtime.folder import DataFolder

# The worker for long jobs answers only between them.
WORKERS = {
    "default": (_("Worker and scheduler"), timedelta(minutes=1)),
    "fits": (_("Worker for fits and imports"), timedelta(hours=1)),
}
LEAST_FREE_SHARE, LEAST_FREE, AMPLE = 0.1, 1 << 30, 20 << 30
"""A disk is low with less than this share or these bytes free, but never while it has ample bytes."""


@dataclass(frozen=True)
class Check:
    key: str
    label: Any
    is_ok: bool
    since: datetime | None = None
    """A worker's last sign of life, or when the oldest waiting work fell due."""
    trouble: str = ""
    """What is wrong, where it will not pass by itself. The administrators are told."""


@dataclass(frozen=True)
class WaitingWork(Hook):
    """Rows that wait for a worker. The check fails once one has waited too long."""

    key: str
    label: Any
    rows: Callable[[], models.QuerySet[Any]]
    since: str
    """The field that says since when a row has waited."""
    patience: timedelta = timedelta(minutes=5)
    trouble: str = ""
    """The field that says why a row was refused. One such row fails the check at once."""


def checks() -> Iterator[Check]:
    beats = dict(Heartbeat.objects.values_list("queue", "at"))
    now = timezone.now()
    yield Check("database", _("Database"), True)
    trouble = _refused_write() or _low_disk()
    yield Check("disk", _("Disk space"), not trouble, trouble=trouble)
    yield Check("broker", _("Broker"), _broker_answers())
    for queue, (label, patience) in WORKERS.items():
        yield Check(
            f"{queue}_worker", label, queue in beats and now - beats[queue] < patience, beats.get(queue)
        )
    for work in WaitingWork.all():
        oldest = work.rows().aggregate(oldest=Min(work.since))["oldest"]
        trouble = _latest_trouble(work) if oldest and work.trouble else ""
        is_late = oldest is not None and now - oldest >= work.patience
        yield Check(work.key, work.label, not (is_late or trouble), oldest, trouble)


def _latest_trouble(work: WaitingWork) -> str:
    return work.rows().exclude(**{work.trouble: ""}).values_list(work.trouble, flat=True).last() or ""


def _refused_write() -> str:
    """Have the database take new disk space. The disk of a database server cannot be seen from here."""
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(
                "CREATE TEMPORARY TABLE IF NOT EXISTS disk_probe (filler text) ON COMMIT DELETE ROWS;"
                "INSERT INTO disk_probe SELECT repeat('x', 1000) FROM generate_series(1, 64)"
            )
    except (*OUTAGES, InternalError) as error:
        return _("The database cannot write: %(error)s") % {"error": str(error).partition("\n")[0]}
    except ProgrammingError:
        pass  # This site denies temporary tables, which says nothing about its disk.
    return ""


def _low_disk() -> str:
    embedded = DataFolder(settings.DATA_DIR).cluster  # It may be a disk of its own.
    for folder in filter(Path.exists, (settings.DATA_DIR, embedded)):
        total, _used, free = shutil.disk_usage(folder)
        if free < min(max(total * LEAST_FREE_SHARE, LEAST_FREE), AMPLE):
            return _("Only %(free)s are free for %(folder)s.") % {
                "free": filesizeformat(free),
                "folder": folder,
            }
    return ""


def _broker_answers() -> bool:
    if settings.BROKER_IS_EMBEDDED and settings.DATABASE_IS_EMBEDDED:
        return True  # It lives in the Postgres that has just answered.
    try:
        with current_app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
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
