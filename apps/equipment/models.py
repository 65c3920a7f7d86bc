from datetime import date
from typing import Any

import pgtrigger
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import ExpressionWrapper, F, Q
from django.db.models.functions import Now, Upper
from django.db.models.lookups import LessThanOrEqual
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from qms import sdk

DUTIES = ("calibration", "maintenance")
"""What falls due. Each has the fields `NAME_days` and `NAME_due_on`."""


def _interval(label: Any) -> Any:
    limits = [MinValueValidator(1), MaxValueValidator(3660)]
    help_text = _("Leave it empty if none is needed.")
    return models.PositiveSmallIntegerField(
        label, null=True, blank=True, validators=limits, help_text=help_text
    )


def _optional(model: Any, label: Any, related_name: str = "+") -> Any:
    return models.ForeignKey(
        model, models.PROTECT, verbose_name=label, null=True, blank=True, related_name=related_name
    )


class DueDates(models.Model):
    calibration_due_on = models.DateField(_("calibration due"), null=True, blank=True)
    maintenance_due_on = models.DateField(_("maintenance due"), null=True, blank=True)

    class Meta:
        abstract = True

    def due_on(self, duty: str) -> date | None:
        return getattr(self, f"{duty}_due_on")


class Equipment(DueDates, sdk.Record):
    """Its due dates, `has_failed` and `calibrated_by` follow from its logbook."""

    class Status(models.TextChoices):
        IN_SERVICE = "in_service", _("In service")
        OUT_OF_SERVICE = "out_of_service", _("Out of service")
        RETIRED = "retired", _("Retired")

    code = models.CharField(
        _("code"),
        max_length=60,
        unique=True,
        validators=[sdk.validate_code],
        help_text=_("How results, streams and nonconformances name it. It cannot be changed later."),
    )
    name = models.CharField(_("name"), max_length=200)
    type = models.CharField(_("type"), max_length=100, blank=True, help_text=_("Such as HPLC or balance."))
    serial_number = models.CharField(_("maker, model and serial number"), max_length=200, blank=True)
    area = sdk.area()
    place = models.CharField(_("place"), max_length=200, blank=True)
    status = models.CharField(_("status"), max_length=15, choices=Status.choices, default=Status.IN_SERVICE)
    calibration_days = _interval(_("days between calibrations"))
    maintenance_days = _interval(_("days between maintenance"))
    notice_days = models.PositiveSmallIntegerField(
        _("days of notice"),
        default=14,
        validators=[MaxValueValidator(365)],
        help_text=_("How long before it is due the work appears in the queue."),
    )
    has_failed = models.BooleanField(_("last calibration failed"), default=False)
    calibrated_by = _optional(sdk.User, _("last calibration recorded by"))

    code_field = "code"
    contributors = (sdk.Role.ANALYST, sdk.Role.QA)
    tones = {Status.IN_SERVICE: "good", Status.OUT_OF_SERVICE: "bad", Status.RETIRED: "plain"}

    class Meta:
        verbose_name = verbose_name_plural = _("equipment")
        ordering = ["code"]
        constraints = [
            models.UniqueConstraint(
                Upper("code"),
                name="equipment_code_in_any_case",
                violation_error_message=_("This code is taken."),
            )
        ]
        triggers = [pgtrigger.ReadOnly(name="identity", fields=["code"])]

    def __str__(self) -> str:
        return self.code

    @classmethod
    def falls_due(cls, duty: str) -> Q:
        notice_from = ExpressionWrapper(F(f"{duty}_due_on") - F("notice_days"), models.DateField())
        return Q(LessThanOrEqual(notice_from, timezone.localdate()), ~Q(status=cls.Status.RETIRED))

    @staticmethod
    def past_due() -> Q:
        today = timezone.localdate()
        return Q(calibration_due_on__lt=today) | Q(maintenance_due_on__lt=today)

    @property
    def is_overdue(self) -> bool:
        today = timezone.localdate()
        return self.status != self.Status.RETIRED and any(
            (self.due_on(duty) or today) < today for duty in DUTIES
        )

    @property
    def results(self) -> models.QuerySet[sdk.Result]:
        return sdk.Result.objects.filter(sdk.Result.naming(self.code))

    @property
    def streams(self) -> models.QuerySet[sdk.Stream]:
        """A stream may have been given the name, before there was a register."""
        return sdk.Stream.objects.filter(Q(equipment__iexact=self.code) | Q(equipment__iexact=self.name))

    def lock_for(self, arguments: dict[str, Any]) -> None:
        """Results lock their batches and then their equipment, so a failure does it in the same order."""
        if arguments.get("outcome") == "failed":
            passes = self.logbook.filter(kind=LogEntry.Kind.PASSED, status=LogEntry.Status.STANDING)
            since = passes.aggregate(last=models.Max("at"))["last"]
            results = self.results.filter(
                Q(measured_at__gte=since) if since else Q(), card__batch__isnull=False
            )
            sdk.Batch.lock_all(set(results.values_list("card__batch", flat=True)))
        self.lock()


