"""What a product's grading models learn from."""

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext_lazy as _

from apps.inspections.models import InspectionCard
from apps.products.models import Characteristic, Product, Stage
from apps.products.models.specification import number_as_written
from frame.records.models import Record
from frame.records.roles import QUALITY_STAFF, Role


class GradingSetup(Record):
    """A change here reaches only later fits: a model version keeps the inputs and classes that it learned."""

    class Classes(models.TextChoices):
        LATER_LIMIT = "later_limit", _("A limit on a later result, for early warning")
        VERDICT = "verdict", _("The card's verdict: pass or fail")
        DISPOSITION = "disposition", _("The batch's disposition: released or rejected")
        REVIEWER = "reviewer", _("The rating that a reviewer gave: good, acceptable or poor")
        CHOICE = "choice", _("A choice characteristic, such as a defect type")

    name = models.CharField(
        _("name"), max_length=100, help_text=_("Shown beside each prediction, such as “Low dissolution”.")
    )
    product = models.ForeignKey(Product, models.PROTECT, verbose_name=_("product"), related_name="+")
    stage = models.CharField(
        _("card to predict from"),
        max_length=10,
        choices=Stage.choices,
        help_text=_(
            "A batch gets its prediction when this card is complete. For early warning, choose an early one."
        ),
    )
    classes = models.CharField(_("classes come from"), max_length=12, choices=Classes.choices)
    outcome = models.ForeignKey(
        Characteristic,
        models.PROTECT,
        verbose_name=_("result to predict"),
        null=True,
        blank=True,
        related_name="+",
    )
    outcome_stage = models.CharField(_("its stage"), max_length=10, choices=Stage.choices, blank=True)
    lower = number_as_written(_("poor below"), _("It may be tighter than the specification."))
    upper = number_as_written(_("poor above"))
    good_answer = models.CharField(
        _("good answer"),
        max_length=200,
        blank=True,
        help_text=_("Every other answer is then poor. Leave it empty where none is, as with part families."),
    )
    starts_on = models.DateField(
        _("learn from batches made from"), null=True, blank=True, help_text=_("Empty: from the first.")
    )
    ends_on = models.DateField(
        _("learn from batches made until"),
        null=True,
        blank=True,
        help_text=_("Empty: up to the day of each fit, and new cards lead to a fresh candidate each week."),
    )
    inputs = ArrayField(models.TextField(), verbose_name=_("inputs"))

    readers = QUALITY_STAFF
    named_with = ("product",)
    contributors = (Role.ANALYST, Role.QA)

    class Meta:
        verbose_name = _("prediction set-up")
        verbose_name_plural = _("prediction set-ups")
        constraints = [
            models.UniqueConstraint(
                fields=["product", "name"],
                name="grading_name_per_product",
                violation_error_message=_("This product already has a prediction set-up of this name."),
                violation_error_code="duplicate",
            ),
            models.CheckConstraint(
                condition=Q(ends_on__gte=F("starts_on")) | Q(starts_on=None) | Q(ends_on=None),
                name="grading_period_runs_forward",
                violation_error_message=_("The period cannot end before it starts."),
            ),
        ]
        triggers = [pgtrigger.ReadOnly(name="identity", fields=["product", "stage", "classes"])]

    def __str__(self) -> str:
        return f"{self.name} ({self.product.code})"

    @property
    def cards(self) -> models.QuerySet[InspectionCard]:
        return InspectionCard.objects.filter(batch__product=self.product_id, stage=self.stage)

    @property
    def outcome_key(self) -> str:
        return f"{self.outcome_stage}:{self.outcome.code}" if self.outcome else ""

    @property
    def has_outcome(self) -> bool:
        """Whether the classes come from one characteristic."""
        return self.classes in (self.Classes.LATER_LIMIT, self.Classes.CHOICE)
