"""All that `hooks` registers about documents."""

from django.utils.translation import gettext_lazy as _

from apps.capa.documents import issuing, sections
from apps.capa.models import Nonconformance
from frame.records.roles import Role
from frame.workflow.steps import Step
from frame.workflow.workflows import Steps

DOCUMENTS = [
    issuing.REPORT,
    *sections.SECTIONS,
    Steps(
        Nonconformance,
        Step(
            "issue-report",
            _("Issue the report"),
            issuing.issue_report,
            help=_("The report gets a number and is stored as the case stands now."),
            who=(Role.QA,),
            in_panel=True,
            only_adds=True,
        ),
    ),
]
