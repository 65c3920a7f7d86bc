from celery import shared_task
from django.utils import timezone

from frame.health import trouble
from frame.records.models import Heartbeat


@shared_task(every=300)
def tell_of_trouble() -> None:
    trouble.tell_administrators()


@shared_task(every=10)
def heartbeat(queue: str = "default") -> None:
    Heartbeat(queue=queue, at=timezone.now()).save()


@shared_task(every=10, is_long=True)
def fits_heartbeat() -> None:
    heartbeat("fits")
