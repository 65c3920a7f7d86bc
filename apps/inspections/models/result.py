"""Results as they were entered, and the one that is reported for each test."""

from typing import Any

import pgtrigger
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now, Upper
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Nonconformance
from apps.inspections.models.card import VERDICT_TONES, InspectionCard, Verdict, reference
from apps.products.models import Characteristic, Limit
from frame.records.models import Listed, Record, User


class OfATest:
    """A row that names a characteristic, and the limit that judged it if there was one."""

    characteristic: Any
    limit: Any

    @property
    def test_name(self) -> str:
        """The name under which it was judged, whatever later versions call the test."""
        return str((self.limit and self.limit.test_name) or self.characteristic.name)


class Result(OfATest, Record):
    """One value, with its verdict on arrival. It never changes: a correction is a new row."""

    class Purpose(models.TextChoices):
        PLANNED = "planned", _("Planned")
        RETEST = "retest", _("Retest")
        EXTRA = "extra", _("Extra")

    card = reference(InspectionCard, _("card"), "results", db_index=True)
    characteristic = reference(Characteristic, _("test"))
    limit = reference(Limit, _("judged by"), null=True)
    value = models.CharField(_("entered"), max_length=200)
    unit = models.CharField(_("unit"), max_length=30, blank=True)
    reported = models.CharField(_("reported"), max_length=200)
    verdict = models.CharField(_("verdict"), max_length=12, choices=Verdict.choices)
    determination = models.SmallIntegerField(_("determination"))
    """The replicates of one run of a test share this number, and only they are ever averaged."""
    replicate = models.SmallIntegerField(_("replicate"))
    purpose = models.CharField(_("purpose"), max_length=10, choices=Purpose.choices)
    is_calculated = models.BooleanField(_("calculated"))
    measured_at = models.DateTimeField(_("measured"))
    sample = models.CharField(_("sample"), max_length=200, blank=True)
    method = models.CharField(_("method"), max_length=200, blank=True)
    analyst = models.CharField(_("analyst"), max_length=200, blank=True)
    equipment = models.CharField(_("equipment"), max_length=200, blank=True, db_default="")
    sender = reference(User, _("entered by"))
    entered_at = models.DateTimeField(_("time of entry"), db_default=Now())
    external_id = models.CharField(_("sender's id"), max_length=200, blank=True, db_collation="C")
    revision = models.SmallIntegerField(_("corrections under this id"))
    source_system = models.CharField(_("history from"), max_length=100, blank=True)
    corrects = reference("self", _("corrects"), "corrections", null=True)
    retest_of = reference("self", _("retest of"), null=True)
    plan = reference("LabInvestigation", _("retest plan"), "retests", null=True)
    reason = models.TextField(_("reason"), blank=True)
    nonconformance = reference(Nonconformance, _("nonconformance"), null=True)

    named_with = ("characteristic", "limit")
    part_of = "card"
    append_only = True
    tones = VERDICT_TONES

    class Meta:
        verbose_name = _("result")
        verbose_name_plural = _("results")
        indexes = [
            models.Index(fields=["id"], condition=~Q(verdict="pass"), name="result_not_passed"),
            models.Index(
                Upper("equipment"), "measured_at", condition=~Q(equipment=""), name="result_by_equipment"
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["external_id", "sender", "source_system", "revision"],
                condition=~Q(external_id=""),
                name="result_by_sender",
            ),
            models.UniqueConstraint(
                fields=["corrects"], condition=Q(corrects__isnull=False), name="result_corrected_once"
            ),
            models.CheckConstraint(
                condition=Q(corrects=None) | ~Q(reason=""), name="correction_has_a_reason"
            ),
            models.CheckConstraint(
                condition=~Q(verdict="fail", source_system="", nonconformance=None),
                name="failure_has_a_nonconformance",
            ),
        ]
        triggers = [
            pgtrigger.Trigger(
                name="card_is_open",
                when=pgtrigger.After,
                operation=pgtrigger.Insert,
                level=pgtrigger.Statement,
                referencing=pgtrigger.Referencing(new="added"),
                func="""
                    IF EXISTS (
                        SELECT FROM (SELECT DISTINCT card_id FROM added) AS cards WHERE coalesce(
                            (SELECT status = 'reviewed' FROM inspections_inspectioncard WHERE id = card_id), true
                        )
                    ) THEN RAISE EXCEPTION 'A result needs a card that is not signed'; END IF;
                    RETURN NULL;
                """,
            )
        ]

    def __str__(self) -> str:
        return f"{self.test_name}: {self.value}"

    @staticmethod
    def naming(equipment: str) -> Q:
        """Match the results that name this equipment, in the way that has an index."""
        return Q(equipment__iexact=equipment) & ~Q(equipment="")

    def lock(self) -> None:
        self.card.lock()


class ReportableResult(OfATest, Listed):
    """What one test on a card comes to. It is derived from the results, and replaced whenever it changes."""

    card = reference(InspectionCard, _("card"), "reportables")
    characteristic = reference(Characteristic, _("test"), "reportables")
    limit = reference(Limit, _("judged by"), null=True)
    text = models.TextField(_("result"), blank=True)
    note = models.TextField(_("note"), blank=True)
    verdict = models.CharField(_("verdict"), max_length=12, choices=Verdict.choices)
    number = models.FloatField(_("value for trends"), null=True)
    """Unrounded. `>3000` is 3000, and `<0.05` counts as its limit says. A choice or an unfinished test has none."""
    measured_at = models.DateTimeField(_("measured"))
    is_beyond_alert = models.BooleanField(_("beyond an alert limit"))
    is_flagged = models.BooleanField(_("flagged by a monitor"))
    is_out_of_trend = models.GeneratedField(
        verbose_name=_("out of trend"),
        expression=Q(is_beyond_alert=True) | Q(is_flagged=True),
        output_field=models.BooleanField(),
        db_persist=True,
    )

    named_with = ("characteristic", "limit")
    tones = VERDICT_TONES

    class Meta:
        verbose_name = _("reportable result")
        verbose_name_plural = _("reportable results")
        indexes = [
            models.Index(fields=["characteristic", "measured_at"], name="reportable_trend"),
            models.Index(fields=["card"], condition=~Q(verdict="pass"), name="reportable_not_passed"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["card", "characteristic"], name="one_reportable_per_test")
        ]

    def __str__(self) -> str:
        return f"{self.test_name}: {self.text}"

    def get_absolute_url(self) -> str:
        return InspectionCard(pk=self.card_id).get_absolute_url()


class TrendPoint(models.Model):
    """A reportable value that monitors have been shown. Its id is their cursor."""

    card = reference(InspectionCard, _("card"))
    characteristic = reference(Characteristic, _("test"))
    number = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["characteristic", "card"], name="one_point_per_test")]

    def __str__(self) -> str:
        return str(self.number)
