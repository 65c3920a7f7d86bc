from celery import shared_task

from apps.files.models import PENDING, Import
from apps.files.services.running import run_pending


@shared_task(queue="fits", time_limit=4 * 3600)
def run_import(pk: int) -> None:
    run_pending(pk)


# On the same queue, so that it adds no copies while that queue's worker is busy.
@shared_task(queue="fits", every=60)
def sweep_imports() -> None:
    for pk in Import.objects.filter(status__in=PENDING).order_by("pk").values_list("pk", flat=True):
        run_import.delay(pk)
