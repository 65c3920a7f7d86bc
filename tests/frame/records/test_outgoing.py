from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from standardwebhooks import Webhook as Verifier

from apps.inspections.names import RESULT_FAILED
from apps.products.names import BATCH_DISPOSED
from apps.products.services.release import reject_batch
from frame.notifications import mail
from frame.notifications.outgoing import notify, publish
from frame.notifications.webhooks import services as webhooks
from frame.notifications.webhooks import targets
from frame.notifications.webhooks.sending import deliver_due
from frame.records.models import Notice, WebhookDelivery
from frame.records.refusals import Refused
from harness.fixtures.people import proof, take_step


@pytest.fixture
def webhook(people, receiver, settings):
    settings.WEBHOOK_ALLOW = ["127.0.0.1"]
    return webhooks.add_webhook(people.admin, name="ERP", address=receiver.url, kinds=["batch.disposed"])


def test_a_disposition_arrives_signed(webhook, receiver, plant, people):
    reject_batch(people.qa, plant.batch(plant.product()), reason="Wet", proof=proof(people.qa))
    deliver_due()
    ((headers, body),) = receiver.received
    message = Verifier(webhook.secret).verify(body, headers)
    assert message["type"] == "batch.disposed"
    assert message["data"] == {"product": "PARA-500", "batch": "B001", "status": "rejected"}


def test_an_event_that_is_rolled_back_or_not_asked_for_is_not_sent(webhook):
    publish(RESULT_FAILED, [{}])
    with transaction.atomic():
        publish(BATCH_DISPOSED, [{}])
        transaction.set_rollback(True)
    assert not WebhookDelivery.objects.exists()


def test_a_redirect_is_a_failure_that_is_retried_later_and_can_be_resent(webhook, receiver, people, pages_as):
    receiver.status = 307
    publish(BATCH_DISPOSED, [{}])
    waits = []
    for _ in range(11):
        deliver_due()
        delivery = WebhookDelivery.objects.get()
        if delivery.due_at:
            waits.append(delivery.due_at - timezone.now())
            WebhookDelivery.objects.update(due_at=timezone.now())
    assert (len(receiver.received), delivery.status) == (11, "failed")
    assert "ERP gave up" in people.admin.notices.get().text
    assert waits == sorted(waits)
    assert sum(waits, timedelta()) > timedelta(hours=46)
    receiver.status = 200
    pages = pages_as(people.admin)
    take_step(pages, delivery, "resend")
    deliver_due()
    assert "HTTP 200" in pages.get(delivery.get_absolute_url()).text
    assert len({headers["webhook-id"] for headers, _ in receiver.received}) == 1


def test_a_receiver_that_is_gone_is_switched_off_and_the_administrators_are_told(webhook, receiver, people):
    receiver.status = 410
    publish(BATCH_DISPOSED, [{}, {}])
    deliver_due()
    webhook.refresh_from_db()
    assert (len(receiver.received), webhook.is_active) == (1, False)
    assert "ERP was switched off" in people.admin.notices.get().text


@pytest.mark.parametrize(("asked", "seconds"), [("600", 600), ("9999999999", 86_400)])
def test_a_receiver_that_asks_for_a_pause_gets_it_for_all_its_deliveries(webhook, receiver, asked, seconds):
    receiver.status, receiver.headers = 429, {"Retry-After": asked}
    publish(BATCH_DISPOSED, [{}, {}])
    deliver_due()
    waits = [(each.due_at - timezone.now()).total_seconds() for each in WebhookDelivery.objects.all()]
    assert len(receiver.received) == 1
    assert waits == pytest.approx([seconds] * 2, abs=30)


