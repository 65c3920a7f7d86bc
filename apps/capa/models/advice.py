"""The advisor, what it suggested, and what people did with that."""

import pgtrigger
from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.capa.models.links import PartOfCase
from apps.capa.models.nonconformance import Nonconformance, person
from frame.model_versions.models import ModelVersion, PendingWork
from frame.records.models import Record
from frame.records.roles import QUALITY_STAFF


class Target(models.TextChoices):
    """What the advisor suggests, in the order in which it answers."""

    CATEGORY = "category", _("Category")
    RISK = "risk", _("Risk")
    ROOT_CAUSE = "root_cause", _("Root cause")
    ACTIONS = "actions", _("Actions")


class Advisor(Record):
    """One row: the subject that the advisor's model versions belong to."""

    fixed_name = _("Nonconformance advisor")
    readers = QUALITY_STAFF

    class Meta:
        verbose_name = _("advisor")
        verbose_name_plural = _("advisor")
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_advisor")]

    def __str__(self) -> str:
        return str(self.fixed_name)

    @classmethod
    def current(cls) -> "Advisor":
        return cls.objects.get()

    @classmethod
    def version_in_use(cls) -> ModelVersion | None:
        return ModelVersion.in_use(cls(pk=1))


class Suggestion(PendingWork):
    """One answer of one model version. A newer one takes its place on the page, and it is kept."""

    nonconformance = models.ForeignKey(Nonconformance, models.PROTECT, related_name="suggestions")
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="+")
    asked_at = models.DateTimeField(db_default=Now())
    confirmed = models.JSONField(default=dict)
    """The answers that people had given when it was made."""
    advice = models.JSONField(default=dict)

    class Meta(PendingWork.Meta):
        triggers = [
            pgtrigger.Protect(
                name="kept",
                operation=pgtrigger.Update | pgtrigger.Delete,
                condition=pgtrigger.Condition(
                    "OLD.status = 'done' AND coalesce(current_setting('qms.withdrawing', true), '') = ''"
                ),
            )
        ]

    def __str__(self) -> str:
        return gettext("Suggestion of %(time)s") % {"time": f"{self.asked_at:%Y-%m-%d %H:%M} UTC"}


class SuggestionOutcome(PartOfCase):
    class Outcome(models.TextChoices):
        ACCEPTED = "accepted", _("Accepted")
        PARTLY = "partly", _("Partly accepted")
        OVERRIDDEN = "overridden", _("Overridden")
        UNDECIDED = "undecided", _("The advisor was undecided")

    nonconformance = models.ForeignKey(
        Nonconformance, models.PROTECT, verbose_name=_("nonconformance"), related_name="outcomes"
    )
    suggestion = models.ForeignKey(Suggestion, models.PROTECT, verbose_name=_("suggestion"), related_name="+")
    target = models.CharField(_("question"), max_length=10, choices=Target.choices)
    suggested = models.JSONField(_("suggested"), default=list, blank=True)
    chosen = models.JSONField(_("chosen"), default=list, blank=True)
    outcome = models.CharField(_("outcome"), max_length=10, choices=Outcome.choices)
    decided_by = person(_("decided by"), null=False)
    decided_on = models.DateField(_("decided"))

    tones = {"accepted": "good", "partly": "plain", "overridden": "warn", "undecided": "plain"}

    class Meta:
        verbose_name = _("use of a suggestion")
        verbose_name_plural = _("uses of suggestions")
        indexes = [models.Index(fields=["decided_on", "target", "outcome"], name="outcome_by_day")]
        constraints = [
            models.UniqueConstraint(fields=["nonconformance", "target"], name="one_outcome_per_target")
        ]

    def __str__(self) -> str:
        return f"{self.get_target_display()}: {self.get_outcome_display()}"
