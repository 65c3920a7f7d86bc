"""Delivering events, signed as the Standard Webhooks specification says, at least once each."""

import json
import time
from datetime import timedelta

import urllib3
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from standardwebhooks import Webhook as Signer

from frame.notifications.outgoing import notify
from frame.notifications.webhooks.targets import parse_target, resolve
from frame.phrases import Phrase
from frame.records.background import only_one
from frame.records.display import plain
from frame.records.models import Notice, User, WebhookDelivery
from frame.records.refusals import Refused
from frame.records.roles import Role

Status = WebhookDelivery.Status
WAITS = [
    timedelta(seconds=seconds) for seconds in (5, 30, 120, 600, 1800, 3600, 10_800, 21_600, 43_200, 86_400)
]
TIMEOUT = 5
TURN = 5
"""Seconds after which a run makes way for other tasks."""
GAVE_UP = Phrase(
    "webhook.gave_up", _("The webhook %(name)s gave up on a delivery. Its log shows what to send again.")
)


def due() -> models.QuerySet[WebhookDelivery]:
    return WebhookDelivery.objects.filter(
        status=Status.PENDING, webhook__is_active=True, due_at__lte=timezone.now()
    )


def deliver_due() -> bool:
    """Send what is due, taking the webhooks in turn so that a dead one starves none. Return whether more is due."""
    # One run at a time, so that slow receivers never take every worker from the alarms.
    with only_one("webhooks") as is_ours:
        end = time.monotonic() + TURN
        while is_ours and time.monotonic() < end:
            turn = list(
                due()
                .select_related("webhook", "event")
                .order_by("webhook", "due_at", "id")
                .distinct("webhook")
            )
            if not turn:
                return False
            for delivery in turn:
                _attempt(delivery)
        return is_ours


def _attempt(delivery: WebhookDelivery) -> None:
    try:
        status = _post(delivery)
        outcome, is_delivered = f"HTTP {status}", 200 <= status < 300
    except Refused as refusal:
        outcome, is_delivered = " ".join(refusal.messages), False
    except (OSError, UnicodeError, urllib3.exceptions.HTTPError) as error:
        outcome, is_delivered = f"{type(error).__name__}: {error}"[:300], False
    now = timezone.now()
    delivery.log += f"{plain(now)}  {outcome}\n"
    delivery.due_at = None
    if is_delivered:
        delivery.status = Status.DELIVERED
    elif delivery.failures < len(WAITS):
        delivery.due_at = now + WAITS[delivery.failures]
    else:
        delivery.status = Status.FAILED
        _tell_of_giving_up(delivery)
    delivery.failures += not is_delivered
    delivery.save()


def _tell_of_giving_up(delivery: WebhookDelivery) -> None:
    """One notice stands for all of a webhook's lost deliveries, until it is read."""
    unread = Notice.of(delivery.webhook).filter(read_at=None).values("recipient")
    administrators = User.holding(Role.ADMINISTRATOR).exclude(pk__in=unread)
    notify(administrators, [(delivery.webhook, GAVE_UP % {"name": delivery.webhook})])


def _post(delivery: WebhookDelivery) -> int:
    url, event, now = parse_target(delivery.webhook.address), delivery.event, timezone.now()
    body = json.dumps({"type": event.kind, "timestamp": event.at.isoformat(), "data": event.data})
    message_id = str(delivery.message_id)
    headers = {
        "Host": url.netloc or "",
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Signer(delivery.webhook.signing_key).sign(message_id, now, body),
    }
    pool: urllib3.HTTPConnectionPool
    if url.scheme == "https":
        pool = urllib3.HTTPSConnectionPool(
            resolve(url), url.port or 443, server_hostname=(url.host or "").strip("[]")
        )
    else:
        pool = urllib3.HTTPConnectionPool(resolve(url), url.port or 80)
    options = {"redirect": False, "retries": False, "timeout": TIMEOUT, "preload_content": False}
    with pool, pool.urlopen("POST", url.request_uri, body, headers, **options) as response:  # type: ignore[arg-type]
        return response.status
