import re
from functools import cached_property
from itertools import groupby
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from analytics.discriminant.card_design import MAX_LEVELS
from apps.capa.forms.base import NumberField, OtherProductsForm
from apps.capa.models import Nonconformance
from apps.grading.inputs.catalogue import usable_inputs
from apps.grading.models import ChecklistDesign, ChecklistScore, Grade, GradingSetup, ReviewerGrade
from apps.grading.services.setups import ASKED_FOR, CLASS_FIELDS, classifiers_for, possible_outcomes
from apps.products.fields import BatchesField
from apps.products.models import Batch, Product, Stage
from frame.records.forms import ListField, ReasonForm, StepForm, text_area
from frame.records.refusals import Refused

FIRST_QUESTIONS = ["product", "stage", "classes"]
"""A new set-up's page asks these alone, since the other fields depend on them."""
_DETAILS = ["name", "lower", "upper", "good_answer", "starts_on", "ends_on"]


class InputsField(forms.MultipleChoiceField):
    def valid_value(self, value: str) -> bool:
        return "\0" not in value  # The service says why an input cannot be used.


class SetupForm(StepForm):
    model = GradingSetup
    outcome = forms.CharField(
        label=_("Result to predict"), required=False, max_length=100, widget=forms.Select
    )
    inputs = InputsField(label=_("Inputs"), required=False, help_text=_("Tick none to use them all."))
    field_order = [*FIRST_QUESTIONS, "name", "outcome", "lower", "upper", "good_answer", "inputs"]

    def prepare(self) -> None:
        # Read late: a link's query string reaches the form only after it is made.
        self.fields["outcome"].widget.choices = self.outcome_choices
        self.fields["inputs"].choices = self.input_choices  # type: ignore[attr-defined]

    @cached_property
    def draft(self) -> GradingSetup | None:
        """The set-up, as far as the first questions have been answered."""
        if self.record:
            return GradingSetup(**{name: getattr(self.record, name) for name in FIRST_QUESTIONS})
        try:
            return GradingSetup(
                **{name: self.fields[name].clean(self[name].value()) for name in FIRST_QUESTIONS}
            )
        except Refused:
            return None

    def outcome_choices(self) -> list[tuple[str, str]]:
        possible = possible_outcomes(self.draft) if self.draft else {}
        named = [
            (key, f"{test.name}, {Stage(stage).label.lower()}") for key, (test, stage) in possible.items()
        ]
        return [("", "—"), *named]

    def input_choices(self) -> list[Any]:
        usable = usable_inputs(self.draft).values() if self.draft else ()
        return [
            (group, [(one.key, one.name) for one in inputs])
            for group, inputs in groupby(usable, key=lambda one: one.group)
        ]

    @property
    def obstacle(self) -> Any:
        """Why the answers to the first questions lead nowhere."""
        if self.draft and self.draft.has_outcome and len(self.outcome_choices()) == 1:
            if self.draft.classes == GradingSetup.Classes.CHOICE:
                return _("This product has no choice characteristic. Add one to its specification first.")
            return _("This product has no number that is measured after that card. Choose an earlier card.")
        if self.draft and not self.input_choices():
            return _("Nothing is measured on this product up to that stage. Choose a later card.")
        return ""

    @property
    def first_questions(self) -> list[forms.BoundField]:
        return [self[name] for name in FIRST_QUESTIONS if name in self.fields]

    @property
    def details(self) -> list[forms.BoundField]:
        assert self.draft
        hidden = {*FIRST_QUESTIONS, *CLASS_FIELDS - ASKED_FOR.get(self.draft.classes, set())}
        return [field for field in self if field.name not in hidden]


class NewSetupForm(SetupForm):
    model_fields = [*FIRST_QUESTIONS, *_DETAILS]

    def prepare(self) -> None:
        super().prepare()
        products: Any = self.fields["product"]
        products.queryset = Product.objects.exclude(kind=Product.Kind.PROGRAMME).order_by("-kind", "code")


class ChangeSetupForm(SetupForm, ReasonForm):
    model_fields = _DETAILS

    def prepare(self) -> None:
        super().prepare()
        if setup := self.record:
            self.initial = {**self.initial, "inputs": setup.inputs, "outcome": setup.outcome_key}


