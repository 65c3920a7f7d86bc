from collections.abc import Callable
from typing import Any

from django.utils.translation import gettext_lazy as _

from apps.capa import forms
from apps.capa.models import (
    Action,
    Advisor,
    AffectedBatch,
    EffectivenessCheck,
    Extension,
    ListEntry,
    Nonconformance,
    TimeLimits,
)
from apps.capa.models.links import RelatedCase
from apps.capa.models.nonconformance import STAGES
from apps.capa.services import (
    actions,
    assignments,
    batches,
    cancelling,
    closing,
    effectiveness,
    flow,
    related,
    reporting,
    risk,
    site,
    suggestions,
)
from apps.capa.services.changes import Work, may_work_on
from apps.capa.services.signers import authors_of
from apps.capa.services.training import training
from apps.plugins.steps import register_subject
from apps.plugins.subjects import SubjectType
from apps.records.forms import ReasonForm
from apps.records.models import Scope, User
from apps.records.workflow import Step, register

Status = Nonconformance.Status
WITH_THE_REPORT = "capa/step.html"


def _at(*statuses: str) -> Callable[[Nonconformance, User], bool]:
    return lambda case, user: case.status in statuses and may_work_on(case, user)


def _is_open(work: Work, user: User) -> bool:
    return work.is_open and may_work_on(work, user)


def _can_close(case: Nonconformance, user: User) -> bool:
    is_there = case.status == Status.ACTIONS or closing.can_close_as_minor(case)
    return is_there and not case.proposal and user not in authors_of(case)


def _has_failed_suggestion(case: Nonconformance, user: User) -> bool:
    return case.is_open and suggestions.latest_suggestion(case)[0] == "failed"


def _has_open_work(account: User, user: User) -> bool:
    return any(model.still_open().filter(owner=account).exists() for model in (Nonconformance, Action))


def _has_ended(check: EffectivenessCheck, user: User) -> bool:
    return effectiveness.has_ended(check)


OF_ALL_WORK: list[Any] = [
    Step(
        "extend",
        _("Ask for an extension"),
        assignments.request_extension,
        forms.ExtensionForm,
        help=_("The due date moves once QA has approved."),
        when=lambda work, user: (
            work.awaits_work and may_work_on(work, user) and not Extension.waiting_for(work)
        ),
    ),
    Step("reassign", _("Reassign"), assignments.reassign, forms.OwnerForm, when=_is_open),
]

