from celery import shared_task

from frame.rechecks import services
from frame.rechecks.models import RecheckRun
from frame.records.background import enqueue


@shared_task(every=300)
def sweep_rechecks() -> None:
    """Each rule has a task of its own, so that one that fails keeps no other from being checked."""
    for run in RecheckRun.unfinished():
        enqueue(run_recheck, run.key)


@shared_task(is_long=True, time_limit=12 * 3600)
def run_recheck(key: str) -> None:
    services.run_recheck(key)
