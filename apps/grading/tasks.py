from celery import shared_task

from apps.grading.models import GradingJob
from apps.grading.services import grading, queueing, setups


@shared_task(soft_time_limit=60, time_limit=90)
def grade(job_id: int) -> None:
    grading.run_job(job_id)


@shared_task(every=15)
def sweep_grading() -> None:
    GradingJob.sweep(grade)


@shared_task(every=300)
def recheck_grades() -> None:
    queueing.recheck_open_batches()


@shared_task(every=600)
def retry_and_refit() -> None:
    queueing.retry(GradingJob.objects.all())
    setups.refit_stale_models()
