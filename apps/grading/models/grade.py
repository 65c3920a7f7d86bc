"""Grades: those of a model, those of a reviewer, and the cards that wait for one."""

from typing import Any, NamedTuple, Self

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Nonconformance
from apps.grading.models.setup import GradingSetup
from apps.inspections.models import InspectionCard
from frame.model_versions.evidence import skill_of
from frame.model_versions.models import ModelVersion, PendingWork
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.models import Record, User
from frame.records.roles import QUALITY_STAFF
from frame.workflow.steps import step_named

_ANSWER = ["response", "response_note", "nonconformance", "responded_by", "responded_at"]
_ANSWER_CHANGES: dict[str, Any] = {f"old__{name}__df": pgtrigger.F(f"new__{name}") for name in _ANSWER}
FAILED = Phrase("prediction.failed", _("%(setup)s cannot make predictions. %(error)s"))


class Contribution(NamedTuple):
    input: str
    value: float | None
    contribution: float


class Grade(Record):
    """What one model version made of one card. It never changes: new values or a new version give a new row."""

    class Standing(models.TextChoices):
        GOOD = "good", _("Good")
        POOR = "poor", _("Poor")
        NEUTRAL = "neutral", _("Neither good nor poor")
        UNDECIDED = "undecided", _("Undecided")

    class Response(models.TextChoices):
        NO_ACTION = "no_action", _("Looked into it: no action is needed")
        DISAGREED = "disagreed", _("The prediction is wrong")
        MORE_TESTS = "more_tests", _("Asked for more tests, or a closer look")
        HELD = "held", _("The batch is on hold")
        NONCONFORMANCE = "nonconformance", _("It is handled in a nonconformance")

    card = models.ForeignKey(InspectionCard, models.PROTECT, verbose_name=_("card"), related_name="grades")
    setup = models.ForeignKey(GradingSetup, models.PROTECT, verbose_name=_("set-up"), related_name="grades")
    version = models.ForeignKey(ModelVersion, models.PROTECT, verbose_name=_("model"), related_name="+")
    label = models.TextField(_("class"), blank=True)
    standing = models.CharField(_("standing"), max_length=10, choices=Standing.choices)
    score = models.FloatField(_("score"))
    confidence = models.FloatField(_("confidence"))
    """As the model stated it. People are shown `supported_confidence`."""
    values = ArrayField(models.FloatField(null=True))
    parts = ArrayField(models.FloatField())
    notes = ArrayField(models.TextField(), default=list, blank=True)
    """All three in the order of the version's inputs. Most models give no notes."""
    statement = models.TextField(_("outcome"), blank=True)
    graded_at = models.DateTimeField(_("predicted"), db_default=Now())
    is_current = models.BooleanField(_("current"), default=True)
    awaits_qa = models.BooleanField(_("waits for QA"), default=False)
    response = models.CharField(_("what QA did"), max_length=20, choices=Response.choices, blank=True)
    response_note = models.TextField(_("why"), blank=True, max_length=10_000)
    nonconformance = models.ForeignKey(
        Nonconformance,
        models.PROTECT,
        verbose_name=_("nonconformance"),
        null=True,
        blank=True,
        related_name="+",
    )
    responded_by = models.ForeignKey(
        User, models.PROTECT, verbose_name=_("recorded by"), null=True, blank=True, related_name="+"
    )
    responded_at = models.DateTimeField(_("recorded"), null=True, blank=True)

    # Not `part_of` its card: a grade that arrives must not make a reviewer's open page stale.
    readers = QUALITY_STAFF
    named_with = ("card__batch__product",)
    unaudited = ("values", "parts", "notes")
    tones = {"good": "good", "poor": "bad", "neutral": "plain", "undecided": "warn"}

    class Meta:
        verbose_name = _("prediction")
        verbose_name_plural = _("predictions")
        indexes = [models.Index(fields=["id"], condition=Q(awaits_qa=True), name="grade_awaits_qa")]
        constraints = [
            models.UniqueConstraint(
                fields=["card", "setup"], condition=Q(is_current=True), name="one_current_grade"
            ),
            models.CheckConstraint(
                condition=Q(awaits_qa=False) | Q(is_current=True, standing="poor", response=""),
                name="only_an_open_poor_grade_waits",
            ),
        ]
        triggers = [
            pgtrigger.ReadOnly(name="frozen", exclude=["is_current", "awaits_qa", *_ANSWER]),
            pgtrigger.Protect(
                name="answered_once",
                operation=pgtrigger.Update,
                condition=~pgtrigger.Q(old__response="")
                & ~pgtrigger.Q(new__response="")
                & pgtrigger.Q(**_ANSWER_CHANGES, _connector=Q.OR),
            ),
        ]

    def __str__(self) -> str:
        return gettext("Prediction for %(card)s") % {"card": self.card}

    @property
    def prediction(self) -> str:
        """A bare class, such as “fail”, could be taken for a verdict or a measured result."""
        if not self.label:
            return self.get_standing_display()
        return gettext("Predicted: %(label)s") % {"label": self.label}

    @property
    def confidence_text(self) -> str:
        confidence = self.supported_confidence
        return "> 99 %" if confidence > 0.99 else f"{100 * confidence:.0f} %"

    @property
    def supported_confidence(self) -> float:
        """A model's own figure rests on its assumptions, so it is held to how the model did on held-out cards."""
        skill = skill_of(self.version)
        return min(self.confidence, skill.ceiling(self.label) if skill else 1)

    @property
    def inputs(self) -> dict[str, float | None]:
        return dict(zip(self.version.settings["inputs"], self.values, strict=True))

    @property
    def contributions(self) -> list[Contribution]:
        """Each input's part in the score, largest first."""
        found = map(Contribution, self.version.settings["inputs"], self.values, self.parts)
        return sorted(found, key=lambda each: -abs(each.contribution))