register(
    Nonconformance,
    Step(
        "add",
        _("Report a nonconformance"),
        reporting.report_nonconformance,
        forms.ReportForm,
        scope=Scope.NONCONFORMANCES,
        template="capa/report.html",
    ),
    Step(
        "assess",
        _("Assess"),
        flow.assess,
        forms.AssessmentForm,
        when=_is_open,
        primary=lambda case: case.status == Status.REPORTED,
        template=WITH_THE_REPORT,
    ),
    Step(
        "investigate",
        _("Record the investigation"),
        flow.investigate,
        forms.InvestigationForm,
        help=_("Save as often as you like. It need be complete only when you conclude it."),
        when=_at(Status.ASSESSED, Status.INVESTIGATING),
        primary=lambda case: bool(flow.gaps_in_investigation(case)),
        template=WITH_THE_REPORT,
    ),
    Step(
        "conclude",
        _("Conclude the investigation"),
        flow.conclude_investigation,
        help=_("The findings are then fixed, unless QA sends it back."),
        when=_at(Status.INVESTIGATING),
        primary=lambda case: not flow.gaps_in_investigation(case),
    ),
    Step(
        "add-action",
        _("Plan an action"),
        actions.add_action,
        forms.ActionForm,
        when=_at(*actions.PLANNING),
        primary=lambda case: case.status == Status.ACTIONS and not case.actions.exists(),
        template=WITH_THE_REPORT,
        only_adds=True,
    ),
    Step(
        "close",
        _("Close"),
        closing.close_nonconformance,
        forms.ClosureForm,
        signs=closing.CLOSED,
        when=_can_close,
        primary=lambda case: not any(closing.loose_ends(case)),
    ),
    Step(
        "approve-risk",
        _("Approve the lower risk"),
        risk.approve_lower_risk,
        signs=risk.LOWERED,
        when=lambda case, user: case.proposal in Nonconformance.Risk.values and case.proposed_by != user,
        primary=True,
    ),
    Step(
        "approve-cancellation",
        _("Approve the cancellation"),
        cancelling.approve_cancellation,
        signs=cancelling.CANCELLED,
        when=lambda case, user: case.proposal == Nonconformance.Proposal.CANCEL and case.proposed_by != user,
        primary=True,
    ),
    Step(
        "decline",
        _("Decline the proposal"),
        risk.decline_proposal,
        ReasonForm,
        when=lambda case, user: bool(case.proposal),
    ),
    Step(
        "correct",
        _("Correct the report"),
        reporting.correct_report,
        forms.CorrectionForm,
        when=lambda case, user: case.status == Status.REPORTED and reporting.may_correct(case, user),
        scope=Scope.NONCONFORMANCES,
    ),
    Step(
        "send-back",
        _("Send back"),
        flow.send_back,
        ReasonForm,
        help=_("The case returns to the stage before this one."),
        when=_at(*STAGES[1:]),
    ),
    *OF_ALL_WORK,
    Step(
        "cancel",
        _("Cancel the nonconformance"),
        cancelling.cancel_nonconformance,
        forms.CancellationForm,
        help=_(
            "For a duplicate, or a report made in error. The record stays. A follow-up, or a case that was once "
            "rated major or critical, is cancelled only when a second person in QA signs."
        ),
        when=lambda case, user: case.is_open and case.origin != closing.OOS,
    ),
    Step(
        "reopen",
        _("Reopen"),
        closing.reopen_nonconformance,
        ReasonForm,
        help=_("Decisions on batches stand. Link a batch again to hold it again."),
        signs=closing.REOPENED,
        when=lambda case, user: not case.is_open,
    ),
)
# These are offered where they belong: in the panel of the batches, the actions, the related cases or the suggestion.
register(
    Nonconformance,
    Step(
        "link-batches",
        _("Link batches"),
        batches.link_batches,
        forms.BatchesForm,
        help=_("Each is held until QA decides on it. QA is told of one that is already released."),
        when=_is_open,
        only_adds=True,
        in_panel=True,
    ),
    Step(
        "share-action",
        _("Use an existing action"),
        actions.share_action,
        forms.SharedActionForm,
        when=_at(*actions.PLANNING),
        only_adds=True,
        in_panel=True,
    ),
    Step(
        "unlink-action",
        _("Remove an action"),
        actions.unlink_action,
        forms.UnlinkActionForm,
        help=_("For an action that was linked to the wrong case. It goes on in its other cases."),
        when=lambda case, user: case.is_open and case.actions.exists(),
        in_panel=True,
    ),
    Step(
        "link-case",
        _("Link a case"),
        related.link_case,
        forms.LinkForm,
        when=may_work_on,
        template=WITH_THE_REPORT,
        only_adds=True,
        in_panel=True,
    ),
    Step(
        "unlink-case",
        _("Remove a link"),
        related.unlink_case,
        forms.UnlinkForm,
        when=lambda case, user: may_work_on(case, user) and RelatedCase.of(case).exists(),
        in_panel=True,
    ),
    Step(
        "suggest",
        _("Ask the advisor again"),
        suggestions.suggest_again,
        when=_has_failed_suggestion,
        only_adds=True,
        in_panel=True,
    ),
)
register(
    AffectedBatch,
    Step(
        "decide",
        _("Decide on the batch"),
        batches.decide_batch,
        forms.BatchDecisionForm,
        signs=batches.DECIDED,
        when=lambda link, user: not link.is_locked and link.nonconformance.is_open,
        primary=True,
    ),
)
register(
    Action,
    Step(
        "complete",
        _("Complete"),
        actions.complete_action,
        forms.CompletionForm,
        help=_("A completed action cannot be changed. Files can still be attached."),
        when=_is_open,
        primary=True,
    ),
    Step("plan-check", _("Plan the check"), effectiveness.plan_check, forms.ChangeOfCheckForm, when=_is_open),
    *OF_ALL_WORK,
    Step("cancel", _("Cancel the action"), actions.cancel_action, ReasonForm, when=_is_open),
)
register(
    EffectivenessCheck,
    Step(
        "judge",
        _("Give the verdict"),
        effectiveness.judge_effectiveness,
        forms.VerdictForm,
        signs=effectiveness.JUDGED,
        when=lambda check, user: check.status == check.Status.DUE and check.action.done_by_id != user.pk,
        primary=True,
    ),
    Step(
        "gather",
        _("Gather the evidence"),
        effectiveness.gather_evidence,
        help=_("Takes in what was recorded about the period after it ended."),
        when=_has_ended,
    ),
)
register(
    Extension,
    Step(
        "approve",
        _("Approve"),
        assignments.approve_extension,
        signs=assignments.EXTENDED,
        when=lambda extension, user: not extension.is_locked and extension.requested_by_id != user.pk,
        primary=True,
    ),
    Step(
        "decline",
        _("Decline"),
        assignments.decline_extension,
        ReasonForm,
        when=lambda extension, user: not extension.is_locked,
    ),
)
register(
    User,
    Step(
        "hand-over",
        _("Hand over their open work"),
        assignments.hand_over,
        forms.OwnerForm,
        when=_has_open_work,
    ),
)
register(
    ListEntry,
    Step("add", _("Add an entry"), site.add_entry, forms.NewEntryForm),
    Step("edit", _("Edit"), site.change_entry, forms.EntryForm),
)
register(TimeLimits, Step("edit", _("Edit"), site.change_time_limits, forms.TimeLimitsForm, primary=True))
register_subject(SubjectType(Advisor, ("advisor",), training, on_approved=suggestions.suggest_for_open_cases))
