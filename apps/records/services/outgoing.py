"""Telling people and other systems. Call these inside the transaction of what happened."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.utils import timezone

from apps.records import tasks
from apps.records.models import Event, Listed, Notice, User, Webhook, WebhookDelivery
from apps.records.roles import PEOPLE
from apps.records.services.acting import service
from apps.records.services.background import enqueue


def notify(recipients: Iterable[User], news: Iterable[tuple[Listed | None, str]]) -> None:
    """Give each recipient a notice for each (record, text). One without a record leads to the home page."""
    notices = Notice.objects.bulk_create(
        Notice(
            recipient=recipient,
            record_table=record._meta.db_table if record else "",
            record_id=record.pk if record else 0,
            text=text,
            awaits_mail=settings.EMAIL_IS_CONFIGURED and bool(recipient.email),
        )
        for record, text in news
        for recipient in recipients
    )
    if any(notice.awaits_mail for notice in notices):
        enqueue(tasks.mail_notices)


@service(*PEOPLE)
def mark_notices_read(user: User) -> None:
    user.notices.filter(read_at=None).update(read_at=timezone.now())


def publish(kind: Event.Kind, happenings: Iterable[dict[str, Any]]) -> None:
    """Record one event for each dictionary, which names its records by their codes, and queue its webhooks."""
    events = Event.objects.bulk_create(Event(kind=kind, data=data) for data in happenings)
    # Building this query would cost a failing result more than running it.
    webhooks = Webhook.objects.raw(
        "SELECT id FROM records_webhook WHERE is_active AND %s = ANY (kinds)", [kind]
    )
    if WebhookDelivery.objects.bulk_create(
        WebhookDelivery(webhook=webhook, event=event) for event in events for webhook in webhooks
    ):
        enqueue(tasks.deliver_webhooks)
