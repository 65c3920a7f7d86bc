"""Reporting a nonconformance, and correcting the report."""

from datetime import timedelta
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa.forms.base import OtherProductsForm
from apps.capa.models import (
    Nonconformance,
)
from apps.capa.services.reporting import as_title
from apps.products.fields import BatchesField
from frame.records.forms import ReasonForm

MAX_ATTACHMENTS = 20
REPORT_FIELDS = [
    "title",
    "description",
    "product",
    "area",
    "equipment",
    "occurred_at",
    "noticed_at",
    "immediate_action",
    "type",
    "suspected_object",
    "reported_cause",
    "department",
]


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        if len(data or ()) > MAX_ATTACHMENTS:
            raise ValidationError(_("Attach at most %(limit)d files at once.") % {"limit": MAX_ATTACHMENTS})
        return [forms.FileField.clean(self, file) for file in data or () if file]


class ReportForm(OtherProductsForm):
    model, model_fields = Nonconformance, REPORT_FIELDS
    batches = BatchesField(
        label=_("Batches"),
        help_text=_("Their numbers, separated by commas. Each is held until QA has decided on it."),
    )
    attachments = FilesField(label=_("Photos or files"), required=False, max_length=255)
    field_order = ["title", "description", "attachments", "product", "batches", "other_products"]
    folded, fold_summary = [*REPORT_FIELDS[2:], "batches", "other_products"], _("Product, batches and more")

    def clean(self) -> None:
        """Going back in the browser and sending the form again must not file a second case."""
        if "from_page" in self.data and not self.errors:
            values, since = self.cleaned_data, timezone.now() - timedelta(days=1)
            own = Nonconformance.still_open().filter(reported_by=self.user, reported_at__gte=since)
            for case in own.filter(title=as_title(values["title"]), description=values["description"]):
                if set(case.batches) == set(values["batches"]):
                    message = _(
                        "You have reported this already, as %(case)s. If it happened again, say so here."
                    )
                    raise ValidationError({"description": message % {"case": case}})


class CorrectionForm(OtherProductsForm, ReasonForm):
    model, model_fields = Nonconformance, REPORT_FIELDS


class LikenessForm(forms.Form):
    text = forms.CharField(max_length=10_300)
