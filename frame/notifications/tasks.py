from celery import shared_task

from frame.notifications import mail
from frame.notifications.webhooks import sending
from frame.records.background import enqueue


@shared_task(name="deliver_webhooks", every=5, time_limit=120)
def deliver_webhooks() -> None:
    if sending.deliver_due():
        enqueue(deliver_webhooks)


@shared_task(name="mail_notices", every=60)
def mail_notices() -> None:
    mail.send_unsent()
