from datetime import date, timedelta
from typing import Any, Self

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Upper
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from qms import sdk

AUTHORS = (sdk.Role.ANALYST, sdk.Role.QA)
TRAINEES = (*sdk.DOERS, sdk.Role.ADMINISTRATOR)
WORKS_THERE = ("area__people", "area__rooms__people", "area__within__people")
"""Whoever works in an area works in its rooms, and the other way round."""
NOTICE_OF_REVIEW = timedelta(days=60)


def history_from() -> Any:
    return models.CharField(_("history from"), max_length=100, blank=True)


class Procedure(sdk.Assignable):
    class Status(models.TextChoices):
        IN_USE = "in_use", _("In use")
        RETIRED = "retired", _("Retired")

    code = models.CharField(
        _("code"),
        max_length=60,
        unique=True,
        validators=[RegexValidator(r"^\w[\w.-]*\Z", _("Use letters, digits, . and -, with no spaces."))],
        help_text=_("Such as SOP-014. It cannot be changed later."),
    )
    title = models.CharField(_("title"), max_length=200)
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.IN_USE)
    roles = ArrayField(
        models.CharField(max_length=20, choices=[(role.value, role.label) for role in TRAINEES]),
        verbose_name=_("roles that must know it"),
        default=list,
        blank=True,
    )
    areas = models.ManyToManyField(
        sdk.Area,
        verbose_name=_("only in these areas"),
        blank=True,
        related_name="+",
        help_text=_("Leave it empty for the whole site."),
    )
    review_years = models.PositiveSmallIntegerField(
        _("years between reviews"), default=2, validators=[MinValueValidator(1), MaxValueValidator(10)]
    )
    reviewed_on = models.DateField(_("last periodic review"), null=True, blank=True)
    due_on = models.DateField(_("next review"), null=True, blank=True)
    retired_on = models.DateField(_("retired"), null=True, blank=True)

    code_field = "code"
    readers = sdk.EVERYONE
    contributors = AUTHORS
    tones = {Status.IN_USE: "good", Status.RETIRED: "plain"}

    class Meta:
        verbose_name = _("procedure")
        verbose_name_plural = _("procedures")
        ordering = ["code"]
        constraints = [
            models.UniqueConstraint(
                Upper("code"),
                name="procedure_code_in_any_case",
                violation_error_message=_("This code is taken."),
            )
        ]

    def __str__(self) -> str:
        return f"{self.code} {self.title}"

    @property
    def summary(self) -> str:
        return gettext("Periodic review")

    @classmethod
    def awaiting_work(cls) -> Q:
        return Q(status=cls.Status.IN_USE, due_on__lte=timezone.localdate() + NOTICE_OF_REVIEW)

    def signed_content(self) -> dict[str, Any]:
        in_force = self.versions.filter(ProcedureVersion.in_force())
        return super().signed_content() | {"in_force": sdk.content_of(in_force)}


