"""Where events are sent, and what became of each sending."""

import uuid

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from frame.records.models.base import Listed, Record
from frame.records.models.outgoing import Event, EventKind
from frame.records.roles import Role


class Webhook(Record):
    name = models.CharField(_("name"), max_length=100)
    address = models.CharField(
        _("address"), max_length=500, help_text=_("Such as https://erp.example.com/qms-events.")
    )
    kinds = ArrayField(models.CharField(max_length=40, choices=EventKind.choices), verbose_name=_("events"))
    is_active = models.BooleanField(_("active"), default=True)
    signing_key = models.CharField(max_length=100, editable=False)

    secret: str | None = None
    """The signing key, known only to the call that made the webhook."""

    has_fixed_access = True
    readers = (Role.ADMINISTRATOR, Role.AUDITOR)
    unaudited = ("signing_key",)

    class Meta:
        verbose_name = _("webhook")
        verbose_name_plural = _("webhooks")

    def __str__(self) -> str:
        return self.name


class WebhookDelivery(Listed):
    class Status(models.TextChoices):
        PENDING = "pending", _("Waiting")
        DELIVERED = "delivered", _("Delivered")
        FAILED = "failed", _("Given up")

    webhook = models.ForeignKey(Webhook, models.PROTECT, verbose_name=_("webhook"), related_name="deliveries")
    event = models.ForeignKey(Event, models.PROTECT, verbose_name=_("event"), related_name="+")
    message_id = models.UUIDField(_("message id"), default=uuid.uuid4)
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.PENDING)
    failures = models.PositiveSmallIntegerField(_("failures"), default=0)
    due_at = models.DateTimeField(_("next attempt"), null=True, db_default=Now())
    log = models.TextField(_("attempts"), blank=True)

    has_fixed_access = True
    readers = Webhook.readers
    tones = {Status.PENDING: "warn", Status.DELIVERED: "good", Status.FAILED: "bad"}

    class Meta:
        verbose_name = _("webhook delivery")
        verbose_name_plural = _("webhook deliveries")
        indexes = [
            models.Index(fields=["webhook", "due_at"], condition=Q(status="pending"), name="webhook_due")
        ]

    def __str__(self) -> str:
        return _("Delivery %(id)s") % {"id": self.pk}
