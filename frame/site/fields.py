"""The values of a site's own fields: asking for them, keeping them, showing them and finding by them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import Any

import django_filters
from django import forms
from django.db.models import Q
from django.utils.translation import gettext as _

from frame.records.models import Listed, User
from frame.records.refusals import Refused
from frame.records.roles import PEOPLE
from frame.site.current import site
from frame.site.models import FieldValue, SiteField

Kind = SiteField.Kind


def takes_site_fields(model: Any) -> bool:
    """The records that take comments are the ones that people work on."""
    return bool(getattr(model, "contributors", ()))


def fields_of(model: Any) -> list[SiteField]:
    return site().fields_of(model) if takes_site_fields(model) else []


class RecordByCode(forms.ModelChoiceField):
    """Typed, since a list of every record would be too long."""

    widget = forms.TextInput

    def to_python(self, value: Any) -> Any:
        """Where the code holds more than the number, the number will do if only one record has it."""
        rows: Any = self.queryset
        if isinstance(value, str) and value and "\0" not in value and hasattr(rows.model, "number"):
            named = Q(**{f"{self.to_field_name}__iexact": value.strip()}) | Q(number__iexact=value.strip())
            if len(found := rows.filter(named)[:2]) == 1:
                return found[0]
        return super().to_python(value)


def form_field(field: SiteField, user: User, present: str = "") -> forms.Field:
    """Ask for a value. The `present` one stays possible, although its answer or its person has gone."""
    options: dict[str, Any] = {"label": field.label, "help_text": field.help, "required": False}
    match field.kind:
        case Kind.NUMBER:
            return forms.DecimalField(
                max_digits=20, widget=forms.TextInput({"inputmode": "decimal"}), **options
            )
        case Kind.DATE:
            return forms.DateField(widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"), **options)
        case Kind.CHOICE:
            answers = dict.fromkeys(["", *field.choices, present])
            return forms.ChoiceField(choices=[(answer, answer or "—") for answer in answers], **options)
        case Kind.PERSON:
            people = User.holding(*PEOPLE) | User.objects.filter(username=present)
            return forms.ModelChoiceField(people, to_field_name="username", empty_label="—", **options)
        case Kind.RECORD:
            target = field.target
            options["help_text"] = field.help or _("The %(kind)s's number or code.") % {
                "kind": target._meta.verbose_name
            }
            if user.is_system or user.has_role(*target.readers):
                rows, why = target.visible_to(user), _("There is no such record.")
            else:
                rows, why = (
                    target.objects.none(),
                    _("Your role cannot read these. Leave it to someone who can."),
                )
            unknown = {"invalid_choice": why}
            rows |= target.objects.filter(**{f"{target.code_field}__in": [present] if present else []})
            return RecordByCode(rows, to_field_name=target.code_field, error_messages=unknown, **options)
    return forms.CharField(max_length=1000, **options)


def store(record: Listed, values: Mapping[SiteField, Any], *, is_history: bool = False) -> bool:
    """Keep values that `form_field` has cleaned, and say whether any changed. The record must be locked.

    History from another system brings its values although it arrives finished.
    """
    present = {row.field_id: row for row in FieldValue.of(record)} if values else {}
    has_changed = False
    for field, value in values.items():
        row = present.get(field.pk) or FieldValue(field=field)
        if (text := as_text(value)) != row.text:
            if getattr(record, "is_locked", False) and not (is_history and row.pk is None):
                raise Refused(_("%(record)s is signed and locked.") % {"record": record})
            row.record, row.text, row.target_id = record, text, getattr(value, "pk", None)
            row.number = float(value) if field.kind == Kind.NUMBER and text else None
            row.save()
            has_changed = True
    return has_changed


def as_text(value: Any) -> str:
    if isinstance(value, Listed):
        return str(getattr(value, value.code_field))
    return "" if value is None else str(value)


def _rows(model: Any, ids: Iterable[int]) -> Iterator[tuple[SiteField, FieldValue]]:
    if fields := {field.pk: field for field in fields_of(model)}:
        for row in (
            FieldValue.objects.filter(field__in=fields, record_id__in=ids).exclude(text="").order_by("field")
        ):
            yield fields[row.field_id], row


def texts_of(model: Any, ids: Iterable[int]) -> dict[int, dict[str, str]]:
    """Return each record's values by their fields' keys, as the API gives them and a signature holds them."""
    texts: dict[int, dict[str, str]] = defaultdict(dict)
    for field, row in _rows(model, ids):
        texts[row.record_id][field.key] = row.text
    return texts


def texts_for(record: Listed) -> dict[str, str]:
    return texts_of(type(record), [record.pk])[record.pk]


def shown_of(model: Any, ids: Iterable[int]) -> dict[int, dict[SiteField, Any]]:
    """Return each record's values as a page, an export or a document shows them."""
    rows = list(_rows(model, ids))
    targets = {
        field: field.target.objects.select_related(*field.target.named_with or [None]).in_bulk(
            [row.target_id for each, row in rows if each is field]
        )
        for field in {field for field, _row in rows if field.target}
    }
    shown: dict[int, dict[SiteField, Any]] = defaultdict(dict)
    for field, row in rows:
        value = targets[field][row.target_id] if field.target else row.text
        if field.kind == Kind.DATE:
            value = date.fromisoformat(value)
        shown[row.record_id][field] = str(value) if field.kind == Kind.PERSON else value
    return shown


def site_facts(record: Listed) -> list[tuple[str, Any]]:
    """Return the label and the value of each own field that is filled in."""
    return [(field.label, value) for field, value in shown_of(type(record), [record.pk])[record.pk].items()]


def holding(fields: Sequence[SiteField], **lookup: Any) -> Q:
    return Q(
        pk__in=FieldValue.objects.filter(field__in=fields, **lookup).exclude(text="").values("record_id")
    )


def site_filters(model: Any) -> Iterator[tuple[str, django_filters.Filter]]:
    """Name them `site_KEY`. A date gives `_after` and `_before`, and a number `_min` and `_max`."""

    def narrowing(field: SiteField, lookup: str) -> Any:
        return lambda rows, name, value: rows.filter(holding([field], **{lookup: as_text(value)}))

    for field in fields_of(model):
        name = field.form_name
        if field.kind in (Kind.DATE, Kind.NUMBER):
            is_date = field.kind == Kind.DATE
            kind, column = (
                (django_filters.DateFilter, "text") if is_date else (django_filters.NumberFilter, "number")
            )
            widget = {"widget": forms.DateInput({"type": "date"})} if is_date else {}
            ends = ("after", "before") if is_date else ("min", "max")
            for end, lookup, sign in zip(ends, ("gte", "lte"), "≥≤", strict=True):
                method = narrowing(field, f"{column}__{lookup}")
                yield f"{name}_{end}", kind(label=f"{field.label} {sign}", method=method, **widget)
        elif field.kind == Kind.CHOICE:
            choices = [(answer, answer) for answer in field.choices]
            yield (
                name,
                django_filters.ChoiceFilter(
                    label=field.label, choices=choices, method=narrowing(field, "text")
                ),
            )
        else:
            lookup = "text__icontains" if field.kind == Kind.TEXT else "text__iexact"
            yield name, django_filters.CharFilter(label=field.label, method=narrowing(field, lookup))
