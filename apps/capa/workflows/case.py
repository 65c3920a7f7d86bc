"""A nonconformance from its report to its end, and the decision on each of its batches."""

from itertools import pairwise
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from apps.capa import conditions
from apps.capa.conditions import HAS_GAPS, MINOR, OOS
from apps.capa.forms.actions import ActionForm, SharedActionForm, UnlinkActionForm
from apps.capa.forms.cases import (
    AssessmentForm,
    BatchDecisionForm,
    BatchesForm,
    CancellationForm,
    ClosureForm,
    InvestigationForm,
    LinkForm,
    NoActionForm,
    UnlinkForm,
)
from apps.capa.forms.reports import CorrectionForm, ReportForm
from apps.capa.models import Action, AffectedBatch, Nonconformance, RelatedCase
from apps.capa.models.nonconformance import STAGES
from apps.capa.names import NONCONFORMANCE_CHANGED, REPORT_NONCONFORMANCES
from apps.capa.services import (
    actions,
    batches,
    cancelling,
    closing,
    flow,
    related,
    reporting,
    risk,
    suggestions,
)
from frame.records.forms import ReasonForm
from frame.records.roles import WRITERS, Role
from frame.workflow.conditions import Check, Must, MustNot
from frame.workflow.queues import Queue
from frame.workflow.second_signature import second_signature
from frame.workflow.steps import Step, step_named
from frame.workflow.workflows import Steps, Workflow

Status, Proposal, QA = Nonconformance.Status, Nonconformance.Proposal, (Role.QA,)
INVESTIGATORS: dict[str, Any] = {"who": (Role.ANALYST, Role.QA), "owner": (Role.REPORTER, Role.ADMINISTRATOR)}
WITH_THE_REPORT = "capa/step.html"
MY_INVESTIGATIONS = Queue("my_investigations", _("My investigations"), mine=True, order=10)


def _own_report(user: Any) -> Q:
    if step_named(Nonconformance, "assess").admits(user):
        return Q(pk__isnull=False)
    return Q(reported_by=user, origin=Nonconformance.Origin.REPORTED)


FORWARD = [
    Step(
        "add",
        _("Report a nonconformance"),
        reporting.report_nonconformance,
        ReportForm,
        who=WRITERS,
        scope=REPORT_NONCONFORMANCES,
        template="capa/report.html",
    ),
    Step(
        "assess",
        _("Assess"),
        flow.assess,
        AssessmentForm,
        who=QA,
        source=STAGES,
        target={Status.REPORTED: Status.ASSESSED},
        due_if=[
            Must(
                "",
                Q(proposal="")
                & (Q(status=Status.REPORTED) | conditions.UNSETTLED | conditions.LOWERED_ALONE),
            )
        ],
        prompt=_("Assess the category, the risk and the affected batches."),
        queue=Queue("to_assess", _("Nonconformances to assess"), order=20),
        template="capa/assess.html",
    ),
    Step(
        "investigate",
        _("Record the investigation"),
        flow.investigate,
        InvestigationForm,
        help=_("Save as often as you like. It need be complete only when you conclude it."),
        source=[Status.ASSESSED, Status.INVESTIGATING],
        target=Status.INVESTIGATING,
        due_if=[Must("", Q(status=Status.ASSESSED) | HAS_GAPS | conditions.HAS_AN_OPEN_HYPOTHESIS)],
        prompt=_("Investigate the causes."),
        queue=MY_INVESTIGATIONS,
        template=WITH_THE_REPORT,
        **INVESTIGATORS,
    ),
    Step(
        "conclude",
        _("Conclude the investigation"),
        flow.conclude_investigation,
        help=_("The findings are then fixed, unless QA sends it back."),
        source=[Status.INVESTIGATING],
        target=Status.ACTIONS,
        needs=[*conditions.INVESTIGATED, conditions.HYPOTHESES_EXAMINED],
        prompt=_("Conclude the investigation."),
        queue=MY_INVESTIGATIONS,
        **INVESTIGATORS,
    ),
    Step(
        "add-action",
        _("Plan an action"),
        actions.add_action,
        ActionForm,
        source=actions.PLANNING,
        due_if=[Must("", Nonconformance.lacking_a_plan())],
        prompt=_("Plan an action, or say why none is needed."),
        queue=MY_INVESTIGATIONS,
        template=WITH_THE_REPORT,
        only_adds=True,
        **INVESTIGATORS,
    ),
    Step(
        "no-action",
        _("No action is needed"),
        form=NoActionForm,
        help=_("The case then goes to QA to be closed."),
        only_if=[Must(_("This is for a concluded case without an action."), Nonconformance.lacking_a_plan())],
        **INVESTIGATORS,
    ),
    Step(
        "close",
        _("Close"),
        closing.close_nonconformance,
        ClosureForm,
        who=QA,
        source=[Status.ASSESSED, Status.ACTIONS],
        target=Status.CLOSED,
        only_if=[
            MustNot(
                _("An out-of-specification result cannot be closed as minor."),
                OOS & Q(status=Status.ASSESSED),
            ),
            Must(_("Only a minor case closes without an investigation."), MINOR | Q(status=Status.ACTIONS)),
        ],
        barred=conditions.SECOND_PERSON,
        needs=[
            *conditions.ASSESSED,
            *conditions.STILL_INVESTIGATED,
            *conditions.LOOSE_ENDS,
        ],
        signs=closing.CLOSED,
        due_if=[MustNot("", Nonconformance.lacking_a_plan())],
        prompt=_("Sign the closure."),
        queue=Queue("nonconformances_to_close", _("Nonconformances to close")),
    ),
]

