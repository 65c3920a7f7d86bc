"""What an app registers to give a record type its owner and due date."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from frame.assignments import due_dates, forms
from frame.assignments.models import Extension
from frame.assignments.owners import Ownership, reassign
from frame.records.roles import QUALITY_STAFF, Role, Roles
from frame.registry import register
from frame.workflow.conditions import Must, MustNot, NoneOf
from frame.workflow.queues import Queue, Watch
from frame.workflow.steps import Step
from frame.workflow.workflows import Steps, Workflow


@dataclass(frozen=True, kw_only=True)
class Assignments(Ownership):
    """Adds the steps `extend`, `bring-forward` and `reassign`. Register it after the model's `Workflow`."""

    to_reassign: Queue
    """Where a record waits whose owner has left, or may no longer work on it."""
    overdue: Queue
    managers: Roles = (Role.QA,)
    watchers: Roles = QUALITY_STAFF

    def install(self) -> None:
        model, workflow = self.model, Workflow.find(self.model)
        assert workflow, "Register the workflow first."
        workers: dict[str, Any] = {"who": self.work.who, "owner": self.work.owner}
        counts = Must(_("Its due date no longer counts."), lambda user: model.awaiting_work())
        is_asked = Q(Exists(Extension.waiting(model).filter(record_id=OuterRef("pk"))))
        register(
            Steps(
                model,
                Step(
                    "extend",
                    _("Ask for an extension"),
                    due_dates.request_extension,
                    forms.ExtensionForm,
                    help=_("The due date moves once QA has approved."),
                    only_if=[counts, MustNot(_("An extension already awaits QA."), is_asked)],
                    **workers,
                ),
                Step(
                    "bring-forward",
                    _("Bring the due date forward"),
                    due_dates.bring_forward,
                    forms.EarlierDateForm,
                    who=self.managers,
                    only_if=[counts],
                ),
                Step(
                    "reassign",
                    _("Reassign"),
                    reassign,
                    forms.OwnerForm,
                    who=self.managers,
                    source=workflow.open,
                    due_if=[Must("", lambda user: self.stranded())],
                    prompt=_("It has no owner who can work on it. Reassign it."),
                    queue=self.to_reassign,
                ),
            ),
            Watch(
                self.overdue.key,
                self.overdue.label,
                where=lambda user: model.overdue(),
                is_urgent=True,
                order=self.overdue.order,
                model=model,
                who=self.watchers,
            ),
        )
        waiting = NoneOf(
            _("Approve or decline the extension."),
            lambda: Extension.waiting(model),
            "record_id",
            Role.QA.label,
        )
        workflow.also_needed = [*workflow.also_needed, waiting]
