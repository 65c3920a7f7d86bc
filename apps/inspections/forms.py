"""The forms of the steps on results, cards and investigations."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from apps.inspections import checklist
from apps.inspections.models import Addendum, LabInvestigation, Result
from apps.inspections.services.cards import designatable, withdrawable
from apps.inspections.services.investigations import situation
from apps.inspections.worksheets.loading import read_sheet
from apps.products.equipment import EquipmentField
from apps.products.models import Characteristic
from frame.records.forms import ReasonForm, StepForm, text_area

Status = LabInvestigation.Status


class CorrectionForm(ReasonForm):
    value = forms.CharField(label=_("Correct value"), max_length=200)
    measured_at = forms.DateTimeField(
        label=_("Correct time of measurement"), required=False, help_text=_("Leave it empty if it is right.")
    )
    with_the_others = forms.BooleanField(
        label=_("Give that time to every value on the card that has the same wrong one"), required=False
    )
    model, model_fields = Result, ["sample", "method", "analyst", "equipment"]
    equipment = EquipmentField()
    folded, fold_summary = model_fields, _("Sample, method, analyst and equipment")
    field_order = ["value", "measured_at", "with_the_others", "reason"]

    def prepare(self) -> None:
        if self.record:
            self.initial = {**self.initial, "value": self.record.value}
            if options := self.record.characteristic.options:
                self.fields["value"].widget = forms.Select(choices=[(option, option) for option in options])
                self.initial["value"] = self.record.reported


class ConfirmationForm(StepForm):
    results = forms.ModelMultipleChoiceField(
        Result.objects.none(), label=_("Values that are true as entered")
    )
    reason = text_area(_("Evidence"), help_text=_("Which raw data shows them, and how they can be true."))

    def prepare(self) -> None:
        if self.record:
            queried = [entry.id for entry in read_sheet(self.record).queried]
            self.fields["results"].queryset = Result.objects.filter(pk__in=queried).order_by("pk")  # type: ignore[attr-defined]


class WithdrawalForm(StepForm):
    results = forms.ModelMultipleChoiceField(
        Result.objects.none(), label=_("Results that are not of this batch")
    )
    reason = text_area(_("Evidence"), help_text=_("Which batch or sample they are of, and what shows it."))

    def prepare(self) -> None:
        if self.record:
            runs = {run.current[min(run.current)].id: run for run in withdrawable(read_sheet(self.record))}
            field: Any = self.fields["results"]
            field.queryset = Result.objects.filter(pk__in=runs).order_by("pk")
            field.label_from_instance = lambda result: (
                f"{result.test_name}, {runs[result.pk]}: {runs[result.pk].judgement}"
            )


class ReviewForm(StepForm):
    remark = text_area(_("Remark"), required=False)


class DesignatingForm(StepForm):
    designated = forms.TypedChoiceField(
        label=_("Reportable result"),
        help_text=_("What the certificate shows. Determinations are never averaged."),
        required=False,
        empty_value=None,
        coerce=lambda pk: Result.objects.get(pk=pk),
    )

    def offer(self, choices: dict[int, str]) -> None:
        if choices:
            self.fields["designated"].choices = [("", _("Leave it as it is")), *choices.items()]  # type: ignore[attr-defined]
        else:
            del self.fields["designated"]


class AssessmentForm(DesignatingForm):
    reason = text_area(
        _("Assessment"), help_text=_("What explains the results, and what they mean for the batch.")
    )
    field_order = ["reason"]

    def prepare(self) -> None:
        self.offer(designatable(read_sheet(self.record)) if self.record else {})


class FindingsForm(StepForm):
    model, model_fields = LabInvestigation, ["findings", "laboratory_cause"]

    def prepare(self) -> None:
        self.fields["findings"].required = True
        if self.record:
            self.fields = checklist.fields_for(self.record) | self.fields


class AddendumForm(StepForm):
    model, model_fields = Addendum, ["text", "laboratory_cause"]


class InvalidationForm(StepForm):
    reason = text_area(_("Why the cause is accepted"))
    also = forms.ModelMultipleChoiceField(
        Characteristic.objects.none(),
        label=_("Other tests that the same cause spoiled"),
        help_text=_("They must be repeated too."),
        required=False,
    )

    def prepare(self) -> None:
        if self.record:
            sheet, failed_line, _failed = situation(self.record)
            others = [line for line in sheet.lines.values() if line is not failed_line and line.chosen]
            ids = [line.criteria.characteristic_id for line in others if not line.criteria.formula]
            self.fields["also"].queryset = Characteristic.objects.filter(pk__in=ids)  # type: ignore[attr-defined]
            if not ids:
                del self.fields["also"]


class TypingMistakeForm(StepForm):
    evidence = text_area(
        _("Source evidence"),
        help_text=_("Which printout, chromatogram or notebook page shows the true value."),
    )
    file = forms.FileField(label=_("A copy of it"), required=False, max_length=255)


class PhaseTwoForm(StepForm):
    reason = text_area(_("Remark"), required=False)


class RetestPlanForm(StepForm):
    model, model_fields = LabInvestigation, ["retests_planned", "retest_plan"]

    def prepare(self) -> None:
        for field in self.fields.values():
            field.required = True


class ConclusionForm(DesignatingForm):
    outcome = forms.ChoiceField(
        label=_("Outcome"),
        widget=forms.RadioSelect,
        choices=[
            (Status.CONFIRMED, _("Confirmed: the batch does not meet the limit")),
            (Status.INCONCLUSIVE, _("Inconclusive: no cause was found, and the failure was not confirmed")),
        ],
    )
    reason = text_area(_("Conclusion"))
    field_order = ["outcome", "reason"]

    def prepare(self) -> None:
        choices: dict[int, Any] = {}
        if self.record:
            sheet, line, _failed = situation(self.record)
            retests = {entry.id for retest in line.retests(self.record) for entry in retest.current.values()}
            choices = {pk: label for pk, label in designatable(sheet).items() if pk in retests}
        self.offer(choices)
