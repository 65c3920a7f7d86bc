from celery import shared_task

from apps.streams.models import Watch
from apps.streams.services import silence, watching
from frame.records.background import enqueue


@shared_task(soft_time_limit=120, time_limit=150)
def judge_new(watch_id: int) -> None:
    if watching.take_turn(watch_id):
        enqueue(judge_new, watch_id)


@shared_task(every=5)
def sweep_streams() -> None:
    watching.wake(Watch.behind())


@shared_task(every=300)
def sweep_lab_monitors() -> None:
    watching.wake(Watch.objects.filter(is_active=True, stream=None))


@shared_task(every=30)
def report_silence() -> None:
    silence.report_silence()
