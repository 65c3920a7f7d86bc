from typing import Any

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.complaints.models.fields import past_day, source_system
from qms import sdk

READERS = (sdk.Role.REPORTER, *sdk.QUALITY_READERS)


class Complaint(sdk.Assignable, sdk.Proposable):
    class Status(models.TextChoices):
        RECEIVED = "received", _("Received")
        INVESTIGATING = "investigating", _("Investigating")
        CONCLUDED = "concluded", _("Concluded")
        CLOSED = "closed", _("Closed")
        CANCELLED = "cancelled", _("Cancelled")

    class Risk(models.TextChoices):
        CRITICAL = "critical", _("Critical")
        MAJOR = "major", _("Major")
        MINOR = "minor", _("Minor")

    class Proposal(models.TextChoices):
        LATER = "later", _("Move the day of receipt later")
        CANCEL = "cancel", _("Cancel it as logged in error")

    class Outcome(models.TextChoices):
        CONFIRMED = "confirmed", _("Confirmed")
        NOT_CONFIRMED = "not_confirmed", _("Not confirmed")
        INCONCLUSIVE = "inconclusive", _("Inconclusive")
        IN_ERROR = "in_error", _("Logged twice, or in error")

    number = models.CharField(_("number"), max_length=100, unique=True, editable=False)
    status = models.CharField(_("status"), max_length=15, choices=Status.choices, default=Status.RECEIVED)
    title = models.CharField(_("title"), max_length=200, help_text=_("In a few words."))
    description = sdk.long_text(
        _("what was reported"), _("Leave out whatever says who anyone is."), blank=False
    )
    received_on = past_day(
        _("received"),
        default=timezone.localdate,
        db_index=True,
        help_text=_("When the company first heard of it. Every deadline runs from this day."),
    )
    product = models.ForeignKey(
        sdk.Product,
        models.PROTECT,
        verbose_name=_("product"),
        null=True,
        blank=True,
        related_name="+",
        limit_choices_to=~Q(kind="programme"),
    )
    batch_number = models.CharField(
        _("batch number on the pack"), max_length=130, blank=True, help_text=_("Also if it is none of yours.")
    )
    batch = models.ForeignKey(
        sdk.Batch, models.PROTECT, verbose_name=_("batch"), null=True, blank=True, related_name="complaints"
    )
    country = models.CharField(_("country"), max_length=100, blank=True)
    logged_by = sdk.person(_("logged by"))

    category = sdk.pick(sdk.ListEntry.List.CATEGORY)
    risk = models.CharField(_("risk"), max_length=10, choices=Risk.choices, blank=True)
    was_serious = models.BooleanField(_("once rated major or critical"), default=False)
    assessment = sdk.long_text(
        _("assessment"), _("Why this risk, and why the authority must be told or need not.")
    )
    case = models.ForeignKey(
        sdk.Nonconformance,
        models.PROTECT,
        verbose_name=_("investigated in"),
        null=True,
        blank=True,
        related_name="complaints",
    )

    proposal = models.CharField(_("proposal"), max_length=10, choices=Proposal.choices, blank=True)
    proposed_day = past_day(_("proposed day of receipt"), null=True, blank=True)
    proposal_details = ("proposed_day",)

    outcome = models.CharField(_("outcome"), max_length=15, choices=Outcome.choices, blank=True)
    conclusion = sdk.long_text(_("conclusion"))
    concluded_by = sdk.person(_("concluded by"))
    reply = sdk.long_text(_("reply"), _("What the complainant is told, without their name."))
    replied_on = past_day(_("reply sent"), null=True, blank=True)
    why_no_reply = sdk.long_text(_("why no reply is sent"))
    closed_on = past_day(_("closed"), null=True, blank=True)
    source_system = source_system()

    code_field = "number"
    readers = READERS
    contributors = sdk.DOERS
    tones = {
        "received": "warn",
        "investigating": "warn",
        "concluded": "warn",
        "closed": "good",
        "cancelled": "plain",
        "critical": "bad",
        "major": "warn",
        "minor": "plain",
    }

    class Meta:
        verbose_name = _("complaint")
        verbose_name_plural = _("complaints")
        indexes = [
            models.Index(fields=["status"], name="complaint_status"),
            *sdk.word_indexes("complaint", "number", "title", "description", "batch_number"),
        ]

    def __str__(self) -> str:
        return sdk.as_written(self.number)

    @property
    def summary(self) -> str:
        return self.title

    @classmethod
    def awaiting_work(cls) -> Q:
        return Q(status__in=OPEN)

    @classmethod
    def lacking_an_owner(cls) -> Q:
        return Q(owner=None) & ~Q(status=cls.Status.RECEIVED)

    @classmethod
    def counted(cls) -> models.QuerySet["Complaint"]:
        """Leave out those that were never complaints."""
        in_error = Q(status=cls.Status.CLOSED, outcome=cls.Outcome.IN_ERROR)
        return cls.objects.exclude(Q(status=cls.Status.CANCELLED) | in_error)

    @property
    def is_locked(self) -> bool:
        return self.status == self.Status.CLOSED

    def lock(self) -> None:
        sdk.Batch.lock_all(filter(None, [self.batch_id]))
        super().lock()

    def signed_content(self) -> dict[str, Any]:
        return super().signed_content() | {"reports": sdk.content_of(self.reports.all())}


