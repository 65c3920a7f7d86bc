from typing import Any, Self

import pgtrigger
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from frame.model_versions.models.fitted import FitRequest
from frame.records.models import Record, StoredFile
from frame.records.roles import QUALITY_STAFF, Role
from frame.records.signing import canonical, digest_of

BULKY = ("report", "records")


class ModelVersion(FitRequest, Record):
    """A fitted model. What it learned never changes; only its status moves."""

    class Status(models.TextChoices):
        CANDIDATE = "candidate", _("Candidate")
        APPROVED = "approved", _("Approved")
        RETIRED = "retired", _("Retired")
        DISCARDED = "discarded", _("Discarded")

    class Kind(models.TextChoices):
        ADVISOR = "advisor", _("Advisor")
        CLASSIFIER = "classifier", _("Classifier")
        MONITOR = "monitor", _("Monitor")
        SELECTOR = "selector", _("Selector")

    number = models.PositiveIntegerField(_("version"))
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.CANDIDATE)
    kind = models.CharField(_("kind"), max_length=10, choices=Kind.choices)
    plugin_title = models.TextField(_("method"))
    plugin_version = models.TextField(_("plugin's version"))
    state_format = models.IntegerField(_("state format"))
    state_hash = models.CharField(_("SHA-256 of the state"), max_length=64)
    state = models.ForeignKey(StoredFile, models.PROTECT, null=True, blank=True, related_name="+")
    settings = models.JSONField(_("settings"), default=dict, blank=True, encoder=DjangoJSONEncoder)
    learned_from = models.TextField(_("learned from"))
    records = models.JSONField(default=dict, blank=True)
    """For each model's label, the ids learned from, as inclusive ranges."""
    report = models.JSONField()
    fitted_at = models.DateTimeField(_("fitted"), db_default=Now())
    approved_at = models.DateTimeField(_("in use from"), null=True, blank=True)
    retired_at = models.DateTimeField(_("in use until"), null=True, blank=True)

    readers = QUALITY_STAFF
    contributors = (Role.ANALYST, Role.QA)
    unaudited = (*BULKY, "state", "settings")
    unsigned = ("status", "retired_at")
    tones = {"candidate": "warn", "approved": "good", "retired": "plain", "discarded": "plain"}

    class Meta:
        verbose_name = _("model version")
        verbose_name_plural = _("model versions")
        constraints = [
            models.UniqueConstraint(
                fields=["record_table", "record_id", "number"], name="one_version_per_number"
            ),
            models.UniqueConstraint(
                fields=["record_table", "record_id"],
                condition=Q(status="approved"),
                name="one_approved_version_per_subject",
            ),
            models.CheckConstraint(
                condition=Q(state__isnull=False, state=models.F("state_hash"))
                | Q(state__isnull=True, status="discarded"),
                name="only_a_discarded_version_lacks_its_state",
            ),
        ]
        triggers = [
            pgtrigger.ReadOnly(name="frozen", exclude=["status", "state", "approved_at", "retired_at"]),
            pgtrigger.Protect(
                name="dates_set_once",
                operation=pgtrigger.Update,
                condition=pgtrigger.Condition(
                    "((OLD.status <> 'candidate' AND OLD.approved_at IS DISTINCT FROM NEW.approved_at)"
                    " OR (OLD.status <> 'approved' AND OLD.retired_at IS DISTINCT FROM NEW.retired_at))"
                ),
            ),
        ]

    def __str__(self) -> str:
        return gettext("%(subject)s, version %(number)s") % {
            "subject": self.subject_title,
            "number": self.number,
        }

    @classmethod
    def in_use(cls, subject: Record) -> Self | None:
        """Return the subject's approved version: the only one that may act on records."""
        return cls.of(subject).filter(status=cls.Status.APPROVED).defer(*BULKY).first()

    @property
    def is_locked(self) -> bool:
        return self.status in (self.Status.APPROVED, self.Status.RETIRED)

    @property
    def can_be_approved(self) -> bool:
        """A selector's result is a study. It acts on nothing, so it must not displace the classifier in use."""
        return self.status == self.Status.CANDIDATE and self.kind != self.Kind.SELECTOR

    def signed_content(self) -> dict[str, Any]:
        bulk = type(self).objects.values(*BULKY, "settings").get(pk=self.pk)
        return super().signed_content() | {name: digest_of(canonical(value)) for name, value in bulk.items()}
