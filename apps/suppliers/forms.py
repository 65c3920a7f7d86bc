from django import forms
from django.utils.translation import gettext_lazy as _

from apps.suppliers.models import Qualification, Receipt, Supplier
from qms import sdk

RECEIPT_FIELDS = ["supplier", "supplier_lot", "received_on", "units"]


class NewSupplierForm(sdk.StepForm):
    model, model_fields = Supplier, ["code", "name", "address"]


class SupplierForm(sdk.ReasonForm):
    model, model_fields = Supplier, ["name", "address", "notice_days"]


class NewQualificationForm(sdk.StepForm):
    model, model_fields = Qualification, ["material", "valid_until", "basis"]


class QualificationForm(sdk.StepForm):
    model, model_fields = Qualification, ["valid_until", "basis"]


class ReceiptForm(sdk.StepForm):
    model, model_fields = Receipt, RECEIPT_FIELDS

    def prepare(self) -> None:
        self.fields["received_on"].required = False


class CorrectionForm(sdk.ReasonForm):
    model, model_fields = Receipt, RECEIPT_FIELDS


class NewLotForm(sdk.StepForm):
    model, model_fields = sdk.Batch, ["number", "manufactured_on", "expires_on", "quantity"]
    material = forms.ModelChoiceField(sdk.Product.objects.exclude(kind="programme"), label=_("Material"))
    field_order = ["material", "number", *RECEIPT_FIELDS]

    def prepare(self) -> None:
        self.fields |= ReceiptForm().fields
        self.fields["number"].label = _("Our lot number")