OPEN = [Complaint.Status.RECEIVED, Complaint.Status.INVESTIGATING, Complaint.Status.CONCLUDED]


class Complainant(sdk.Record):
    """Who complained. A correction is a new row, so the earlier details stay.

    The details never reach the audit trail, which many may read. It holds their fingerprint in their place, and
    `qms verify` compares the two. The salt, which is as secret as they are, keeps anyone from trying out names.
    """

    DETAILS = ("name", "contact", "note", "file_name")

    complaint = models.ForeignKey(Complaint, models.PROTECT, verbose_name=_("complaint"), related_name="+")
    name = models.CharField(_("complainant's name"), max_length=200, blank=True)
    contact = models.TextField(_("address, phone or e-mail"), max_length=1000, blank=True)
    note = models.TextField(_("confidential note"), max_length=30_000, blank=True)
    file_name = models.CharField(_("file name"), max_length=255, blank=True)
    file = models.ForeignKey(
        sdk.StoredFile,
        models.PROTECT,
        verbose_name=_("SHA-256 of the file"),
        null=True,
        blank=True,
        related_name="+",
    )
    salt = models.CharField(max_length=32, editable=False)
    fingerprint = models.CharField(_("fingerprint"), max_length=64, editable=False)
    recorded_by = sdk.person(_("recorded by"))
    at = models.DateTimeField(_("time"), db_default=Now())

    part_of = "complaint"
    append_only = True
    unaudited = (*DETAILS, "salt")

    class Meta:
        verbose_name = _("complainant's details")
        verbose_name_plural = _("complainants' details")

    def __str__(self) -> str:
        return str(_("(confidential)"))

    def true_fingerprint(self) -> str:
        return sdk.digest_of(sdk.canonical([getattr(self, name) for name in self.unaudited]))


class AuthorityReport(sdk.Record):
    """That an authority must be told of a complaint, by when, and what became of that."""

    class Kind(models.TextChoices):
        DEFECT = "defect", _("Quality defect (field alert)")
        ADVERSE_EVENT = "adverse_event", _("Adverse event")
        FALSIFICATION = "falsification", _("Suspected falsification")

    class Status(models.TextChoices):
        DUE = "due", _("To be sent")
        SENT = "sent", _("Sent")
        NOT_NEEDED = "not_needed", _("Not needed")

    complaint = models.ForeignKey(
        Complaint, models.PROTECT, verbose_name=_("complaint"), related_name="reports"
    )
    kind = models.CharField(_("about"), max_length=15, choices=Kind.choices)
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.DUE)
    due_on = models.DateField(_("due"))
    sent_on = past_day(_("sent"), null=True, blank=True)
    sent_to = models.CharField(
        _("sent to"), max_length=200, blank=True, help_text=_("Which authority, and its reference.")
    )

    part_of = "complaint"
    named_with = ("complaint",)
    readers = READERS
    tones = {"due": "bad", "sent": "good", "not_needed": "plain"}

    class Meta:
        verbose_name = _("report to an authority")
        verbose_name_plural = _("reports to authorities")
        constraints = [models.UniqueConstraint(fields=["complaint", "kind"], name="one_report_of_a_kind")]

    def __str__(self) -> str:
        return f"{self.get_kind_display()}, {self.complaint}"

    @classmethod
    def still_due(cls) -> models.QuerySet["AuthorityReport"]:
        return cls.objects.filter(status=cls.Status.DUE)

    @property
    def is_late(self) -> bool:
        return self.status != self.Status.NOT_NEEDED and (self.sent_on or timezone.localdate()) > self.due_on

    def lock(self) -> None:
        self.complaint.lock()
        super().lock()

    def rests_on(self) -> list[Any]:
        return list(Complaint.objects.filter(reports=self.pk))


class TriageAdvice(sdk.Record):
    """What one version of the advisor said of a complaint. It is no part of it, so its coming makes no page stale."""

    complaint = models.ForeignKey(Complaint, models.PROTECT, verbose_name=_("complaint"), related_name="+")
    version = models.ForeignKey(
        "plugins.ModelVersion", models.PROTECT, verbose_name=_("advisor"), related_name="+"
    )
    question = models.CharField(_("SHA-256 of what was asked"), max_length=64)
    answers = models.JSONField(_("answers"))
    """For the category and the risk: the `label`, which is empty if undecided, its `confidence` and the `cases`."""

    append_only = True

    class Meta:
        verbose_name = verbose_name_plural = _("advice on a complaint")

    def __str__(self) -> str:
        return f"{self.pk}"
