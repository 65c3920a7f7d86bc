"""Versions of a product's limits."""

import re
from decimal import Decimal
from functools import cached_property
from typing import Any

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from analytics.sampling.plans import AQLS, LEVELS
from apps.products.models.product import Characteristic, Product
from frame.records.models import Record, content_of
from frame.records.roles import Role
from frame.workflow.approval import Approvable

HIGHEST_SHARE = 150
"""In % of the label claim. No unit holds or releases more."""
SIGNED_UNITS = re.compile(r"[°º℃℉].*|deg.*|C|F|[mµμ]?V|dB|log.*|[hkM]?Pa|m?bar ?g?|psig?")
"""Units in which a true value may be negative: temperature, rotation, potential, logarithms and gauge pressure."""


class Stage(models.TextChoices):
    INCOMING = "incoming", _("Incoming")
    IN_PROCESS = "in_process", _("In-process")
    RELEASE = "release", _("Release")


SAMPLE = "sample"
"""Stands in the place of a stage on a programme's limits, and on a sample's card."""
STAGES_AND_SAMPLE = [*Stage.choices, (SAMPLE, _("Sample"))]


class Specification(Approvable):
    class Status(models.TextChoices):
        DRAFT = "draft", _("Draft")
        APPROVED = "approved", _("Approved")
        HISTORY = "history", _("History from another system")
        CANCELLED = "cancelled", _("Cancelled")

    product = models.ForeignKey(
        Product, models.PROTECT, verbose_name=_("product"), related_name="specifications"
    )
    version = models.PositiveIntegerField(_("version"))
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.DRAFT)
    effective_on = models.DateField(_("effective from"), null=True, blank=True)
    change = models.TextField(_("what changes, and why"), blank=True, max_length=10_000)
    product_name = models.CharField(
        _("product's name"),
        max_length=200,
        blank=True,
        help_text=_("Only to rename the product. Batches of earlier versions keep the earlier name."),
    )

    named_with = ("product",)
    contributors = (Role.ANALYST, Role.QA)
    tones = Approvable.tones | {Status.HISTORY: "plain"}

    class Meta:
        verbose_name = _("specification")
        verbose_name_plural = _("specifications")
        constraints = [
            models.UniqueConstraint(fields=["product", "version"], name="specification_version_per_product"),
            models.CheckConstraint(
                condition=~Q(status="approved", effective_on=None), name="approved_specification_has_a_date"
            ),
        ]
        triggers = [
            pgtrigger.Protect(
                name="locked", operation=pgtrigger.Update, condition=~pgtrigger.Q(old__status="draft")
            )
        ]

    def __str__(self) -> str:
        return f"{self.product.code} v{self.version}"

    @property
    def is_locked(self) -> bool:
        return not self.is_draft

    @classmethod
    def replaced(cls) -> Exists:
        """Match the approved versions that a later one has replaced for new batches."""
        later = cls.objects.filter(product=OuterRef("product"), version__gt=OuterRef("version"))
        return Exists(later.filter(status=cls.Status.APPROVED, effective_on__lte=timezone.localdate()))

    def lock(self) -> None:
        """The product comes first, so that its characteristics do not change under a signature."""
        self.product.lock()
        super().lock()

    @property
    def stages(self) -> list[Stage]:
        """The stages for which a batch needs a card."""
        used = {limit.stage for limit in self.limits.all()}
        return [stage for stage in Stage if stage in used]

    def rests_on(self) -> list[Any]:
        return list(Product.objects.filter(specifications=self.pk).only("pk"))

    def signed_content(self) -> dict[str, Any]:
        measured = self.limits.order_by("pk").values("characteristic__code", "characteristic__unit")
        return super().signed_content() | {
            "limits": content_of(self.limits.all()),
            "measured": list(measured),
        }


def number_as_written(label: Any, help_text: Any = "") -> models.CharField:
    """`98.0` and `98` are different limits, so a limit is text."""
    plain_decimal = RegexValidator(
        r"^-?[0-9]+(\.[0-9]+)?\Z", _("Write a plain number with a point, such as 95.0.")
    )
    return models.CharField(label, max_length=20, blank=True, validators=[plain_decimal], help_text=help_text)


