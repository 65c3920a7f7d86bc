from typing import Any, Self

import pgtrigger
from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.management_review.gathering import gather
from frame.assignments.models import Assignable
from frame.metrics.scope import Period
from frame.records.fields import long_text, person
from frame.records.models import User
from frame.records.roles import PEOPLE, QUALITY_STAFF, WRITERS, Role
from frame.records.signing import canonical, digest_of
from frame.workflow.approval import Approvable
from frame.workflow.conditions import shared

stated_by = shared(lambda review: review.stated)
"""Counted once for a page's panels and its revision."""


class ManagementReview(Approvable):
    """What management made of a period's metrics. They are counted anew for a draft, and frozen by its approval."""

    class Status(models.TextChoices):
        DRAFT = "draft", _("Draft")
        APPROVED = "approved", _("Approved")
        SUPERSEDED = "superseded", _("Superseded")
        CANCELLED = "cancelled", _("Cancelled")

    number = models.CharField(_("number"), max_length=30, unique=True, editable=False)
    first_day = models.DateField(_("first day of the period"))
    last_day = models.DateField(_("last day of the period"))
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.DRAFT)
    supersedes = models.ForeignKey(
        "self",
        models.PROTECT,
        verbose_name=_("supersedes"),
        null=True,
        blank=True,
        related_name="corrections",
    )
    why_superseded = long_text(_("why it supersedes that one"))

    held_on = models.DateField(_("meeting held"), null=True, blank=True)
    attendees = long_text(_("who took part"), _("Names and functions."))
    evaluation = long_text(
        _("evaluation of the metrics"), _("What the figures, trends and missed targets show.")
    )
    other_matters = long_text(
        _("other matters"), _("Audits and inspections, recalls, contracted work, new rules, resources.")
    )
    conclusion = long_text(_("conclusion"), _("Whether the quality system is suitable and effective."))

    frozen = models.JSONField(_("figures and decisions as signed"), default=dict, blank=True, editable=False)

    shown_digest = ""
    """What `gathered` last found, and so what a signing page was checked against."""
    WRITTEN = ("held_on", "attendees", "evaluation", "other_matters", "conclusion")
    code_field = "number"
    readers = QUALITY_STAFF
    contributors = (Role.ANALYST, Role.QA)
    tones = Approvable.tones | {Status.SUPERSEDED: "plain"}

    class Meta:
        verbose_name = _("management review")
        verbose_name_plural = _("management reviews")
        constraints = [
            models.CheckConstraint(
                condition=Q(first_day__lte=F("last_day")), name="management_period_in_order"
            ),
            models.UniqueConstraint(
                fields=["first_day", "last_day", "status"],
                condition=Q(status__in=["draft", "approved"]),
                name="one_management_review_of_a_period",
                violation_error_message=_("This period already has a review."),
            ),
        ]
        triggers = [
            pgtrigger.ReadOnly(name="identity", fields=["number", "first_day", "last_day", "supersedes"]),
            pgtrigger.Protect(
                name="locked",
                operation=pgtrigger.Update,
                condition=pgtrigger.Condition(
                    "OLD.status <> 'draft' AND to_jsonb(OLD) - 'status' <> to_jsonb(NEW) - 'status'"
                ),
            ),
        ]

    def __str__(self) -> str:
        return self.number

    @property
    def period(self) -> Period:
        return Period(self.first_day, self.last_day)

    @property
    def stated(self) -> dict[str, Any]:
        """What it says of other records. A draft that was cancelled says nothing."""
        return gather(self) if self.is_draft else dict(self.frozen)

    def gathered(self) -> str:
        draft = ManagementReview.objects.filter(pk=self.pk, status=self.Status.DRAFT).first()
        self.shown_digest = digest_of(canonical(stated_by(draft))) if draft else ""
        return self.shown_digest or super().gathered()

    def decided(self) -> models.QuerySet["Decision"]:
        """Return its meeting's decisions. A review that supersedes another is of the same meeting."""
        same_meeting = [self]
        while earlier := same_meeting[-1].supersedes:
            same_meeting.append(earlier)
        return Decision.objects.filter(review__in=same_meeting)

    def to_follow_up(self) -> models.QuerySet["Decision"]:
        """Return the decisions of earlier reviews, until an approved review has reported how they ended."""
        earlier = ManagementReview.objects.filter(last_day__lte=self.last_day).exclude(pk=self.pk)
        standing = earlier.filter(status=self.Status.APPROVED).exclude(pk=self.supersedes_id or 0)
        reported = [
            Q(number=line["number"], status=line["status"], ended_on=line["ended_on"])
            for lines in standing.values_list("frozen__follow_up", flat=True)
            for line in lines
            if line["ended_on"]
        ]
        decisions = Decision.objects.filter(review__in=earlier, status__in=Decision.SIGNED)
        return decisions.exclude(Q(*reported, _connector=Q.OR))

    @classmethod
    def in_words(cls, field: str, value: Any) -> Any:
        if field != "frozen" or not value:
            return value
        counts = {"figures": len(value["figures"]), "decisions": len(value["decisions"])}
        return gettext("Figures: %(figures)d. Decisions: %(decisions)d.") % counts


class Decision(Assignable):
    """An action that a management review decided on. It becomes its owner's work when the review is approved."""

    class Status(models.TextChoices):
        PROPOSED = "proposed", _("In a draft")
        DROPPED = "dropped", _("Dropped from the draft")
        OPEN = "open", _("Open")
        DONE = "done", _("Done")
        CANCELLED = "cancelled", _("Cancelled")

    SIGNED = (Status.OPEN, Status.DONE, Status.CANCELLED)

    number = models.CharField(_("number"), max_length=30, unique=True, editable=False)
    review = models.ForeignKey(
        ManagementReview, models.PROTECT, verbose_name=_("management review"), related_name="decisions"
    )
    description = long_text(_("what is to be done"), blank=False)
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.PROPOSED)
    outcome = long_text(_("outcome"), _("What was done, and where that is recorded."))
    ended_by = person(_("done or cancelled by"))
    ended_on = models.DateField(_("done or cancelled"), null=True, blank=True)

    code_field = "number"
    readers = PEOPLE
    contributors = tuple(role for role in WRITERS if role in PEOPLE)
    tones = {**dict.fromkeys(Status.values, "plain"), Status.OPEN: "warn", Status.DONE: "good"}

    class Meta:
        verbose_name = _("management decision")
        verbose_name_plural = _("management decisions")
        triggers = [
            pgtrigger.ReadOnly(name="identity", fields=["number", "review"]),
            pgtrigger.Protect(
                name="as_signed",
                operation=pgtrigger.Update,
                condition=pgtrigger.Condition(
                    "OLD.status <> 'proposed' AND OLD.description <> NEW.description"
                ),
            ),
        ]

    def __str__(self) -> str:
        return self.number

    @property
    def summary(self) -> str:
        return str(self.description)

    @classmethod
    def awaiting_work(cls) -> Q:
        return Q(status=cls.Status.OPEN)

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet[Self]:
        decisions = super().visible_to(user)
        if user.has_role(*QUALITY_STAFF) or user.is_system:
            return decisions
        return decisions.filter(owner=user, status__in=cls.SIGNED)

    def lock(self) -> None:
        self.review.lock()
        super().lock()
