"""A protocol says how batches are stored and when they are tested. A study is one batch in one pack under it."""

import re
from datetime import date, timedelta
from typing import Any

import pgtrigger
from dateutil.relativedelta import relativedelta
from django.contrib.postgres.fields import ArrayField
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from qms import sdk

STAFF = (sdk.Role.ANALYST, sdk.Role.QA)
DAYS_IN_A_MONTH = 365.25 / 12
MOST_MONTHS = 240
CELSIUS = ["°C", "C", "degC", "℃"]


def spelt_plainly(name: str) -> str:
    """Make `25C/60RH` and `25 °C / 60 % RH` the same name."""
    return re.sub(r"[^\w.]", "", re.sub(r"(^|\s)[-−](?=\d)", "minus", name).casefold()).replace("_", "")


def programme(**options: Any) -> Any:
    given: Any = {"verbose_name": _("tests and limits"), "limit_choices_to": {"kind": "programme"}} | options
    return models.ForeignKey(sdk.Product, models.PROTECT, related_name="+", **given)


class Storage(models.TextChoices):
    LONG_TERM = "long_term", _("Long-term")
    INTERMEDIATE = "intermediate", _("Intermediate")
    ACCELERATED = "accelerated", _("Accelerated")


class Drafted(models.TextChoices):
    DRAFT = "draft", _("Draft")
    APPROVED = "approved", _("Approved")
    CANCELLED = "cancelled", _("Cancelled")
    WITHDRAWN = "withdrawn", _("Withdrawn")


def locked_once_decided() -> pgtrigger.Trigger:
    changes = "OLD.status <> 'draft' AND to_jsonb(OLD) - 'status' <> to_jsonb(NEW) - 'status'"
    return pgtrigger.Protect(
        name="locked", operation=pgtrigger.Update, condition=pgtrigger.Condition(changes)
    )


class Protocol(sdk.Approvable):
    number = models.CharField(_("number"), max_length=30, unique=True, editable=False)
    title = models.CharField(_("title"), max_length=200)
    product = models.ForeignKey(
        sdk.Product,
        models.PROTECT,
        verbose_name=_("product"),
        related_name="+",
        limit_choices_to=~Q(kind="programme"),
    )
    programme = programme(
        blank=True,
        help_text=_(
            "Leave it empty to use the product's own, which starts as a draft copy of its release limits."
        ),
    )
    assay = models.CharField(
        _("code of the assay"),
        max_length=60,
        blank=True,
        default="assay",
        help_text=_("Away from long-term storage, a change of 5 % in this test is a significant change."),
    )
    status = models.CharField(_("status"), max_length=10, choices=Drafted.choices, default=Drafted.DRAFT)

    code_field = "number"
    contributors = STAFF

    class Meta:
        verbose_name = _("stability protocol")
        triggers = [locked_once_decided()]

    def __str__(self) -> str:
        return self.number

    def signed_content(self) -> dict[str, Any]:
        return super().signed_content() | {"conditions": sdk.content_of(self.conditions.all())}


