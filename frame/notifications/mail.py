"""Sending notices by e-mail, where the site has a mail server."""

import logging
import smtplib
from datetime import timedelta

from django.conf import settings
from django.core import mail
from django.core.mail.backends.base import BaseEmailBackend
from django.db import models
from django.db.models import F, Q
from django.utils import timezone
from django.utils.text import Truncator

from frame.records.background import only_one
from frame.records.models import Notice
from frame.site.words import site_words

logger = logging.getLogger(__name__)

STALE_AFTER = timedelta(days=3)
RETRY_AFTER = timedelta(minutes=10)


def unsent() -> models.QuerySet[Notice]:
    """A notice waits until the mail server takes it, or until it is old and has been read in the pages."""
    return Notice.objects.filter(
        Q(read_at=None) | Q(at__gt=timezone.now() - STALE_AFTER), awaits_mail=True, recipient__is_active=True
    ).exclude(recipient__email="")


def send_unsent() -> None:
    """Send up to 200, new ones first. If the server is down, or refuses one, they wait for a later run."""
    with only_one("mail") as is_ours:
        due = unsent().exclude(mail_refused_at__gt=timezone.now() - RETRY_AFTER).select_related("recipient")
        notices = (
            list(due.order_by(F("mail_refused_at").asc(nulls_first=True), "id")[:200]) if is_ours else []
        )
        if not notices:
            return
        with site_words(), mail.get_connection() as server:
            for notice in notices:
                _send(server, notice)


def _send(server: BaseEmailBackend, notice: Notice) -> None:
    text = str(notice)
    subject = "[QMS] " + Truncator(" ".join(text.splitlines()[0].split())).chars(120)
    body = f"{text}\n\n{settings.SITE_URL}{notice.get_absolute_url()}\n"
    try:
        mail.EmailMessage(subject, body, to=[notice.recipient.email], connection=server).send()
    except smtplib.SMTPRecipientsRefused as refusal:
        _keep(notice, *next(iter(refusal.recipients.values())))
    except smtplib.SMTPResponseException as refusal:
        _keep(notice, refusal.smtp_code, refusal.smtp_error)
    else:
        Notice.objects.filter(pk=notice.pk).update(awaits_mail=False, mail_refusal="")


def _keep(notice: Notice, code: int, answer: bytes | str) -> None:
    words = answer.decode(errors="replace") if isinstance(answer, bytes) else answer
    refusal = f"{notice.recipient.email}: {code} {words}"[:500]
    logger.error("The mail server refused notice %d to %s", notice.pk, refusal)
    Notice.objects.filter(pk=notice.pk).update(mail_refusal=refusal, mail_refused_at=timezone.now())
