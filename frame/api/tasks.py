from celery import shared_task

from frame.api import idempotency as repeats


@shared_task(every=24 * 3600)
def forget_old_calls() -> None:
    repeats.forget_old_calls()
