"""What a file says of how a batch was made."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from apps.products.models.batch import Batch
from frame.records.models import Record


class ProcessSummary(Record):
    """A figure such as the mean force of the press, or a label such as the shift. Nothing judges it."""

    batch = models.ForeignKey(
        Batch,
        models.PROTECT,
        verbose_name=_("batch"),
        related_name="summaries",
        db_index=False,
        db_constraint=False,
    )
    name = models.CharField(_("name"), max_length=200)
    unit = models.CharField(_("unit"), max_length=30, blank=True)
    text = models.CharField(_("value"), max_length=200)
    number = models.FloatField(_("as a number"), null=True, blank=True)
    """A label has none, although it may be written in digits."""

    part_of = "batch"
    append_only = True

    class Meta:
        verbose_name = _("process summary")
        verbose_name_plural = _("process summaries")
        constraints = [models.UniqueConstraint(fields=["batch", "name"], name="one_summary_per_name")]

    def __str__(self) -> str:
        return f"{self.name}: {self.text} {self.unit}".strip()
