from typing import Any

from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.capa.documents.declared import DOCUMENTS
from apps.capa.exceptions import EXCEPTIONS
from apps.capa.forms.site import EntryForm, NewEntryForm, RiskMatrixForm, TimeLimitsForm
from apps.capa.imports.kind import NONCONFORMANCE_FILES
from apps.capa.imports.withdrawal import WITHDRAWAL
from apps.capa.metrics.declared import METRICS
from apps.capa.models import (
    Action,
    Advisor,
    Comparison,
    ListEntry,
    Nonconformance,
    RiskMatrix,
    Suggestion,
    TimeLimits,
)
from apps.capa.models.nonconformance import STAGES
from apps.capa.rechecks import RECHECKS
from apps.capa.services import site, suggestions
from apps.capa.services.training import training
from apps.capa.workflows.action import ACTION, CHECK
from apps.capa.workflows.analysis import ANALYSIS
from apps.capa.workflows.case import BATCH_DECISION, NONCONFORMANCE
from apps.products.models import Batch
from frame.assignments.declaring import Assignments
from frame.health.checks import WaitingWork
from frame.inbox.guide import HomeButton
from frame.model_versions.steps import register_subject
from frame.model_versions.subjects import SubjectType
from frame.records.roles import QUALITY_STAFF, Role
from frame.registry import register
from frame.workflow.queues import Group, Queue, Watch
from frame.workflow.revisions import Shows, records_naming
from frame.workflow.steps import Step
from frame.workflow.workflows import Steps

EDITORS = (Role.QA, Role.ADMINISTRATOR)


def _shown_with_a_case(pk: int) -> list[Any]:
    return [
        Action.objects.filter(nonconformances=pk),
        Batch.objects.filter(affected_by__nonconformance=pk),
        *records_naming(Nonconformance, pk),
    ]


register(
    NONCONFORMANCE,
    Assignments(
        Nonconformance,
        "investigate",
        to_reassign=Queue("nonconformances_to_reassign", _("Nonconformances to reassign"), order=80),
        overdue=Queue("overdue_investigations", _("Overdue investigations")),
    ),
    BATCH_DECISION,
    *ANALYSIS,
    ACTION,
    Assignments(
        Action,
        "complete",
        to_reassign=Queue("actions_to_reassign", _("Actions to reassign"), order=80),
        overdue=Queue("overdue_actions", _("Overdue actions")),
    ),
    CHECK,
    Shows(Nonconformance, _shown_with_a_case),
    *DOCUMENTS,
    WaitingWork("suggestions", _("Suggestions to make"), Suggestion.unfinished, "asked_at"),
    Watch(
        "critical",
        _("Open critical nonconformances"),
        where=Q(status__in=STAGES, risk=Nonconformance.Risk.CRITICAL),
        is_urgent=True,
        model=Nonconformance,
        who=QUALITY_STAFF,
    ),
    Watch(
        "likely_repeats",
        _("Likely repeats to confirm or dismiss"),
        where=lambda user: Q(Comparison.is_proposed(), status__in=STAGES),
        order=70,
        model=Nonconformance,
        who=(Role.QA,),
        shown_under=Group.DO,
    ),
    Watch(
        "my_reports",
        _("My reports that are open"),
        where=lambda user: Q(status__in=STAGES, reported_by=user),
        model=Nonconformance,
        who=(Role.REPORTER,),
    ),
    Steps(
        ListEntry,
        Step("add", _("Add an entry"), site.add_entry, NewEntryForm, who=EDITORS),
        Step("edit", _("Edit"), site.change_entry, EntryForm, who=EDITORS),
    ),
    Steps(RiskMatrix, Step("edit", _("Edit"), form=RiskMatrixForm, who=(Role.QA,), primary=True)),
    Steps(
        TimeLimits,
        Step("edit", _("Edit"), form=TimeLimitsForm, who=EDITORS, primary=True),
    ),
)
register_subject(SubjectType(Advisor, ("advisor",), training, on_approved=suggestions.suggest_for_open_cases))
register(NONCONFORMANCE_FILES)
register(*RECHECKS)
register(*WITHDRAWAL)
register(HomeButton(Nonconformance, "add"), *METRICS)
register(*EXCEPTIONS)
