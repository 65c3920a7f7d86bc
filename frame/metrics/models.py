import pgtrigger
from django.core.validators import MinValueValidator
from django.db import models
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from frame.metrics.kinds import Metric, Rate
from frame.records.refusals import Refused
from frame.records.roles import QUALITY_STAFF
from frame.site.models import Setting


class Target(Setting):
    metric = models.CharField(
        _("metric"),
        max_length=100,
        unique=True,
        choices=Metric.choices,
        error_messages={"unique": _("This metric has a target already. Change that one.")},
    )
    value = models.DecimalField(
        _("target"),
        max_digits=8,
        decimal_places=1,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text=_(
            "The worst value that still meets it: a percentage, days or a count. "
            "A count of a period is set for one month. Leave it empty for no target."
        ),
    )

    readers = QUALITY_STAFF

    class Meta:
        verbose_name = _("target")
        verbose_name_plural = _("targets")
        triggers = [pgtrigger.ReadOnly(name="identity", fields=["metric"])]

    def __str__(self) -> str:
        return gettext("Target for “%(metric)s”") % {"metric": self.get_metric_display()}

    def clean(self) -> None:
        if isinstance(Metric.find(self.metric), Rate) and self.value and self.value > 100:
            raise Refused({"value": _("A share is at most 100 %.")})
