from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.complaints.handling.privacy import details_for, handles_complaints
from apps.complaints.models import AuthorityReport, Complainant, Complaint, Deadlines
from qms import sdk

REPORTED = ["title", "description", "received_on", "product", "batch_number", "country"]
PERIODS = ["triage_days", "defect_days", "falsification_days", "adverse_event_days", "reply_days"]
CONFIDENTIAL = _("Seen only by those who handle complaints.")


def _to_report() -> forms.Field:
    return forms.MultipleChoiceField(
        label=_("It may have to be reported to an authority, as"),
        help_text=_("Each starts its deadline. Only QA's signature sets one aside again."),
        choices=AuthorityReport.Kind.choices,
        required=False,
    )


def _detail(name: str) -> Any:
    field: Any = Complainant._meta.get_field(name)
    return field.formfield(help_text=CONFIDENTIAL)


def _letter() -> forms.Field:
    return forms.FileField(
        label=_("A letter from or to them"), help_text=CONFIDENTIAL, max_length=255, required=False
    )


class RequiringForm(sdk.StepForm):
    """Requires all of its `model_fields`, which the table lets stay empty until this step."""

    def prepare(self) -> None:
        for name in self.model_fields:
            self.fields[name].required = True


class IntakeForm(sdk.StepForm):
    model, model_fields = Complaint, REPORTED
    to_report = _to_report()
    name, contact, file = _detail("name"), _detail("contact"), _letter()


class CorrectionForm(sdk.ReasonForm):
    model, model_fields = Complaint, REPORTED


class ComplainantForm(sdk.StepForm):
    name, contact, note, file = _detail("name"), _detail("contact"), _detail("note"), _letter()

    def prepare(self) -> None:
        self.fields["note"].help_text = _(
            "Why the details change, or anything else that others must not read."
        )
        if self.record and self.user and handles_complaints(self.user):
            self.initial = dict(
                details_for(self.user, self.record.pk).values("name", "contact").first() or {}
            )


class TriageForm(RequiringForm):
    model, model_fields = Complaint, ["category", "risk", "assessment"]
    to_report = _to_report()
    owner = sdk.owner_field()

    def prepare(self) -> None:
        super().prepare()
        self.initial["owner"] = (self.record and self.record.owner) or self.user


class LinkForm(sdk.ReasonForm):
    case = forms.ModelChoiceField(
        sdk.Nonconformance.objects.exclude(status="cancelled"),
        label=_("Nonconformance"),
        help_text=_("Its number."),
        widget=forms.TextInput,
    )
    field_order = ["case"]


class ConclusionForm(RequiringForm):
    model, model_fields = Complaint, ["outcome", "conclusion"]


class ReplyForm(sdk.StepForm):
    model, model_fields = Complaint, ["reply", "replied_on", "why_no_reply"]


class SendingForm(RequiringForm):
    model, model_fields = AuthorityReport, ["sent_on", "sent_to"]

    def prepare(self) -> None:
        super().prepare()
        self.initial["sent_on"] = timezone.localdate()


class DeadlinesForm(sdk.ReasonForm):
    model, model_fields = Deadlines, [*PERIODS, "days_off", "holidays"]

    def prepare(self) -> None:
        holidays: Any = self.fields["holidays"]
        holidays.base_field.input_formats = ["%Y-%m-%d"]
        self.initial["holidays"] = [str(day) for day in self.initial.get("holidays", ())]
