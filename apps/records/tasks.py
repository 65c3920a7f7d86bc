from celery import shared_task

from apps.records.trail import chain


@shared_task(every=2)
def seal_trail() -> None:
    chain.seal()