class LogEntry(DueDates, sdk.Record):
    """A line of the logbook. Its due dates are those that it sets."""

    class Kind(models.TextChoices):
        REGISTERED = "registered", _("Registered")
        SCHEDULED = "scheduled", _("Schedule changed")
        PASSED = "calibration_passed", _("Calibration passed")
        FAILED = "calibration_failed", _("Calibration failed")
        MAINTENANCE = "maintenance", _("Maintenance")
        TAKEN_OUT = "taken_out", _("Taken out of service")
        RETURNED = "returned", _("Returned to service")
        RETIRED = "retired", _("Retired")
        USE = "use", _("Use")
        CLEANING = "cleaning", _("Cleaning")
        REPAIR = "repair", _("Repair")
        NOTE = "note", _("Note")

    class Status(models.TextChoices):
        STANDING = "standing", _("Standing")
        WITHDRAWN = "withdrawn", _("Entered in error")

    NOTES = (Kind.USE, Kind.CLEANING, Kind.REPAIR, Kind.NOTE)
    """These decide nothing."""
    WORK = (Kind.PASSED, Kind.FAILED, Kind.MAINTENANCE, *NOTES)
    """These may be imported, and withdrawn. Another step undoes any other."""

    equipment = models.ForeignKey(
        Equipment, models.PROTECT, verbose_name=_("equipment"), related_name="logbook", db_index=False
    )
    kind = models.CharField(_("kind"), max_length=20, choices=Kind.choices)
    at = models.DateTimeField(_("done"), default=timezone.now)
    text = models.TextField(_("details"), max_length=10_000, blank=True)
    done_by = models.CharField(
        _("done by"), max_length=200, blank=True, help_text=_("If someone else did it, such as a contractor.")
    )
    batch = _optional(sdk.Batch, _("batch"))
    nonconformance = _optional(sdk.Nonconformance, _("nonconformance"), "failed_calibrations")
    recorded_by = models.ForeignKey(
        sdk.User, models.PROTECT, verbose_name=_("recorded by"), related_name="+", db_index=False
    )
    recorded_at = models.DateTimeField(_("recorded"), db_default=Now())
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.STANDING)
    source_system = models.CharField(_("history from"), max_length=100, blank=True)

    part_of = "equipment"
    named_with = ("equipment",)
    contributors = Equipment.contributors
    tones = {Kind.PASSED: "good", Kind.FAILED: "bad", Kind.TAKEN_OUT: "warn", Status.WITHDRAWN: "plain"}

    class Meta:
        verbose_name = _("logbook entry")
        verbose_name_plural = _("logbook entries")
        indexes = [
            models.Index(fields=["equipment", "at"], name="logbook_by_time"),
            models.Index(fields=["equipment", "kind"], name="logbook_by_kind"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=~Q(kind="calibration_failed", source_system="", nonconformance=None),
                name="failed_calibration_has_a_nonconformance",
            )
        ]
        triggers = [
            pgtrigger.Protect(
                name="as_written",
                operation=pgtrigger.Update,
                condition=pgtrigger.Condition("to_jsonb(OLD) - 'status' <> to_jsonb(NEW) - 'status'"),
            )
        ]

    def __str__(self) -> str:
        return f"{self.equipment}: {self.get_kind_display().lower()}, {timezone.localdate(self.at)}"

    @classmethod
    def standing(cls) -> models.QuerySet["LogEntry"]:
        return cls.objects.filter(status=cls.Status.STANDING)

    @classmethod
    def deciding(cls) -> models.QuerySet["LogEntry"]:
        """Return the entries that bear on whether results can be trusted."""
        return cls.standing().filter(kind__in=[kind for kind in cls.Kind if kind not in cls.NOTES])

    @property
    def is_locked(self) -> bool:
        return self.status == self.Status.WITHDRAWN

    def lock(self) -> None:
        self.equipment.lock()
        super().lock()


