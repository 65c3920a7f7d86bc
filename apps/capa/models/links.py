"""What a nonconformance is linked to: batches and other cases."""

from typing import Any, Self

import pgtrigger
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Greatest, Least
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.capa.models.nonconformance import STAGES, Nonconformance, sees_every_case
from apps.products.models import Batch
from frame.records.fields import long_text, person
from frame.records.models import Record, User
from frame.records.roles import EVERYONE


class PartOfCase(Record):
    """A row with a `nonconformance`, which decides who sees it."""

    readers = EVERYONE
    part_of = "nonconformance"

    class Meta:
        abstract = True

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet[Self]:
        rows = super().visible_to(user)
        return (
            rows if sees_every_case(user) else rows.filter(nonconformance__in=Nonconformance.visible_to(user))
        )


class AffectedBatch(PartOfCase):
    """A batch that is held until QA decides. One that is affected anew after a decision gets a new row."""

    class Decision(models.TextChoices):
        NO_IMPACT = "no_impact", _("No impact")
        REJECT = "reject", _("Reject")
        IN_ERROR = "in_error", _("Linked in error")
        MOVED = "moved", _("Moved to the original")

    nonconformance = models.ForeignKey(
        Nonconformance, models.PROTECT, verbose_name=_("nonconformance"), related_name="affected"
    )
    batch = models.ForeignKey(Batch, models.PROTECT, verbose_name=_("batch"), related_name="affected_by")
    decision = models.CharField(_("decision"), max_length=10, choices=Decision.choices, blank=True)
    reason = long_text(_("reason"))
    decided_by = person(_("decided by"))
    decided_on = models.DateField(_("decided"), null=True, blank=True)
    is_imported = models.BooleanField(_("imported without a hold"), default=False)

    DECIDED_ELSEWHERE = Q(is_imported=True) & ~Q(batch__source_system="")
    """An imported link to a batch of another system was decided there."""
    named_with = ("batch__product", "nonconformance")
    tones = {Decision.NO_IMPACT: "good", Decision.REJECT: "bad", "in_error": "plain", "moved": "plain"}

    class Meta:
        verbose_name = _("affected batch")
        verbose_name_plural = _("affected batches")
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["nonconformance", "batch"],
                condition=Q(decision=""),
                name="one_open_decision_per_batch",
            )
        ]
        triggers = [
            pgtrigger.Protect(
                name="locked", operation=pgtrigger.Update, condition=~pgtrigger.Q(old__decision="")
            )
        ]

    def __str__(self) -> str:
        return gettext("%(batch)s in %(case)s") % {"batch": self.batch, "case": self.nonconformance}

    @classmethod
    def waiting(cls) -> models.QuerySet["AffectedBatch"]:
        """Return the links that await QA."""
        links = cls.objects.filter(decision="", nonconformance__status__in=STAGES)
        return links.exclude(cls.DECIDED_ELSEWHERE)

    @property
    def is_locked(self) -> bool:
        return bool(self.decision)

    def rests_on(self) -> list[Any]:
        return [
            *Nonconformance.objects.filter(affected=self).only("pk"),
            *Batch.objects.filter(affected_by=self).only("pk"),
        ]

    def lock(self) -> None:
        self.nonconformance.lock()
        super().lock()


class RelatedCase(PartOfCase):
    """A link that a person confirmed. It shows on both cases."""

    class Kind(models.TextChoices):
        RELATED = "related", _("Related")
        RECURRENCE = "recurrence", _("Recurrence")
        DUPLICATE = "duplicate", _("Duplicate")
        NO_REPEAT = "no_repeat", _("Not a repeat")

    nonconformance = models.ForeignKey(
        Nonconformance, models.PROTECT, verbose_name=_("later case"), related_name="earlier_links"
    )
    other = models.ForeignKey(
        Nonconformance, models.PROTECT, verbose_name=_("earlier case"), related_name="later_links"
    )
    kind = models.CharField(_("relation"), max_length=10, choices=Kind.choices, default=Kind.RELATED)
    confirmed_by = person(_("confirmed by"), null=False)

    named_with = ("nonconformance", "other")
    deletable = True
    tones = {Kind.RELATED: "plain", Kind.NO_REPEAT: "plain", Kind.RECURRENCE: "bad", Kind.DUPLICATE: "warn"}

    class Meta:
        verbose_name = _("related case")
        verbose_name_plural = _("related cases")
        constraints = [
            models.UniqueConstraint(
                Least("nonconformance", "other"),
                Greatest("nonconformance", "other"),
                name="cases_linked_once",
                violation_error_message=_("These two are linked already."),
            ),
            models.CheckConstraint(
                condition=~Q(nonconformance=F("other")),
                name="case_is_not_related_to_itself",
                violation_error_message=_("A case cannot be linked to itself."),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.nonconformance} ↔ {self.other}"

    @classmethod
    def of(cls, case: Nonconformance) -> models.QuerySet["RelatedCase"]:
        return cls.objects.filter(Q(nonconformance=case) | Q(other=case)).order_by("pk")
