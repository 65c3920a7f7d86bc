from celery import shared_task
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.records.health import WaitingWork
from apps.records.models import AuditEntry, Heartbeat
from apps.records.rest import repeats
from apps.records.services import mail, trouble
from apps.records.services.background import enqueue
from apps.records.trail import chain
from apps.records.webhooks import sending
from frame.registry import register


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


@shared_task(every=300)
def tell_of_trouble() -> None:
    trouble.tell_administrators()


@shared_task(every=24 * 3600)
def forget_old_calls() -> None:
    repeats.forget_old_calls()


@shared_task(every=10)
def heartbeat(queue: str = "default") -> None:
    Heartbeat(queue=queue, at=timezone.now()).save()


@shared_task(every=10, is_long=True)
def fits_heartbeat() -> None:
    heartbeat("fits")


def _next_to_seal() -> QuerySet[AuditEntry]:
    # Asked for the earliest time of them all, Postgres may walk the whole trail in the order of time.
    return AuditEntry.objects.filter(position=None).order_by("id")[:1]


register(
    WaitingWork("sealing", _("Audit entries to seal"), _next_to_seal, "at"),
    WaitingWork("webhooks", _("Webhooks to deliver"), sending.due, "due_at"),
    WaitingWork("mail", _("E-mails to send"), mail.unsent, "at", trouble="mail_refusal"),
)