def test_a_slow_receiver_is_waited_for_and_holds_up_no_other(webhook, receiver, people):
    receiver.delay = 5.5
    publish(BATCH_DISPOSED, [{}])
    webhooks.add_webhook(people.admin, name="MES", address=receiver.url, kinds=["result.failed"])
    publish(RESULT_FAILED, [{}])
    deliver_due()
    assert [each.status for each in WebhookDelivery.objects.all()] == ["delivered"] * 2
    first, second = (int(headers["webhook-timestamp"]) for headers, _ in receiver.received)
    assert abs(second - first) < receiver.delay - 1


def test_the_guard_is_asked_again_at_each_delivery(webhook, receiver, settings):
    settings.WEBHOOK_ALLOW = []
    publish(BATCH_DISPOSED, [{}])
    deliver_due()
    assert not receiver.received
    assert "QMS_WEBHOOK_ALLOW" in WebhookDelivery.objects.get().log


@pytest.mark.parametrize(
    ("address", "allow", "is_allowed"),
    [
        ("93.184.215.14", [], True),
        *[
            (inside, [], False)
            for inside in ("127.0.0.1", "10.1.2.3", "169.254.0.7", "100.64.0.1", "0.0.0.0")
        ],
        *[
            (inside, [], False)
            for inside in ("::1", "fe80::1", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1")
        ],
        ("224.0.0.1", [], False),
        ("10.1.2.3", ["10.1.0.0/16"], True),
        ("10.2.2.3", ["10.1.0.0/16", "mes.plant.example"], False),
        ("10.2.2.3", ["erp.plant.example"], True),
    ],
)
def test_the_guard_decides_by_address_and_allow_list(settings, address, allow, is_allowed):
    settings.WEBHOOK_ALLOW = allow
    assert targets.is_allowed("erp.plant.example", address) == is_allowed


@pytest.mark.parametrize(
    "address", ["file:///etc/passwd", "http://localhost/", "http://[::1]/", "https://a:b@c.example/"]
)
def test_an_unfit_target_is_refused_when_it_is_set(people, address):
    with pytest.raises(Refused):
        webhooks.add_webhook(people.admin, name="x", address=address, kinds=["batch.disposed"])


def test_a_notice_waits_for_the_mail_server_and_is_sent_once_as_text(people, mailbox):
    notify([people.qa], [(None, "Утечка <b>\r\nBcc: other@plant.example")])
    with pytest.raises(ConnectionRefusedError):
        mail.send_unsent()
    with mailbox.listening():
        mail.send_unsent()
        mail.send_unsent()
    (message,) = mailbox
    assert (message["To"], message["Subject"], message["Bcc"]) == (
        "qa@plant.example",
        "[QMS] Утечка <b>",
        None,
    )
    assert message.get_content_type() == "text/plain"


@pytest.mark.parametrize("command", ["MAIL", "RCPT", "DATA"])
def test_refused_mail_is_kept_logged_and_unhealthy_until_it_goes(
    people, mailbox, client, pages_as, caplog, command
):
    notify([people.qa], [(None, "Batch flagged")])
    mailbox.refuses_at = command
    with mailbox.listening():
        mail.send_unsent()
        assert "554 5.7.1" in caplog.text
        last_week = timezone.now() - timedelta(days=7)
        assert not client.get("/healthz").json()["checks"]["mail"]
        assert "qa@plant.example: 554 5.7.1" in pages_as(people.admin).get("/admin/status/").text
        Notice.objects.update(at=last_week, mail_refused_at=last_week)
        mailbox.refuses_at = None
        mail.send_unsent()
    assert [message["Subject"] for message in mailbox] == ["[QMS] Batch flagged"]
    assert client.get("/healthz").json()["checks"]["mail"]


def test_without_a_mail_server_a_notice_shows_to_its_recipient_alone(people, pages_as):
    notify([people.qa], [(None, "Batch flagged")])
    assert not Notice.objects.get().awaits_mail
    assert "Batch flagged" in pages_as(people.qa).get("/admin/records/notice/").text
    assert "Batch flagged" not in pages_as(people.qa2).get("/admin/records/notice/").text
