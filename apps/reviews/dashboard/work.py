"""What waits for a person, by their roles."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Action, AffectedBatch, EffectivenessCheck, Nonconformance
from apps.reviews.dashboard.selection import Selection, select
from frame.assignments.models import Extension
from frame.imports.models import Import
from frame.records.models import Notice, User
from frame.records.roles import QUALITY_STAFF, WRITERS, Role, Roles
from frame.workflow.queues import all_queues

MOST_COUNTED = 99
"""A longer queue shows as “99+”, so that a backlog cannot slow the page."""
SOON = timedelta(days=7)
QA, ANALYST, ADMINISTRATOR = (Role.QA,), (Role.ANALYST,), (Role.ADMINISTRATOR,)

MY_INVESTIGATIONS = select(Nonconformance, mine=True, to_investigate=True)
MY_ACTIONS = select(Action, mine=True, status="open")
UNREAD = select(Notice, unread=True)


class Group(models.TextChoices):
    SIGN = "sign", _("Waiting for my signature")
    DO = "do", _("For me to do")
    WATCH = "watch", _("To keep an eye on")


@dataclass(frozen=True)
class Queue:
    key: str
    label: Any
    roles: Roles
    selection: Selection
    is_urgent: bool = False


@dataclass(frozen=True)
class Waiting:
    group: Group
    queue: Queue
    count: int
    has_more: bool

    @property
    def amount(self) -> str:
        return f"{self.count}+" if self.has_more else str(self.count)


def _to_sign() -> list[Queue]:
    def unsigned(model: Any) -> Selection:
        return select(model, to_sign=True)

    return [
        Queue("batch_decisions", _("Affected batches to decide"), QA, select(AffectedBatch, waiting=True)),
        Queue("nonconformances_to_close", _("Nonconformances to close"), QA, unsigned(Nonconformance)),
        Queue(
            "proposals_to_sign",
            _("Lower risks and cancellations to sign"),
            QA,
            select(Nonconformance, to_second=True),
            True,
        ),
        Queue("checks_to_judge", _("Effectiveness checks to judge"), QA, unsigned(EffectivenessCheck)),
        Queue("extensions_to_approve", _("Extensions to approve"), QA, unsigned(Extension)),
        Queue("imports_to_reconcile", _("Imports to reconcile"), QA, unsigned(Import)),
    ]


def _to_do() -> list[Queue]:
    cases, actions = select(Nonconformance), select(Action)
    return [
        Queue("my_investigations", _("My investigations"), WRITERS, MY_INVESTIGATIONS),
        Queue("my_actions", _("My actions"), WRITERS, MY_ACTIONS),
        Queue("to_assess", _("Nonconformances to assess"), QA, cases.where(status="reported")),
        Queue(
            "nonconformances_to_reassign", _("Nonconformances to reassign"), QA, cases.where(to_reassign=True)
        ),
        Queue("actions_to_reassign", _("Actions to reassign"), QA, actions.where(to_reassign=True)),
    ]


def _to_watch() -> list[Queue]:
    cases, staff = select(Nonconformance, open=True), QUALITY_STAFF
    return [
        Queue("critical", _("Open critical nonconformances"), staff, cases.where(risk="critical"), True),
        Queue("overdue_investigations", _("Overdue investigations"), staff, cases.where(overdue=True), True),
        Queue("overdue_actions", _("Overdue actions"), staff, select(Action, overdue=True), True),
        Queue(
            "my_reports", _("My reports that are open"), (Role.REPORTER,), cases.where(reported_by_me=True)
        ),
    ]


def work_of(user: User) -> list[Waiting]:
    """Count each queue of the user's roles, the empty ones too."""
    found, declared = [], all_queues()
    for each in declared:
        if each.is_for(user):
            rows = each.narrow(select(each.record_type()).rows(user), user, MOST_COUNTED + 1)
            count = rows.values("pk")[: MOST_COUNTED + 1].count()
            shown = Queue(
                each.key, each.label, (), select(each.record_type(), queue=each.key), each.is_urgent
            )
            found.append(Waiting(Group(each.group), shown, min(count, MOST_COUNTED), count > MOST_COUNTED))
    for group, queues in ((Group.SIGN, _to_sign()), (Group.DO, _to_do()), (Group.WATCH, _to_watch())):
        for queue in queues:
            if user.has_role(*queue.roles) and queue.key not in {each.key for each in declared}:
                count = queue.selection.rows(user).values("pk")[: MOST_COUNTED + 1].count()
                found.append(Waiting(group, queue, min(count, MOST_COUNTED), count > MOST_COUNTED))
    return found
