"""The base of every step's form. One form checks a page's input and the API's."""

from datetime import datetime
from typing import Any, ClassVar

from django import forms
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.forms import SimpleArrayField
from django.db import models
from django.http import QueryDict
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from frame.notation.moments import Unclear, read_day
from frame.records.models import User
from frame.records.times import aware_time, plausible_time


class StepForm(forms.Form):
    """Its cleaned data are the keyword arguments of the step's service.

    `record` and `user` are None while the API's schema is drawn.
    """

    model: ClassVar[Any] = None
    model_fields: ClassVar[list[str]] = []
    """Fields of `model` to ask for, ahead of those that the form declares."""
    folded: ClassVar[list[str]] = []
    """Fields that most people leave as they are. They stand under `fold_summary`."""
    fold_summary: ClassVar[Any] = ""
    required_css_class = "required"

    def __init__(self, *args: Any, record: Any = None, user: User | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        self.record, self.user = record, user
        borrowed = {name: _form_field(self.model._meta.get_field(name)) for name in self.model_fields}
        self.fields = borrowed | self.fields
        if self.model and isinstance(record, self.model):
            self.initial = {name: _current(record, name) for name in self.model_fields} | dict(self.initial)
        self.prepare()
        self.order_fields(self.field_order)
        for field in self.fields.values():
            _adapt(field)

    def prepare(self) -> None:
        """Fit the fields to `self.record` and `self.user`."""

    def copied(self, query: QueryDict) -> dict[str, Any]:
        """Return initial values from another record that the page's address names."""
        return {}

    def folded_fields(self) -> list[forms.BoundField]:
        return [field for field in self.visible_fields() if field.name in self.folded]


def text_area(label: Any, *, required: bool = True, help_text: Any = "") -> forms.CharField:
    return forms.CharField(
        label=label, required=required, help_text=help_text, max_length=10_000, widget=forms.Textarea
    )


class ReasonForm(StepForm):
    reason = text_area(_("Reason"), help_text=_("Kept in the audit trail."))


class ListField(SimpleArrayField):
    """Short texts, one to a line, so that each may hold commas."""

    api_schema = {"type": "array", "items": {"type": "string"}}
    widget = forms.Textarea

    def to_python(self, value: Any) -> Any:
        return [self.base_field.to_python(line) for line in (value or "").splitlines() if line.strip()]

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value


class DayField(forms.DateField):
    """Reads any spelling of a day that has one reading. Django's own would take 03/04/2026 for the fourth of March."""

    month_means = ""

    def to_python(self, value: Any) -> Any:
        if not isinstance(value, str) or not value.strip():
            return super().to_python(value)
        try:
            return read_day(value, self.month_means)
        except ValueError as doubt:
            cause = str(doubt) if isinstance(doubt, Unclear) else self.error_messages["invalid"]
            raise forms.ValidationError(cause, code="invalid") from None


class MomentField(forms.DateTimeField):
    def to_python(self, value: Any) -> Any:
        if not isinstance(value, str) or not value.strip():
            return super().to_python(value)
        try:
            return aware_time(value.strip())
        except ValueError as fault:
            raise forms.ValidationError(str(fault), code="invalid") from None


def _form_field(field: Any) -> forms.Field:
    if isinstance(field, models.DateTimeField):
        return field.formfield(show_hidden_initial=False, form_class=MomentField)  # type: ignore[return-value]
    if isinstance(field, models.DateField):
        day: Any = field.formfield(show_hidden_initial=False, form_class=DayField)
        day.month_means = getattr(field.model, "month_means", {}).get(field.name, "")
        return day
    if isinstance(field, ArrayField) and field.base_field.choices:
        return forms.MultipleChoiceField(
            label=capfirst(field.verbose_name),
            help_text=field.help_text,
            choices=field.base_field.choices,
            required=not field.blank,
        )
    is_list = isinstance(field, ArrayField)
    form_field: forms.Field = field.formfield(
        show_hidden_initial=False, **{"form_class": ListField} if is_list else {}
    )
    if isinstance(form_field, forms.ModelChoiceField):
        forms.models.apply_limit_choices_to_to_formfield(form_field)
        form_field.to_field_name = None  # A foreign key sets it to the id.
    return form_field


def _current(record: models.Model, name: str) -> Any:
    value = getattr(record, name)
    return list(value.all()) if isinstance(value, models.Manager) else value


def check_time(time: datetime) -> None:
    try:
        plausible_time(time)
    except ValueError as error:
        raise forms.ValidationError(str(error)) from None


def _name_the_blank(field: Any) -> None:
    blank = _("Choose…") if field.required else "—"
    if getattr(field, "empty_label", None):
        field.empty_label = blank
    elif type(field) is forms.TypedChoiceField:
        field.choices = [(value, blank if value == "" else label) for value, label in field.widget.choices]


def _adapt(field: forms.Field) -> None:
    """Name related records by their codes, and use the browser's own controls."""
    if isinstance(field, forms.ModelChoiceField) and field.queryset is not None:
        model = field.queryset.model
        field.to_field_name = field.to_field_name or getattr(model, "code_field", None)
        if getattr(model, "named_with", ()):
            field.queryset = field.queryset.select_related(*model.named_with)
    _name_the_blank(field)
    if isinstance(field, forms.DateTimeField):
        field.validators = [*field.validators, check_time]
    widget = type(field.widget)
    if widget is forms.SelectMultiple:
        field.widget = forms.CheckboxSelectMultiple(choices=field.widget.choices)
    elif widget is forms.DateTimeInput:
        field.widget = forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")
    elif widget is forms.DateInput:
        field.widget = forms.DateInput({"type": "date"}, format="%Y-%m-%d")
    elif widget is forms.Textarea:
        field.widget.attrs["rows"] = 3
