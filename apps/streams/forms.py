import json
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import pydantic
from django import forms
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from apps.products.equipment import EquipmentField
from apps.products.models import Batch, Characteristic, Stage
from apps.streams.fitting.proposal import Proposal, offered_batches, propose
from apps.streams.models import Alarm, Monitor, Stream, Variable
from apps.streams.sources import products_on
from frame.records.forms import ReasonForm, StepForm, text_area
from frame.records.refusals import Refused

RUNNING = ["running_variable", "running_above", "settling_seconds"]
STREAM_FIELDS = ["name", "product", "equipment", "silent_minutes"]
GOOD_PERIOD = ["good_from", "good_until"]
PREPARATION = [
    "left_out_batches",
    "variables",
    "leave_out",
    *RUNNING,
    "averaging_seconds",
    "centring_minutes",
]
ALARMS = ["false_alarm_every", "false_alarm_unit", "raises_nonconformance"]
FIELDS_AFTER_COMMAS = re.compile(r"(?=[^;\t]*$).*, *(?:[-+]?[0-9.]+|category)[ ,]*", re.IGNORECASE)
"""Such as `force, kN, 10, 30`. It would become a name that can never be changed, and the limits would be lost."""


class NewVariable(pydantic.BaseModel, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True):
    name: str = pydantic.Field(pattern=r"^[^\x00-\x1f]+$")
    unit: str = pydantic.Field("", pattern=r"^[^\x00-\x1f]*$")
    lower: float | None = None
    upper: float | None = None
    kind: str = pydantic.Field("number", pattern="^(number|category)$")


VARIABLE_SCHEMA = {
    "type": "object",
    "required": ["name"],
    "properties": {
        **{name: {"type": "string"} for name in ("name", "unit")},
        **{name: {"type": "number", "nullable": True} for name in ("lower", "upper")},
        "kind": {"type": "string", "enum": Variable.Kind.values},
    },
}


class VariablesField(forms.JSONField):
    """A page gives a line for each variable, and the API a list of objects."""

    api_schema = {"type": "array", "items": VARIABLE_SCHEMA}

    def __init__(self, **kwargs: Any) -> None:
        help_text = _(
            "One a line, as name; unit; lower limit; upper limit. Only the name is needed. "
            "For text, such as a tool set's number, write category as the unit."
        )
        super().__init__(label=_("Variables"), help_text=help_text, **kwargs)

    def bound_data(self, data: Any, initial: Any) -> Any:
        return data

    def prepare_value(self, value: Any) -> Any:
        return value

    def to_python(self, value: Any) -> Any:
        try:
            given = json.loads(value or "[]")
        except (ValueError, RecursionError):
            given = None
        if not isinstance(given, list):
            given = [_from_line(line) for line in value.splitlines() if line.strip()]
        try:
            return [
                each.model_dump() for each in pydantic.TypeAdapter(list[NewVariable]).validate_python(given)
            ]
        except pydantic.ValidationError as invalid:
            words = _("Variable %(number)d, %(field)s: %(why)s.")
            places = [(*error["loc"], "", error["msg"]) for error in invalid.errors()[:20]]
            raise Refused(
                [words % {"number": int(at[0]) + 1, "field": at[1], "why": at[-1]} for at in places]
            ) from None


def _from_line(line: str) -> dict[str, str]:
    if FIELDS_AFTER_COMMAS.fullmatch(line):
        words = _(
            "“%(line)s”: put semicolons between the name, the unit and the limits. "
            "If all of it is the name, end it with a semicolon."
        )
        raise Refused(words % {"line": line.strip()[:100]})
    parts = zip(NewVariable.model_fields, line.replace("\t", ";").split(";", 3), strict=False)
    given = {name: part.strip() for name, part in parts if part.strip()}
    if given.get("unit", "").lower() == Variable.Kind.CATEGORY:
        given["kind"] = given.pop("unit").lower()
    return given


def _offer_variables(form: StepForm, stream: Stream | None) -> None:
    variables = stream.variables.all() if stream else Variable.objects.none()
    for name, offered in (
        ("variables", variables),
        ("running_variable", variables.filter(kind=Variable.Kind.NUMBER)),
    ):
        if isinstance(field := form.fields.get(name), forms.ModelChoiceField):
            field.queryset, field.to_field_name = offered, "name"


class NewStreamForm(StepForm):
    model, model_fields = Stream, ["code", *STREAM_FIELDS]
    equipment = EquipmentField()
    variables = VariablesField(required=False)


class StreamForm(ReasonForm):
    model, model_fields = Stream, [*STREAM_FIELDS, *RUNNING]
    equipment = EquipmentField()

    def prepare(self) -> None:
        _offer_variables(self, self.record)


