from decimal import Decimal
from typing import Any

import pgtrigger
from django.core.validators import MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.complaints.models.fields import past_day, source_system
from qms import sdk


class Standing(models.TextChoices):
    """Of a line that is never changed: a wrong one is cancelled, and recorded anew."""

    RECORDED = "recorded", _("Recorded")
    CANCELLED = "cancelled", _("Cancelled")


def quantity(**options: Any) -> Any:
    smallest = MinValueValidator(Decimal("0.001"))
    return models.DecimalField(
        _("quantity"), max_digits=15, decimal_places=3, validators=[smallest], **options
    )


def amount(number: Decimal | None, unit: str = "") -> str:
    return "" if number is None else f"{number.normalize():f} {unit}".strip()


class Consignee(sdk.Record):
    code = models.CharField(
        _("code"), max_length=60, unique=True, help_text=_("As the shipping system has it.")
    )
    name = models.CharField(_("name"), max_length=200)
    contact = models.TextField(_("address, phone and e-mail"), max_length=1000, blank=True)
    country = models.CharField(_("country"), max_length=100, blank=True)

    code_field = "code"

    class Meta:
        verbose_name = _("consignee")
        verbose_name_plural = _("consignees")

    def __str__(self) -> str:
        return f"{self.name} ({sdk.as_written(self.code)})"

    @staticmethod
    def code_for(text: str) -> str:
        return sdk.as_stored(text.strip().upper())


class Shipment(sdk.Record):
    """One line of a delivery note: a quantity of one batch that went to one consignee."""

    reference = models.CharField(_("delivery note"), max_length=100)
    batch = models.ForeignKey(sdk.Batch, models.PROTECT, verbose_name=_("batch"), related_name="+")
    consignee = models.ForeignKey(Consignee, models.PROTECT, verbose_name=_("consignee"), related_name="+")
    shipped_on = past_day(_("shipped"))
    quantity = quantity()
    unit = models.CharField(_("unit"), max_length=30, help_text=_("Such as packs. One batch has one unit."))
    status = models.CharField(_("status"), max_length=10, choices=Standing.choices, default=Standing.RECORDED)
    source_system = source_system()

    tones = {"cancelled": "plain"}

    class Meta:
        verbose_name = _("shipment")
        verbose_name_plural = _("shipments")
        constraints = [
            models.UniqueConstraint(
                fields=["reference", "batch", "consignee"],
                condition=Q(status="recorded"),
                name="shipped_once",
            ),
            models.CheckConstraint(condition=Q(quantity__gt=0), name="something_was_shipped"),
        ]
        triggers = [pgtrigger.ReadOnly(name="as_sent", exclude=["status"])]

    def __str__(self) -> str:
        return self.reference

    @classmethod
    def recorded(cls) -> models.QuerySet["Shipment"]:
        return cls.objects.filter(status=Standing.RECORDED)

    @property
    def amount(self) -> str:
        return amount(self.quantity, self.unit)

    def lock(self) -> None:
        sdk.Batch.lock_all([self.batch_id])
        super().lock()
