"""Delivering events, signed as the Standard Webhooks specification says, at least once each."""

import json
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import timedelta
from http import HTTPStatus
from typing import NamedTuple

import urllib3
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from standardwebhooks import Webhook as Signer

from frame.notifications.outgoing import notify
from frame.notifications.webhooks.targets import parse_target, resolve
from frame.phrases import Phrase
from frame.records.acting import acting, system_user
from frame.records.background import only_one
from frame.records.display import plain
from frame.records.models import Notice, User, Webhook, WebhookDelivery
from frame.records.refusals import Refused
from frame.records.roles import Role

Status = WebhookDelivery.Status
WAITS = [
    timedelta(seconds=seconds) for seconds in (5, 30, 120, 600, 1800, 3600, 10_800, 21_600, 43_200, 86_400)
]
TIMEOUT = 20
AT_ONCE = 16
TURN = 5
"""Seconds after which a run makes way for other tasks."""
GAVE_UP = Phrase(
    "webhook.gave_up", _("The webhook %(name)s gave up on a delivery. Its log shows what to send again.")
)
GONE = Phrase("webhook.gone", _("The webhook %(name)s was switched off, as its receiver answered 410 Gone."))


class Outcome(NamedTuple):
    words: str
    status: int = 0
    pause: timedelta = timedelta()
    """What the receiver asked for with `Retry-After`."""


def due() -> models.QuerySet[WebhookDelivery]:
    return WebhookDelivery.objects.filter(
        status=Status.PENDING, webhook__is_active=True, due_at__lte=timezone.now()
    )


def deliver_due() -> bool:
    """Send what is due, each webhook's in turn and beside the others'. Return whether more may be due."""
    # One run at a time, so that slow receivers never take every worker from the alarms.
    with only_one("webhooks") as is_ours, ThreadPoolExecutor(AT_ONCE) as senders:
        end = time.monotonic() + TURN
        under_way: dict[Future[Outcome], WebhookDelivery] = {}
        while is_ours:
            if is_time_left := time.monotonic() < end:
                free = due().exclude(webhook__in=[each.webhook_id for each in under_way.values()])
                firsts = free.select_related("webhook", "event").order_by("webhook", "due_at", "id")
                under_way |= {senders.submit(_attempt, each): each for each in firsts.distinct("webhook")}
            if not under_way:
                return not is_time_left
            for attempt in wait(under_way, 1, FIRST_COMPLETED).done:
                _record(under_way.pop(attempt), attempt.result())
        return False


def _attempt(delivery: WebhookDelivery) -> Outcome:
    try:
        return _post(delivery)
    except Refused as refusal:
        return Outcome(" ".join(refusal.messages))
    except (OSError, UnicodeError, urllib3.exceptions.HTTPError) as error:
        return Outcome(f"{type(error).__name__}: {error}"[:300])


def _record(delivery: WebhookDelivery, outcome: Outcome) -> None:
    now, is_delivered = timezone.now(), 200 <= outcome.status < 300
    delivery.log += f"{plain(now)}  {outcome.words}\n"
    delivery.due_at = None
    if is_delivered:
        delivery.status = Status.DELIVERED
    elif outcome.status == HTTPStatus.GONE:
        delivery.status = Status.FAILED
        _switch_off(delivery.webhook)
    elif delivery.failures < len(WAITS):
        delivery.due_at = now + max(WAITS[delivery.failures], outcome.pause)
    else:
        delivery.status = Status.FAILED
        _tell_of_giving_up(delivery)
    delivery.failures += not is_delivered
    delivery.save()
    if outcome.pause and not is_delivered:
        until = now + outcome.pause
        delivery.webhook.deliveries.filter(status=Status.PENDING, due_at__lt=until).update(due_at=until)


def _switch_off(webhook: Webhook) -> None:
    words = GONE % {"name": webhook}
    with acting(system_user("webhooks"), "HTTP 410"):
        # Not if it has been given another address meanwhile.
        if Webhook.objects.filter(pk=webhook.pk, address=webhook.address).update(is_active=False):
            notify(User.holding(Role.ADMINISTRATOR), [(webhook, words)])


def _tell_of_giving_up(delivery: WebhookDelivery) -> None:
    """One notice stands for all of a webhook's lost deliveries, until it is read."""
    unread = Notice.of(delivery.webhook).filter(read_at=None).values("recipient")
    administrators = User.holding(Role.ADMINISTRATOR).exclude(pk__in=unread)
    notify(administrators, [(delivery.webhook, GAVE_UP % {"name": delivery.webhook})])


def _pause_in(response: urllib3.BaseHTTPResponse) -> timedelta:
    try:
        seconds = urllib3.Retry(retry_after_max=int(WAITS[-1].total_seconds())).get_retry_after(response)
    except (urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
        seconds = None
    return timedelta(seconds=seconds or 0)


def _post(delivery: WebhookDelivery) -> Outcome:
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
        return Outcome(f"HTTP {response.status}", response.status, _pause_in(response))
