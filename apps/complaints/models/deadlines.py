"""The site's periods for a complaint, and its calendar of working days."""

from datetime import date, timedelta
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext_lazy as _

from qms import sdk


def _days(label: Any, default: int) -> Any:
    bounds = [MinValueValidator(1), MaxValueValidator(365)]
    return models.PositiveSmallIntegerField(label, default=default, validators=bounds)


def weekend() -> list[str]:
    return ["5", "6"]


class Deadlines(sdk.Setting):
    """One row. Each period runs from the day on which the complaint was received."""

    triage_days = _days(_("working days to triage"), 1)
    defect_days = _days(_("working days to report a quality defect"), 3)
    falsification_days = _days(_("working days to report a falsification"), 3)
    adverse_event_days = _days(_("calendar days to report an adverse event"), 15)
    reply_days = _days(_("calendar days to conclude and reply"), 30)
    days_off = ArrayField(
        models.CharField(max_length=1, choices=[(str(day), name) for day, name in WEEKDAYS.items()]),
        verbose_name=_("no working days"),
        default=weekend,
        blank=True,
        validators=[MaxLengthValidator(3)],
    )
    holidays = ArrayField(
        models.DateField(),
        verbose_name=_("public holidays"),
        help_text=_("One to a line, as 2027-12-25."),
        default=list,
        blank=True,
    )

    class Meta:
        verbose_name = verbose_name_plural = _("deadlines for complaints")
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_set_of_deadlines")]

    def __str__(self) -> str:
        return str(_("Deadlines for complaints"))

    @classmethod
    def current(cls) -> "Deadlines":
        return cls.objects.get()

    def working_days_after(self, day: date, count: int) -> date:
        while count:
            day += timedelta(1)
            count -= str(day.weekday()) not in self.days_off and day not in self.holidays
        return day

    def for_report(self, kind: str, received_on: date) -> date:
        if kind == "adverse_event":
            return received_on + timedelta(self.adverse_event_days)
        return self.working_days_after(received_on, getattr(self, f"{kind}_days"))
