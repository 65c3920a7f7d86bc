from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from apps.capa.documents.report import ReportSection
from apps.capa.models import Nonconformance
from apps.capa.models.nonconformance import STAGES
from apps.capa.workflows.case import INVESTIGATORS
from apps.drivers import forms, services
from apps.drivers.models import Citation, Study
from apps.drivers.tables import in_report
from apps.products.models import Characteristic
from apps.products.services.programmes import TESTS_BATCHES
from frame.health.checks import WaitingWork
from frame.records.roles import Role
from frame.registry import register
from frame.workflow.conditions import Must, MustNot
from frame.workflow.steps import Step
from frame.workflow.workflows import Steps

QUESTION = _("What drives this result?")
HOW = _(
    "It weighs the batches' lots, the lots' results, in-process results and process figures against slow drift. "
    "What it finds goes with the result, which does not prove a cause."
)
WHILE_INVESTIGATING = [Nonconformance.Status.ASSESSED, Nonconformance.Status.INVESTIGATING]
STUDIERS: dict[str, Any] = {"who": INVESTIGATORS["who"], "owner": (Role.REPORTER,)}

register(
    Steps(
        Characteristic,
        Step(
            "drivers",
            QUESTION,
            services.study_result,
            forms.StudyForm,
            help=HOW,
            who=(Role.ANALYST, Role.QA),
            only_if=[
                MustNot(_("Only a number can be studied."), Q(kind=Characteristic.Kind.CHOICE)),
                TESTS_BATCHES,
            ],
            only_adds=True,
        ),
    ),
    Steps(
        Nonconformance,
        Step(
            "drivers",
            QUESTION,
            services.study_for_case,
            forms.CaseStudyForm,
            help=HOW,
            source=STAGES,
            only_adds=True,
            in_panel=True,
            **STUDIERS,
        ),
        Step(
            "attach-study",
            _("Attach a study"),
            services.attach_study,
            forms.AttachForm,
            help=_("It prints in the report as it stands now, whatever becomes of the results that it read."),
            source=WHILE_INVESTIGATING,
            only_adds=True,
            in_panel=True,
            **STUDIERS,
        ),
        Step(
            "detach-study",
            _("Remove a study"),
            services.detach_study,
            forms.DetachForm,
            source=WHILE_INVESTIGATING,
            only_if=[
                Must(
                    _("No study is attached."),
                    Q(Exists(Citation.objects.filter(nonconformance=OuterRef("pk")))),
                )
            ],
            in_panel=True,
            **STUDIERS,
        ),
    ),
    ReportSection(30, in_report),
    WaitingWork("studies", _("Studies to carry out"), Study.unfinished, "requested_at"),
)
