from datetime import timedelta
from typing import Any

from celery import shared_task
from django.conf import settings
from django.db import models
from django.db.models import OuterRef, Subquery
from django.utils.translation import gettext_lazy as _

from frame.health.checks import WaitingWork
from frame.imports.models import PENDING, Import, Status
from frame.imports.services.running import run_pending
from frame.records.background import only_one
from frame.records.models import AuditEntry
from frame.registry import register

TIME_LIMIT = timedelta(hours=4)


@shared_task(is_long=True, time_limit=TIME_LIMIT.total_seconds())
def run_import(pk: int) -> None:
    """Leave one of the worker's processes to the fits. An import that finds no place is started by a sweep."""
    if Import.objects.filter(pk=pk, status=Status.UNDOING).exists():
        run_pending(pk)  # Wrong data must not stay in use behind a long import.
        return
    for place in range(max(settings.WORKER_PROCESSES["fits"] - 1, 1)):
        with only_one(f"imports {place}") as is_ours:
            if not is_ours:
                continue
            run_pending(pk)
        _start(attempts=0)
        return


# On the same queue, so that it adds no copies while that queue's worker is busy.
@shared_task(is_long=True, every=60)
def sweep_imports() -> None:
    _start()


def _start(**which: int) -> None:
    for pk in Import.objects.filter(status__in=PENDING, **which).order_by("pk").values_list("pk", flat=True):
        run_import.delay(pk)


def _waiting_imports() -> models.QuerySet[Any]:
    # Since its last change of status: a file can be uploaded days before it is started.
    changes = AuditEntry.objects.filter(table_name=Import._meta.db_table, row_id=OuterRef("pk"))
    since = Subquery(changes.filter(new__has_key="status").order_by("-id").values("at")[:1])
    return Import.objects.filter(status__in=PENDING).annotate(since=since)


register(WaitingWork("imports", _("Files to import"), _waiting_imports, "since", TIME_LIMIT))
