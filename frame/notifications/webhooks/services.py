"""Setting up webhooks."""

import base64
import secrets
from typing import Any

from django.utils import timezone

from frame.notifications.webhooks.targets import parse_target
from frame.records.acting import save, service
from frame.records.background import enqueue
from frame.records.models import User, Webhook, WebhookDelivery


@service()
def add_webhook(user: User, *, name: str, address: str, kinds: list[str]) -> Webhook:
    parse_target(address)
    key = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    return save(Webhook(name=name, address=address, kinds=kinds, signing_key=key), secret=key)


@service()
def change_webhook(user: User, webhook: Webhook, *, reason: str, **fields: Any) -> Webhook:
    if fields["is_active"]:
        parse_target(fields["address"])
    return save(webhook, **fields)


@service()
def resend(user: User, delivery: WebhookDelivery) -> WebhookDelivery:
    enqueue("deliver_webhooks")
    return save(delivery, status=WebhookDelivery.Status.PENDING, failures=0, due_at=timezone.now())
