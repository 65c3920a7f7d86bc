"""What the laboratory and QA make of a failing result, and of results that no plan called for."""

from typing import Any

import pgtrigger
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Nonconformance
from apps.inspections.models.card import InspectionCard
from apps.inspections.models.result import OfATest, Result
from apps.products.models import Characteristic, Limit
from frame.assignments.models import Assignable
from frame.records.fields import long_text
from frame.records.models import Record, User, content_of
from frame.records.roles import Role
from frame.records.trigrams import word_indexes


class LabInvestigation(OfATest, Assignable):
    """One determination that was out of specification. Those of a card share its nonconformance."""

    class Status(models.TextChoices):
        PHASE_1 = "phase_1", _("Phase I: laboratory")
        PHASE_2 = "phase_2", _("Phase II: full investigation")
        INVALIDATED = "invalidated", _("Invalidated")
        CONFIRMED = "confirmed", _("Confirmed")
        INCONCLUSIVE = "inconclusive", _("Inconclusive")

    class Answer(models.TextChoices):
        YES = "yes", _("Yes")
        NO = "no", _("No")
        NOT_APPLICABLE = "not_applicable", _("Not applicable")

    OPEN = (Status.PHASE_1, Status.PHASE_2)

    number = models.CharField(_("number"), max_length=20, unique=True)
    card = models.ForeignKey(
        InspectionCard, models.PROTECT, verbose_name=_("card"), related_name="investigations"
    )
    characteristic = models.ForeignKey(
        Characteristic, models.PROTECT, verbose_name=_("test"), related_name="+"
    )
    limit = models.ForeignKey(
        Limit, models.PROTECT, verbose_name=_("judged by"), related_name="+", db_index=False
    )
    determination = models.SmallIntegerField(_("determination"))
    reported = models.TextField(_("failing result"))
    nonconformance = models.ForeignKey(
        Nonconformance, models.PROTECT, verbose_name=_("nonconformance"), related_name="lab_investigations"
    )
    opened_at = models.DateTimeField(_("opened"))
    latest_result = models.ForeignKey(
        Result, models.PROTECT, verbose_name=_("latest result of the test"), related_name="+"
    )
    """Kept up while it is open, so that a page opened before a new result arrived cannot be signed."""
    status = models.CharField(_("status"), max_length=12, choices=Status.choices, default=Status.PHASE_1)
    findings = long_text(
        _("laboratory checks"),
        _(
            "What was checked, and what was found: calculations, raw data, instrument, standards, sample, method."
        ),
    )
    laboratory_cause = long_text(
        _("laboratory cause"), _("Only a cause that the evidence shows. Leave it empty if none was found.")
    )
    checklist = models.JSONField(_("checklist"), default=list, blank=True)
    investigator = models.ForeignKey(
        User,
        models.PROTECT,
        verbose_name=_("checked by"),
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
    )
    authors = models.ManyToManyField(User, verbose_name=_("checks written by"), related_name="+", blank=True)
    is_typing_mistake = models.BooleanField(_("typing mistake"), default=False)
    retests_planned = models.PositiveSmallIntegerField(
        _("number of retests"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(20)],
        help_text=_("It cannot be changed afterwards."),
    )
    retest_plan = long_text(
        _("retest plan"), _("Which sample, by whom and on which instrument, and why so many.")
    )
    conclusion = long_text(_("conclusion"))
    concluded_on = models.DateField(_("concluded"), null=True, blank=True)
    invalidated = models.ManyToManyField(
        Result, verbose_name=_("results invalidated"), related_name="invalidations", blank=True
    )

    code_field = "number"
    part_of = "card"
    contributors = (Role.ANALYST, Role.QA)
    tones = {
        Status.PHASE_1: "warn",
        Status.PHASE_2: "warn",
        Status.INVALIDATED: "plain",
        Status.CONFIRMED: "bad",
        Status.INCONCLUSIVE: "warn",
    }

    class Meta:
        verbose_name = _("OOS investigation")
        verbose_name_plural = _("OOS log")
        indexes = [
            *word_indexes("oos", "number", "findings", "laboratory_cause"),
            models.Index(fields=["due_on"], condition=Q(status__in=["phase_1", "phase_2"]), name="oos_open"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["card", "characteristic", "determination"],
                condition=Q(status__in=["phase_1", "phase_2"]),
                name="one_open_investigation_per_determination",
            ),
            models.CheckConstraint(
                condition=~Q(status="invalidated", laboratory_cause=""), name="invalidation_has_a_cause"
            ),
        ]
        triggers = [
            pgtrigger.ReadOnly(
                name="failure",
                fields=["card", "characteristic", "limit", "determination", "reported", "nonconformance"],
            ),
            pgtrigger.Protect(
                name="locked",
                operation=pgtrigger.Update,
                condition=pgtrigger.Condition(
                    "OLD.status NOT IN ('phase_1', 'phase_2') "
                    "AND (OLD.status, NEW.status) <> ('inconclusive', 'phase_2') "
                    "OR (OLD.retests_planned IS NOT NULL AND "
                    "(OLD.retests_planned, OLD.retest_plan) IS DISTINCT FROM (NEW.retests_planned, NEW.retest_plan))"
                ),
            ),
            pgtrigger.Protect(
                name="phase_one_signed",
                operation=pgtrigger.Update,
                # An invalidation may add the cause that it accepts, after what was signed.
                condition=pgtrigger.Condition(
                    "OLD.status = 'phase_2' AND (NEW.findings <> OLD.findings OR NEW.checklist <> OLD.checklist "
                    "OR NOT (NEW.laboratory_cause = "
                    "OLD.laboratory_cause OR (NEW.status = 'invalidated' AND "
                    "starts_with(NEW.laboratory_cause, OLD.laboratory_cause))))"
                ),
            ),
        ]

    def __str__(self) -> str:
        return self.number

    @property
    def is_locked(self) -> bool:
        return self.status not in self.OPEN

    @property
    def stands(self) -> bool:
        """Whether the failure still counts."""
        return self.status != self.Status.INVALIDATED

    @property
    def summary(self) -> str:
        return _("Investigate the result %(result)s.") % {"result": self.reported}

    @classmethod
    def awaiting_work(cls) -> Q:
        return Q(status__in=cls.OPEN)

    @classmethod
    def lacking_an_owner(cls) -> Q:
        """None does: one that a lab system opened waits for every analyst, and goes to whoever checks it."""
        return Q(pk=None)

    def add_author(self, user: User) -> None:
        self.authors.add(user)

    @classmethod
    def in_words(cls, field: str, value: Any) -> Any:
        if field != "checklist":
            return value
        return "\n".join(f"{line['question']} {cls.Answer(line['answer']).label}" for line in value)

    def signed_content(self) -> dict[str, Any]:
        invalidated = self.invalidated.order_by("pk").values_list("pk", flat=True)
        return super().signed_content() | {
            "invalidated": list(invalidated),
            "addenda": content_of(self.addenda.all()),
        }

    def rests_on(self) -> list[Any]:
        return list(InspectionCard.objects.filter(investigations=self.pk).only("pk"))

    def lock(self) -> None:
        self.card.lock()
        self.refresh_from_db()


