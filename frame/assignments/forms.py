from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from frame.assignments.models import Extension
from frame.records.forms import ReasonForm, StepForm
from frame.records.models import User
from frame.records.roles import PEOPLE


def owner_field(*, required: bool = True, help_text: Any = "") -> Any:
    return forms.ModelChoiceField(
        User.holding(*PEOPLE), label=_("Owner"), required=required, help_text=help_text
    )


class OwnerForm(ReasonForm):
    owner = owner_field()
    field_order = ["owner"]


class ExtensionForm(StepForm):
    model, model_fields = Extension, ["new_due_on", "reason"]


class EarlierDateForm(ReasonForm):
    due_on = forms.DateField(label=_("New due date"))
    field_order = ["due_on"]
