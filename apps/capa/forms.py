from datetime import timedelta
from itertools import chain
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa.evidence import EvidenceSource
from apps.capa.models import (
    Action,
    AffectedBatch,
    EffectivenessCheck,
    ListEntry,
    Nonconformance,
    RelatedCase,
    RiskMatrix,
    TimeLimits,
)
from apps.capa.models.action import VERDICTS
from apps.capa.models.matrix import FACTORS
from apps.capa.search import Similar, rated_above
from apps.capa.services.closing import lacks_a_check, remedies
from apps.capa.services.reporting import as_title
from apps.capa.services.risk import latest_due_date
from apps.products.equipment import EquipmentField
from apps.products.fields import BatchesField
from apps.products.models import Characteristic
from frame.assignments.forms import owner_field
from frame.assignments.owners import can_own
from frame.records.display import as_stored, label_of
from frame.records.forms import ReasonForm, StepForm, text_area

MAX_ATTACHMENTS = 20
REPORT_FIELDS = [
    *(
        "title",
        "description",
        "product",
        "area",
        "equipment",
        "occurred_at",
        "noticed_at",
        "immediate_action",
    ),
    *("type", "suspected_object", "reported_cause", "department"),
]
LIMIT_FIELDS = [
    *("investigation_days", "critical_action_days"),
    *("major_action_days", "minor_action_days", "check_days"),
]
MATRIX_FIELDS = [*FACTORS, "major_from", "critical_from", "worst_severity_is"]


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        if len(data or ()) > MAX_ATTACHMENTS:
            raise ValidationError(_("Attach at most %(limit)d files at once.") % {"limit": MAX_ATTACHMENTS})
        return [forms.FileField.clean(self, file) for file in data or () if file]


class NumberField(forms.ModelChoiceField):
    """A record by its typed number, as there are too many to list."""

    widget = forms.TextInput
    default_error_messages = {"invalid_choice": _("There is no record with this number.")}

    def to_python(self, value: Any) -> Any:
        return super().to_python(as_stored(value) if isinstance(value, str) else value)


class CaseForm(StepForm):
    """Offers the pick lists' current entries and those that the record has, and knows the product's batches."""

    def prepare(self) -> None:
        for name, field in self.fields.items():
            if name == "area" and self.user and not field.queryset.exists():  # type: ignore[attr-defined]
                field.widget = forms.HiddenInput()  # The site has set none up.
            elif isinstance(field, forms.ModelChoiceField) and field.queryset is not None:
                if field.queryset.model is ListEntry:
                    present = self.initial.get(name)
                    kept = [
                        entry.pk for entry in (present if isinstance(present, list) else [present]) if entry
                    ]
                    field.queryset = field.queryset.filter(Q(is_offered=True) | Q(pk__in=kept))
                    self._read_codes(name, field.queryset)
            elif name == "equipment":
                self.fields[name] = EquipmentField()
            elif isinstance(field, BatchesField):
                product = getattr(self.record, "product", None)
                field.product_code = (
                    product.code if product else self.data.get("product", "").replace("\0", "")
                )

    def _read_codes(self, name: str, entries: Any) -> None:
        """Let a program name an entry by its code, which outlasts a change of label."""
        if isinstance(self.data, QueryDict) and (given := self.data.getlist(name)) and any(given):
            labels = dict(entries.values_list("code", "label"))
            labels |= {label: label for label in labels.values()}
            self.data = self.data.copy()
            self.data.setlist(name, [labels.get(value, value) for value in given])


class OtherProductsForm(CaseForm):
    other_products = forms.BooleanField(
        label=_("Yes, batches of other products are affected"), required=False
    )

    def visible_fields(self) -> list[forms.BoundField]:
        """Show the question only once it has been asked."""
        is_asked = self.has_error("other_products") or self["other_products"].value()
        return [field for field in super().visible_fields() if is_asked or field.name != "other_products"]


class ReportForm(OtherProductsForm):
    model, model_fields = Nonconformance, REPORT_FIELDS
    batches = BatchesField(
        label=_("Batches"),
        help_text=_("Their numbers, separated by commas. Each is held until QA has decided on it."),
    )
    attachments = FilesField(label=_("Photos or files"), required=False, max_length=255)
    field_order = ["title", "description", "attachments", "product", "batches", "other_products"]
    folded, fold_summary = [*REPORT_FIELDS[2:], "batches", "other_products"], _("Product, batches and more")

    def clean(self) -> None:
        """Going back in the browser and sending the form again must not file a second case."""
        if "from_page" in self.data and not self.errors:
            values, since = self.cleaned_data, timezone.now() - timedelta(days=1)
            own = Nonconformance.still_open().filter(reported_by=self.user, reported_at__gte=since)
            for case in own.filter(title=as_title(values["title"]), description=values["description"]):
                if set(case.batches) == set(values["batches"]):
                    message = _(
                        "You have reported this already, as %(case)s. If it happened again, say so here."
                    )
                    raise ValidationError({"description": message % {"case": case}})


