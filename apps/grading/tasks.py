"""The services enqueue these tasks, so each task imports its service when it runs."""

from celery import shared_task
from django.utils.translation import gettext_lazy as _

from apps.grading.models import GradingJob
from frame.health.checks import WaitingWork
from frame.registry import register


@shared_task(soft_time_limit=60, time_limit=90)
def grade(job_id: int) -> None:
    from apps.grading.services.grading import run_job

    run_job(job_id)


@shared_task(every=15)
def sweep_grading() -> None:
    GradingJob.sweep(grade)


@shared_task(every=300)
def recheck_grades() -> None:
    from apps.grading.services.queueing import recheck_open_batches

    recheck_open_batches()


@shared_task(every=600)
def retry_and_refit() -> None:
    from apps.grading.services.queueing import retry
    from apps.grading.services.setups import refit_stale_models

    retry(GradingJob.objects.all())
    refit_stale_models()


register(
    WaitingWork(
        "grading",
        _("Cards to grade"),
        lambda: GradingJob.objects.exclude(status=GradingJob.Status.DONE),
        "requested_at",
    )
)
