"""Sending notices by e-mail, where the site has a mail server."""

import smtplib
from datetime import timedelta

from django.conf import settings
from django.core import mail
from django.core.mail.backends.base import BaseEmailBackend
from django.db import models
from django.utils import timezone
from django.utils.text import Truncator

from apps.records.models import Notice
from apps.records.services.background import only_one

STALE_AFTER = timedelta(days=3)


def unsent() -> models.QuerySet[Notice]:
    return Notice.objects.filter(awaits_mail=True, at__gt=timezone.now() - STALE_AFTER)


def send_unsent() -> None:
    """Send up to 200. If the server is down they wait for the next run; an address that it refuses is dropped."""
    with only_one("mail") as is_ours:
        notices = list(unsent().select_related("recipient").order_by("id")[:200]) if is_ours else []
        if not notices:
            return
        with mail.get_connection() as server:
            for notice in notices:
                if _send(server, notice):
                    Notice.objects.filter(pk=notice.pk).update(awaits_mail=False)


def _send(server: BaseEmailBackend, notice: Notice) -> bool:
    subject = "[QMS] " + Truncator(" ".join(notice.text.splitlines()[0].split())).chars(120)
    body = f"{notice.text}\n\n{settings.SITE_URL}{notice.get_absolute_url()}\n"
    try:
        mail.EmailMessage(subject, body, to=[notice.recipient.email], connection=server).send()
    except smtplib.SMTPRecipientsRefused as refusal:
        return all(code >= 500 for code, _text in refusal.recipients.values())
    except smtplib.SMTPDataError as refusal:
        return refusal.smtp_code >= 500
    return True
