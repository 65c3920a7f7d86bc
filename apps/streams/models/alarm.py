"""Alarms, and the batches that they keep from release."""

from typing import Any, Self

import pgtrigger
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Nonconformance
from apps.products.models import Batch
from apps.streams.models.monitor import Monitor
from apps.streams.models.stream import Stream
from frame.model_versions.models import ModelVersion
from frame.records.models import Record, content_of
from frame.records.roles import Role
from frame.records.trigrams import word_indexes

DIRECTIONS = {"up": _("%(name)s up"), "down": _("%(name)s down")}
LASTING_POINTS, LASTING_RESULTS = 200, 20
"""An excursion of this length may be the new normal, and is long enough to learn from."""


class Alarm(Record):
    class Kind(models.TextChoices):
        EXCURSION = "excursion", _("Excursion")
        UNLIKE = "unlike", _("Unlike earlier batches")
        LIMIT = "limit", _("Outside limits")
        STUCK = "stuck", _("Stuck sensor")
        SILENT = "silent", _("Silent stream")

    class Status(models.TextChoices):
        OPEN = "open", _("Open")
        ACKNOWLEDGED = "acknowledged", _("Acknowledged")
        CLEARED = "cleared", _("Cleared by QA")

    kind = models.CharField(_("kind"), max_length=10, choices=Kind.choices)
    status = models.CharField(_("status"), max_length=12, choices=Status.choices, default=Status.OPEN)
    stream = models.ForeignKey(
        Stream, models.PROTECT, verbose_name=_("stream"), null=True, blank=True, related_name="alarms"
    )
    monitor = models.ForeignKey(
        Monitor, models.PROTECT, verbose_name=_("monitor"), null=True, blank=True, related_name="alarms"
    )
    version = models.ForeignKey(
        ModelVersion, models.PROTECT, verbose_name=_("model version"), null=True, blank=True, related_name="+"
    )
    key = models.CharField(max_length=80, unique=True, editable=False)
    """Its watch, its kind and its place among those, so that nothing can raise it twice."""
    raised_at = models.DateTimeField(_("raised"), db_default=Now())
    started_at = models.DateTimeField(_("began"), db_index=True)
    changed_at = models.DateTimeField(_("estimated change point"))
    last_at = models.DateTimeField(_("last point in alarm"))
    ended_at = models.DateTimeField(_("ended"), null=True, blank=True)
    points = models.BigIntegerField(_("points in alarm"), default=0)
    cause = models.TextField(_("why it alarmed"))
    variables = models.JSONField(_("variables"), default=list, blank=True)
    """Each one's `name` and `direction`, the most responsible first. One that went both ways is there twice."""
    farthest = models.JSONField(_("farthest values"), default=list, blank=True)
    """The `name`, `direction` and `value` of each. It is on the trail, so a worse point makes an open page stale."""
    sizes = models.JSONField(_("size of the change"), default=list, blank=True)
    """Each variable's `name`, whether it is `of` its level or its spread, what was `expected` and what was `found`."""
    new_normal = models.JSONField(_("new normal"), null=True, blank=True, editable=False)
    """What QA has signed that the version is to take for normal from then on: a `judging.normal.Normal`."""
    batches = models.ManyToManyField(
        Batch, through="AffectedBatch", verbose_name=_("batches"), related_name="alarms"
    )
    response = models.TextField(_("what was found"), blank=True)
    nonconformance = models.ForeignKey(
        Nonconformance,
        models.PROTECT,
        verbose_name=_("nonconformance"),
        null=True,
        blank=True,
        related_name="alarms",
    )

    contributors = (Role.ANALYST, Role.QA)
    unaudited = ("key", "last_at", "points", "sizes")
    tones = {Status.OPEN: "bad", Status.ACKNOWLEDGED: "warn", Status.CLEARED: "good"}

    class Meta:
        verbose_name = _("alarm")
        verbose_name_plural = _("alarms")
        indexes = [
            models.Index(fields=["id"], condition=Q(status="open"), name="alarm_open"),
            models.Index(fields=["stream"], condition=Q(ended_at=None), name="alarm_going_on"),
            models.Index(fields=["version"], condition=Q(new_normal__isnull=False), name="alarm_new_normal"),
            *word_indexes("alarm", "variables", "response"),
        ]
        triggers = [
            pgtrigger.ReadOnly(
                name="identity",
                fields=[
                    "kind",
                    "stream",
                    "monitor",
                    "version",
                    "key",
                    "raised_at",
                    "started_at",
                    "changed_at",
                ],
            )
        ]

    def __str__(self) -> str:
        return gettext("Alarm %(id)d") % {"id": self.pk}

    @property
    def finding(self) -> str:
        """Say what happened in a line."""
        return ": ".join(filter(None, [str(self.get_kind_display()), in_words(self.variables)]))

    @property
    def source(self) -> Stream | Monitor | None:
        return self.stream or self.monitor

    @classmethod
    def in_words(cls, field: str, value: Any) -> Any:
        if field == "new_normal" and value:
            return sizes_in_words(value["sizes"])
        return in_words(value, most=len(value)) if field in ("variables", "farthest") else value

    @classmethod
    def lasting(cls) -> models.QuerySet[Self]:
        """Return the changes that go on and may be the new normal: unlike batches, and long excursions."""
        is_long = Q(points__gte=LASTING_POINTS) | Q(stream=None, points__gte=LASTING_RESULTS)
        return cls.objects.filter(
            Q(is_long, kind=cls.Kind.EXCURSION) | Q(kind=cls.Kind.UNLIKE), ended_at=None
        )

    @property
    def is_lasting(self) -> bool:
        """Whether it stands for one change across batches, which gives one signal."""
        return self.kind == self.Kind.UNLIKE or (
            self.kind == self.Kind.EXCURSION and self.points >= LASTING_POINTS
        )

    def lock(self) -> None:
        Batch.lock_all(self.affected.values_list("batch", flat=True))
        super().lock()

    def signed_content(self) -> dict[str, object]:
        return super().signed_content() | {"batches": content_of(self.affected.all())}


def in_words(variables: list[dict[str, Any]], most: int = 5) -> str:
    words = [
        str(DIRECTIONS.get(each["direction"] or "", "%(name)s")) % each
        + (gettext(" to %(value)g") % each if "value" in each else "")
        for each in variables[:most]
    ]
    if len(variables) > most:
        words.append(gettext("and %(count)d more") % {"count": len(variables) - most})
    return ("; " if any("," in each for each in words) else ", ").join(words)


def sizes_in_words(sizes: list[dict[str, Any]]) -> str:
    words = {"level": gettext("%(name)s at %(found)g"), "spread": gettext("%(name)s scattering by %(found)g")}
    return "; ".join(words[each["of"]] % each for each in sizes)


class AffectedBatch(Record):
    alarm = models.ForeignKey(Alarm, models.PROTECT, verbose_name=_("alarm"), related_name="affected")
    batch = models.ForeignKey(Batch, models.PROTECT, verbose_name=_("batch"), related_name="+")
    is_cleared = models.BooleanField(_("cleared by QA"), default=False)

    named_with = ("batch__product",)
    part_of = "alarm"

    class Meta:
        verbose_name = _("affected batch")
        verbose_name_plural = _("affected batches")
        constraints = [models.UniqueConstraint(fields=["alarm", "batch"], name="batch_affected_once")]

    def __str__(self) -> str:
        return str(self.batch)
