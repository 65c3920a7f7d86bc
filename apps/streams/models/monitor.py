"""How a monitor is set up, and how far it has got."""

from typing import Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext_lazy as _

from apps.products.models import Batch, Characteristic, Product, Stage
from apps.streams.models.stream import WEEK, RunningCondition, Stream, Variable
from frame.model_versions.models import ModelVersion
from frame.records.models import Record
from frame.records.roles import QUALITY_STAFF, Role


class Monitor(RunningCondition, Record):
    """The set-up of the next fit. A version keeps its own copy, so an edit changes nothing that is in use."""

    class Unit(models.TextChoices):
        DAYS = "days", _("days")
        BATCHES = "batches", _("batches")
        POINTS = "points", _("points")

    name = models.CharField(_("name"), max_length=200)
    stream = models.ForeignKey(
        Stream, models.PROTECT, verbose_name=_("stream"), null=True, blank=True, related_name="monitors"
    )
    characteristic = models.ForeignKey(
        Characteristic,
        models.PROTECT,
        verbose_name=_("characteristic"),
        null=True,
        blank=True,
        related_name="monitors",
    )
    stage = models.CharField(_("stage"), max_length=12, choices=Stage.choices, blank=True)
    product = models.ForeignKey(
        Product,
        models.PROTECT,
        verbose_name=_("only batches of"),
        null=True,
        blank=True,
        related_name="+",
        help_text=_("Blank: it learns from, and judges, everything on the stream."),
    )
    good_from = models.DateTimeField(
        _("good period from"),
        null=True,
        blank=True,
        help_text=_("A time in which the process ran as it should. Blank: from the beginning."),
    )
    good_until = models.DateTimeField(
        _("good period until"), null=True, blank=True, help_text=_("Blank: until the fit.")
    )
    left_out_batches = models.ManyToManyField(
        Batch,
        verbose_name=_("batches not to learn from"),
        blank=True,
        related_name="+",
        help_text=_("The other batches of the good period count as good."),
    )
    variables = models.ManyToManyField(
        Variable,
        verbose_name=_("variables"),
        blank=True,
        related_name="+",
        help_text=_("Tick none to watch them all, except counters and those that are mostly missing."),
    )
    leave_out = models.BooleanField(_("watch all but the variables ticked"), default=False)
    averaging_seconds = models.PositiveIntegerField(
        _("averaging interval in seconds"),
        default=0,
        validators=[MaxValueValidator(WEEK)],
        help_text=_(
            "60 judges the mean of each minute, which suits most machines. 0 judges each observation."
        ),
    )
    centring_minutes = models.PositiveIntegerField(
        _("centre each batch on its first minutes"),
        default=0,
        validators=[MaxValueValidator(24 * 60)],
        help_text=_(
            "Leave it at 0 for RTC-LR, which finds out for itself whether set points differ from batch to batch. "
            "Another method needs 10 or so where they do."
        ),
    )
    false_alarm_every = models.FloatField(
        _("one false alarm is tolerable in"),
        null=True,
        blank=True,
        validators=[MinValueValidator(0.01), MaxValueValidator(1e9)],
        help_text=_("The rarer, the later a small change is seen. Blank: as the method's parameters say."),
    )
    false_alarm_unit = models.CharField(
        _("counted in"), max_length=10, choices=Unit.choices, default=Unit.DAYS
    )
    raises_nonconformance = models.BooleanField(
        _("each excursion raises a nonconformance"),
        default=False,
        help_text=_("That also holds the batches affected. This setting acts at once."),
    )
    ended_at = models.DateTimeField(_("no longer needed since"), null=True, blank=True, editable=False)

    readers = QUALITY_STAFF
    contributors = (Role.ANALYST, Role.QA)

    class Meta:
        verbose_name = _("monitor")
        verbose_name_plural = _("monitors")
        constraints = [
            models.CheckConstraint(
                condition=Q(stream__isnull=True) ^ Q(characteristic__isnull=True),
                name="monitor_has_one_source",
            ),
            models.CheckConstraint(
                condition=Q(good_from=None) | Q(good_until=None) | Q(good_from__lt=F("good_until")),
                name="good_period_in_order",
                violation_error_message=_("The good period ends before it begins."),
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def watchable(self) -> models.QuerySet[Variable]:
        """Return the variables that the ticks allow."""
        if self.variables.exists() and not self.leave_out:
            return self.variables.all()
        return Variable.objects.filter(stream=self.stream_id).exclude(pk__in=self.variables.all())

    @property
    def tolerable_false_alarms(self) -> str:
        if self.false_alarm_every is None:
            return ""
        return _("One in %(count)g %(unit)s") % {
            "count": self.false_alarm_every,
            "unit": self.get_false_alarm_unit_display(),
        }


class Watch(models.Model):
    """The progress of an approved version through its data or, without a version, of a stream's plain limits.

    Its position, its memory, its points and its alarms commit together.
    """

    stream = models.ForeignKey(Stream, models.PROTECT, null=True, related_name="watches")
    monitor = models.ForeignKey(Monitor, models.PROTECT, null=True, related_name="watches")
    version = models.OneToOneField(ModelVersion, models.PROTECT, null=True, related_name="watch")
    is_active = models.BooleanField(default=True)
    position = models.BigIntegerField(default=0)
    """The number of the last observation judged, or the cursor of the last lab result."""
    live_after = models.BigIntegerField(default=0)
    """What came before the approval is charted, and raises no alarm."""
    missed_until = models.BigIntegerField(null=True)
    """Where the data had got to when QA signed that this watch needs no successor."""
    memory = models.BinaryField(null=True)
    count = models.BigIntegerField(default=0)
    """Of its points."""
    error = models.TextField(blank=True)
    retry_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["stream"], condition=Q(monitor=None), name="one_limits_watch"),
            models.UniqueConstraint(fields=["monitor"], condition=Q(is_active=True), name="one_active_watch"),
        ]

    def __str__(self) -> str:
        return str(self.monitor or self.stream)

    @classmethod
    def behind(cls) -> models.QuerySet[Self]:
        """Return those with observations still to judge."""
        return cls.objects.filter(is_active=True, position__lt=F("stream__count"))


class BatchPoint(models.Model):
    """How one batch compared with the good ones. Like a chart's other points, it is worked out from the values."""

    watch = models.ForeignKey(Watch, models.PROTECT, related_name="batch_points")
    batch = models.ForeignKey(Batch, models.PROTECT, related_name="+")
    at = models.DateTimeField()
    statistic = models.FloatField()
    """Above 1, it is unlike them."""
    summary = models.JSONField()
    """The levels, and the spreads, of the version's columns."""

    def __str__(self) -> str:
        return f"{self.watch}: {self.batch}"
