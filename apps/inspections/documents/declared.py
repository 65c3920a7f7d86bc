"""All that `hooks` registers about documents."""

from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.inspections.documents import certificate, issuing, review, sections
from apps.inspections.worksheets.storing import LateChange
from apps.products.models import Batch
from apps.products.services.holds import ReleaseInDoubt
from frame.records.roles import Role
from frame.workflow.conditions import Finds, Must, Obstacle
from frame.workflow.steps import Step
from frame.workflow.workflows import Steps

DOCUMENTS = [
    LateChange(issuing.flag_for_late_changes),
    ReleaseInDoubt(issuing.flag_certificates),
    issuing.CERTIFICATE,
    *sections.SECTIONS,
    *review.SECTIONS,
    Steps(
        Batch,
        Step(
            "issue-certificate",
            _("Issue the certificate"),
            issuing.issue_certificate,
            help=_(
                "It gets a number and is stored as issued. It replaces any earlier certificate of this batch."
            ),
            who=(Role.QA,),
            source=[Batch.Status.RELEASED],
            only_if=[Must(_("The batch is history from another system."), Q(source_system=""))],
            needs=[Finds(lambda batch: map(Obstacle, certificate.obstacles(batch)))],
            signs=issuing.CERTIFIED,
            in_panel=True,
        ),
    ),
]
