from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from frame.metrics.figures import in_order
from frame.metrics.kinds import Metric
from frame.metrics.models import Target
from frame.metrics.scope import Dimension, Period, Scope, month_start
from frame.records.forms import DayField, ReasonForm, StepForm


class ScopeForm(StepForm):
    """The query of the page and of the API. Without days it asks for the last twelve months."""

    first_day = DayField(label=_("From"), required=False)
    last_day = DayField(label=_("Until"), required=False)
    metric = forms.CharField(required=False, widget=forms.HiddenInput)

    def prepare(self) -> None:
        for each in Dimension.all():
            self.fields[each.key] = forms.ModelChoiceField(each.choices(), label=each.label, required=False)

    def clean_metric(self) -> list[Metric]:
        key = self.cleaned_data["metric"]
        if found := [each for each in in_order() if key in ("", each.key)]:
            return found
        raise forms.ValidationError(_("There is no such metric, or its app is switched off."))

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        if not self.errors:
            last_day = values["last_day"] or Period.last_twelve_months().last_day
            first_day = values["first_day"] or (month_start(last_day, 11) if last_day.year > 1 else last_day)
            chosen = {each: values[each.key] for each in Dimension.all() if values[each.key]}
            values["scope"] = Scope(Period.checked(first_day, last_day), chosen)
        return values


class NewTargetForm(StepForm):
    model, model_fields = Target, ["metric", "value"]


class TargetForm(ReasonForm):
    model, model_fields = Target, ["value"]
