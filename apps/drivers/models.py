"""A study of what drives a result, and its use as evidence."""

from datetime import timedelta
from functools import cached_property
from typing import Any

import pgtrigger
from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Nonconformance
from apps.capa.models.analysis import while_investigating
from apps.capa.models.nonconformance import person
from apps.drivers.stored import Outcome
from apps.products.models import Batch, Characteristic, Product, Stage
from frame.model_versions.models import PendingWork
from frame.records.acting import acting, system_user
from frame.records.models import Record, StoredFile
from frame.records.roles import Role

READERS = (Role.REPORTER, Role.ANALYST, Role.QA, Role.AUDITOR)
"""A reporter may own an investigation, and must be able to read its evidence."""


def _optional(model: Any, label: Any, related_name: str = "+") -> Any:
    return models.ForeignKey(
        model, models.PROTECT, verbose_name=label, null=True, blank=True, related_name=related_name
    )


class Study(PendingWork, Record):
    """It keeps the data that it read beside what it found, and neither changes afterwards."""

    characteristic = models.ForeignKey(
        Characteristic, models.PROTECT, verbose_name=_("result"), related_name="driver_studies"
    )
    stage = models.CharField(_("stage"), max_length=10, choices=Stage.choices)
    other_products = models.ManyToManyField(
        Product, verbose_name=_("further products"), blank=True, related_name="+"
    )
    starts_on = models.DateField(_("batches made from"), null=True, blank=True)
    ends_on = models.DateField(_("batches made until"), null=True, blank=True)
    with_same_stage = models.BooleanField(
        _("the other results of the same stage are factors too"),
        default=False,
        help_text=_("They are usually left out, since they share its causes and are not causes themselves."),
    )
    batch = _optional(Batch, _("batch in question"))
    nonconformance = _optional(Nonconformance, _("asked from"), "driver_studies")
    requested_by = person(_("asked for by"), null=False)
    requested_at = models.DateTimeField(_("asked for"), db_default=Now())
    summary = models.TextField(_("finding"), blank=True)
    file = _optional(StoredFile, _("SHA-256 of the data and findings"))

    lease = timedelta(minutes=15)
    readers = READERS
    named_with = ("characteristic__product",)
    unaudited = PendingWork.BOOKKEEPING
    tones = {"done": "good", "failed": "bad", "pending": "plain", "running": "warn"}

    class Meta(PendingWork.Meta):
        verbose_name = _("study of drivers")
        verbose_name_plural = _("studies of drivers")
        triggers = [
            pgtrigger.Protect(
                name="frozen", operation=pgtrigger.Update, condition=pgtrigger.Q(old__status="done")
            )
        ]

    def __str__(self) -> str:
        return gettext("Study %(number)d: what drives %(result)s?") % {
            "number": self.pk,
            "result": self.characteristic,
        }

    def writing(self) -> Any:
        return acting(system_user("drivers"))

    @cached_property
    def outcome(self) -> Outcome | None:
        return Outcome.model_validate_json(self.file.read()) if self.file else None


class Citation(Record):
    """A finished study, attached to an investigation."""

    nonconformance = models.ForeignKey(
        Nonconformance, models.PROTECT, verbose_name=_("nonconformance"), related_name="cited_studies"
    )
    study = models.ForeignKey(Study, models.PROTECT, verbose_name=_("study"), related_name="citations")
    attached_by = person(_("attached by"), null=False)

    readers = READERS
    part_of = "nonconformance"
    named_with = ("study__characteristic__product",)
    deletable = True

    class Meta:
        verbose_name = _("attached study")
        verbose_name_plural = _("attached studies")
        constraints = [
            models.UniqueConstraint(
                fields=["nonconformance", "study"],
                name="study_attached_once",
                violation_error_message=_("This study is attached to it already."),
            )
        ]
        triggers = [while_investigating("A study is attached or removed only during an investigation")]

    def __str__(self) -> str:
        return str(self.study)
