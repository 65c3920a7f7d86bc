"""Fields that several of this app's tables have."""

from datetime import date
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from qms import sdk


def has_come(day: date) -> None:
    if day > timezone.localdate():
        raise sdk.Refused(_("This day is in the future."))
    if day.year < 1900:
        raise sdk.Refused(_("This day is before 1900. Check the year."))


def past_day(label: Any, **options: Any) -> Any:
    return models.DateField(label, validators=[has_come], **options)


def source_system() -> Any:
    return models.CharField(_("history from"), max_length=100, blank=True)