class Limit(Record):
    """How one characteristic is tested and judged at one stage. With no limits, it is only reported."""

    class Rule(models.TextChoices):
        EACH = "each", _("Each value within the limits")
        MEAN = "mean", _("The mean, and each preparation, within the limits")
        DISSOLUTION = "dissolution", _("Dissolution, USP <711>: 6, 12 or 24 units")
        UNIFORMITY = "uniformity", _("Uniformity of dosage units, USP <905>: 10 or 30 units")
        SAMPLING = "sampling", _("Defects in a sample, by a plan for the lot's size")

    class BelowLimit(models.TextChoices):
        ZERO = "zero", _("As zero")
        HALF = "half", _("As half of their bound")
        BOUND = "bound", _("As their bound")

    specification = models.ForeignKey(
        Specification, models.PROTECT, verbose_name=_("specification"), related_name="limits"
    )
    characteristic = models.ForeignKey(
        Characteristic, models.PROTECT, verbose_name=_("characteristic"), related_name="limits"
    )
    test_name = models.CharField(
        _("test's name"),
        max_length=200,
        blank=True,
        help_text=_("Only to rename the test. Batches of earlier versions keep the earlier name."),
    )
    stage = models.CharField(_("stage"), max_length=10, choices=STAGES_AND_SAMPLE, default=Stage.RELEASE)
    method = models.CharField(_("method"), max_length=200, blank=True)
    lower = number_as_written(_("lower limit"), _("A result is rounded to the decimals that you write here."))
    upper = number_as_written(_("upper limit"))
    excludes_lower = models.BooleanField(
        _("the lower limit itself fails"), default=False, help_text=_("For a limit such as > 80.")
    )
    excludes_upper = models.BooleanField(
        _("the upper limit itself fails"), default=False, help_text=_("For a limit such as < 0.25.")
    )
    alert_lower = number_as_written(_("lower alert limit"), _("Beyond it a passing result is out of trend."))
    alert_upper = number_as_written(_("upper alert limit"))
    possible_lower = number_as_written(
        _("lowest possible value"),
        _("A passing value below it must be corrected or confirmed. For an amount it is 0 by default."),
    )
    possible_upper = number_as_written(
        _("highest possible value"), _("For a percentage it is 150 by default.")
    )
    accepted = ArrayField(
        models.CharField(max_length=200),
        verbose_name=_("passing answers"),
        default=list,
        blank=True,
        help_text=_("For a choice, one to a line."),
    )
    rule = models.CharField(_("rule"), max_length=12, choices=Rule.choices, default=Rule.EACH)
    replicates = models.PositiveSmallIntegerField(
        _("replicates"),
        default=1,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
        help_text=_("Dissolution and uniformity set their own number."),
    )
    q = number_as_written(_("Q"), _("For dissolution: the monograph's Q, in % of the label claim."))
    uniformity_target = number_as_written(
        _("target content"), _("For uniformity: the approved T, if it is not 100 %.")
    )
    aql = models.CharField(
        _("AQL"),
        max_length=5,
        blank=True,
        choices=[(aql, aql) for aql in AQLS],
        help_text=_("For a sampling plan: the acceptable quality level of this class of defect, in %."),
    )
    inspection_level = models.CharField(
        _("inspection level"),
        max_length=3,
        blank=True,
        choices=[(level, level) for level in LEVELS],
        help_text=_("For a sampling plan. II is usual."),
    )
    lod = number_as_written(_("limit of detection"), _("“ND” is judged as below this."))
    loq = number_as_written(_("limit of quantitation"), _("“<LOQ” is judged as below this."))
    formula = models.CharField(
        _("formula"),
        max_length=500,
        blank=True,
        help_text=_("For a calculated one, such as impurity_a + impurity_b."),
    )
    below_limit = models.CharField(
        _("inputs below a limit count"), max_length=5, choices=BelowLimit.choices, default=BelowLimit.BOUND
    )

    named_with = ("characteristic",)
    part_of = "specification"
    deletable = True

    class Meta:
        verbose_name = _("limit")
        verbose_name_plural = _("limits")
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["specification", "characteristic", "stage"],
                name="one_limit_per_stage",
                violation_error_message=_("This characteristic already has limits at this stage."),
                violation_error_code="duplicate",
            )
        ]
        triggers = [
            pgtrigger.Trigger(
                name="locked",
                when=pgtrigger.Before,
                operation=pgtrigger.Insert | pgtrigger.Update | pgtrigger.Delete,
                func="""
                    IF EXISTS (
                        SELECT FROM products_specification
                        WHERE id IN (OLD.specification_id, NEW.specification_id) AND status <> 'draft'
                    ) THEN RAISE EXCEPTION 'Only the limits of a draft specification can change'; END IF;
                    RETURN coalesce(NEW, OLD);
                """,
            )
        ]

    def __str__(self) -> str:
        return f"{self.name}, {self.get_stage_display().lower()}"

    def lock(self) -> None:
        self.specification.lock()
        super().lock()

    @property
    def name(self) -> str:
        """The test's name in this version. Approval fixes it."""
        return self.test_name or self.characteristic.name

    @cached_property
    def possible_range(self) -> tuple[Decimal, Decimal]:
        """The lowest and the highest value that can be true. Either may be infinite."""
        written = (self.lower, self.alert_lower, self.alert_upper, self.upper)
        limits, unit = [Decimal(text) for text in written if text], self.characteristic.unit.strip()
        is_share = bool(self.q) or self.rule == self.Rule.UNIFORMITY or unit.startswith("%")
        is_amount = (
            self.characteristic.kind == Characteristic.Kind.NUMERIC
            and bool(is_share or unit or limits)
            and not SIGNED_UNITS.fullmatch(unit)
            and min(limits, default=0) >= 0
        )
        is_capped = is_amount and is_share and not self.aql and max(limits, default=0) < HIGHEST_SHARE
        return (
            Decimal(self.possible_lower or (0 if is_amount else "-Infinity")),
            Decimal(self.possible_upper or (HIGHEST_SHARE if is_capped else "Infinity")),
        )

    @property
    def requirement(self) -> str:
        """The limits in words, as on a card and a certificate."""
        if self.rule == self.Rule.DISSOLUTION:
            return f"Q = {self.q} %"
        if self.rule == self.Rule.SAMPLING:
            return str(_("AQL %(aql)s, level %(level)s")) % {"aql": self.aql, "level": self.inspection_level}
        if self.rule == self.Rule.UNIFORMITY:
            target = self.uniformity_target and f" (T = {self.uniformity_target} %)"
            return str(_("Acceptance value ≤ 15.0")) + target
        lower = self.lower and f"{'>' if self.excludes_lower else '≥'} {self.lower}"
        upper = self.upper and f"{'<' if self.excludes_upper else '≤'} {self.upper}"
        if lower and upper and not (self.excludes_lower or self.excludes_upper):
            bounds = f"{self.lower}–{self.upper}"
        elif lower or upper:
            bounds = ", ".join(filter(None, (lower, upper)))
        else:
            return " / ".join(self.accepted) or str(_("Report the result"))
        return f"{bounds} {self.characteristic.unit}".strip()
