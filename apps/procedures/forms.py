from typing import Any

from django import forms
from django.db.models import Exists, OuterRef
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.procedures.models import Procedure, ProcedureVersion, TrainingRule
from apps.procedures.services import MOST_MB
from qms import sdk

AUDIENCE = ["roles", "areas", "review_years"]


class FileForm(sdk.StepForm):
    file = forms.FileField(
        label=_("File"),
        max_length=255,
        help_text=f"PDF, ≤ {MOST_MB} MB",
        widget=forms.FileInput({"accept": "application/pdf"}),
    )


class NewProcedureForm(FileForm):
    model, model_fields = Procedure, ["code", "title", *AUDIENCE]
    owner = sdk.owner_field(help_text=_("Who makes its periodic review."))
    field_order = ["code", "title", "file"]


class ProcedureForm(sdk.ReasonForm):
    model, model_fields = Procedure, AUDIENCE


class NewVersionForm(FileForm):
    model, model_fields = ProcedureVersion, ["title", "change"]

    def prepare(self) -> None:
        self.fields["change"].required = True
        self.initial = {"title": self.record and self.record.title, **self.initial}


class DraftForm(FileForm):
    model, model_fields = ProcedureVersion, ["title", "change"]

    def prepare(self) -> None:
        self.fields["file"].required = False


class IssueForm(sdk.StepForm):
    model, model_fields = ProcedureVersion, ["effective_on"]

    def prepare(self) -> None:
        self.fields["effective_on"].required = True
        self.initial = {"effective_on": timezone.localdate()}


class PeriodicReviewForm(sdk.StepForm):
    reason = sdk.text_area(_("What was checked"))


def _steps_that_may_need_training() -> list[tuple[str, Any]]:
    """Never a step of the set-up or of this app, as a site could then lock itself out."""
    steps = [step for step in sdk.Step.all() if step.on_record and not step.model.has_fixed_access]
    choices = [(step.key, sdk.title_of(step)) for step in steps if step.model._meta.app_label != "procedures"]
    return [("", _("Choose…")), *sorted(choices, key=lambda choice: choice[1])]


class RuleForm(sdk.ReasonForm):
    model, model_fields = TrainingRule, ["procedure"]
    step = forms.ChoiceField(label=_("Step"), choices=_steps_that_may_need_training)
    field_order = ["step", "procedure"]

    def prepare(self) -> None:
        in_force = ProcedureVersion.objects.filter(ProcedureVersion.in_force(), file__isnull=False)
        field: Any = self.fields["procedure"]
        field.queryset = Procedure.objects.filter(Exists(in_force.filter(procedure=OuterRef("pk"))))


class NameForm(sdk.StepForm):
    procedure = forms.ModelChoiceField(Procedure.objects.all(), label=_("Procedure"))


class UnnameForm(NameForm, sdk.ReasonForm):
    field_order = ["procedure"]

    def prepare(self) -> None:
        if self.record:
            field: Any = self.fields["procedure"]
            field.queryset = Procedure.objects.filter(involvements__nonconformance=self.record)