class NewVariablesForm(StepForm):
    variables = VariablesField()


class VariableForm(ReasonForm):
    model, model_fields = Variable, ["unit", "lower", "upper", "smallest_change"]


class BatchesField(forms.ModelMultipleChoiceField):
    """A stream's latest batches, and any that are left out already."""

    def __init__(self, stream: Stream | None, chosen: Iterable[int], why: Mapping[int, str]) -> None:
        model_field = Monitor._meta.get_field("left_out_batches")
        offered = Batch.objects.filter(pk__in=[*(offered_batches(stream) if stream else ()), *chosen])
        label, help_text = capfirst(model_field.verbose_name), model_field.help_text
        super().__init__(offered.order_by("pk"), label=label, help_text=help_text, required=False)
        self.why = why

    def label_from_instance(self, batch: Any) -> str:
        return f"{batch}: {self.why[batch.pk]}" if batch.pk in self.why else str(batch)


class NewMonitorForm(StepForm):
    model, model_fields = Monitor, ["name", "product", *GOOD_PERIOD, *PREPARATION, *ALARMS]
    folded, fold_summary = PREPARATION[3:], _("Stops, averaging and centring")
    field_order = ["name", "product", "for_each_product"]
    for_each_product = forms.BooleanField(
        label=_("One monitor for each product"),
        required=False,
        help_text=_("Each is then fitted and approved."),
    )

    def prepare(self) -> None:
        _offer_variables(self, stream := self.record)
        proposal = propose(stream) if stream and not self.is_bound else Proposal()
        self.reasons = proposal.reasons
        self.fields["left_out_batches"] = BatchesField(stream, (), proposal.left_out)
        if not stream:
            return
        self.initial = {name: getattr(stream, name) for name in RUNNING}
        self.initial |= {"name": stream.name, "false_alarm_every": 7} | proposal.fields
        if not (self.is_bound or stream.spans.exists()):
            del self.fields["left_out_batches"]
        if not self.is_bound and products_on(stream).count() < 2:
            del self.fields["product"], self.fields["for_each_product"]


class NewLabMonitorForm(StepForm):
    model, model_fields = Monitor, ["name", "stage", *GOOD_PERIOD, *ALARMS]

    def prepare(self) -> None:
        test: Characteristic | None = self.record
        stages = set(test.limits.values_list("stage", flat=True)) if test else set()
        choices = [(stage.value, stage.label) for stage in Stage if stage in stages] or Stage.choices
        self.fields["stage"] = forms.ChoiceField(label=_("Stage"), choices=choices, initial=choices[-1][0])
        self.initial = {"name": str(test or "")[:200], "false_alarm_unit": Monitor.Unit.BATCHES}


class MonitorForm(ReasonForm):
    model, model_fields = Monitor, [name for name in NewMonitorForm.model_fields if name != "product"]
    folded, fold_summary = NewMonitorForm.folded, NewMonitorForm.fold_summary

    def prepare(self) -> None:
        _offer_variables(self, self.record and self.record.stream)
        chosen = [batch.pk for batch in self.initial.get("left_out_batches", ())]
        self.fields["left_out_batches"] = BatchesField(self.record and self.record.stream, chosen, {})
        if self.record and not self.record.stream:
            self.fields = {name: field for name, field in self.fields.items() if name not in PREPARATION}


class BaselineForm(ReasonForm):
    model, model_fields = Monitor, GOOD_PERIOD

    def prepare(self) -> None:
        self.fields["good_from"].required = True
        self.fields["good_from"].help_text = _("Since when the process has run as it now should.")
        alarm = self.record and Alarm.lasting().filter(monitor=self.record).first()
        self.initial = (
            {"good_from": alarm.changed_at if alarm.kind == Alarm.Kind.UNLIKE else alarm.started_at}
            if alarm
            else {}
        )


class NewNormalForm(ReasonForm):
    until = forms.DateTimeField(widget=forms.HiddenInput, required=False)
    """An alarm grows while its page is open. What is signed is what the page showed."""

    def prepare(self) -> None:
        if self.record:
            self.initial = {"until": self.record.last_at.isoformat()}

    @property
    def shown_until(self) -> datetime:
        return getattr(self, "cleaned_data", {}).get("until") or self.record.last_at


class AcknowledgementForm(StepForm):
    reason = text_area(
        _("What was found"), help_text=_("The cause, what was done, and any effect on product.")
    )


class CaseForm(StepForm):
    note = text_area(_("What you saw"), required=False, help_text=_("The alarm's own facts are added to it."))
