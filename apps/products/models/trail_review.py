"""The review of a batch's audit trail that a release includes."""

from typing import Any

from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from apps.products.models.batch import Batch
from frame.records.fields import long_text, person
from frame.records.models import Record


class TrailReview(Record):
    """What the signer was shown, in the words of that day. The release's signature covers it."""

    batch = models.ForeignKey(Batch, models.PROTECT, verbose_name=_("batch"), related_name="trail_reviews")
    reviewed_by = person(_("reviewed by"), null=False)
    full_name = models.CharField(_("name"), max_length=200, default="")
    reviewed_at = models.DateTimeField(_("time"), db_default=Now())
    entries = models.IntegerField(_("audit entries"))
    last_entry = models.BigIntegerField(_("last audit entry"))
    exceptions = models.JSONField(_("exceptions"), blank=True)
    comment = long_text(_("comment"))

    named_with = ("batch__product",)
    part_of = "batch"
    append_only = True

    class Meta:
        verbose_name = _("audit trail review")
        verbose_name_plural = _("audit trail reviews")

    def __str__(self) -> str:
        return _("Audit trail review of %(batch)s") % {"batch": self.batch}

    def get_absolute_url(self) -> str:
        return Batch(pk=self.batch_id).get_absolute_url()

    @classmethod
    def in_words(cls, field: str, value: Any) -> Any:
        return [f"{kind['label']} ({kind['count']})" for kind in value] if field == "exceptions" else value
