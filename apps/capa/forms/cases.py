"""The forms of a case, from its assessment to its end."""

from itertools import chain

from django import forms
from django.utils.translation import gettext_lazy as _

from apps.capa.forms.base import CaseForm, NumberField, OtherProductsForm
from apps.capa.models import (
    AffectedBatch,
    Nonconformance,
    RelatedCase,
    RiskMatrix,
)
from apps.capa.models.matrix import FACTORS
from apps.capa.search import Similar, rated_above
from apps.capa.services.closing import lacks_a_check, remedies
from apps.products.fields import BatchesField
from frame.assignments.forms import owner_field
from frame.assignments.owners import can_own
from frame.records.display import label_of
from frame.records.forms import ReasonForm, StepForm, text_area


class ScoresForm(StepForm):
    def prepare(self) -> None:
        super().prepare()
        matrix = RiskMatrix.current() if self.user else None
        for factor in FACTORS:
            levels = matrix.levels(factor) if matrix else []
            field = self.fields[factor] = forms.TypedChoiceField(
                label=label_of(RiskMatrix, factor),
                choices=[("", ""), *levels],
                coerce=int,
                empty_value=None,
                required=False,
            )
            field.api_schema = {"type": "integer", "minimum": 1}  # type: ignore[attr-defined]
            scored = self.record and self.record.scoring.get(factor)
            self.initial[factor] = next((score for score, words in levels if words == scored), None)


class AssessmentForm(ScoresForm, OtherProductsForm):
    model, model_fields = Nonconformance, ["category", "risk", "assessment"]
    owner = owner_field(required=False, help_text=_("Who investigates. If you leave it empty, you do."))
    batches = BatchesField(label=_("Further affected batches"))
    reason = text_area(_("Reason for the change"), required=False, help_text=_("Needed to assess it again."))
    field_order = ["category", *FACTORS, "risk", "assessment", "owner", "batches"]
    folded, fold_summary = FACTORS, _("Score it with the risk matrix")

    def prepare(self) -> None:
        super().prepare()
        self.fields["category"].required = self.fields["risk"].required = True
        self.fields["risk"].help_text = _(
            "It sets the time allowed for actions. Only a minor case can close without an investigation. "
            "Going below a major or critical risk, the case's or the matrix's, takes a second signature."
        )
        if self.record:
            self.initial["owner"] = self.record.owner if can_own(Nonconformance, self.record.owner) else None
            if not self.record.risk:
                self.fields["reason"].widget = forms.HiddenInput()

    def serious_cases(self) -> list[Similar]:
        """Return the close cases that were major or critical, for the page to show beside the risk."""
        return rated_above(self.record, Nonconformance.Risk.MINOR, self.user) if self.user else []


class InvestigationForm(CaseForm):
    model, model_fields = Nonconformance, ["root_causes", "evidence", "other_batches", "human_error_note"]


class BatchesForm(OtherProductsForm):
    batches = BatchesField(label=_("Batches"), required=True)
    field_order = ["batches"]


class BatchDecisionForm(StepForm):
    decision = forms.ChoiceField(
        label=_("Decision"),
        choices=[
            choice for choice in AffectedBatch.Decision.choices if choice[0] != AffectedBatch.Decision.MOVED
        ],
        widget=forms.RadioSelect,
        help_text=_("“No impact” and “linked in error” lift this hold. A rejection is final."),
    )
    reason = text_area(_("Reason"), help_text=_("What the decision rests on."))


class NoActionForm(StepForm):
    model, model_fields = Nonconformance, ["no_action_reason"]

    def prepare(self) -> None:
        self.fields["no_action_reason"].required = True


class ClosureForm(StepForm):
    justification = text_area(
        _("Justification"),
        required=False,
        help_text=_("Needed if no action was done: say why none is needed."),
    )
    no_check_reason = text_area(
        _("Why no effectiveness check"),
        help_text=_("The case is major or critical, and none of its actions has a check."),
    )

    def prepare(self) -> None:
        if self.record and not lacks_a_check(self.record):
            del self.fields["no_check_reason"]
        if self.record and self.record.no_action_reason and not remedies(self.record).exists():
            self.initial["justification"] = self.record.no_action_reason
        if self.record and self.record.status == Nonconformance.Status.ASSESSED:
            self.fields["justification"].required = True
            self.fields["justification"].help_text = _("Why this minor case needs no investigation.")


class CancellationForm(ReasonForm):
    duplicate_of = NumberField(
        Nonconformance.objects.all(),
        label=_("Duplicate of"),
        required=False,
        help_text=_("The number of the original, which then holds this case's batches."),
    )

    def prepare(self) -> None:
        links = RelatedCase.of(self.record).filter(kind=RelatedCase.Kind.DUPLICATE) if self.record else None
        if links is not None and (link := links.filter(nonconformance=self.record).last()):
            self.initial["duplicate_of"] = link.other


class OtherCaseForm(StepForm):
    other = NumberField(
        Nonconformance.objects.all(),
        label=_("Other nonconformance"),
        help_text=_("Its number, such as NC-2026-0012."),
    )
    field_order = ["other"]

    def prepare(self) -> None:
        if self.user:
            self.fields["other"].queryset = Nonconformance.visible_to(self.user)  # type: ignore[attr-defined]


class LinkForm(OtherCaseForm):
    model, model_fields = RelatedCase, ["kind"]


class UnlinkForm(OtherCaseForm, ReasonForm):
    def prepare(self) -> None:
        super().prepare()
        if self.record and self.user:
            pairs = RelatedCase.of(self.record).values_list("nonconformance", "other")
            linked = Nonconformance.visible_to(self.user).filter(pk__in={*chain(*pairs)} - {self.record.pk})
            self.fields["other"] = forms.ModelChoiceField(linked, label=self.fields["other"].label)
