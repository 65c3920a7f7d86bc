"""An action, and the check of its effect."""

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa.forms.actions import ChangeOfCheckForm, CompletionForm, VerdictForm
from apps.capa.models import Action, EffectivenessCheck, Nonconformance
from apps.capa.models.action import VERDICTS
from apps.capa.models.nonconformance import STAGES
from apps.capa.services import actions, effectiveness
from frame.records.forms import ReasonForm
from frame.records.roles import PEOPLE, Role
from frame.workflow.conditions import Must, MustNot, own_work
from frame.workflow.queues import Queue
from frame.workflow.steps import Step
from frame.workflow.workflows import Workflow

OPEN, Status, QA = [Action.Status.OPEN], EffectivenessCheck.Status, (Role.QA,)
ITS_CASES = Nonconformance.objects.filter(actions=OuterRef("pk"))

ACTION = Workflow(
    Action,
    Step(
        "complete",
        _("Complete"),
        actions.complete_action,
        CompletionForm,
        help=_("A completed action cannot be changed. Files can still be attached."),
        who=QA,
        owner=PEOPLE,
        source=OPEN,
        target=Action.Status.DONE,
        prompt=_("Do it, and record the evidence."),
        queue=Queue("my_actions", _("My actions"), mine=True, order=11),
    ),
    Step(
        "plan-check",
        _("Plan the check"),
        effectiveness.plan_check,
        ChangeOfCheckForm,
        who=QA,
        source=OPEN,  # So that no criterion is chosen with the outcome in view.
    ),
    Step(
        "cancel",
        _("Cancel the action"),
        actions.cancel_action,
        ReasonForm,
        who=QA,
        source=OPEN,
        target=Action.Status.CANCELLED,
    ),
    Step(
        "reopen",
        _("Reopen"),
        actions.reopen_action,
        ReasonForm,
        help=_("For an action that was completed or cancelled by mistake."),
        who=QA,
        source=[Action.Status.DONE, Action.Status.CANCELLED],
        target=Action.Status.OPEN,
        only_if=[
            MustNot(actions.CASE_IS_CLOSED, Q(Exists(ITS_CASES.filter(status=Nonconformance.Status.CLOSED)))),
            Must(_("It serves no open nonconformance."), Q(Exists(ITS_CASES.filter(status__in=STAGES)))),
            MustNot(_("A verdict was signed on it."), Q(effectiveness__status__in=VERDICTS)),
        ],
    ),
    open=OPEN,
)

CHECK = Workflow(
    EffectivenessCheck,
    Step(
        "judge",
        _("Give the verdict"),
        effectiveness.judge_effectiveness,
        VerdictForm,
        who=QA,
        source=[Status.DUE],
        target=VERDICTS,
        barred=[own_work("action__done_by")],
        signs=effectiveness.JUDGED,
        prompt=_("Sign whether the action was effective."),
        queue=Queue("checks_to_judge", _("Effectiveness checks to judge")),
    ),
    Step(
        "gather",
        _("Gather the evidence"),
        effectiveness.gather_evidence,
        help=_("Takes in what has been recorded about the period by now."),
        who=QA,
        source=[Status.RUNNING, Status.DUE],
        target=Status.DUE,
        only_if=[
            Must(
                lambda check: _("The period runs until %(day)s.") % {"day": check.ends_on},
                lambda user: Q(ends_on__lt=timezone.localdate()),
            )
        ],
    ),
    Step(
        "reopen",
        _("Withdraw the verdict"),
        effectiveness.reopen_check,
        ReasonForm,
        help=_("The check awaits a verdict again. A follow-up that it opened stays open."),
        who=QA,
        source=VERDICTS,
        target=Status.DUE,
        only_if=[MustNot(_("It was judged in another system."), Q(ends_on=None))],
        signs=effectiveness.REOPENED,
    ),
    open=[Status.DUE],  # Before that it waits for its action, and then for the end of its period.
    automatic=[
        (Status.PLANNED, Status.RUNNING),
        (Status.CANCELLED, Status.RUNNING),
        *((status, Status.PLANNED) for status in (Status.RUNNING, Status.DUE, Status.CANCELLED)),
        *((status, Status.CANCELLED) for status in (Status.PLANNED, Status.RUNNING, Status.DUE)),
    ],
)
