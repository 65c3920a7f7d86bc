from dataclasses import asdict

from django.utils.translation import gettext_lazy as _

from apps.management_review.models import Decision, ManagementReview
from frame.assignments.forms import owner_field
from frame.metrics.scope import Period
from frame.records.forms import DayField, StepForm, text_area


class NewReviewForm(StepForm):
    model, model_fields = ManagementReview, ["first_day", "last_day"]

    def prepare(self) -> None:
        self.initial = asdict(Period.last_finished(3)) | dict(self.initial)


class MinutesForm(StepForm):
    model, model_fields = ManagementReview, list(ManagementReview.WRITTEN)


class DecisionForm(StepForm):
    model, model_fields = Decision, ["description"]
    owner = owner_field()
    due_on = DayField(label=_("Due"))

    def prepare(self) -> None:
        if isinstance(self.record, Decision):
            self.initial = {"owner": self.record.owner, "due_on": self.record.due_on} | dict(self.initial)


class OutcomeForm(StepForm):
    outcome = text_area(_("Outcome"), help_text=_("What was done, and where that is recorded."))
