from celery import shared_task

from apps.records.services import mail
from apps.records.services.background import enqueue
from apps.records.webhooks import sending


@shared_task(name="deliver_webhooks", every=5, time_limit=120)
def deliver_webhooks() -> None:
    if sending.deliver_due():
        enqueue(deliver_webhooks)


@shared_task(name="mail_notices", every=60)
def mail_notices() -> None:
    mail.send_unsent()
