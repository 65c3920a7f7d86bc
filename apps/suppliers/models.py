from typing import Any

import pgtrigger
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce, Upper
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from qms import sdk

STAFF = (sdk.Role.ANALYST, sdk.Role.QA)


def _material() -> Any:
    has_lots = ~Q(kind="programme")
    return models.ForeignKey(
        sdk.Product, models.PROTECT, verbose_name=_("material"), related_name="+", limit_choices_to=has_lots
    )


def lock_open_lots(supplier_id: int | None, material_id: int) -> None:
    """Keep a release from overtaking a change that bears on it."""
    lots = Receipt.objects.filter(
        supplier=supplier_id, batch__product=material_id, batch__status="in_progress"
    )
    sdk.Batch.lock_all(list(lots.values_list("batch", flat=True)))


class Supplier(sdk.Record):
    code = models.CharField(
        _("code"),
        max_length=60,
        unique=True,
        validators=[sdk.validate_code],
        help_text=_("How files and other systems name it. It cannot be changed later."),
    )
    name = models.CharField(_("name"), max_length=200)
    address = models.TextField(_("site and contact"), max_length=10_000, blank=True)
    notice_days = models.PositiveSmallIntegerField(
        _("days of notice"),
        default=60,
        validators=[MaxValueValidator(730)],
        help_text=_("How long before a qualification expires it appears in the queue."),
    )

    code_field = "code"
    contributors = STAFF

    class Meta:
        verbose_name = _("supplier")
        verbose_name_plural = _("suppliers")
        ordering = ["code"]
        constraints = [
            models.UniqueConstraint(
                Upper("code"),
                name="supplier_code_in_any_case",
                violation_error_message=_("This code is taken."),
            )
        ]
        triggers = [pgtrigger.ReadOnly(name="identity", fields=["code"])]

    def __str__(self) -> str:
        return self.code if self.name == self.code else f"{self.code} {self.name}"


class Qualification(sdk.Approvable):
    class Status(models.TextChoices):
        DRAFT = "draft", _("Draft")
        APPROVED = "approved", _("Approved")
        REPLACED = "replaced", _("Replaced")
        WITHDRAWN = "withdrawn", _("Withdrawn")
        CANCELLED = "cancelled", _("Cancelled")

    supplier = models.ForeignKey(
        Supplier, models.PROTECT, verbose_name=_("supplier"), related_name="qualifications"
    )
    material = _material()
    valid_until = models.DateField(_("valid until"))
    basis = models.TextField(
        _("basis"),
        max_length=10_000,
        help_text=_("Such as the audit, the quality agreement and the lots tested."),
    )
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.DRAFT)
    approved_on = models.DateField(_("approved"), null=True, blank=True)
    ended_on = models.DateField(_("replaced or withdrawn"), null=True, blank=True)

    part_of = "supplier"
    named_with = ("supplier", "material")
    contributors = STAFF
    tones = sdk.Approvable.tones | {Status.REPLACED: "plain", Status.WITHDRAWN: "bad"}

    class Meta:
        verbose_name = _("qualification")
        verbose_name_plural = _("qualifications of suppliers")
        constraints = [
            models.UniqueConstraint(
                fields=["supplier", "material", "status"],
                condition=Q(status__in=["draft", "approved"]),
                name="one_draft_and_one_approved_qualification",
            )
        ]
        triggers = [
            pgtrigger.Protect(
                name="locked",
                operation=pgtrigger.Update,
                condition=pgtrigger.Condition(
                    "OLD.status <> 'draft' AND "
                    "to_jsonb(OLD) - 'status' - 'ended_on' <> to_jsonb(NEW) - 'status' - 'ended_on'"
                ),
            )
        ]

    def __str__(self) -> str:
        names = {"supplier": self.supplier.code, "material": self.material.code, "day": self.valid_until}
        return gettext("%(supplier)s for %(material)s, until %(day)s") % names

    @property
    def has_expired(self) -> bool:
        return self.status == self.Status.APPROVED and self.valid_until < timezone.localdate()

    def lock(self) -> None:
        lock_open_lots(self.supplier_id, self.material_id)
        self.supplier.lock()
        super().lock()


class Severity(models.TextChoices):
    NORMAL = "normal", _("Normal")
    TIGHTENED = "tightened", _("Tightened")
    REDUCED = "reduced", _("Reduced")


SEVERITY_TONES = {"normal": "plain", "tightened": "warn", "reduced": "good", "stopped": "bad"}


