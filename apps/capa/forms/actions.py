"""The forms of actions and their effectiveness checks."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from apps.capa.evidence import EvidenceSource
from apps.capa.forms.base import CaseForm, NumberField
from apps.capa.models import (
    Action,
    EffectivenessCheck,
    TimeLimits,
)
from apps.capa.models.action import VERDICTS
from apps.capa.services.risk import latest_due_date
from apps.products.models import Characteristic
from frame.assignments.forms import owner_field
from frame.records.forms import ReasonForm, StepForm, text_area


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