class Doubt(sdk.Record):
    """A result that was measured while its equipment could not be trusted. Only QA's signature ends it."""

    class Cause(models.TextChoices):
        FAILED = "failed_calibration", _("Failed calibration")
        CALIBRATION = "calibration", _("Calibration overdue")
        MAINTENANCE = "maintenance", _("Maintenance overdue")
        OUT_OF_SERVICE = "out_of_service", _("Out of service")

    class Status(models.TextChoices):
        OPEN = "open", _("In doubt")
        STANDS = "stands", _("Stands")
        VOID = "void", _("Void")

    MOST_AT_ONCE = 200

    equipment = models.ForeignKey(
        Equipment, models.PROTECT, verbose_name=_("equipment"), related_name="doubts"
    )
    result = models.ForeignKey(sdk.Result, models.PROTECT, verbose_name=_("result"), related_name="doubts")
    batch = _optional(sdk.Batch, _("batch"), "doubts")
    cause = models.CharField(_("cause"), max_length=20, choices=Cause.choices)
    nonconformance = _optional(sdk.Nonconformance, _("nonconformance"), "doubts")
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.OPEN)
    reason = models.TextField(_("assessment"), max_length=10_000, blank=True)
    decided_by = _optional(sdk.User, _("signed by"))

    named_with = (
        *("equipment", "result__characteristic", "result__limit"),
        *("result__card__batch__product", "result__card__sample"),
    )
    contributors = Equipment.contributors
    tones = {Status.OPEN: "warn", Status.STANDS: "good", Status.VOID: "bad", "pass": "good", "fail": "bad"}

    class Meta:
        verbose_name = _("result in doubt")
        verbose_name_plural = _("results in doubt")
        indexes = [models.Index(fields=["equipment"], condition=Q(status="open"), name="doubt_open")]
        triggers = [
            pgtrigger.ReadOnly(
                name="identity", fields=["equipment", "result", "batch", "cause", "nonconformance"]
            )
        ]

    def __str__(self) -> str:
        return f"{self.result.card.subject}, {self.result} ({self.equipment})"

    @classmethod
    def still_open(cls) -> models.QuerySet["Doubt"]:
        return cls.objects.filter(status=cls.Status.OPEN).order_by("pk")

    @property
    def is_locked(self) -> bool:
        return self.status != self.Status.OPEN

    @property
    def alike(self) -> models.QuerySet["Doubt"]:
        """The other open ones of the same equipment and cause, which can be signed with this one."""
        same = {"equipment": self.equipment_id, "cause": self.cause, "nonconformance": self.nonconformance_id}
        return self.still_open().filter(**same).exclude(pk=self.pk)

    def lock_for(self, arguments: dict[str, Any]) -> None:
        doubts = Doubt.objects.filter(pk__in=[self.pk, *(each.pk for each in arguments.get("also", ()))])
        subjects = list(doubts.values_list("result__card__sample", "batch"))
        sdk.Sample.lock_all(sample for sample, _batch in subjects if sample)
        sdk.Batch.lock_all(batch for _sample, batch in subjects if batch)
        self.lock()