SECOND_SIGNATURES = second_signature(
    Step(
        "approve-risk",
        _("Approve the lower risk"),
        risk.approve_lower_risk,
        source=STAGES,
        only_if=[Must(_("No lower risk is proposed."), Q(proposal__in=[Proposal.MAJOR, Proposal.MINOR]))],
        signs=risk.LOWERED,
        prompt=_("Sign or decline the lower risk, as a second person."),
    ),
    Step(
        "approve-cancellation",
        _("Approve the cancellation"),
        cancelling.approve_cancellation,
        source=STAGES,
        target=Status.CANCELLED,
        only_if=[Must(_("No cancellation is proposed."), Q(proposal=Proposal.CANCEL))],
        needs=conditions.LEAVES_NOTHING_BEHIND,
        signs=cancelling.CANCELLED,
        prompt=_("Sign or decline the cancellation, as a second person."),
    ),
    who=QA,
    queue=Queue("proposals_to_sign", _("Lower risks and cancellations to sign"), is_urgent=True),
)

WAYS_BACK = [
    Step(
        "correct",
        _("Correct the report"),
        reporting.correct_report,
        CorrectionForm,
        who=WRITERS,
        source=[Status.REPORTED],  # So that hindsight never gets into what the advisor learns from.
        barred=[Must(_("Only its reporter or QA can correct a report."), _own_report)],
        scope=REPORT_NONCONFORMANCES,
    ),
    Step(
        "send-back",
        _("Send back"),
        flow.send_back,
        ReasonForm,
        help=_("The case returns to the stage before this one. What was written stays."),
        who=QA,
        source=STAGES[1:],
        target=dict(pairwise(reversed(STAGES))),
        due_if=[Must("", conditions.CONCLUDED_WITH_GAPS)],
        prompt=_("Send it back to complete the investigation."),
        queue=Queue("investigations_to_send_back", _("Incomplete investigations to send back")),
    ),
    Step(
        "cancel",
        _("Cancel the nonconformance"),
        cancelling.cancel_nonconformance,
        CancellationForm,
        help=_(
            "For a duplicate, or a report made in error. The record stays. A second person in QA must sign, unless "
            "the case is rated minor, was never rated higher and is no follow-up."
        ),
        who=QA,
        source=STAGES,  # It has no target, as it may only propose what `approve-cancellation` then does.
        only_if=[MustNot(_("An out-of-specification result cannot be cancelled."), OOS)],
    ),
    Step(
        "reopen",
        _("Reopen"),
        closing.reopen_nonconformance,
        ReasonForm,
        help=_("Decisions on batches stand. Link a batch again to hold it again."),
        who=QA,
        source=[Status.CLOSED, Status.CANCELLED],
        target=STAGES,
        signs=closing.REOPENED,
    ),
]

