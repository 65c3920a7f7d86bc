from typing import Any

from django import forms
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.drivers.models import Study
from apps.products.fields import BatchesField
from apps.products.models import Batch, Characteristic, Product
from frame.records.forms import ReasonForm, StepForm

RECENT_STUDIES = 50


class ScopeForm(StepForm):
    model, model_fields = Study, ["stage", "starts_on", "ends_on", "with_same_stage"]
    batch = BatchesField(
        label=_("Batch in question"),
        help_text=_("The number of one failed batch, to see how it differs from the good ones around it."),
    )
    field_order = ["characteristic", "batch", "starts_on", "ends_on"]
    folded, fold_summary = (
        ["starts_on", "ends_on", "stage", "with_same_stage", "other_products"],
        _("Period and more"),
    )

    def prepare(self) -> None:
        self.fields["stage"].required = False
        self.fields["stage"].help_text = _("By default, the one at which it has most results.")
        self.fields["batch"].product_code = self.product_code()  # type: ignore[attr-defined]

    def product_code(self) -> str:
        return self.record.product.code if self.record and self.record.product else ""

    def clean_batch(self) -> Batch | None:
        if len(batches := self.cleaned_data["batch"]) > 1:
            raise forms.ValidationError(_("Name one batch."))
        return next(iter(batches), None)


class StudyForm(ScopeForm):
    other_products = forms.ModelMultipleChoiceField(
        Product.objects.all(),
        label=_("Further products"),
        required=False,
        help_text=_(
            "Those with the same test. Each batch is still compared only with others of its own product."
        ),
    )

    def prepare(self) -> None:
        super().prepare()
        if test := self.record:
            same = Characteristic.objects.filter(code__iexact=test.code, unit=test.unit).exclude(pk=test.pk)
            field: Any = self.fields["other_products"]
            field.queryset = Product.objects.filter(pk__in=same.values("product"))


class CaseStudyForm(ScopeForm):
    characteristic = forms.ModelChoiceField(Characteristic.objects.all(), label=_("Result"))

    def prepare(self) -> None:
        """Offer the tests of the case's products, and start from its failure if it has one."""
        super().prepare()
        if not (case := self.record):
            return
        batches = list(case.batches)
        of_products = Q(product=case.product_id) | Q(product__in=[batch.product_id for batch in batches])
        field: Any = self.fields["characteristic"]
        tests = Characteristic.objects.exclude(kind=Characteristic.Kind.CHOICE).exclude(
            product__kind=Product.Kind.PROGRAMME
        )
        field.queryset = tests.filter(of_products) if case.product_id or batches else tests
        if failure := case.lab_investigations.select_related("card__batch__product").first():
            self.initial.update(characteristic=failure.characteristic_id, stage=failure.card.stage)
            batches = [failure.card.batch] if failure.card.batch else []
        if len(batches) == 1:
            self.initial["batch"] = batches[0].full_number


class AttachForm(StepForm):
    study = forms.ModelChoiceField(Study.objects.all(), label=_("Study"))

    def prepare(self) -> None:
        """The page lists the latest studies and the case's own. A program may name any."""
        if self.record and not self.is_bound:
            done = Study.objects.filter(status=Study.Status.DONE).order_by("-pk")
            field: Any = self.fields["study"]
            field.queryset = done.filter(
                Q(pk__in=done.values("pk")[:RECENT_STUDIES]) | Q(nonconformance=self.record)
            )


class DetachForm(ReasonForm):
    study = forms.ModelChoiceField(Study.objects.all(), label=_("Study"))
    field_order = ["study"]

    def prepare(self) -> None:
        if self.record:
            field: Any = self.fields["study"]
            field.queryset = Study.objects.filter(citations__nonconformance=self.record)


class ExportForm(forms.Form):
    starts_on = forms.DateField(
        label=_("Made from"), required=False, widget=forms.DateInput({"type": "date"})
    )
    ends_on = forms.DateField(label=_("Made until"), required=False, widget=forms.DateInput({"type": "date"}))
    type = forms.ChoiceField(label=_("Format"), choices=[("csv", "CSV"), ("xlsx", "Excel")])
