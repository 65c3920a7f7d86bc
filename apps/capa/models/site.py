"""What each site decides for itself: its pick lists and its time limits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models.functions import Lower
from django.utils.translation import gettext_lazy as _

from frame.records.models import Record
from frame.records.roles import EVERYONE
from frame.registry import Choice

DAYS = [MinValueValidator(1), MaxValueValidator(1095)]


@dataclass(frozen=True)
class PickList(Choice):
    """A list whose entries the site edits. Any app can make one, and use it in a field with `pick`."""

    starts_with: Mapping[str, Any] = field(default_factory=dict)
    """The labels of its first entries, by their codes."""


class ListEntry(Record):
    class List(models.TextChoices):
        TYPE = "type", _("Type")
        SUSPECTED_OBJECT = "suspected_object", _("Suspected object")
        REPORTED_CAUSE = "reported_cause", _("Reported cause")
        DEPARTMENT = "department", _("Source department")
        CATEGORY = "category", _("Category")
        ROOT_CAUSE = "root_cause", _("Root cause")
        ACTION_TYPE = "action_type", _("Action type")

    pick_list = models.CharField(_("list"), max_length=40, choices=PickList.choices)
    code = models.CharField(
        _("code"),
        max_length=210,
        blank=True,
        editable=False,
        help_text=_("How programs know the entry. It stays when the label changes."),
    )
    label = models.CharField(_("label"), max_length=200)
    is_offered = models.BooleanField(
        _("offered"), default=True, help_text=_("Records that have it keep it when it is no longer offered.")
    )
    is_human_error = models.BooleanField(
        _("human error"),
        default=False,
        help_text=_("For a root cause: it needs a note on why process and system causes were ruled out."),
    )

    code_field = "label"  # Unique within its list, and every field that names one is limited to a list.
    readers = EVERYONE

    class Meta:
        verbose_name = _("pick list entry")
        verbose_name_plural = _("pick lists")
        ordering = ["pick_list", "label"]
        constraints = [
            models.UniqueConstraint(
                "pick_list",
                Lower("label"),
                name="label_once_per_list",
                violation_error_message=_("The list has this entry already."),
            ),
            models.UniqueConstraint(
                fields=["pick_list", "code"], condition=~models.Q(code=""), name="code_once_per_list"
            ),
        ]

    def __str__(self) -> str:
        return self.label


def pick(pick_list: ListEntry.List | PickList, **options: Any) -> Any:
    """Return a field that holds one entry of a pick list."""
    options = {"null": True, "blank": True, "db_index": False} | options
    return models.ForeignKey(
        ListEntry,
        models.PROTECT,
        verbose_name=pick_list.label,
        limit_choices_to={"pick_list": str(pick_list)},
        related_name="+",
        **options,
    )


def _days(label: Any, default: int) -> Any:
    return models.PositiveSmallIntegerField(label, default=default, validators=DAYS)


class TimeLimits(Record):
    """One row. A change applies to due dates that are set after it."""

    investigation_days = _days(_("days to investigate"), 30)
    critical_action_days = _days(_("days for an action, critical risk"), 30)
    major_action_days = _days(_("days for an action, major risk"), 60)
    minor_action_days = _days(_("days for an action, minor risk"), 90)
    check_days = _days(_("usual days of an effectiveness check"), 90)

    readers = EVERYONE

    class Meta:
        verbose_name = _("time limits")
        verbose_name_plural = _("time limits")
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_set_of_time_limits")]

    def __str__(self) -> str:
        return str(_("Time limits"))

    @classmethod
    def current(cls) -> "TimeLimits":
        return cls.objects.get()

    def action_days(self, risk: str) -> int:
        """A risk that is not yet known gets the limit of a critical one."""
        return int(getattr(self, f"{risk}_action_days", self.critical_action_days))
