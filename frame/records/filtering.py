"""The filters of a list, the same on its page and in the API."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

import django_filters
from django import forms
from django.contrib.admin.utils import get_fields_from_path
from django.db import models
from django.utils import timezone
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from frame.registry import Hook

Filters = Iterable[str | tuple[str, str | django_filters.Filter]]


def filterset_for(model: type[models.Model], filters: Filters) -> type[django_filters.FilterSet]:
    """Build the filters from field paths, (name, path) pairs and (name, Filter) pairs.

    A related record is given by its code. A date or time gives `NAME_after` and `NAME_before`, both inclusive.
    """
    declared: dict[str, django_filters.Filter] = {}
    for entry in filters:
        name, source = (entry.rpartition("__")[2], entry) if isinstance(entry, str) else entry
        declared |= _filters(model, name, source) if isinstance(source, str) else {name: source}
    meta = type("Meta", (), {"model": model, "fields": []})
    return type(f"{model.__name__}Filters", (django_filters.FilterSet,), {**declared, "Meta": meta})


def _filters(model: type[models.Model], name: str, path: str) -> dict[str, django_filters.Filter]:
    fields: list[Any] = get_fields_from_path(model, path)
    field = fields[-1]
    label = capfirst(field.verbose_name if field.name == name and field.concrete else name.replace("_", " "))
    options = {"field_name": path, "label": label, "distinct": any(step.many_to_many for step in fields)}
    if field.is_relation:
        related = field.related_model
        choices = related._default_manager.select_related(*related.named_with or [None])
        return {
            name: django_filters.ModelChoiceFilter(
                queryset=choices, to_field_name=related.code_field, **options
            )
        }
    if field.choices:
        return {name: django_filters.ChoiceFilter(choices=field.choices, **options)}
    if isinstance(field, models.BooleanField):
        return {name: django_filters.BooleanFilter(widget=django_filters.widgets.BooleanWidget, **options)}
    if isinstance(field, models.DateField):
        kind = DayOfTimeFilter if isinstance(field, models.DateTimeField) else django_filters.DateFilter
        ends = [("after", "gte", _("%(label)s from")), ("before", "lte", _("%(label)s until"))]
        return {
            f"{name}_{end}": kind(
                **options | {"label": words % {"label": label}},
                lookup_expr=lookup,
                widget=forms.DateInput({"type": "date"}),
            )
            for end, lookup, words in ends
        }
    if isinstance(field, models.IntegerField):
        return {name: IntegerFilter(**options)}
    return {name: django_filters.CharFilter(**options)}


class IntegerFilter(django_filters.NumberFilter):
    field_class = forms.IntegerField


class DayOfTimeFilter(django_filters.DateFilter):
    """Compares with the day's first or last moment. No index would serve a comparison of each row's date."""

    def filter(self, rows: Any, day: date | None) -> Any:
        edge = time.min if self.lookup_expr == "gte" else time.max
        return super().filter(rows, day and timezone.make_aware(datetime.combine(day, edge)))


class ConditionFilter(django_filters.BooleanFilter):
    """Keeps the rows that meet `condition(user)`, or those that do not."""

    def __init__(self, label: Any, condition: Any) -> None:
        super().__init__(label=label, widget=django_filters.widgets.BooleanWidget)
        self.condition = condition

    def filter(self, rows: Any, value: bool | None) -> Any:
        if value is None:
            return rows
        return (rows.filter if value else rows.exclude)(self.condition(self.parent.request.user))


class RecordFilter(django_filters.CharFilter):
    """Takes a record of any kind as `TABLE:ID`, and keeps `narrow(rows, table, id)`. Only links set it."""

    field_class = forms.RegexField

    def __init__(self, narrow: Any) -> None:
        super().__init__(regex=r"^\w+:\d{1,18}$", widget=forms.HiddenInput)
        self.narrow = narrow

    def filter(self, rows: Any, value: str) -> Any:
        table, _colon, row_id = value.partition(":")
        return self.narrow(rows, table, int(row_id)) if value else rows


@dataclass(frozen=True)
class ListFilter(Hook):
    """Filters another app's list, on its page and in the API, by what only this app knows."""

    model: Any
    name: str
    filter: django_filters.Filter

    @property
    def identity(self) -> tuple[Any, str]:
        return self.model, self.name