class SelectionForm(StepForm):
    plugin = forms.CharField(
        label=_("Classifier"),
        max_length=200,
        widget=forms.Select,
        help_text=_("It takes its default parameters."),
    )

    def prepare(self) -> None:
        if self.record:
            self.fields["plugin"].widget.choices = classifiers_for(self.record.subject)


class ReviewerGradeForm(StepForm):
    model, model_fields = ReviewerGrade, ["grade", "reason"]


class ResponseForm(OtherProductsForm):
    response = forms.ChoiceField(
        label=_("What was done"), choices=Grade.Response.choices, widget=forms.RadioSelect
    )
    nonconformance = NumberField(
        Nonconformance.objects.all(),
        label=_("Nonconformance"),
        required=False,
        help_text=_("Its number, where there is one."),
    )
    reason = text_area(_("Why"), help_text=_("What you looked at, and what you found."))
    field_order = ["response", "nonconformance", "other_products"]

    def prepare(self) -> None:
        self.fields["other_products"].label = _("Yes, that nonconformance covers this batch too")


class NumbersField(forms.Field):
    """A number for each level, separated by commas on a page."""

    def __init__(self, each: forms.IntegerField, **options: Any) -> None:
        super().__init__(**options)
        self.each = each
        kind = "number" if isinstance(each, forms.FloatField) else "integer"
        self.api_schema = {"type": "array", "items": {"type": kind}, "maxItems": MAX_LEVELS}

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(f"{number:.15g}" for number in value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[Any]:
        texts = re.findall(r"[^\s,;]+", value or "")
        if len(texts) > MAX_LEVELS:
            raise Refused(_("A card has at most %(limit)d levels.") % {"limit": MAX_LEVELS})
        return [self.each.clean(text) for text in texts]


class DesignForm(StepForm):
    model, model_fields = ChecklistDesign, ["name", "good_quality", "bad_quality"]
    checks = NumbersField(
        forms.IntegerField(),
        label=_("Checks at each level"),
        help_text=_("How many yes/no checks each level has, such as 25, 25, 25, 25."),
    )
    difficulties = NumbersField(
        forms.FloatField(),
        label=_("Difficulty of each level"),
        help_text=_(
            "Such as 2, 3, 4, 5. A product passes half the checks whose difficulty equals its quality."
        ),
    )
    correlations = ListField(
        forms.CharField(max_length=40),
        label=_("Correlations"),
        required=False,
        help_text=_(
            "Where levels tend to pass together, one pair to a line. "
            "“2-3: 0.2” gives levels 2 and 3 a correlation of 0.2."
        ),
    )
    field_order = ["name", "checks", "difficulties", "correlations"]

    def prepare(self) -> None:
        if self.record:
            listed = {name: getattr(self.record, name) for name in ("checks", "difficulties")}
            self.initial = {**self.initial, **listed, "correlations": self.record.correlations}


class ScoreForm(StepForm):
    model, model_fields = ChecklistScore, ["item"]
    passed = NumbersField(forms.IntegerField(), label=_("Checks passed at each level"))
    batch = BatchesField(label=_("Batch"), help_text=_("Its number. The score is then shown on its page."))
    field_order = ["passed", "batch"]

    def prepare(self) -> None:
        self.fields["batch"].api_schema = {"type": "string"}  # type: ignore[attr-defined]
        if self.record:
            most = ", ".join(map(str, getattr(self.record, "design", self.record).checks))
            self.fields["passed"].help_text = _("Separated by commas. A perfect card has %(most)s.") % {
                "most": most
            }

    def clean_batch(self) -> Batch | None:
        if len(batches := self.cleaned_data["batch"]) > 1:
            raise Refused(_("Name one batch."))
        return next(iter(batches), None)


class ScoreCorrectionForm(ScoreForm, ReasonForm):
    field_order = ["passed", "batch", "item"]

    def prepare(self) -> None:
        super().prepare()
        if score := self.record:
            self.initial = {
                **self.initial,
                "passed": score.passed,
                "batch": score.batch.code if score.batch else "",
            }


class CardScoreForm(StepForm):
    model, model_fields = ChecklistScore, ["design"]