class Scheme(sdk.Record):
    """How strictly one supplier's lots of one material are sampled. Lots with no supplier have one too."""

    supplier = models.ForeignKey(
        Supplier, models.PROTECT, verbose_name=_("supplier"), null=True, blank=True, related_name="schemes"
    )
    material = _material()
    status = models.CharField(
        _("inspection"),
        max_length=10,
        choices=[*Severity.choices, ("stopped", _("Acceptance stopped"))],
        default=Severity.NORMAL,
    )
    accepted_in_a_row = models.PositiveIntegerField(_("lots accepted in a row"), default=0)
    started_as = models.CharField(
        _("last set to"), max_length=10, choices=Severity.choices, default=Severity.NORMAL
    )
    started_at = models.DateTimeField(_("last set"), null=True, blank=True)
    """The status follows from QA's last decision and the lots inspected since, so that a correction undoes a switch."""

    named_with = ("supplier", "material")
    contributors = STAFF
    tones = SEVERITY_TONES

    class Meta:
        verbose_name = _("sampling scheme")
        verbose_name_plural = _("sampling schemes")
        constraints = [
            models.UniqueConstraint(
                "material",
                Coalesce("supplier", 0, output_field=models.BigIntegerField()),
                name="one_scheme_per_source",
            )
        ]

    def __str__(self) -> str:
        if self.supplier is None:
            return gettext("%(material)s, made here") % {"material": self.material.code}
        return gettext("%(material)s from %(supplier)s") % {
            "material": self.material.code,
            "supplier": self.supplier.code,
        }

    @property
    def severity(self) -> str:
        """That of the next lot. Once acceptance has stopped, lots can still be inspected."""
        return Severity.TIGHTENED if self.status == "stopped" else self.status

    def lock_for(self, arguments: dict[str, Any]) -> None:
        lock_open_lots(self.supplier_id, self.material_id)
        self.lock()


class Receipt(sdk.Record):
    """Where a lot came from, how large it is, and what its sample came to."""

    class Outcome(models.TextChoices):
        ACCEPTED = "accepted", _("Accepted")
        MARGINAL = "marginal", _("Accepted, between the two numbers")
        REJECTED = "rejected", _("Not accepted")

    batch = models.OneToOneField(sdk.Batch, models.PROTECT, verbose_name=_("lot"), related_name="receipt")
    supplier = models.ForeignKey(
        Supplier,
        models.PROTECT,
        verbose_name=_("supplier"),
        null=True,
        blank=True,
        related_name="receipts",
        help_text=_("Leave it empty for a lot that was made here."),
    )
    supplier_lot = models.CharField(_("supplier's lot number"), max_length=100, blank=True)
    received_on = models.DateField(_("received"), default=timezone.localdate, db_index=True)
    units = models.PositiveIntegerField(
        _("lot size in units"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text=_("Needed where a test has a sampling plan."),
    )
    scheme = models.ForeignKey(
        Scheme, models.PROTECT, verbose_name=_("sampling scheme"), related_name="receipts"
    )
    severity = models.CharField(
        _("inspection"), max_length=10, choices=Severity.choices, default=Severity.NORMAL
    )
    is_counted = models.BooleanField(_("has a count"), default=False)
    """Until then its severity follows the scheme's."""
    outcome = models.CharField(_("sample"), max_length=10, choices=Outcome.choices, blank=True)
    inspected_at = models.DateTimeField(_("inspected"), null=True, blank=True)

    part_of = "batch"
    named_with = ("batch__product",)
    contributors = STAFF
    tones = SEVERITY_TONES | {Outcome.ACCEPTED: "good", Outcome.MARGINAL: "warn", Outcome.REJECTED: "bad"}

    class Meta:
        verbose_name = _("received lot")
        verbose_name_plural = _("received lots")
        indexes = [
            models.Index(fields=["scheme", "inspected_at"], name="receipt_by_inspection"),
            *sdk.word_indexes("receipt", "supplier_lot"),
        ]
        triggers = [pgtrigger.ReadOnly(name="identity", fields=["batch"])]

    def __str__(self) -> str:
        return gettext("Receipt of %(lot)s") % {"lot": self.batch}

    def lock(self) -> None:
        sdk.Batch.lock_all([self.batch_id])
        super().lock()

    def plans(self) -> list[tuple[sdk.Limit, Any]]:
        """Return each sampled test with its plan, or none if the lot's size is not known."""
        if not self.units:
            return []
        limits = (
            sampled_limits()
            .filter(specification=self.batch.specification_id)
            .select_related("characteristic")
        )
        return [(limit, sdk.Lot(self.units, self.severity).plan_for(limit)) for limit in limits]


def sampled_limits() -> models.QuerySet[sdk.Limit]:
    return sdk.Limit.objects.filter(rule=sdk.Limit.Rule.SAMPLING)
