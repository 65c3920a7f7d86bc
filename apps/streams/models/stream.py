"""Streams, their variables, and the record of what was delivered to them."""

from datetime import timedelta

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now, Upper
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.products.models import Batch, Product
from apps.products.models.product import validate_code
from frame.records.models import Record, User
from frame.records.roles import Role

WEEK = 7 * 24 * 3600
CLOCK_DRIFT = timedelta(minutes=10)
"""A sender's clock may be this far ahead before anyone is told."""


class RunningCondition(models.Model):
    """Tells production from standstill and start-up."""

    running_variable = models.ForeignKey(
        "streams.Variable",
        models.PROTECT,
        verbose_name=_("running is told by"),
        null=True,
        blank=True,
        related_name="+",
        help_text=_("Such as the speed. Without one, the process counts as always running."),
    )
    running_above = models.FloatField(
        _("running above"), default=0, help_text=_("It runs while that variable is above this value.")
    )
    settling_seconds = models.PositiveIntegerField(
        _("settling time in seconds"),
        default=0,
        validators=[MaxValueValidator(WEEK)],
        help_text=_("How long after each start the values are not yet judged."),
    )

    class Meta:
        abstract = True

    @property
    def running_condition(self) -> str:
        if self.running_variable is None:
            return ""
        words = gettext("%(variable)s is above %(value)g")
        return words % {"variable": self.running_variable.name, "value": self.running_above}


class Stream(RunningCondition, Record):
    code = models.CharField(
        _("code"),
        max_length=60,
        unique=True,
        validators=[validate_code],
        help_text=_("How files and other systems name it. It cannot be changed later."),
    )
    name = models.CharField(_("name"), max_length=200)
    product = models.ForeignKey(
        Product,
        models.PROTECT,
        verbose_name=_("product"),
        null=True,
        blank=True,
        related_name="streams",
        help_text=_("If it serves one product only."),
    )
    equipment = models.CharField(_("equipment"), max_length=200, blank=True)
    silent_minutes = models.PositiveIntegerField(
        _("silent after minutes"),
        null=True,
        blank=True,
        default=60,
        validators=[MinValueValidator(1), MaxValueValidator(WEEK)],
        help_text=_("Alarm when it was running and nothing arrives for this long. Blank: never."),
    )
    count = models.BigIntegerField(_("observations"), default=0, editable=False)
    withdrawn = models.BigIntegerField(default=0, editable=False)
    """How many of the numbers up to `count` have no observation: it was withdrawn, or a long import skipped it."""
    first_at = models.DateTimeField(_("first observation"), null=True, blank=True, editable=False)
    last_at = models.DateTimeField(_("latest observation"), null=True, blank=True, editable=False)
    heard_at = models.DateTimeField(_("last delivery"), null=True, blank=True, editable=False)
    """When a live observation last arrived, whatever its own time."""
    late_before = models.DateTimeField(null=True, blank=True, editable=False)
    """The latest time that was not in the future when it arrived. An older observation is late."""
    told_late_at = models.DateTimeField(null=True, blank=True, editable=False)

    code_field = "code"
    contributors = (Role.ANALYST, Role.QA)
    unaudited = ("count", "withdrawn", "first_at", "last_at", "heard_at", "late_before", "told_late_at")

    class Meta:
        verbose_name = _("stream")
        verbose_name_plural = _("streams")
        ordering = ["code"]
        constraints = [
            models.UniqueConstraint(
                Upper("code"),
                name="stream_code_in_any_case",
                violation_error_message=_("This code is taken."),
            )
        ]

    def __str__(self) -> str:
        return self.code if self.name == self.code else f"{self.code} {self.name}"

    @property
    def is_ahead(self) -> bool:
        return self.last_at is not None and self.last_at > timezone.now() + CLOCK_DRIFT

    @property
    def kept(self) -> int:
        return self.count - self.withdrawn


