from typing import Any

import pgtrigger
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.complaints.models.fields import past_day, source_system
from apps.complaints.models.shipment import Consignee, Standing, amount, quantity
from qms import sdk


class Recall(sdk.Record):
    class Status(models.TextChoices):
        DRAFT = "draft", _("Draft")
        UNDER_WAY = "under_way", _("Under way")
        RECONCILED = "reconciled", _("Reconciled")
        CLOSED = "closed", _("Closed")
        TO_WITHDRAW = "to_withdraw", _("To be withdrawn")
        WITHDRAWN = "withdrawn", _("Withdrawn")
        CANCELLED = "cancelled", _("Cancelled")

    class Hazard(models.TextChoices):
        ONE = "I", _("Class I: may cause serious harm or death")
        TWO = "II", _("Class II: may cause illness or wrong treatment")
        THREE = "III", _("Class III: unlikely to cause harm")

    number = models.CharField(_("number"), max_length=100, unique=True, editable=False)
    status = models.CharField(_("status"), max_length=12, choices=Status.choices, default=Status.DRAFT)
    is_mock = models.BooleanField(
        _("mock recall"), default=False, help_text=_("An exercise. It holds no batch and sends no event.")
    )
    title = models.CharField(_("title"), max_length=200)
    grounds = sdk.long_text(_("grounds"), _("What is wrong, and the risk to patients."), blank=False)
    hazard = models.CharField(_("class"), max_length=3, choices=Hazard.choices, blank=True)
    case = models.ForeignKey(
        sdk.Nonconformance,
        models.PROTECT,
        verbose_name=_("nonconformance"),
        null=True,
        blank=True,
        related_name="recalls",
    )
    origins = models.ManyToManyField(sdk.Batch, verbose_name=_("batches or lots named"), related_name="+")
    started_at = models.DateTimeField(_("started"), null=True, blank=True)
    edition = models.PositiveSmallIntegerField(_("times that batches were added"), default=0)
    last_shipment = models.BigIntegerField(_("last shipment known"), default=0)
    figures = models.JSONField(_("figures"), default=dict, blank=True)
    """As they stood when it was last started, widened or reconciled, so that a signature covers them."""

    authority = sdk.long_text(_("authorities"), _("Which were told and when, or why none was."))
    explanation = sdk.long_text(
        _("explanation of the gaps"), _("Needed for whatever is outstanding, in excess or unanswered.")
    )
    conclusion = sdk.long_text(
        _("conclusion"), _("Whether it was effective, and what becomes of the returned goods.")
    )
    concluded_by = sdk.person(_("concluded by"))
    reconciled_at = models.DateTimeField(_("reconciled"), null=True, blank=True)
    source_system = source_system()

    code_field = "number"
    contributors = (sdk.Role.ANALYST, sdk.Role.QA)
    tones = {
        **dict.fromkeys(["draft", "withdrawn", "cancelled"], "plain"),
        **dict.fromkeys(["reconciled", "to_withdraw"], "warn"),
        "under_way": "bad",
        "closed": "good",
    }

    class Meta:
        verbose_name = _("recall")
        verbose_name_plural = _("recalls")
        triggers = [pgtrigger.ReadOnly(name="mock_or_real", fields=["is_mock"])]

    def __str__(self) -> str:
        return sdk.as_written(self.number)

    @classmethod
    def in_force(cls) -> models.QuerySet["Recall"]:
        """Return the real ones that were started and not withdrawn. A batch stays recalled after the closure."""
        never = [cls.Status.DRAFT, cls.Status.CANCELLED, cls.Status.WITHDRAWN]
        return cls.objects.filter(is_mock=False).exclude(status__in=never)

    @property
    def is_locked(self) -> bool:
        return self.status in (self.Status.CLOSED, self.Status.WITHDRAWN)

    def lock(self) -> None:
        self.lock_for({})

    def lock_for(self, arguments: dict[str, Any]) -> None:
        """Whoever records a shipment locks its batch, so none arrives unseen during a step."""
        sdk.Batch.lock_all(each.pk for each in (*self.origins.all(), *arguments.get("origins", ())))
        super().lock()

    def signed_content(self) -> dict[str, Any]:
        batches = self.scope.order_by("batch_id").values_list("batch", flat=True)
        return super().signed_content() | {"batches": list(batches)}


class RecalledBatch(sdk.Record):
    """It has no `part_of`, as thousands of these would bury the recall's own timeline."""

    recall = models.ForeignKey(
        Recall, models.PROTECT, verbose_name=_("recall"), related_name="scope", db_index=False
    )
    batch = models.ForeignKey(sdk.Batch, models.PROTECT, verbose_name=_("batch"), related_name="recalled")
    edition = models.PositiveSmallIntegerField(_("added in round"))

    append_only = True
    named_with = ("recall",)

    class Meta:
        verbose_name = _("batch of a recall")
        verbose_name_plural = _("batches of recalls")
        constraints = [models.UniqueConstraint(fields=["recall", "batch"], name="recalled_once")]

    def __str__(self) -> str:
        return str(self.recall)


class RecallEntry(sdk.Record):
    """A notice to one consignee, or something that came back from them."""

    class Kind(models.TextChoices):
        NOTIFIED = "notified", _("Notice sent")
        ANSWERED = "answered", _("Answered, with no quantity")
        RETURNED = "returned", _("Returned")
        DESTROYED = "destroyed", _("Destroyed by the consignee")
        USED = "used", _("Used or sold on")

    recall = models.ForeignKey(Recall, models.PROTECT, verbose_name=_("recall"), related_name="entries")
    consignee = models.ForeignKey(Consignee, models.PROTECT, verbose_name=_("consignee"), related_name="+")
    kind = models.CharField(_("what happened"), max_length=10, choices=Kind.choices)
    day = past_day(_("day"))
    batch = models.ForeignKey(
        sdk.Batch, models.PROTECT, verbose_name=_("batch"), null=True, blank=True, related_name="+"
    )
    quantity = quantity(null=True, blank=True)
    unit = models.CharField(_("unit"), max_length=30, blank=True)
    note = models.CharField(_("note"), max_length=500, blank=True)
    edition = models.PositiveSmallIntegerField(_("round"))
    """The recall's at the time. A notice says nothing of batches that were added after it."""
    status = models.CharField(_("status"), max_length=10, choices=Standing.choices, default=Standing.RECORDED)

    named_with = ("recall", "consignee")
    tones = {"cancelled": "plain"}

    class Meta:
        verbose_name = _("notice or return")
        verbose_name_plural = _("notices and returns")
        constraints = [
            models.CheckConstraint(
                condition=Q(kind__in=["notified", "answered"], batch=None, quantity=None)
                | Q(kind__in=["returned", "destroyed", "used"], batch__isnull=False, quantity__isnull=False),
                name="a_quantity_has_its_batch",
            )
        ]
        triggers = [pgtrigger.ReadOnly(name="as_recorded", exclude=["status"])]

    def __str__(self) -> str:
        return f"{self.recall}, {self.consignee.name}: {self.get_kind_display()}"

    @property
    def amount(self) -> str:
        return amount(self.quantity, self.unit)

    def lock(self) -> None:
        self.recall.lock()
        super().lock()
