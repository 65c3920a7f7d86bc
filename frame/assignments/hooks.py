from django.utils.translation import gettext_lazy as _

from frame.assignments import due_dates, owners
from frame.assignments.forms import OwnerForm
from frame.assignments.models import Extension
from frame.records.forms import ReasonForm
from frame.records.models import User
from frame.records.roles import Role
from frame.registry import register
from frame.workflow.conditions import Check, Must, MustNot, own_work
from frame.workflow.queues import Queue
from frame.workflow.steps import AfterStep, Step
from frame.workflow.workflows import Steps, Workflow

Status, QA = Extension.Status, (Role.QA,)
OUT_OF_REACH = _("Its date has passed, or is more than a year away. Decline it.")

register(
    Workflow(
        Extension,
        Step(
            "approve",
            _("Approve"),
            due_dates.approve_extension,
            who=QA,
            source=[Status.REQUESTED],
            target=Status.APPROVED,
            only_if=[Must(OUT_OF_REACH, lambda user: due_dates.is_grantable())],
            barred=[own_work("requested_by")],
            signs=due_dates.EXTENDED,
            prompt=_("Approve or decline the extension."),
            queue=Queue("extensions_to_approve", _("Extensions to approve")),
        ),
        Step(
            "decline",
            _("Decline"),
            due_dates.decline_extension,
            ReasonForm,
            who=QA,
            source=[Status.REQUESTED],
            target=Status.DECLINED,
            due_if=[MustNot("", lambda user: due_dates.is_grantable())],
            prompt=OUT_OF_REACH,
            queue=Queue("extensions_to_decline", _("Extensions that came too late")),
        ),
        open=[Status.REQUESTED],
        automatic=[(Status.REQUESTED, Status.LAPSED)],
    ),
    Steps(
        User,
        Step(
            "hand-over",
            _("Hand over their open work"),
            owners.hand_over,
            OwnerForm,
            who=QA,
            only_if=[
                Check(
                    _("They have no open work."),
                    lambda account, user: any(rows.exists() for rows in owners.open_work_of(account)),
                )
            ],
        ),
    ),
    AfterStep(due_dates.lapse_after_step),
)