class CorrectionForm(OtherProductsForm, ReasonForm):
    model, model_fields = Nonconformance, REPORT_FIELDS


class LikenessForm(forms.Form):
    text = forms.CharField(max_length=10_300)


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
            "Lowering a major or critical risk takes a second signature."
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


class CheckPlanForm(CaseForm):
    criterion = text_area(
        _("Criterion of effectiveness"),
        required=False,
        help_text=_("What must be true at the end of the period. Clear it if the action needs no check."),
    )
    days = forms.IntegerField(
        label=_("Days to watch"),
        required=False,
        min_value=1,
        max_value=1095,
        help_text=_("Counted from the day after the action is done."),
    )
    characteristic = forms.ModelChoiceField(
        Characteristic.objects.all(),
        label=_("Characteristic to compare"),
        required=False,
        help_text=_("Its results before and after become part of the evidence."),
    )

    def prepare(self) -> None:
        super().prepare()
        if source := EvidenceSource.find("stream"):
            self.fields["stream"] = forms.ModelChoiceField(
                source.model._default_manager.all(), label=_("Stream to compare"), required=False
            )
        if self.record is None:
            return
        self.initial.update(
            {"criterion": _("The cause does not recur."), "days": TimeLimits.current().check_days}
        )
        cases = self.record.nonconformances.all() if isinstance(self.record, Action) else [self.record]
        if products := {case.product_id for case in cases} - {None}:
            offered = Characteristic.objects.filter(product__in=products)
            self.fields["characteristic"].queryset = offered  # type: ignore[attr-defined]


class ActionForm(CheckPlanForm):
    model, model_fields = Action, ["type", "kind", "description", "due_on"]
    owner = owner_field()
    field_order = ["type", "kind", "description", "owner", "due_on"]

    def prepare(self) -> None:
        super().prepare()
        self.fields["kind"].help_text = _(
            "A corrective action removes the cause of what happened; a preventive one, of what could happen."
        )
        if self.record:
            latest = self.initial["due_on"] = latest_due_date(self.record)
            self.fields["due_on"].help_text = _("At this risk, by %(day)s at the latest.") % {"day": latest}

    def copied(self, query: QueryDict) -> dict[str, Any]:
        """`like` names a past action. Its words could be too long for an address."""
        visible = Action.visible_to(self.user) if self.user else Action.objects.none()
        past = (
            visible.filter(number=query.get("like", "").replace("\0", "")).first()
            if "like" in query
            else None
        )
        return {name: getattr(past, name) for name in ("type", "kind", "description")} if past else {}


class ChangeOfCheckForm(CheckPlanForm, ReasonForm):
    field_order = ["criterion", "days", "characteristic", "stream"]

    def prepare(self) -> None:
        super().prepare()
        self.fields["criterion"].required = True
        self.fields["criterion"].help_text = EffectivenessCheck._meta.get_field("criterion").help_text
        if check := getattr(self.record, "effectiveness", None):
            self.initial.update({name: getattr(check, name) for name in self.field_order})


class SharedActionForm(StepForm):
    action = NumberField(
        Action.objects.all(), label=_("Action"), help_text=_("Its number, such as CAPA-2026-0012.")
    )


class UnlinkActionForm(ReasonForm):
    action = forms.ModelChoiceField(Action.objects.all(), label=_("Action"))
    field_order = ["action"]

    def prepare(self) -> None:
        if self.record:
            self.fields["action"].queryset = self.record.actions.all()  # type: ignore[attr-defined]


class CompletionForm(StepForm):
    evidence = text_area(_("Evidence"), help_text=_("What was done, and where that is recorded."))


class VerdictForm(StepForm):
    verdict = forms.ChoiceField(
        label=_("Verdict"),
        choices=[choice for choice in EffectivenessCheck.Status.choices if choice[0] in VERDICTS],
        widget=forms.RadioSelect,
        help_text=_("“Ineffective” opens a follow-up nonconformance."),
    )
    reason = text_area(_("Reason"), help_text=_("How the evidence meets the criterion, or fails to."))


class NoActionForm(StepForm):
    model, model_fields = Nonconformance, ["no_action_reason"]

    def prepare(self) -> None:
        self.fields["no_action_reason"].required = True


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


class NewEntryForm(StepForm):
    model, model_fields = ListEntry, ["pick_list", "label", "is_human_error"]


class EntryForm(ReasonForm):
    model, model_fields = ListEntry, ["label", "is_offered", "is_human_error"]


class TimeLimitsForm(ReasonForm):
    model, model_fields = TimeLimits, LIMIT_FIELDS


class RiskMatrixForm(ReasonForm):
    model, model_fields = RiskMatrix, MATRIX_FIELDS
