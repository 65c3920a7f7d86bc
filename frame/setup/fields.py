"""Defining a site's own fields and its areas."""

from typing import Any

from django import forms
from django.apps import apps
from django.contrib import admin
from django.utils.text import capfirst, slugify
from django.utils.translation import gettext_lazy as _

from frame.records.acting import save, service
from frame.records.forms import ReasonForm, StepForm
from frame.records.models import Record, User
from frame.records.refusals import Refused
from frame.site.fields import store, takes_site_fields
from frame.site.models import Area, SiteField
from frame.workflow.site_fields import taken_from
from frame.workflow.steps import Step, steps_of

Kind = SiteField.Kind
SETTINGS = ["choices", "help", "feeds_advisor"]


def _with_fields() -> list[Any]:
    models = (
        model for model in apps.get_models() if takes_site_fields(model) and admin.site.is_registered(model)
    )
    return sorted(models, key=_title)


def _title(model: Any) -> str:
    return str(capfirst(model._meta.verbose_name_plural))


def _may_require(model: Any) -> list[Step]:
    return [step for step in steps_of(model) if step.creates or step.prompt or step.target or step.signs]


class NewFieldForm(StepForm):
    model, model_fields = SiteField, ["label", "kind", *SETTINGS]
    record_type = forms.ChoiceField(label=_("On"))
    target_type = forms.ChoiceField(label=_("Leads to"), required=False, help_text=_("For another record."))
    required_from = forms.ChoiceField(
        label=_("Required from"),
        required=False,
        help_text=_("That step asks for it, and so do those that follow."),
    )
    field_order = ["record_type", "label", "kind", "choices", "target_type", "help", "required_from"]

    def prepare(self) -> None:
        fields: Any = self.fields
        types = [(model._meta.label_lower, _title(model)) for model in _with_fields()]
        fields["record_type"].choices = [("", _("Choose…")), *types]
        fields["target_type"].choices = [
            ("", "—"),
            *(pair for pair in types if apps.get_model(pair[0]).code_field != "id"),
        ]
        fields["required_from"].choices = [
            ("", _("Never")),
            *(
                (_title(model), [(step.key, step.label) for step in _may_require(model)])
                for model in _with_fields()
            ),
        ]


class FieldForm(ReasonForm):
    model, model_fields = SiteField, ["label", *SETTINGS, "is_active"]
    required_from = forms.ChoiceField(label=_("Required from"), required=False)
    field_order = [*model_fields, "required_from"]

    def prepare(self) -> None:
        if self.record:
            steps: Any = self.fields["required_from"]
            possible = _may_require(apps.get_model(self.record.record_type))
            steps.choices = [("", _("Never")), *((step.key, step.label) for step in possible)]
            steps.initial = (
                self.record.required_from and f"{self.record.record_type}.{self.record.required_from}"
            )


@service()
def add_field(user: User, *, label: str, **values: Any) -> SiteField:
    key = slugify(label)[:50].replace("-", "_") or f"field_{SiteField.objects.count() + 1}"
    return _save_field(SiteField(label=label, key=key), values)


@service()
def change_field(user: User, field: SiteField, *, label: str, reason: str, **values: Any) -> SiteField:
    if label != field.label and field.values.exists():
        message = _(
            "Values were given under this label, and may be signed. Take it out of use and add another."
        )
        raise Refused({"label": message})
    return _save_field(field, values | {"label": label})


def _save_field(field: SiteField, values: dict[str, Any]) -> SiteField:
    record_type, _dot, step = values.pop("required_from", "").rpartition(".")
    for name, value in values.items():
        setattr(field, name, value)
    if step and record_type != field.record_type:
        raise Refused({"required_from": _("This step belongs to other records.")})
    if (field.kind == Kind.CHOICE) != bool(field.choices):
        raise Refused({"choices": _("A choice needs its answers, and no other kind has any.")})
    if (field.kind == Kind.RECORD) != bool(field.target_type):
        raise Refused({"target_type": _("Say this for another record, and for no other kind.")})
    return save(field, required_from=step)


@service()
def fill_in(user: User, record: Record, *, reason: str, **values: Any) -> Record:
    if store(record, taken_from(values, type(record))):
        record.add_author(user)
    return record


class NewAreaForm(StepForm):
    model, model_fields = Area, ["code", "name", "within", "people"]


class AreaForm(ReasonForm):
    model, model_fields = Area, ["name", "within", "people", "is_active"]

    def clean_within(self) -> Area | None:
        within = self.cleaned_data["within"]
        if within and (within == self.record or self.record.rooms.exists()):
            raise Refused(_("An area with rooms cannot itself be a room, nor lie in itself."))
        return within
