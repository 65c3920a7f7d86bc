"""What people add to a record of any kind: signatures, attachments and comments."""

from django.db import models
from django.db.models.functions import Now
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from frame.records.models.base import Attached, Record
from frame.records.models.people import User
from frame.records.models.stored import StoredFile
from frame.records.trigrams import word_indexes


class Evidence(Attached, Record):
    user = models.ForeignKey(User, models.PROTECT, verbose_name=_("by"), related_name="+")
    at = models.DateTimeField(_("time"), db_default=Now())

    append_only = True

    class Meta(Attached.Meta):
        abstract = True

    def get_absolute_url(self) -> str:
        return self.record_url


class Signature(Evidence):
    full_name = models.CharField(_("name"), max_length=200)
    meaning = models.CharField(_("meaning"), max_length=200)
    """Exactly as the signer read it."""
    code = models.CharField(_("code of the meaning"), max_length=100, blank=True, db_default="")
    """The key of its `Phrase`. Signatures given under 0.1.0 have none."""
    reason = models.TextField(_("reason"), blank=True)
    snapshot = models.TextField(editable=False)
    """Canonical JSON of what was signed, kept as text so that its bytes never change."""
    digest = models.CharField(_("SHA-256 of what was signed"), max_length=64)

    unaudited = ("snapshot",)

    class Meta(Evidence.Meta):
        verbose_name = _("signature")
        verbose_name_plural = _("signatures")

    def __str__(self) -> str:
        return f"{self.meaning}: {self.full_name}"


class Attachment(Evidence):
    name = models.CharField(_("file name"), max_length=255)
    file = models.ForeignKey(StoredFile, models.PROTECT, verbose_name=_("SHA-256"), related_name="+")

    class Meta(Evidence.Meta):
        verbose_name = _("attachment")
        verbose_name_plural = _("attachments")
        indexes = [*Evidence.Meta.indexes, *word_indexes("attachment", "name")]

    def __str__(self) -> str:
        return self.name

    @property
    def download_url(self) -> str:
        return reverse("admin:attachment", args=[self.pk])


class Comment(Evidence):
    text = models.TextField(_("comment"), max_length=10_000)

    class Meta(Evidence.Meta):
        verbose_name = _("comment")
        verbose_name_plural = _("comments")
        indexes = [*Evidence.Meta.indexes, *word_indexes("comment", "text")]

    def __str__(self) -> str:
        return self.text