class Addendum(Record):
    """What the laboratory found after its Phase I checks were signed."""

    investigation = models.ForeignKey(
        LabInvestigation, models.PROTECT, verbose_name=_("investigation"), related_name="addenda"
    )
    text = models.TextField(_("addendum"), max_length=10_000)
    laboratory_cause = long_text(_("laboratory cause"), _("Only if the evidence now shows one."))
    author = models.ForeignKey(User, models.PROTECT, verbose_name=_("by"), related_name="+")
    added_at = models.DateTimeField(_("time"), db_default=Now())

    part_of = "investigation"
    append_only = True

    class Meta:
        verbose_name = _("addendum")
        verbose_name_plural = _("addenda")

    def __str__(self) -> str:
        return self.text[:80]

    def get_absolute_url(self) -> str:
        return LabInvestigation(pk=self.investigation_id).get_absolute_url()


class Assessment(Record):
    """A second person's signed word on some results, or on which determination is the reportable one."""

    class Kind(models.TextChoices):
        ASSESSED = "assessed", _("Results assessed")
        CONFIRMED = "confirmed", _("Queried values confirmed")
        WITHDRAWN = "withdrawn", _("Results withdrawn")
        REVIEWED = "reviewed", _("Values that others entered reviewed")

    kind = models.CharField(_("kind"), max_length=10, choices=Kind.choices, default=Kind.ASSESSED)
    card = models.ForeignKey(
        InspectionCard, models.PROTECT, verbose_name=_("card"), related_name="assessments"
    )
    results = models.ManyToManyField(
        Result, verbose_name=_("results"), related_name="assessments", blank=True
    )
    designated = models.ForeignKey(
        Result,
        models.PROTECT,
        verbose_name=_("designated as reportable"),
        null=True,
        blank=True,
        related_name="+",
    )
    reason = models.TextField(_("assessment"), max_length=10_000)

    part_of = "card"
    append_only = True

    class Meta:
        verbose_name = _("assessment of results")
        verbose_name_plural = _("assessments of results")

    def __str__(self) -> str:
        return self.reason[:80]

    def get_absolute_url(self) -> str:
        return InspectionCard(pk=self.card_id).get_absolute_url()

    @property
    def is_locked(self) -> bool:
        return True

    def signed_content(self) -> dict[str, Any]:
        return super().signed_content() | {
            "results": list(self.results.order_by("pk").values_list("pk", flat=True))
        }
