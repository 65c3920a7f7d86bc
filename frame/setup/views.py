"""Saving a list's columns and filters under a name."""

from django import forms
from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from frame.records.acting import save, service
from frame.records.forms import StepForm
from frame.records.models import User
from frame.records.refusals import Refused
from frame.site.models import SavedView


class ViewForm(StepForm):
    model, model_fields = SavedView, ["name", "is_shared"]
    record_type = forms.CharField(widget=forms.HiddenInput)
    query = forms.CharField(widget=forms.HiddenInput, required=False, max_length=2000)


@service()
def save_view(user: User, *, record_type: str, **values: object) -> SavedView:
    readable = (model for model in admin.site._registry if user.has_role(*model.readers))  # type: ignore[attr-defined]
    if record_type not in {model._meta.label_lower for model in readable}:
        raise Refused(_("Save a view from its list."))
    return save(SavedView(owner=user, record_type=record_type), **values)


@service()
def remove_view(user: User, view: SavedView) -> None:
    SavedView.objects.filter(pk=view.pk).delete()