class Condition(sdk.Record):
    """A line of a protocol's schedule. A condition has several where its time points differ in their tests."""

    protocol = models.ForeignKey(
        Protocol, models.PROTECT, verbose_name=_("protocol"), related_name="conditions"
    )
    name = models.CharField(_("condition"), max_length=60, help_text=_("Such as 25 °C/60 % RH."))
    storage = models.CharField(
        _("storage"), max_length=12, choices=Storage.choices, default=Storage.LONG_TERM
    )
    months = ArrayField(
        models.FloatField(validators=[MinValueValidator(0), MaxValueValidator(MOST_MONTHS)]),
        verbose_name=_("months"),
    )
    window_days = models.PositiveSmallIntegerField(
        _("window"),
        default=7,
        validators=[MaxValueValidator(90)],
        help_text=_("Days before and after each pull's date."),
    )
    programme = programme(null=True, blank=True, help_text=_("Only if they are not the protocol's."))
    chamber = models.ForeignKey(
        sdk.Variable,
        models.PROTECT,
        verbose_name=_("chamber's temperature"),
        null=True,
        blank=True,
        related_name="+",
        limit_choices_to={"unit__in": CELSIUS},
        help_text=_("A variable of a stream, in °C."),
    )

    part_of = "protocol"
    deletable = True

    class Meta:
        verbose_name = _("storage condition")
        ordering = ["id"]
        triggers = [
            pgtrigger.Trigger(
                name="locked",
                when=pgtrigger.Before,
                operation=pgtrigger.Insert | pgtrigger.Update | pgtrigger.Delete,
                func="""
                    IF (SELECT status FROM stability_protocol WHERE id = coalesce(OLD.protocol_id, NEW.protocol_id))
                        <> 'draft' THEN RAISE EXCEPTION 'Only the conditions of a draft protocol can change'; END IF;
                    RETURN coalesce(NEW, OLD);
                """,
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def time_points(self) -> str:
        return ", ".join(f"{month:g}" for month in self.months)

    def lock(self) -> None:
        self.protocol.lock()
        super().lock()


class Study(sdk.Record):
    class Status(models.TextChoices):
        STARTED = "started", _("Started")
        STOPPED = "stopped", _("Stopped early")
        CANCELLED = "cancelled", _("Started in error")

    number = models.CharField(_("number"), max_length=30, unique=True, editable=False)
    protocol = models.ForeignKey(
        Protocol,
        models.PROTECT,
        verbose_name=_("protocol"),
        related_name="studies",
    )
    batch = models.ForeignKey(sdk.Batch, models.PROTECT, verbose_name=_("batch"), related_name="+")
    pack = models.CharField(
        _("pack"), max_length=60, help_text=_("Such as PVC blister. Each pack is evaluated apart.")
    )
    started_on = models.DateField(_("stored since"))
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.STARTED)
    source_system = models.CharField(_("history from"), max_length=100, blank=True)

    code_field = "number"
    part_of = "protocol"
    contributors = STAFF
    tones = {Status.STARTED: "good", Status.STOPPED: "warn", Status.CANCELLED: "plain"}

    class Meta:
        verbose_name = _("stability study")
        verbose_name_plural = _("stability studies")
        constraints = [
            models.UniqueConstraint(
                fields=["protocol", "batch", "pack"],
                condition=~Q(status="cancelled"),
                name="one_study_per_batch_and_pack",
                violation_error_message=_("This batch is already studied in this pack, under this protocol."),
            )
        ]
        triggers = [pgtrigger.ReadOnly(name="identity", fields=["protocol", "batch", "pack"])]

    def __str__(self) -> str:
        return self.number

    @classmethod
    def standing(cls) -> models.QuerySet["Study"]:
        return cls.objects.exclude(status=cls.Status.CANCELLED)

    def day_at(self, months: float) -> date:
        return self.started_on + relativedelta(months=int(months), days=round(months % 1 * DAYS_IN_A_MONTH))

    def months_at(self, day: date) -> float:
        return (day - self.started_on).days / DAYS_IN_A_MONTH


class Pull(sdk.Record):
    """One time point of a study, under one condition."""

    class Status(models.TextChoices):
        PLANNED = "planned", _("Planned")
        PULLED = "pulled", _("Pulled")
        MISSED = "missed", _("Missed")
        DROPPED = "dropped", _("Dropped with its study")
        EARLIER = "earlier", _("Due before its import, with no result")

    study = models.ForeignKey(Study, models.PROTECT, verbose_name=_("study"), related_name="pulls")
    condition = models.ForeignKey(Condition, models.PROTECT, verbose_name=_("condition"), related_name="+")
    months = models.FloatField(_("months"), validators=[MinValueValidator(0), MaxValueValidator(MOST_MONTHS)])
    opens_on = models.DateField(_("from"))
    due_on = models.DateField(_("due"), db_index=True)
    closes_on = models.DateField(_("until"))
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.PLANNED)
    sample = models.OneToOneField(
        sdk.Sample, models.PROTECT, verbose_name=_("sample"), null=True, blank=True, related_name="pull"
    )
    is_timed = models.BooleanField(_("time of the pull recorded"), default=False)
    """Otherwise its sample bears the time of the first measurement, which may be weeks later."""

    part_of = "study"
    named_with = ("study", "condition")
    contributors = STAFF
    tones = {
        Status.PLANNED: "plain",
        Status.PULLED: "good",
        Status.MISSED: "bad",
        Status.DROPPED: "plain",
        Status.EARLIER: "plain",
    }

    class Meta:
        verbose_name = _("stability pull")
        indexes = [models.Index(fields=["opens_on"], condition=Q(status="planned"), name="pull_planned")]
        constraints = [
            models.UniqueConstraint(fields=["study", "condition", "months"], name="one_pull_per_time_point"),
            models.CheckConstraint(
                condition=Q(status="pulled", sample__isnull=False) | Q(~Q(status="pulled"), sample=None),
                name="pulled_has_a_sample",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.study}, {self.time_point}"

    @property
    def time_point(self) -> str:
        return _("%(condition)s, month %(months)g") % {"condition": self.condition, "months": self.months}

    def schedule(self) -> "Pull":
        window, self.due_on = timedelta(self.condition.window_days), self.study.day_at(self.months)
        self.opens_on, self.closes_on = self.due_on - window, self.due_on + window
        return self

    @property
    def is_outside_its_window(self) -> bool:
        return bool(self.sample and self.is_timed) and not self.opens_on <= self._pulled_on <= self.closes_on

    @property
    def _pulled_on(self) -> date:
        assert self.sample
        return timezone.localdate(self.sample.taken_at)

    @property
    def age(self) -> float:
        """The months that statistics take: the planned ones, unless it was pulled outside its window."""
        return max(self.study.months_at(self._pulled_on), 0) if self.is_outside_its_window else self.months

    @property
    def timing(self) -> Any:
        if self.status == self.Status.PLANNED and self.opens_on <= timezone.localdate():
            is_late = self.closes_on < timezone.localdate()
            return sdk.Badge(_("Overdue"), "bad") if is_late else sdk.Badge(_("Due"), "warn")
        if self.sample_id and not self.is_timed:
            return sdk.Badge(_("Time of the pull not recorded"), "plain")
        return sdk.Badge(_("Outside its window"), "warn") if self.is_outside_its_window else None


class TrendWarning(sdk.Record):
    """What the checks of trend found in one passing result."""

    class Status(models.TextChoices):
        OPEN = "open", _("To assess")
        ASSESSED = "assessed", _("Assessed")
        LAPSED = "lapsed", _("Lapsed, as its results changed")

    pull = models.ForeignKey(Pull, models.PROTECT, verbose_name=_("pull"), related_name="warnings")
    characteristic = models.ForeignKey(
        sdk.Characteristic, models.PROTECT, verbose_name=_("test"), related_name="+"
    )
    text = models.TextField(_("finding"))
    basis = models.TextField(_("results of the batch"))
    """While these stay the same, the finding is not raised again."""
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.OPEN)
    reason = models.TextField(_("assessment"), blank=True, max_length=10_000)

    part_of = "pull"
    named_with = ("pull__study", "pull__condition", "characteristic")
    contributors = STAFF
    tones = {Status.OPEN: "warn", Status.ASSESSED: "good", Status.LAPSED: "plain"}

    class Meta:
        verbose_name = _("stability warning")
        triggers = [
            pgtrigger.Protect(
                name="locked", operation=pgtrigger.Update, condition=~pgtrigger.Q(old__status="open")
            )
        ]

    def __str__(self) -> str:
        return f"{self.pull}: {self.characteristic.name}"

    @property
    def is_locked(self) -> bool:
        return self.status == self.Status.ASSESSED


class Report(sdk.Approvable):
    """A conclusion on all the studies of a protocol. Approval stores its figures, and issues it as a document."""

    number = models.CharField(_("number"), max_length=30, unique=True, editable=False)
    protocol = models.ForeignKey(Protocol, models.PROTECT, verbose_name=_("protocol"), related_name="reports")
    proposed_months = models.PositiveSmallIntegerField(
        _("proposed shelf life, in months"),
        null=True,
        blank=True,
        help_text=_("Leave it empty for an interim report."),
    )
    conclusion = models.TextField(_("conclusion"), max_length=10_000)
    estimates = models.JSONField(_("estimates as signed"), default=list, blank=True, editable=False)
    status = models.CharField(_("status"), max_length=10, choices=Drafted.choices, default=Drafted.DRAFT)

    code_field = "number"
    contributors = STAFF

    class Meta:
        verbose_name = _("stability report")
        triggers = [locked_once_decided()]

    def __str__(self) -> str:
        return self.number

    @classmethod
    def in_words(cls, field: str, value: Any) -> Any:
        return "\n".join("; ".join(filter(None, row)) for row in value) if field == "estimates" else value