class ProcedureVersion(sdk.Approvable):
    class Status(models.TextChoices):
        DRAFT = "draft", _("Draft")
        REVIEWED = "reviewed", _("Reviewed")
        APPROVED = "approved", _("Approved, for training")
        ISSUED = "issued", _("Issued")
        CANCELLED = "cancelled", _("Cancelled")

    procedure = models.ForeignKey(
        Procedure, models.PROTECT, verbose_name=_("procedure"), related_name="versions"
    )
    version = models.PositiveIntegerField(_("version"), validators=[MaxValueValidator(9999)])
    title = models.CharField(_("title"), max_length=200)
    change = models.TextField(_("what changes, and why"), blank=True, max_length=10_000)
    file = models.ForeignKey(
        sdk.StoredFile, models.PROTECT, verbose_name=_("SHA-256"), null=True, blank=True, related_name="+"
    )
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.DRAFT)
    effective_on = models.DateField(_("effective from"), null=True, blank=True)
    source_system = history_from()

    readers = sdk.EVERYONE
    contributors = AUTHORS
    named_with = ("procedure",)
    tones = {**dict.fromkeys(Status.values, "warn"), Status.ISSUED: "good", Status.CANCELLED: "plain"}

    class Meta:
        verbose_name = _("procedure version")
        verbose_name_plural = _("procedure versions")
        constraints = [
            models.UniqueConstraint(
                fields=["procedure", "version"],
                name="version_per_procedure",
                violation_error_message=_("The procedure already has this version."),
            ),
            models.CheckConstraint(
                condition=~Q(status="issued", effective_on=None), name="issued_procedure_has_a_date"
            ),
            models.CheckConstraint(
                condition=~Q(source_system="", file=None), name="only_an_imported_procedure_lacks_its_file"
            ),
        ]
        triggers = [
            pgtrigger.Protect(
                name="locked",
                operation=pgtrigger.Update,
                condition=pgtrigger.Condition(
                    "OLD.status <> 'draft' AND (OLD.file_id <> NEW.file_id OR OLD.title <> NEW.title"
                    " OR OLD.change <> NEW.change OR OLD.effective_on IS DISTINCT FROM NEW.effective_on"
                    " AND OLD.effective_on IS NOT NULL)"
                ),
            )
        ]

    def __str__(self) -> str:
        return f"{self.procedure.code} v{self.version}"

    @property
    def is_locked(self) -> bool:
        return self.status in (self.Status.APPROVED, self.Status.ISSUED) and self.file_id is not None

    def lock(self) -> None:
        self.procedure.lock()
        super().lock()

    @classmethod
    def _replaced(cls, day: date) -> Exists:
        later = cls.objects.filter(procedure=OuterRef("procedure"), version__gt=OuterRef("version"))
        return Exists(later.filter(status=cls.Status.ISSUED, effective_on__lte=day))

    @classmethod
    def in_force(cls, day: date | None = None) -> Q:
        day = day or timezone.localdate()
        in_use = Q(procedure__retired_on=None) | Q(procedure__retired_on__gt=day)
        return Q(in_use, ~cls._replaced(day), status=cls.Status.ISSUED, effective_on__lte=day)

    @classmethod
    def coming(cls) -> Q:
        """Match those that are on their way into force."""
        return Q(status__in=UNFINISHED) | Q(status=cls.Status.ISSUED, effective_on__gt=timezone.localdate())

    @classmethod
    def to_know(cls) -> Q:
        """Match those on which people train: the one in force, and the approved one that will follow it."""
        approved = Q(status__in=[cls.Status.APPROVED, cls.Status.ISSUED], file__isnull=False)
        return Q(approved, ~cls._replaced(timezone.localdate()), procedure__retired_on=None)

    @staticmethod
    def audience() -> models.QuerySet[sdk.User]:
        """Return, as a subquery of a query for versions, the people who must know one."""
        places = Procedure.areas.through.objects.filter(procedure=OuterRef(OuterRef("procedure")))
        staff = (Q(pk__in=places.filter(**{f"{path}__isnull": False}).values(path)) for path in WORKS_THERE)
        return sdk.User.objects.filter(
            Q(~Exists(places), *staff, _connector=Q.OR),
            is_active=True,
            roles__overlap=OuterRef("procedure__roles"),
        )

    @classmethod
    def training_overdue(cls) -> Q:
        """Match those in force that someone in their audience has not been trained on."""
        trained = Training.valid(version=OuterRef(OuterRef("pk")), owner=OuterRef("pk"))
        return Q(cls.in_force(), Exists(cls.audience().filter(~Exists(trained))))

    @classmethod
    def is_for(cls, user: sdk.User) -> Q:
        """Match those in whose `audience` they are. Every home page asks, so it takes no subquery for each row."""
        places = Procedure.areas.through.objects.values("procedure")
        theirs = places.filter(Q(*((path, user.pk) for path in WORKS_THERE), _connector=Q.OR))
        is_here = ~Q(procedure__in=places) | Q(procedure__in=theirs)
        return Q(is_here, procedure__roles__overlap=user.roles)

    @classmethod
    def visible_to(cls, user: sdk.User) -> models.QuerySet[Self]:
        versions = super().visible_to(user)
        if user.has_role(sdk.Role.QA, sdk.Role.AUDITOR) or user.is_system:
            return versions
        coming = cls.coming() if user.has_role(*AUTHORS) else cls.to_know() & cls.is_for(user)
        return versions.filter(cls.in_force() | coming)


