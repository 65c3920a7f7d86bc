"""The steps for the chain of whys and the hypotheses."""

from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Hypothesis, Nonconformance
from apps.capa.services import analysis
from apps.capa.services.signers import LAST_SIGNER, leaves_a_signer
from apps.capa.workflows.case import INVESTIGATORS, WITH_THE_REPORT
from frame.records.forms import ReasonForm, StepForm
from frame.workflow.conditions import Check, Must
from frame.workflow.steps import Step
from frame.workflow.workflows import Steps

UNDER_WAY = [Nonconformance.Status.ASSESSED, Nonconformance.Status.INVESTIGATING]
NOT_CONCLUDED = Must(_("Its investigation is not under way."), Q(nonconformance__status__in=UNDER_WAY))
OF_THE_CASE = Check(LAST_SIGNER, leaves_a_signer)
OF_ITS_CASE = Check(LAST_SIGNER, lambda hypothesis, user: leaves_a_signer(hypothesis.nonconformance, user))


class WhysForm(StepForm):
    model, model_fields = Nonconformance, ["whys"]


class HypothesisForm(StepForm):
    model, model_fields = Hypothesis, ["family", "statement", "outcome", "evidence"]


ANALYSIS = [
    Steps(
        Nonconformance,
        Step(
            "ask-why",
            _("Ask why"),
            analysis.record_whys,
            WhysForm,
            source=UNDER_WAY,
            barred=[OF_THE_CASE],
            target=Nonconformance.Status.INVESTIGATING,
            template=WITH_THE_REPORT,
            in_panel=True,
            **INVESTIGATORS,
        ),
        Step(
            "add-hypothesis",
            _("Add a hypothesis"),
            analysis.add_hypothesis,
            HypothesisForm,
            help=_("Each must be confirmed or ruled out before the investigation is concluded."),
            source=UNDER_WAY,
            barred=[OF_THE_CASE],
            target=Nonconformance.Status.INVESTIGATING,
            in_panel=True,
            only_adds=True,
            repeats=True,
            **INVESTIGATORS,
        ),
    ),
    Steps(
        Hypothesis,
        Step(
            "edit",
            _("Record the outcome"),
            analysis.change_hypothesis,
            HypothesisForm,
            only_if=[NOT_CONCLUDED],
            barred=[OF_ITS_CASE],
            primary=True,
            **INVESTIGATORS,
        ),
        Step(
            "remove",
            _("Remove"),
            analysis.remove_hypothesis,
            ReasonForm,
            help=_("For one that was entered by mistake. Rule out one that proved wrong."),
            only_if=[NOT_CONCLUDED],
            barred=[OF_ITS_CASE],
            **INVESTIGATORS,
        ),
    ),
]
