import pgtrigger
from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from frame.rechecks.rules import Recheck
from frame.records.models import Attached, Record, User
from frame.records.roles import QUALITY_STAFF


class RecheckRun(models.Model):
    """When a rule reached this site, and whether the records signed before that have been checked against it."""

    key = models.CharField(primary_key=True, max_length=100)
    since = models.DateTimeField(db_default=Now())
    is_done = models.BooleanField()

    def __str__(self) -> str:
        return self.key

    @classmethod
    def unfinished(cls) -> models.QuerySet["RecheckRun"]:
        """A rule whose app is no longer installed cannot be checked, and waits for it without alarm."""
        return cls.objects.filter(is_done=False, key__in=[each.key for each in Recheck.all()])


class Finding(Attached, Record):
    """That its `record` breaks a rule that came after it was signed. The record itself stays as it is."""

    class Status(models.TextChoices):
        OPEN = "open", _("To review")
        REVIEWED = "reviewed", _("Reviewed")

    key = models.CharField(_("code of the rule"), max_length=100)
    subject = models.TextField(_("record"))
    rule = models.TextField(_("rule"))
    breach = models.TextField(_("what was found"))
    last_signer = models.ForeignKey(
        User, models.PROTECT, verbose_name=_("last signed by"), null=True, blank=True, related_name="+"
    )
    found_at = models.DateTimeField(_("found"), db_default=Now())
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.OPEN)
    conclusion = models.TextField(
        _("conclusion"),
        max_length=10_000,
        blank=True,
        help_text=_("Whether the product or the decision is affected, and what was done about it."),
    )

    readers = QUALITY_STAFF
    tones = {Status.OPEN: "warn", Status.REVIEWED: "good"}

    class Meta(Attached.Meta):
        verbose_name = _("upgrade finding")
        verbose_name_plural = _("upgrade findings")
        constraints = [
            models.UniqueConstraint(fields=["key", "record_table", "record_id"], name="one_finding_per_rule"),
            models.CheckConstraint(
                condition=~models.Q(status="reviewed", conclusion=""),
                name="reviewed_finding_has_a_conclusion",
            ),
        ]
        triggers = [
            pgtrigger.ReadOnly(name="found", exclude=["status", "conclusion"]),
            pgtrigger.Protect(
                name="locked",
                operation=pgtrigger.Update,
                condition=pgtrigger.Q(old__status="reviewed", new__status="reviewed"),
            ),
        ]

    def __str__(self) -> str:
        return _("Finding on %(record)s") % {"record": self.subject}

    @property
    def is_locked(self) -> bool:
        return self.status == self.Status.REVIEWED