class ReviewerGrade(Record):
    """A person's judgement of a card, for models to learn from. The latest one counts."""

    class Mark(models.TextChoices):
        GOOD = "good", _("Good")
        ACCEPTABLE = "acceptable", _("Acceptable")
        POOR = "poor", _("Poor")

    card = models.ForeignKey(
        InspectionCard, models.PROTECT, verbose_name=_("card"), related_name="reviewer_grades"
    )
    grade = models.CharField(_("rating"), max_length=10, choices=Mark.choices)
    reason = models.TextField(
        _("remark"), blank=True, max_length=10_000, help_text=_("Needed where it replaces an earlier rating.")
    )
    given_by = models.ForeignKey(User, models.PROTECT, verbose_name=_("given by"), related_name="+")
    given_at = models.DateTimeField(_("given"), db_default=Now())

    readers = QUALITY_STAFF
    part_of = "card"
    append_only = True
    tones = {"good": "good", "acceptable": "plain", "poor": "bad"}

    class Meta:
        verbose_name = _("reviewer's rating")
        verbose_name_plural = _("reviewers' ratings")

    def __str__(self) -> str:
        return self.get_grade_display()


class GradingJob(PendingWork):
    """Cards that wait to be graded."""

    setup = models.ForeignKey(GradingSetup, models.CASCADE, related_name="jobs")
    cards = ArrayField(models.BigIntegerField(), default=list)
    backlog_below = models.BigIntegerField(null=True)
    """In place of `cards`: the set-up's complete cards below this id, newest first, a share to each job."""
    requested_at = models.DateTimeField(db_default=Now())
    was_reported = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"Grading job {self.pk}"

    @classmethod
    def undone(cls) -> models.QuerySet[Self]:
        return cls.objects.exclude(status=cls.Status.DONE)

    def on_failed(self) -> None:
        """Tell QA once, however many cards meet the same fault and however often they are tried again."""
        if not self.setup.jobs.filter(was_reported=True).exclude(status=self.Status.DONE).exists():
            news = FAILED % {"setup": self.setup, "error": self.error}
            notify(step_named(Grade, "respond").people(), [(self.setup, news)])
        GradingJob.objects.filter(pk=self.pk).update(was_reported=True)
