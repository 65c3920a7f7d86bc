from celery import shared_task

from apps.records.rest import repeats
from apps.records.services import mail
from apps.records.services.background import enqueue
from apps.records.trail import chain
from apps.records.webhooks import sending


@shared_task(every=2)
def seal_trail() -> None:
    chain.seal(wait=False)


@shared_task(every=5, time_limit=120)
def deliver_webhooks() -> None:
    if sending.deliver_due():
        enqueue(deliver_webhooks)


@shared_task(every=60)
def mail_notices() -> None:
    mail.send_unsent()


@shared_task(every=24 * 3600)
def forget_old_calls() -> None:
    repeats.forget_old_calls()
