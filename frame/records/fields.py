"""Columns that many tables have."""

from typing import Any

from django.db import models

from frame.records.models import User


def long_text(label: Any, help_text: Any = "", *, blank: bool = True) -> Any:
    return models.TextField(label, max_length=10_000, blank=blank, help_text=help_text)


def person(label: Any, *, null: bool = True) -> Any:
    return models.ForeignKey(
        User, models.PROTECT, verbose_name=label, null=null, blank=null, related_name="+"
    )
