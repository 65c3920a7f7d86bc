"""The site's sentence encoder, and what it made of each report."""

from typing import Self

import pgtrigger
from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from frame.records.models import Record, StoredFile
from frame.records.roles import QUALITY_STAFF


class SentenceEncoder(Record):
    """One that was replaced stays, since approved versions of the advisor name it by its hash."""

    name = models.TextField(_("name"))
    file = models.OneToOneField(StoredFile, models.PROTECT, verbose_name=_("SHA-256"), related_name="+")
    unrelated = models.FloatField(_("cosine of unrelated reports"))
    """Some encoders put any two texts at 0.1, and others at 0.8."""
    added_at = models.DateTimeField(_("added"), db_default=Now())
    is_in_use = models.BooleanField(_("in use"), default=True)

    readers = QUALITY_STAFF

    class Meta:
        verbose_name = _("sentence encoder")
        verbose_name_plural = _("sentence encoders")
        constraints = [
            models.UniqueConstraint(
                fields=["is_in_use"], condition=models.Q(is_in_use=True), name="one_encoder_in_use"
            )
        ]
        triggers = [pgtrigger.ReadOnly(name="frozen", exclude=["is_in_use"])]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def in_use(cls) -> Self | None:
        return cls.objects.filter(is_in_use=True).first()


class ReportVector(models.Model):
    """Derived, and made again if it is lost. It has no foreign key to its case, so it never holds one back."""

    encoder = models.ForeignKey(SentenceEncoder, models.CASCADE, related_name="vectors", db_index=False)
    case_id = models.BigIntegerField()
    text_key = models.CharField(max_length=32)
    """Of the text that was encoded. A report that has since been corrected no longer matches it."""
    vector = models.BinaryField()
    """Half-precision floats."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["encoder", "case_id"], name="one_vector_per_report")]

    def __str__(self) -> str:
        return self.text_key
