"""Showing and filtering a list by any field of its record, beside those that the list declares."""

from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

from django import forms
from django.contrib.admin.utils import NotRelationField, get_fields_from_path
from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import FieldDoesNotExist, ValidationError
from django.db import models
from django.db.models import Q
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from frame.records.models import Record, StoredFile

MOST_TESTS = 5
NAMING = ("number", "code", "label", "name", "full_name", "username")
"""The fields by which people know a related record."""
TESTS = {
    "contains": _("contains"),
    "is": _("is"),
    "from": _("is at least"),
    "until": _("is at most"),
    "empty": _("is empty"),
    "filled": _("is not empty"),
}
LOOKUPS = {"is": "exact", "from": "gte", "until": "lte"}
BLANKS: list[tuple[Any, Any]] = [
    (models.CharField | models.TextField, ""),
    (ArrayField | models.JSONField, []),
    (models.JSONField, {}),
]
"""What each kind of field holds, other than null, when nothing was entered."""
DAY = forms.DateField(
    input_formats=["%Y-%m-%d"], error_messages={"invalid": _("Enter a valid date, written as 2027-01-31.")}
)
"""Django would take 1/12/2026 for the twelfth of January, where most plants mean the first of December."""


def stored_fields(model: Any) -> list[str]:
    """Return the fields that a record's timeline shows to its readers anyway."""
    if not issubclass(model, Record):
        return []
    return [
        field.name
        for field in (*model._meta.concrete_fields, *model._meta.many_to_many)
        if field.name not in (*model.unaudited, "id", "record_table", "record_id")
        and not (
            field.generated or field.related_model is StoredFile or isinstance(field, models.BinaryField)
        )
    ]


@dataclass(frozen=True)
class FieldTest:
    field: str
    test: str
    value: str

    def q(self, model: Any) -> Q:
        """Raise `ValidationError` for a value that the field cannot hold."""
        field = model._meta.get_field(self.field)
        if self.test in ("empty", "filled"):
            found = _empty(field) if self.test == "empty" else ~_empty(field)
        elif field.is_relation:
            found = self._by_name(field)
        elif field.choices:
            found = Q(**{f"{field.name}__in": self._among(field.flatchoices)})
        elif isinstance(field, models.BooleanField):
            found = Q(**{f"{field.name}__in": self._among([(True, _("Yes")), (False, _("No"))])})
        elif self.test == "contains" or (
            self.test == "is" and isinstance(field, models.CharField | models.TextField)
        ):
            found = Q(**{f"{field.name}__{self._on_text}": self.value})
        else:
            found = self._compared(field)
        return Q(pk__in=model.objects.filter(found).values("pk")) if field.many_to_many else found

    def in_words(self, label: str) -> str:
        return f"{label} {TESTS[self.test]} {'' if self.test in ('empty', 'filled') else self.value}".strip()

    @property
    def _on_text(self) -> str:
        if self.test not in ("is", "contains"):
            raise ValidationError(_("This field has no order."))
        return "iexact" if self.test == "is" else "icontains"

    def _among(self, choices: Any) -> list[Any]:
        """Refuse a word that is none of the choices. An empty list would read as “there were none”."""
        if keys := [key for key, label in choices if self._fits(key, label)]:
            return keys
        words = {"value": self.value, "choices": ", ".join(str(label) for _key, label in choices)}
        raise ValidationError(_("“%(value)s” is none of: %(choices)s.") % words)

    def _fits(self, *names: Any) -> bool:
        sought, texts = self.value.casefold(), [str(name).casefold() for name in names]
        return sought in texts if self._on_text == "iexact" else any(sought in text for text in texts)

    def _by_name(self, field: Any) -> Q:
        if not (paths := _naming_paths(field.related_model)):
            raise ValidationError(_("This field can only be tested for being empty."))
        return Q(*((f"{field.name}__{path}__{self._on_text}", self.value) for path in paths), _connector=Q.OR)

    def _compared(self, field: Any) -> Q:
        if isinstance(field, models.DateTimeField):
            day = DAY.clean(self.value)
            first, last = (timezone.make_aware(datetime.combine(day, edge)) for edge in (time.min, time.max))
            ends = {"from": {"gte": first}, "until": {"lte": last}, "is": {"gte": first, "lte": last}}[
                self.test
            ]
            return Q(**{f"{field.name}__{lookup}": moment for lookup, moment in ends.items()})
        if isinstance(
            field, models.DateField | models.IntegerField | models.FloatField | models.DecimalField
        ):
            asked: Any = DAY if isinstance(field, models.DateField) else field.formfield()
            return Q(**{f"{field.name}__{LOOKUPS[self.test]}": asked.clean(self.value)})
        raise ValidationError(_("This field has no order."))


def _naming_paths(model: Any) -> list[str]:
    """Return what names a record. One with no name of its own goes by those of the records that it belongs to."""
    owners = dict.fromkeys(path.partition("__")[0] for path in getattr(model, "named_with", ()))
    return [name for name in NAMING if is_field_path(model, name)] or [
        f"{owner}__{path}"
        for owner in owners
        for path in _naming_paths(model._meta.get_field(owner).related_model)
    ]


def _empty(field: Any) -> Q:
    blanks = [blank for kind, blank in BLANKS if isinstance(field, kind)]
    return Q((f"{field.name}__isnull", True), *((field.name, blank) for blank in blanks), _connector=Q.OR)


def is_field_path(model: Any, path: str) -> bool:
    try:
        return bool(get_fields_from_path(model, path))
    except (FieldDoesNotExist, NotRelationField):
        return False


def tests_in(query: QueryDict) -> list[FieldTest]:
    """Read the triples `field`, `test` and `value`. A line without a field is the form's spare one."""
    triples = zip(*(query.getlist(name) for name in ("field", "test", "value")), strict=False)
    found = [
        FieldTest(field, test, value.replace("\0", "").strip()[:200])
        for field, test, value in triples
        if field
    ]
    if len(found) > MOST_TESTS:
        raise ValidationError(_("Give at most %(most)d conditions.") % {"most": MOST_TESTS})
    return found


def narrowed(rows: models.QuerySet[Any], tests: list[FieldTest]) -> models.QuerySet[Any]:
    for each in tests:
        if each.field not in stored_fields(rows.model) or each.test not in TESTS:
            raise ValidationError(_("This list cannot be filtered by “%(name)s”.") % {"name": each.field})
        rows = rows.filter(each.q(rows.model))
    return rows
