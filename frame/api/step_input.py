"""A step's form as the API sees it: the schema of its body, and the check of one."""

import json
from collections.abc import Callable
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict
from django.utils.translation import gettext as _
from rest_framework.request import Request

from frame.records.forms import StepForm
from frame.records.refusals import Refused

SCHEMAS: list[tuple[type[forms.Field], dict[str, Any]]] = [
    (forms.BooleanField, {"type": "boolean"}),
    (forms.FloatField, {"type": "number"}),
    (forms.DecimalField, {"type": "string", "format": "decimal"}),
    (forms.IntegerField, {"type": "integer"}),
    (forms.DateTimeField, {"type": "string", "format": "date-time"}),
    (forms.DateField, {"type": "string", "format": "date"}),
    (forms.FileField, {"type": "string", "format": "binary"}),
    (forms.JSONField, {"type": "object"}),
    (forms.Field, {"type": "string"}),
]


def body_schema(form: StepForm, *, on_record: bool = False, site_fields: bool = False) -> dict[str, Any]:
    """Describe the body, by media type. A field with an `api_schema` attribute describes itself."""
    schema: dict[str, Any] = {
        "type": "object",
        "properties": {name: field_schema(field) for name, field in form.fields.items()},
        "additionalProperties": False,
    }
    if on_record:
        schema["properties"]["revision"] = {
            "type": "integer",
            "description": "As in the record's `history/`.",
        }
    if site_fields:
        schema["properties"]["site_fields"] = {
            "type": "object",
            "description": "The site's own, by their names.",
        }
    if required := [name for name, field in form.fields.items() if field.required and field.initial is None]:
        schema["required"] = required
    needs_file = any(isinstance(form.fields[name], forms.FileField) for name in required)
    media_types = [] if needs_file else ["application/json"]
    if form.is_multipart():
        media_types.append("multipart/form-data")
    return dict.fromkeys(media_types, schema)


def field_schema(field: Any) -> dict[str, Any]:
    schema = dict(next(schema for kind, schema in SCHEMAS if isinstance(field, kind)))
    if isinstance(field, forms.ChoiceField) and not isinstance(field, forms.ModelChoiceField):
        choices: Any = field.choices
        if isinstance(choices, list) and (values := [str(value) for value, _label in choices if value]):
            schema["enum"] = values
    for attribute, keyword in (
        ("min_value", "minimum"),
        ("max_value", "maximum"),
        ("max_length", "maxLength"),
    ):
        if (
            isinstance(bound := getattr(field, attribute, None), int | float)
            and schema.get("format") != "binary"
        ):
            schema[keyword] = bound
    if field.required and schema["type"] == "string":
        schema["minLength"] = 1
    if _takes_many(field):
        schema = {"type": "array", "items": schema}
    description = f"{field.label or ''}. {field.help_text}".strip(". ")
    return getattr(field, "api_schema", schema) | {"description": description}


def _takes_many(field: forms.Field) -> bool:
    return bool(getattr(field.widget, "allow_multiple_selected", False))


def cleaned_input(make_form: Callable[..., StepForm], request: Request, record: Any) -> dict[str, Any]:
    """Check a body with the step's form. A field left out keeps its present or default value."""
    if not isinstance(request.data, dict):
        raise Refused(_("The body must be a JSON object."))
    blank = make_form(record=record, user=request.user)
    body = _with_site_fields_flat(request.data)
    data = QueryDict(mutable=True)
    errors: dict[str, Any] = {}
    for name in body.keys() - request.FILES.keys() - {"revision"}:
        field = blank.fields.get(name)
        value = body[name]
        if isinstance(body, MultiValueDict) and not isinstance(field, forms.JSONField):
            value = body.getlist(name)
        try:
            if field is None:
                raise Refused(_("There is no such field."), code="unknown")
            data.setlist(name, _texts(field, value))
        except Refused as refusal:
            errors[name] = refusal
    if errors:
        raise Refused(errors)
    for name in blank.fields.keys() - body.keys():
        present = blank[name].value()
        if present is not None:
            data.setlist(name, [str(item) for item in (present if isinstance(present, list) else [present])])
    form = make_form(data, request.FILES, record=record, user=request.user)
    for field in form.fields.values():
        if isinstance(field, forms.ModelChoiceField):  # A program has no list of choices before it.
            field.error_messages["invalid_choice"] = _("“%(value)s” is unknown, or cannot be used here.")
    if not form.is_valid():
        raise Refused(form.errors.as_data())
    return form.cleaned_data


def _with_site_fields_flat(body: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(own := body.get("site_fields"), dict):
        return body
    flat = {f"site_{key}": value for key, value in own.items()}
    return {name: value for name, value in body.items() if name != "site_fields"} | flat


def _texts(field: forms.Field, value: Any) -> list[str]:
    """Write a JSON value as a page's form would send it."""
    if value is None:
        return []
    if isinstance(field, forms.FileField) and value not in ("", [], [""]):
        raise Refused(_("Send a file as multipart/form-data, not as text."))
    if isinstance(field, forms.JSONField) and isinstance(value, dict | list):
        return [json.dumps(value)]
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, list | dict) for item in items):
        raise Refused(_("Give text or a number here, not a nested value."))
    if isinstance(field, forms.CharField) and any(isinstance(item, float | bool) for item in items):
        raise Refused(_("Give this as text, in quotes: as a JSON number, 0.50 would lose its last digit."))
    texts = [str(item) for item in items]
    if isinstance(field, forms.BooleanField) and [text.lower() for text in texts] not in (
        ["true"],
        ["false"],
    ):
        raise Refused(_("Give true or false."))
    if isinstance(value, list) and getattr(field, "api_schema", {}).get("type") == "array":
        return ["".join(f"{text}\n" for text in texts)]  # On a page it is one box of text.
    if len(texts) <= 1 or _takes_many(field):
        return texts
    raise Refused(_("Give one value, not a list."))
