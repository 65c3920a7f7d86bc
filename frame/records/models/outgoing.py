"""News for people and for other systems, written in the same transaction as its cause."""

from typing import Self

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from frame.phrases import Phrase
from frame.records.models.base import Attached, Listed
from frame.records.models.people import User
from frame.records.roles import PEOPLE
from frame.registry import Choice


class Notice(Attached, Listed):
    recipient = models.ForeignKey(User, models.PROTECT, related_name="notices")
    at = models.DateTimeField(_("time"), db_default=Now())
    text = models.TextField(_("notice"))
    """As it was first worded. It is shown where its phrase is no longer known."""
    code = models.CharField(max_length=100, blank=True, db_default="")
    values = models.JSONField(default=dict, blank=True)
    read_at = models.DateTimeField(_("read"), null=True, blank=True)
    page = models.CharField(max_length=200, blank=True, db_default="")
    """Where a notice that is about no record leads."""
    awaits_mail = models.BooleanField(default=False)
    mail_refusal = models.TextField(blank=True, db_default="")
    mail_refused_at = models.DateTimeField(null=True, blank=True)

    has_fixed_access = True
    readers = PEOPLE

    class Meta:
        verbose_name = _("notice")
        verbose_name_plural = _("notices")
        indexes = [
            models.Index(fields=["id"], condition=models.Q(awaits_mail=True), name="notice_unsent"),
            models.Index(fields=["recipient"], condition=models.Q(read_at=None), name="notice_unread"),
        ]

    def __str__(self) -> str:
        phrase = Phrase.find(self.code)
        return str(phrase % self.values) if phrase else self.text

    def get_absolute_url(self) -> str:
        return self.record_url if self.record_table else self.page or "/admin/"

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet[Self]:
        return super().visible_to(user).filter(recipient=user)


class EventKind(Choice):
    """Something that webhooks can subscribe to, such as `audit.changed`."""


class Event(models.Model):
    at = models.DateTimeField(_("time"), db_default=Now())
    kind = models.CharField(_("event"), max_length=40, choices=EventKind.choices)
    data = models.JSONField(encoder=DjangoJSONEncoder)

    def __str__(self) -> str:
        return self.get_kind_display()
