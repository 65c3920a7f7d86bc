from typing import Any

from django import forms
from django.contrib.postgres.forms import SimpleArrayField
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.stability.models import MOST_MONTHS, Condition, Protocol, Pull, Report, Study
from qms import sdk


class MonthsField(SimpleArrayField):
    api_schema = {"type": "array", "items": {"type": "number"}}

    def to_python(self, value: Any) -> Any:
        parts = value if isinstance(value, list) else (value or "").replace(",", " ").split()
        return super().to_python(",".join(map(str, parts)))


class NewProtocolForm(sdk.StepForm):
    model, model_fields = Protocol, ["product", "title", "programme", "assay"]


class ProtocolForm(sdk.StepForm):
    model, model_fields = Protocol, ["title", "programme", "assay"]

    def prepare(self) -> None:
        self.fields["programme"].required, self.fields["programme"].help_text = True, ""


class ConditionForm(sdk.StepForm):
    model, model_fields = Condition, ["name", "storage", "window_days", "chamber", "programme"]
    months = MonthsField(
        forms.FloatField(min_value=0, max_value=MOST_MONTHS),
        max_length=60,
        label=_("Months"),
        help_text=_("Such as 0, 3, 6, 9, 12, 18, 24, 36."),
    )
    field_order = ["name", "storage", "months"]

    def prepare(self) -> None:
        chamber: Any = self.fields["chamber"]  # Every chamber's variable may well have the same name.
        chamber.queryset = chamber.queryset.select_related("stream")
        chamber.label_from_instance = lambda variable: f"{variable.stream}: {variable}"


class StudyForm(sdk.StepForm):
    model, model_fields = Study, ["pack", "started_on"]
    batch = forms.CharField(label=_("Batch number"), max_length=130)
    field_order = ["batch"]

    def clean_batch(self) -> sdk.Batch:
        return sdk.find_batches([self.cleaned_data["batch"]], self.record.product.code)[0]


class StartForm(sdk.ReasonForm):
    model, model_fields = Study, ["started_on"]


class TimePointForm(sdk.ReasonForm):
    model, model_fields = Pull, ["condition", "months"]

    def prepare(self) -> None:
        if self.record:
            self.fields["condition"].queryset = self.record.protocol.conditions.all()  # type: ignore[attr-defined]


class PullForm(sdk.StepForm):
    model, model_fields = sdk.Sample, ["taken_at"]
    reason = sdk.text_area(_("Remark"), required=False, help_text=_("Needed for a pull outside its window."))

    def prepare(self) -> None:
        self.fields["taken_at"].initial = timezone.localtime


class AssessmentForm(sdk.StepForm):
    reason = sdk.text_area(
        _("Assessment"), help_text=_("What explains it, and what it means for the batch and the product.")
    )


class ReportForm(sdk.StepForm):
    model, model_fields = Report, ["conclusion", "proposed_months"]