UNFINISHED = [
    ProcedureVersion.Status.DRAFT,
    ProcedureVersion.Status.REVIEWED,
    ProcedureVersion.Status.APPROVED,
]


class Training(sdk.Record):
    """One person's signature for one version. It is a record apart, so that it makes nobody else's page stale."""

    class Status(models.TextChoices):
        VALID = "valid", _("Trained")
        WITHDRAWN = "withdrawn", _("Withdrawn")

    version = models.ForeignKey(
        ProcedureVersion, models.PROTECT, verbose_name=_("procedure version"), related_name="trainings"
    )
    owner = models.ForeignKey(sdk.User, models.PROTECT, verbose_name=_("person"), related_name="+")
    trained_on = models.DateField(_("trained"))
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.VALID)
    source_system = history_from()

    readers = sdk.PEOPLE
    named_with = ("version__procedure", "owner")
    tones = {Status.VALID: "good", Status.WITHDRAWN: "plain"}

    class Meta:
        verbose_name = _("training record")
        verbose_name_plural = _("training records")
        constraints = [
            models.UniqueConstraint(
                fields=["version", "owner", "source_system"],
                condition=Q(status="valid"),
                name="trained_once",
                violation_error_message=_("This training is already recorded."),
            )
        ]
        triggers = [pgtrigger.ReadOnly(name="frozen", exclude=["status"])]

    def __str__(self) -> str:
        return f"{self.owner}: {self.version}"

    @property
    def is_locked(self) -> bool:
        return not self.source_system

    @classmethod
    def valid(cls, **filters: Any) -> models.QuerySet["Training"]:
        return cls.objects.filter(status=cls.Status.VALID, **filters)

    @classmethod
    def visible_to(cls, user: sdk.User) -> models.QuerySet[Self]:
        records = super().visible_to(user)
        return records if user.has_role(*sdk.QUALITY_STAFF) or user.is_system else records.filter(owner=user)

    def signed_content(self) -> dict[str, Any]:
        return super().signed_content() | {"file": self.version.file_id}


class TrainingRule(sdk.Setting):
    """Keeps a step to those who have signed for the version in force."""

    step = models.CharField(_("step"), max_length=200)
    procedure = models.ForeignKey(
        Procedure, models.PROTECT, verbose_name=_("procedure"), related_name="rules"
    )
    is_active = models.BooleanField(_("in use"), default=True)

    named_with = ("procedure",)
    part_of = "procedure"

    class Meta:
        verbose_name = _("step that needs training")
        verbose_name_plural = _("steps that need training")
        constraints = [
            models.UniqueConstraint(
                fields=["step", "procedure"],
                condition=Q(is_active=True),
                name="one_training_rule",
                violation_error_message=_("This step already needs this training."),
            )
        ]

    def __str__(self) -> str:
        return sdk.title_of(step) if (step := sdk.Step.find(self.step)) else self.step


class Involvement(sdk.Record):
    nonconformance = models.ForeignKey(
        sdk.Nonconformance, models.PROTECT, verbose_name=_("nonconformance"), related_name="involvements"
    )
    procedure = models.ForeignKey(
        Procedure, models.PROTECT, verbose_name=_("procedure"), related_name="involvements"
    )

    named_with = ("procedure",)
    part_of = "nonconformance"
    deletable = True

    class Meta:
        verbose_name = _("procedure involved")
        verbose_name_plural = _("procedures involved")
        constraints = [models.UniqueConstraint(fields=["nonconformance", "procedure"], name="involved_once")]

    def __str__(self) -> str:
        return str(self.procedure)
