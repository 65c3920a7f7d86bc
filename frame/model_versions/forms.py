"""The form of a fit: a plugin, then its parameters."""

from functools import cached_property
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from pydantic_core import to_jsonable_python

from analytics.contract import Plugin
from frame.model_versions.models import ModelVersion
from frame.model_versions.parameters import parse_parameters, title_of
from frame.model_versions.subjects import plugins_for, type_of
from frame.records.forms import StepForm, text_area
from frame.records.refusals import Refused


class ParametersForm(forms.Form):
    """A field for each of a plugin's parameters. The plugin's own model judges the values."""

    required_css_class = "required"

    def __init__(self, plugin: type[Plugin], data: Any, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial, prefix="parameter", label_suffix="")
        self.plugin, model = plugin, plugin.parameters_model
        self.about = _about(plugin)
        schema = model.model_json_schema(by_alias=False)
        for name, described in schema["properties"].items():
            if (
                field := model.model_fields[name]
            ).default_factory and not field.default_factory_takes_validated_data:
                described["default"] = to_jsonable_python(field.get_default(call_default_factory=True))
            self.fields[name] = _field(described, schema.get("$defs", {}), title_of(model, name))

    def clean(self) -> dict[str, Any]:
        if not self.errors:
            try:
                parse_parameters(self.plugin, self.cleaned_data)
            except Refused as refusal:
                for error in refusal.error_dict["parameters"]:
                    about: Any = error.params or {}
                    name = about.get("name")
                    self.add_error(*((name, about["why"]) if name in self.fields else (None, error)))
        return self.cleaned_data


def _about(plugin: type[Plugin]) -> dict[str, str]:
    """Describe a plugin for a template, which would call the class itself."""
    return {"key": plugin.key, "title": plugin.title, "description": plugin.description}


def _field(schema: dict[str, Any], definitions: dict[str, Any], title: str) -> forms.Field:
    """Make a field from a parameter's JSON schema. What has no control of its own is typed as JSON."""
    alternatives = schema.get("anyOf", [schema])
    others = [each for each in alternatives if each.get("type") != "null"]
    if len(others) == 1:
        schema = definitions.get(others[0].get("$ref", "").rpartition("/")[2], {}) | others[0] | schema
    is_optional = len(others) < len(alternatives)
    common: dict[str, Any] = {
        "label": title,
        "help_text": schema.get("description", ""),
        "initial": schema.get("default"),
        "required": not is_optional,
    }
    may_be_blank: dict[str, Any] = common | {"required": False}
    bounds: dict[str, Any] = {"min_value": schema.get("minimum"), "max_value": schema.get("maximum")}
    if "enum" in schema:
        values = {str(value): value for value in schema["enum"]}
        choices = [("", "—")] * is_optional + [(text, text.replace("_", " ")) for text in values]
        return forms.TypedChoiceField(choices=choices, coerce=values.get, empty_value=None, **common)
    match schema.get("type"):
        case "boolean":
            return (forms.NullBooleanField if is_optional else forms.BooleanField)(**may_be_blank)
        case "integer":
            return forms.IntegerField(**common, **bounds)
        case "number":
            return forms.FloatField(**common, **bounds)
        case "string":
            empty = None if is_optional else ""
            return forms.CharField(**may_be_blank, empty_value=empty, max_length=10_000)
    return forms.JSONField(**may_be_blank, widget=forms.TextInput)


class FitForm(StepForm):
    """The API sends `parameters` as one object. A page sends the fields of `parameters_form`."""

    plugin = forms.CharField(
        label=_("Plugin"), help_text=_("Its key, as in /api/v1/plugins/."), max_length=200
    )
    parameters = forms.JSONField(
        label=_("Parameters"),
        help_text=_("Those left out take their defaults."),
        required=False,
        initial=dict,
    )
    seed = forms.IntegerField(
        label=_("Seed"),
        help_text=_("The same data, parameters and seed give the same model."),
        initial=0,
        min_value=0,
        max_value=2**31 - 1,
    )

    @cached_property
    def plugins(self) -> list[type[Plugin]]:
        return plugins_for(self.record)

    @property
    def choices(self) -> list[dict[str, str]]:
        return [_about(plugin) for plugin in self.plugins]

    @cached_property
    def parameters_form(self) -> ParametersForm | None:
        """Return the chosen plugin's form, filled in as the version in use was fitted."""
        key = self["plugin"].value() or (len(self.plugins) == 1 and self.plugins[0].key)
        plugin = next((plugin for plugin in self.plugins if plugin.key == key), None)
        if plugin is None:
            return None
        current = ModelVersion.in_use(self.record)
        initial = current.parameters if current and current.plugin == key else {}
        form = ParametersForm(plugin, self.data if self.is_bound else None, initial)
        for name in type_of(self.record).decides(self.record):
            form.fields.pop(name, None)
        return form

    def tuning(self) -> list[forms.BoundField]:
        return [*(self.parameters_form or ()), self["seed"]]

    def clean_parameters(self) -> dict[str, Any]:
        if "parameters" not in self.data and (form := self.parameters_form):
            if not form.is_valid():
                raise Refused(_("Correct the parameters."))
            return form.cleaned_data
        given = self.cleaned_data["parameters"]
        if not isinstance(given, dict | None):
            raise Refused(_("Give an object of names and values."))
        return given or {}


class ApprovalForm(StepForm):
    reason = text_area(_("Comment"), required=False, help_text=_("Why this version is fit for use."))
    compared_with = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def prepare(self) -> None:
        current = self.record and ModelVersion.in_use(self.record.subject)
        self.initial["compared_with"] = current.number if current else 0

    def clean(self) -> dict[str, Any]:
        """Refuse a page that set the candidate beside a version which is no longer the one in use."""
        now = self.initial["compared_with"]
        if self.cleaned_data.pop("compared_with", None) not in (None, now):
            self.data = {name: self.data[name] for name in self.data} | {"compared_with": now}
            raise Refused(
                _("The version in use changed after you opened this page. Compare again, then sign.")
            )
        return self.cleaned_data
