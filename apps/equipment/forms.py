from typing import Any

from django import forms
from django.db.models import OuterRef
from django.utils.translation import gettext_lazy as _

from apps.equipment.models import Doubt, Equipment, LogEntry
from qms import sdk

DETAILS = ["name", "type", "serial_number", "area", "place"]
SCHEDULE = ["calibration_days", "calibration_due_on", "maintenance_days", "maintenance_due_on"]


class NewEquipmentForm(sdk.StepForm):
    model, model_fields = Equipment, ["code", *DETAILS, *SCHEDULE]


class EquipmentForm(sdk.ReasonForm):
    model, model_fields = Equipment, [*DETAILS, "notice_days"]


class ScheduleForm(sdk.ReasonForm):
    model, model_fields = Equipment, SCHEDULE


class EntryForm(sdk.StepForm):
    model, model_fields = LogEntry, ["text", "at", "done_by"]

    def prepare(self) -> None:
        time = self.fields["at"]
        time.required, time.initial, time.help_text = False, None, _("By default, now.")
        if "text" in self.fields:
            self.fields["text"].required = True


class MaintenanceForm(EntryForm):
    next_due_on = sdk.DayField(
        label=_("Next due"), required=False, help_text=_("Only if it is due sooner than its interval says.")
    )


class CalibrationForm(MaintenanceForm):
    outcome = forms.ChoiceField(
        label=_("Outcome"),
        widget=forms.RadioSelect,
        choices=[("passed", _("Passed")), ("failed", _("Failed"))],
        help_text=_(
            "As it was found. If it passed only after adjustment, record the failure and then the pass."
        ),
    )
    field_order = ["outcome"]


class NoteForm(EntryForm):
    kind = forms.ChoiceField(label=_("Kind"), choices=[(kind.value, kind.label) for kind in LogEntry.NOTES])
    batch = sdk.BatchField(label=_("Batch"), required=False)
    field_order = ["kind", "text", "batch"]


class TakeOutForm(sdk.ReasonForm, EntryForm):
    model_fields = ["at"]

    def prepare(self) -> None:
        super().prepare()
        self.fields["at"].label = _("Unfit since")


class DecisionForm(sdk.StepForm):
    reason = sdk.text_area(
        _("Assessment"), help_text=_("What the fault means for the result, and what shows it.")
    )
    all_listed = forms.BooleanField(label=_("The same holds for every result listed below"), required=False)
    also = forms.ModelMultipleChoiceField(Doubt.objects.none(), label=_("Or only for these"), required=False)

    def prepare(self) -> None:
        self.listed = []
        if self.record and self.user:
            others = self.record.alike.filter(
                sdk.none_by(self.user, sdk.Result.objects.filter(pk=OuterRef("result")))
            )
            self.listed = list(others[: Doubt.MOST_AT_ONCE])
        if not self.listed:
            del self.fields["also"], self.fields["all_listed"]
            return
        field: Any = self.fields["also"]
        field.queryset = (
            Doubt.objects.filter(pk__in=[each.pk for each in self.listed])
            .order_by("pk")
            .select_related("result__limit__characteristic")
        )
        field.label_from_instance = _described

    def clean(self) -> None:
        if self.cleaned_data.pop("all_listed", False):
            self.cleaned_data["also"] = self.listed


def _described(doubt: Doubt) -> str:
    result = doubt.result
    requirement = f" ({result.limit.requirement})" if result.limit else ""
    return f"{result.card.subject}, {result}{requirement}, {result.get_verdict_display().lower()}"
