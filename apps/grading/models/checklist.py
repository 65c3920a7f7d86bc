"""Checklist cards whose weights come from their design, and not from data."""

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from analytics.discriminant.card_design import CardDesign
from apps.inspections.models import InspectionCard
from apps.products.models import Batch
from frame.records.models import Record, User
from frame.records.roles import QUALITY_STAFF


class ChecklistDesign(Record):
    name = models.CharField(_("name"), max_length=100, unique=True)
    checks = ArrayField(models.PositiveIntegerField(), verbose_name=_("checks at each level"))
    difficulties = ArrayField(models.FloatField(), verbose_name=_("difficulty of each level"))
    correlations = ArrayField(models.TextField(), verbose_name=_("correlations"), default=list, blank=True)
    good_quality = models.FloatField(
        _("quality of a good product"), default=4, help_text=_("On the scale of the difficulties.")
    )
    bad_quality = models.FloatField(_("quality of a bad product"), default=3)
    weights = ArrayField(models.FloatField(), verbose_name=_("points for one check"))
    pass_mark = models.FloatField(_("pass mark"))
    good_score = models.FloatField(_("mean score of a good product"))
    bad_score = models.FloatField(_("mean score of a bad product"))
    distance = models.FloatField(_("Mahalanobis distance"))
    error_probability = models.FloatField(_("error probability"))
    warnings = ArrayField(models.TextField(), verbose_name=_("warnings"), default=list, blank=True)

    readers = QUALITY_STAFF

    class Meta:
        verbose_name = _("card design")
        verbose_name_plural = _("card designs")
        triggers = [
            pgtrigger.Trigger(
                name="fixed_once_used",
                when=pgtrigger.Before,
                operation=pgtrigger.Update,
                func="""
                    IF EXISTS (SELECT FROM grading_checklistscore WHERE design_id = OLD.id) THEN
                        RAISE EXCEPTION 'A design that has scored a card cannot change';
                    END IF;
                    RETURN NEW;
                """,
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def scale(self) -> CardDesign:
        return CardDesign(**{name: getattr(self, name) for name in CardDesign.__dataclass_fields__})


class ChecklistScore(Record):
    """Only its status ever changes: a correction is a new row."""

    class Status(models.TextChoices):
        CURRENT = "current", _("Current")
        OUTDATED = "outdated", _("Out of date: its card has changed")
        REPLACED = "replaced", _("Replaced")
        WITHDRAWN = "withdrawn", _("Withdrawn")

    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.CURRENT)
    card = models.ForeignKey(
        InspectionCard, models.PROTECT, verbose_name=_("card"), null=True, blank=True, related_name="+"
    )
    """Where the checks are results on a card. The score then follows them."""
    replaces = models.OneToOneField(
        "self", models.PROTECT, verbose_name=_("replaces"), null=True, blank=True, related_name="replacement"
    )
    design = models.ForeignKey(
        ChecklistDesign, models.PROTECT, verbose_name=_("design"), related_name="scores"
    )
    batch = models.ForeignKey(
        Batch, models.PROTECT, verbose_name=_("batch"), null=True, blank=True, related_name="checklist_scores"
    )
    item = models.CharField(
        _("what was checked"),
        max_length=200,
        blank=True,
        help_text=_("Such as a sample, or a paper card's number."),
    )
    passed = ArrayField(models.PositiveIntegerField(), verbose_name=_("checks passed at each level"))
    score = models.FloatField(_("score"))
    passes = models.BooleanField(_("above the pass mark"))
    scored_by = models.ForeignKey(User, models.PROTECT, verbose_name=_("scored by"), related_name="+")
    scored_at = models.DateTimeField(_("scored"), db_default=Now())

    readers = QUALITY_STAFF
    named_with = ("design",)

    class Meta:
        verbose_name = _("scored checklist")
        verbose_name_plural = _("scored checklists")
        triggers = [pgtrigger.ReadOnly(name="frozen", exclude=["status"])]

    def __str__(self) -> str:
        return gettext("%(design)s: %(score).1f points") % {"design": self.design, "score": self.score}
