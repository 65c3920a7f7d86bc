"""Where the site samples its rooms and water, which samples it missed, and which organisms it found."""

from datetime import date, timedelta

from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models import Q
from django.db.models.functions import Upper
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from qms import sdk

STAFF = (sdk.Role.ANALYST, sdk.Role.QA)


class SamplingPoint(sdk.Record):
    """Its schedule is a row of periods of `every_days`, from `scheduled_from`. Each needs one sample."""

    class Medium(models.TextChoices):
        AIR = "air", _("Air")
        SURFACE = "surface", _("Surface")
        PERSONNEL = "personnel", _("Gowns and gloves")
        WATER = "water", _("Water")
        GAS = "gas", _("Gas")

    class Status(models.TextChoices):
        ACTIVE = "active", _("In use")
        RETIRED = "retired", _("Out of use")

    code = models.CharField(
        _("code"),
        max_length=60,
        unique=True,
        validators=[RegexValidator(r"^\w[\w.+-]*\Z", _("Use letters, digits and _ . + - only."))],
        help_text=_("How files and lab systems name it. It cannot be changed later."),
    )
    name = models.CharField(_("name"), max_length=200)
    area = sdk.area(null=False, blank=False)
    medium = models.CharField(_("medium"), max_length=10, choices=Medium.choices)
    programme = models.ForeignKey(
        sdk.Product,
        models.PROTECT,
        verbose_name=_("tests and limits"),
        related_name="+",
        limit_choices_to={"kind": "programme"},
        help_text=_(
            "A test programme, added under products and materials. Its limits are the action limits."
        ),
    )
    every_days = models.PositiveSmallIntegerField(
        _("days between samples"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(366)],
        help_text=_("Leave it empty for a point that is sampled only during production."),
    )
    scheduled_from = models.DateField(_("scheduled from"), default=timezone.localdate, editable=False)
    products = models.ManyToManyField(
        sdk.Product,
        verbose_name=_("products made there"),
        blank=True,
        related_name="+",
        limit_choices_to={"kind": "product"},
        help_text=_("A failure holds their batches made since the last good sample."),
    )
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.ACTIVE)

    code_field = "code"
    contributors = STAFF
    tones = {Status.ACTIVE: "good", Status.RETIRED: "plain"}

    class Meta:
        verbose_name = _("sampling point")
        constraints = [
            models.UniqueConstraint(
                Upper("code"), name="point_code_in_any_case", violation_error_message=_("This code is taken.")
            )
        ]

    def __str__(self) -> str:
        return f"{self.code} {self.name}"

    @property
    def samples(self) -> models.QuerySet[sdk.Sample]:
        return sdk.Sample.standing(SamplingPoint).filter(record_id=self.pk)

    def period_of(self, day: date) -> tuple[date, date]:
        """Return the first and the last day of the period that holds `day`."""
        every = self.every_days or 1
        first = day - timedelta((day - self.scheduled_from).days % every)
        return first, first + timedelta(every - 1)


class MissedSample(sdk.Record):
    class Status(models.TextChoices):
        OPEN = "open", _("To assess")
        ASSESSED = "assessed", _("Assessed")
        TAKEN = "taken", _("Taken after all")

    point = models.ForeignKey(
        SamplingPoint, models.PROTECT, verbose_name=_("sampling point"), related_name="missed"
    )
    first_day = models.DateField(_("from"))
    last_day = models.DateField(_("until"), db_index=True)
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.OPEN)
    reason = models.TextField(_("assessment"), blank=True, max_length=10_000)

    part_of = "point"
    named_with = ("point",)
    contributors = STAFF
    tones = {Status.OPEN: "bad", Status.ASSESSED: "plain", Status.TAKEN: "good"}

    class Meta:
        verbose_name = _("missed sample")
        constraints = [models.UniqueConstraint(fields=["point", "first_day"], name="one_miss_per_period")]
        indexes = [models.Index(fields=["point"], condition=Q(status="open"), name="miss_open")]

    def __str__(self) -> str:
        return _("%(point)s, by %(day)s") % {"point": self.point.code, "day": self.last_day}

    @property
    def is_locked(self) -> bool:
        return self.status == self.Status.ASSESSED


class Isolate(sdk.Record):
    """An organism that was identified in a sample."""

    class Status(models.TextChoices):
        FOUND = "found", _("Found")
        WITHDRAWN = "withdrawn", _("Withdrawn")

    sample = models.ForeignKey(sdk.Sample, models.PROTECT, verbose_name=_("sample"), related_name="isolates")
    point = models.ForeignKey(
        SamplingPoint, models.PROTECT, verbose_name=_("sampling point"), related_name="isolates"
    )
    organism = models.CharField(_("organism"), max_length=200, help_text=_("Such as Micrococcus luteus."))
    colonies = models.PositiveIntegerField(_("colonies"), null=True, blank=True)
    is_objectionable = models.BooleanField(
        _("objectionable"),
        default=False,
        help_text=_("This opens a nonconformance and holds the batches, whatever the count."),
    )
    nonconformance = models.ForeignKey(
        sdk.Nonconformance,
        models.PROTECT,
        verbose_name=_("nonconformance"),
        null=True,
        blank=True,
        related_name="+",
    )
    identified_by = models.ForeignKey(
        sdk.User, models.PROTECT, verbose_name=_("entered by"), related_name="+"
    )
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.FOUND)

    part_of = "sample"
    named_with = ("sample",)
    tones = {Status.FOUND: "plain", Status.WITHDRAWN: "plain"}

    class Meta:
        verbose_name = _("organism found")
        verbose_name_plural = _("organisms found")
        constraints = [
            models.UniqueConstraint(
                "sample",
                Upper("organism"),
                condition=Q(status="found"),
                name="organism_once_per_sample",
                violation_error_message=_("This organism is already recorded for the sample."),
            )
        ]

    def __str__(self) -> str:
        return f"{self.organism}, {self.sample.number}"

    @classmethod
    def standing(cls) -> models.QuerySet["Isolate"]:
        return cls.objects.filter(status=cls.Status.FOUND, sample__status=sdk.Sample.Status.TAKEN)