_links = RelatedCase.objects.filter(Q(nonconformance=OuterRef("pk")) | Q(other=OuterRef("pk")))
IN_PANELS = [
    Step(
        "link-batches",
        _("Link batches"),
        batches.link_batches,
        BatchesForm,
        help=_("Each is held until QA decides on it. QA is told of one that is already released."),
        source=STAGES,
        only_adds=True,
        in_panel=True,
        **INVESTIGATORS,
    ),
    Step(
        "share-action",
        _("Use an existing action"),
        actions.share_action,
        SharedActionForm,
        source=actions.PLANNING,
        only_adds=True,
        in_panel=True,
        **INVESTIGATORS,
    ),
    Step(
        "unlink-action",
        _("Remove an action"),
        actions.unlink_action,
        UnlinkActionForm,
        help=_("For an action that was linked to the wrong case. It goes on in its other cases."),
        who=QA,
        source=STAGES,
        only_if=[
            Must(_("It has no action."), Q(Exists(Action.objects.filter(nonconformances=OuterRef("pk")))))
        ],
        in_panel=True,
    ),
    Step(
        "link-case",
        _("Link a case"),
        related.link_case,
        LinkForm,
        template=WITH_THE_REPORT,
        only_adds=True,
        in_panel=True,
        **INVESTIGATORS,
    ),
    Step(
        "unlink-case",
        _("Remove a link"),
        related.unlink_case,
        UnlinkForm,
        only_if=[Must(_("No case is linked to it."), Q(Exists(_links)))],
        in_panel=True,
        **INVESTIGATORS,
    ),
    Step(
        "suggest",
        _("Ask the advisor again"),
        suggestions.suggest_again,
        who=(*INVESTIGATORS["who"], *INVESTIGATORS["owner"]),
        source=STAGES,
        only_if=[
            Check(
                _("The advisor has not failed on it."),
                lambda case, user: suggestions.latest_suggestion(case)[0] == "failed",
            )
        ],
        only_adds=True,
        in_panel=True,
    ),
]

NONCONFORMANCE = Workflow(
    Nonconformance,
    *FORWARD,
    *SECOND_SIGNATURES,
    *WAYS_BACK,
    *IN_PANELS,
    open=STAGES,
    stages=[*STAGES, Status.CLOSED],
    automatic=[(stage, Status.CLOSED) for stage in STAGES],  # Invalidated, or closed in the other system.
    also_needed=[*conditions.LOOSE_ENDS, conditions.EXTENSIONS_DECIDED, conditions.VERDICTS_GIVEN],
    event=NONCONFORMANCE_CHANGED,
    facts=lambda case: {name: getattr(case, name) for name in ("number", "origin", "risk", "title")},
)

BATCH_DECISION = Steps(
    AffectedBatch,
    Step(
        "decide",
        _("Decide on the batch"),
        batches.decide_batch,
        BatchDecisionForm,
        who=QA,
        only_if=[
            Must(_("This batch is already decided."), Q(decision="")),
            Must(_("Its nonconformance has ended."), Q(nonconformance__status__in=STAGES)),
        ],
        signs=batches.DECIDED,
        due_if=[MustNot("", AffectedBatch.DECIDED_ELSEWHERE)],
        prompt=_("Decide on the batch: no impact, or reject."),
        queue=Queue("batch_decisions", _("Affected batches to decide")),
    ),
)
