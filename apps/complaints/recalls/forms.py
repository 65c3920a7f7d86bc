from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.complaints.models import Consignee, Recall, RecallEntry, Shipment
from qms import sdk

ORIGINS_HELP = _("Their numbers, separated by commas. Every batch that they went into is included.")


def _consignee() -> forms.Field:
    return forms.CharField(label=_("Consignee"), help_text=_("Its code."), max_length=60)


def _batch(*, required: bool) -> forms.Field:
    help_text = _("Its number. Where products share one, write PRODUCT:NUMBER.")
    return forms.CharField(label=_("Batch"), help_text=help_text, max_length=130, required=required)


class ShipmentForm(sdk.StepForm):
    model, model_fields = Shipment, ["reference", "shipped_on", "quantity", "unit"]
    batch, consignee = _batch(required=True), _consignee()
    consignee_name = forms.CharField(
        label=_("Consignee's name"), help_text=_("For a new one."), max_length=200, required=False
    )
    field_order = ["reference", "batch", "consignee", "consignee_name"]


class ConsigneeForm(sdk.ReasonForm):
    model, model_fields = Consignee, ["name", "contact", "country"]


class DraftForm(sdk.StepForm):
    model, model_fields = Recall, ["title", "grounds", "hazard", "case"]
    origins = sdk.BatchesField(label=_("Batches or lots"), help_text=ORIGINS_HELP, required=True)
    field_order = ["title", "origins"]

    def prepare(self) -> None:
        self.fields["case"].widget, self.fields["case"].help_text = forms.TextInput(), _("Its number.")
        if self.record:
            self.initial["origins"] = list(self.record.origins.all())


class NewRecallForm(DraftForm):
    model_fields = [*DraftForm.model_fields, "is_mock"]


class WideningForm(sdk.ReasonForm):
    origins = sdk.BatchesField(label=_("Further batches or lots"), help_text=ORIGINS_HELP)
    field_order = ["origins"]


class NoticeForm(sdk.StepForm):
    model, model_fields = RecallEntry, ["day"]
    note = forms.CharField(label=_("How it was sent"), max_length=500)
    consignees = forms.CharField(
        label=_("To"),
        help_text=_(
            "Their codes, separated by commas. Leave it empty if it went to all who still await one."
        ),
        required=False,
    )

    def prepare(self) -> None:
        self.initial["day"] = timezone.localdate()


class ReturnForm(sdk.StepForm):
    model, model_fields = RecallEntry, ["kind", "day", "quantity", "note"]
    consignee, batch = _consignee(), _batch(required=False)
    field_order = ["consignee", "kind", "batch", "quantity"]

    def prepare(self) -> None:
        kind: Any = self.fields["kind"]
        kind.choices = [choice for choice in kind.choices if choice[0] != RecallEntry.Kind.NOTIFIED]
        kind.help_text = _("In a mock recall, count as returned what was found in stock.")
        self.fields["quantity"].help_text = _("In the unit in which the batch was shipped.")
        self.initial["day"] = timezone.localdate()


class ReconciliationForm(sdk.StepForm):
    model, model_fields = Recall, ["authority", "explanation", "conclusion"]

    def prepare(self) -> None:
        self.fields["conclusion"].required = True