class Variable(Record):
    class Kind(models.TextChoices):
        NUMBER = "number", _("Number")
        CATEGORY = "category", _("Category")

    stream = models.ForeignKey(Stream, models.PROTECT, verbose_name=_("stream"), related_name="variables")
    position = models.PositiveSmallIntegerField(_("position"), editable=False)
    """Its index in each observation's readings, from 0."""
    name = models.CharField(
        _("name"),
        max_length=100,
        help_text=_("As files and other systems write it. It cannot be changed later."),
    )
    kind = models.CharField(_("kind"), max_length=10, choices=Kind.choices, default=Kind.NUMBER)
    unit = models.CharField(_("unit"), max_length=30, blank=True)
    lower = models.FloatField(
        _("lower limit"),
        null=True,
        blank=True,
        help_text=_("A value below it alarms, while the stream runs."),
    )
    upper = models.FloatField(
        _("upper limit"),
        null=True,
        blank=True,
        help_text=_("A value above it alarms, while the stream runs."),
    )
    smallest_change = models.FloatField(
        _("smallest change that matters"),
        null=True,
        blank=True,
        validators=[MinValueValidator(0), MaxValueValidator(1e50)],
        help_text=_(
            "In its own unit. A monitor fitted from now on ignores changes under three quarters of it. "
            "Blank: any change that stands out from the noise."
        ),
    )
    categories = ArrayField(
        models.CharField(max_length=100),
        verbose_name=_("categories"),
        default=list,
        blank=True,
        editable=False,
    )
    """In the order in which they were first seen. An observation stores the index."""

    part_of = "stream"

    class Meta:
        verbose_name = _("variable")
        verbose_name_plural = _("variables")
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["stream", "position"], name="variable_position"),
            models.UniqueConstraint(fields=["stream", "name"], name="variable_name"),
            models.CheckConstraint(
                condition=Q(lower=None) | Q(upper=None) | Q(lower__lte=F("upper")),
                name="variable_limits_in_order",
                violation_error_message=_("The lower limit is above the upper one."),
            ),
            models.CheckConstraint(
                condition=Q(kind="number") | Q(lower=None, upper=None),
                name="category_has_no_limits",
                violation_error_message=_("A category has no limits."),
            ),
        ]
        triggers = [
            pgtrigger.ReadOnly(name="identity", fields=["stream", "position", "name", "kind"]),
            pgtrigger.Protect(
                name="categories_only_grow",
                operation=pgtrigger.Update,
                condition=pgtrigger.Condition(
                    "(NEW.categories[1:cardinality(OLD.categories)] <> OLD.categories)"
                ),
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_category(self) -> bool:
        return self.kind == self.Kind.CATEGORY

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


class Delivery(Record):
    """Observations that arrived together. It stands for them in the audit trail."""

    stream = models.ForeignKey(
        Stream, models.PROTECT, verbose_name=_("stream"), related_name="deliveries", db_index=False
    )
    sender = models.ForeignKey(User, models.PROTECT, verbose_name=_("sent by"), related_name="+")
    received_at = models.DateTimeField(_("received"), db_default=Now())
    source = models.CharField(_("import"), max_length=210, blank=True)
    is_history = models.BooleanField(_("history"), default=False)
    stored = models.PositiveIntegerField(_("stored"))
    repeated = models.PositiveIntegerField(_("already there"))
    late = models.PositiveIntegerField(_("late"))
    first_at = models.DateTimeField(_("from"))
    last_at = models.DateTimeField(_("until"))
    last_number = models.BigIntegerField(_("number of its last observation"))
    sha256 = models.CharField(_("SHA-256 of the observations"), max_length=64)

    append_only = True

    class Meta:
        verbose_name = _("delivery")
        verbose_name_plural = _("deliveries")
        constraints = [models.UniqueConstraint(fields=["stream", "last_number"], name="delivery_in_sequence")]

    def __str__(self) -> str:
        return gettext("Delivery %(id)d") % {"id": self.pk}

    def shows_life(self, stream: Stream) -> bool:
        """Whether it says that the process is there now. A file says so only if it reaches up to the present."""
        is_recent = self.received_at - self.last_at <= timedelta(minutes=stream.silent_minutes or 60)
        return not self.is_history and (is_recent or not self.source)


class BatchSpan(models.Model):
    """Where a batch's observations lie in a stream, so that they need no index of their own."""

    stream = models.ForeignKey(Stream, models.PROTECT, related_name="spans", db_index=False)
    batch = models.ForeignKey(Batch, models.PROTECT, related_name="spans")
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()
    first_number = models.BigIntegerField()
    last_number = models.BigIntegerField()
    count = models.BigIntegerField()
    late = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["stream", "batch"], name="one_span_per_batch")]

    def __str__(self) -> str:
        return f"{self.stream}: {self.batch}"
