"""Telling people and other systems. Call these inside the transaction of what happened."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.utils import timezone

from frame.phrases import Message
from frame.records.acting import service
from frame.records.background import enqueue
from frame.records.models import Event, EventKind, Listed, Notice, User, WebhookDelivery
from frame.records.tables import insert_all, select


def notify(
    recipients: Iterable[User], news: Iterable[tuple[Listed | None, Message | str]], *, page: str = ""
) -> None:
    """Give each recipient a notice for each (record, text). One without a record leads to `page`, or home."""
    notices = Notice.objects.bulk_create(
        Notice(
            recipient=recipient,
            record_table=record._meta.db_table if record else "",
            record_id=record.pk if record else 0,
            text=str(text),
            **{"code": text.phrase.key, "values": text.values} if isinstance(text, Message) else {},
            page=page,
            awaits_mail=settings.EMAIL_IS_CONFIGURED and bool(recipient.email),
        )
        for record, text in news
        for recipient in recipients
    )
    if any(notice.awaits_mail for notice in notices):
        enqueue("mail_notices")


@service()
def mark_notices_read(user: User) -> None:
    user.notices.filter(read_at=None).update(read_at=timezone.now())


def publish(kind: EventKind, happenings: Iterable[dict[str, Any]]) -> None:
    """Record one event for each dictionary, which names its records by their codes, and queue its webhooks."""
    events = insert_all(Event(kind=kind.key, data=data) for data in happenings)
    webhooks = select("SELECT id FROM records_webhook WHERE is_active AND %s = ANY (kinds)", kind.key)
    if insert_all(WebhookDelivery(webhook_id=pk, event=event) for event in events for (pk,) in webhooks):
        enqueue("deliver_webhooks")
