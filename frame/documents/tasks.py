from celery import shared_task
from django.utils.translation import gettext_lazy as _

from frame.documents import preparing
from frame.documents.models import Preparation
from frame.health.checks import WaitingWork
from frame.registry import register

SECONDS = preparing.TIME_LIMIT.total_seconds()


@shared_task(is_long=True, soft_time_limit=SECONDS, time_limit=SECONDS + 30)
def prepare_document(pk: int) -> None:
    preparing.prepare(pk)


@shared_task(every=15)
def sweep_documents() -> None:
    preparing.clear_away()
    Preparation.sweep(prepare_document)


register(
    WaitingWork("documents", _("Documents to make"), Preparation.unfinished, "asked_at", preparing.TIME_LIMIT)
)
