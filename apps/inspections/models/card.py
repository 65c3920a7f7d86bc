"""The card that holds a batch's results at one stage, or a sample's."""

from typing import Any

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.inspections.models.sample import Sample
from apps.products.models import Batch
from apps.products.models.specification import SAMPLE, STAGES_AND_SAMPLE
from frame.records.models import Record, User, content_of
from frame.records.roles import Role


class Verdict(models.TextChoices):
    PASS = "pass", _("Pass")
    FAIL = "fail", _("Fail")
    UNDETERMINED = "undetermined", _("Undetermined")


class CardVerdict(models.TextChoices):
    PASS = "pass", _("Pass")
    FAIL = "fail", _("Fail")
    UNDETERMINED = "undetermined", _("Undetermined")
    INCOMPLETE = "incomplete", _("Incomplete")


VERDICT_TONES = {"pass": "good", "fail": "bad", "undetermined": "warn", "incomplete": "plain"}


def reference(model: Any, label: Any, related_name: str = "+", **options: Any) -> Any:
    """A foreign key that Postgres does not check row by row, which would cost more than storing the row.

    What it points to is a record, and Postgres refuses to delete those.
    """
    options = {"db_constraint": False, "db_index": False, "blank": options.get("null", False)} | options
    return models.ForeignKey(model, models.PROTECT, verbose_name=label, related_name=related_name, **options)


class InspectionCard(Record):
    class Status(models.TextChoices):
        OPEN = "open", _("Not yet reviewed")
        REVIEWED = "reviewed", _("Reviewed")
        CHANGED = "changed", _("Changed since its review")
        HISTORY = "history", _("History from another system")

    batch: Any = models.ForeignKey(
        Batch,
        models.PROTECT,
        verbose_name=_("batch"),
        related_name="cards",
        db_index=False,
        null=True,
        blank=True,
    )
    sample: Any = models.ForeignKey(
        Sample,
        models.PROTECT,
        verbose_name=_("sample record"),
        related_name="cards",
        db_index=False,
        null=True,
        blank=True,
    )
    stage = models.CharField(_("stage"), max_length=10, choices=STAGES_AND_SAMPLE)
    status = models.CharField(_("review"), max_length=10, choices=Status.choices, default=Status.OPEN)
    verdict = models.CharField(
        _("verdict"), max_length=12, choices=CardVerdict.choices, default=CardVerdict.INCOMPLETE
    )
    is_complete = models.BooleanField(_("complete"), default=False)
    needs_confirmation = models.BooleanField(_("has values to confirm or correct"), default=False)
    needs_assessment = models.BooleanField(_("has results for QA to assess"), default=False)
    reviewed_by = models.ForeignKey(
        User,
        models.PROTECT,
        verbose_name=_("last reviewed by"),
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
    )
    reviewed_on = models.DateField(_("reviewed"), null=True, blank=True)
    reviewed_through = models.ForeignKey(
        "Result",
        models.PROTECT,
        verbose_name=_("last result reviewed"),
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
    )
    author_marks = ArrayField(models.TextField(), default=list, blank=True, editable=False)
    """Who had a hand in what awaits review, as `marks` writes it. It only fills the queues: the results decide."""

    named_with = ("batch__product", "sample")
    part_of = "batch"
    gathers_references = True
    unaudited = ("author_marks",)
    unsigned = ("verdict", "is_complete", "needs_confirmation", "needs_assessment")
    contributors = (Role.ANALYST, Role.QA)
    tones = VERDICT_TONES | {Status.REVIEWED: "good", Status.CHANGED: "warn", Status.OPEN: "plain"}

    class Meta:
        verbose_name = _("inspection card")
        verbose_name_plural = _("inspection cards")
        indexes = [
            models.Index(
                fields=["id"],
                condition=Q(status__in=["open", "changed"], is_complete=True),
                name="card_to_review",
            ),
            models.Index(
                fields=["id"],
                condition=Q(status__in=["open", "changed"], is_complete=False),
                name="card_to_complete",
            ),
            models.Index(fields=["id"], condition=Q(needs_confirmation=True), name="card_to_confirm"),
            models.Index(fields=["id"], condition=Q(needs_assessment=True), name="card_to_assess"),
            # Postgres looks here for each result that leaves with a withdrawn import.
            models.Index(
                fields=["reviewed_through"], condition=~Q(reviewed_through=None), name="card_reviewed_through"
            ),
        ]
        constraints = [
            models.UniqueConstraint(fields=["batch", "stage"], name="one_card_per_stage"),
            models.UniqueConstraint(fields=["sample"], condition=~Q(sample=None), name="one_card_per_sample"),
            models.CheckConstraint(
                condition=Q(batch=None, sample__isnull=False, stage=SAMPLE)
                | Q(~Q(stage=SAMPLE), batch__isnull=False, sample=None),
                name="card_of_a_batch_or_a_sample",
            ),
            models.CheckConstraint(
                condition=~Q(status="reviewed") | Q(is_complete=True, reviewed_by__isnull=False),
                name="reviewed_card_is_complete",
            ),
        ]
        triggers = [
            pgtrigger.ReadOnly(name="identity", fields=["batch", "sample", "stage"]),
            pgtrigger.Protect(
                name="locked",
                operation=pgtrigger.Update,
                condition=pgtrigger.Condition(
                    "OLD.status = 'reviewed' AND NEW.status <> 'changed' AND "
                    "to_jsonb(OLD) - 'needs_confirmation' - 'needs_assessment' - 'author_marks' <> "
                    "to_jsonb(NEW) - 'needs_confirmation' - 'needs_assessment' - 'author_marks'"
                ),
            ),
        ]

    def __str__(self) -> str:
        return str(self.sample) if self.sample_id else f"{self.batch}, {self.get_stage_display().lower()}"

    @property
    def subject(self) -> Batch | Sample:
        """What was tested."""
        return self.sample if self.sample_id else self.batch

    @property
    def is_locked(self) -> bool:
        return self.status == self.Status.REVIEWED

    def signed_content(self) -> dict[str, Any]:
        reportable = self.reportables.order_by("characteristic_id")
        return super().signed_content() | {
            "results": content_of(self.results.all()),
            "reportable": list(reportable.values("characteristic_id", "limit_id", "text", "verdict")),
        }

    def lock(self) -> None:
        """A card and all that is on it change only under the lock of their batch or sample."""
        if self.sample_id:
            Sample.lock_all([self.sample_id])
        elif self.batch_id:
            Batch.lock_all([self.batch_id])
        self.refresh_from_db()
