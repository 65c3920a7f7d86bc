"""All that `hooks` registers about documents."""

from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.inspections.documents import certificate, issuing, review, sections
from apps.inspections.worksheets.storing import after_late_change
from apps.products.models import Batch
from apps.products.services.holds import on_release_in_doubt
from frame.records.roles import Role
from frame.workflow.conditions import Finds, Must, Obstacle
from frame.workflow.steps import Step
from frame.workflow.workflows import Steps

after_late_change.append(issuing.flag_for_late_changes)
on_release_in_doubt.append(issuing.flag_certificates)
DOCUMENTS = [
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
