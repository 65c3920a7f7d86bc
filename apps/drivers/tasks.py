from celery import shared_task

from apps.drivers.models import Study
from apps.drivers.studying import carry_out


@shared_task(is_long=True, time_limit=Study.lease.total_seconds() - 60)
def study(pk: int) -> None:
    carry_out(pk)


@shared_task(every=30)
def sweep_studies() -> None:
    Study.sweep(study)
