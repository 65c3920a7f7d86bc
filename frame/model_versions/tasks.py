from celery import Task, shared_task
from django.conf import settings

from frame.model_versions.models import FitRun
from frame.model_versions.services.running import READING_LEASE, run_fit


@shared_task(bind=True, is_long=True, time_limit=settings.FIT_SECONDS + 2 * READING_LEASE.total_seconds())
def fit(task: Task, run_id: int) -> None:
    run_fit(run_id, isolated=not task.request.is_eager)


@shared_task(every=15)
def sweep_fits() -> None:
    FitRun.sweep(fit)
