"""How a value reads to a person, the same on a page, in an export and on the timeline."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from django.core.exceptions import FieldDoesNotExist
from django.db import models
from django.utils import timezone
from django.utils.text import capfirst
from django.utils.translation import gettext as _


@dataclass(frozen=True)
class Badge:
    text: Any
    tone: str = "plain"
    """`good`, `bad`, `warn` or `plain`."""

    def __str__(self) -> str:
        return str(self.text)


@dataclass(frozen=True)
class Link:
    text: Any
    url: str

    def __str__(self) -> str:
        return plain(self.text)


def plain(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return _("Yes") if value else _("No")
        case datetime():
            return f"{timezone.localtime(value):%Y-%m-%d %H:%M:%S %Z}"
        case date():
            return value.isoformat()
        case float():
            return f"{value:.6g}"
        case list() | tuple():
            return ", ".join(map(plain, value))
        case dict():
            return "; ".join(f"{str(key).replace('_', ' ')}: {plain(item)}" for key, item in value.items())
    return str(value)


def as_written(code: str) -> str:
    """A record's code is part of its address, so it is stored with `~` for each `/`. People read the slash."""
    return code.replace("~", "/")


def as_stored(code: str) -> str:
    return code.replace("/", "~")


def labelled(field: Any, value: Any) -> Any:
    """Replace a choice's stored value by its label."""
    if isinstance(value, list) and hasattr(field, "base_field"):
        return [labelled(field.base_field, item) for item in value]
    return dict(field.flatchoices).get(value, value) if getattr(field, "choices", None) else value


def value_of(record: models.Model, path: str) -> Any:
    """Return a field or property, such as `status` or `batch__product`, ready to be shown."""
    name, _separator, rest = path.partition("__")
    value = getattr(record, name)
    if rest:
        return value and value_of(value, rest)
    if name == getattr(record, "code_field", "") and isinstance(value, str):
        return as_written(value)
    if isinstance(value, models.Manager):
        return list(value.all())
    try:
        field = record._meta.get_field(name)
    except FieldDoesNotExist:
        return value
    tone = (
        isinstance(value, str) and getattr(field, "choices", None) and getattr(record, "tones", {}).get(value)
    )
    return Badge(labelled(field, value), tone) if tone else labelled(field, value)


def label_of(model: Any, path: str) -> str:
    name, _separator, rest = path.partition("__")
    try:
        field = model._meta.get_field(name)
    except FieldDoesNotExist:
        return str(capfirst(name.replace("_", " ")))
    if rest:
        return label_of(field.related_model, rest)
    return str(
        capfirst(getattr(field, "verbose_name", None) or field.related_model._meta.verbose_name_plural)
    )
