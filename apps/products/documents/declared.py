"""All that `hooks` registers about documents."""

from django.utils.translation import gettext_lazy as _

from apps.products.documents import package, review
from apps.products.models import Batch
from frame.records.roles import Role
from frame.workflow.steps import Step
from frame.workflow.workflows import Steps

DOCUMENTS = [
    package.PACKAGE,
    *package.SECTIONS,
    *review.SECTIONS,
    Steps(
        Batch,
        Step(
            "issue-package",
            _("Issue the package"),
            package.issue_package,
            help=_(
                "The batch's whole story gets a number and is stored, as a record of what was handed over."
            ),
            who=(Role.QA,),
            in_panel=True,
            only_adds=True,
        ),
    ),
]
