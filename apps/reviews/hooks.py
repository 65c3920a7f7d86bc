from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.reviews import services
from apps.reviews.document import PAST_YEAR, REVIEW
from apps.reviews.forms import NewReviewForm, SectionsForm
from apps.reviews.models import ProductReview
from apps.reviews.rechecks import COMPLETE
from apps.reviews.withdrawal import WITHDRAWAL
from frame.records.forms import ReasonForm
from frame.records.roles import Role
from frame.registry import register
from frame.workflow.approval import APPROVED, DRAFT, approval_steps, last_approver
from frame.workflow.conditions import MustNot
from frame.workflow.queues import Queue
from frame.workflow.steps import Step
from frame.workflow.workflows import Workflow

QA = (Role.QA,)

register(
    REVIEW,
    PAST_YEAR,
    Workflow(
        ProductReview,
        Step(
            "add",
            _("Start a review"),
            services.start_review,
            NewReviewForm,
            _("The figures are gathered for you. You write the evaluation, and a second QA person approves."),
            who=QA,
        ),
        Step(
            "write",
            _("Write the sections"),
            services.write_review,
            SectionsForm,
            who=QA,
            source=[DRAFT],
            barred=[last_approver(ProductReview)],
            primary=lambda review: not review.conclusion,
            queue=Queue("reviews_to_write", _("Quality reviews to write"), where=Q(conclusion=""), order=80),
        ),
        *approval_steps(
            label=_("Approve and issue"),
            service=services.approve_review,
            help=_(
                "Read the draft PDF, which is linked on this page. Approval stores it with exactly these figures."
            ),
            who=QA,
            authors=QA,
            needs=[MustNot(_("The review has no conclusion yet."), Q(conclusion=""))],
            signs=services.APPROVED,
            queue=Queue("reviews_to_approve", _("Quality reviews to approve"), order=80),
        ),
        Step(
            "reopen",
            _("Reopen"),
            services.reopen_review,
            ReasonForm,
            _("The issued document is kept, and flagged."),
            who=QA,
            source=[APPROVED],
            target=DRAFT,
            signs=services.REOPENED,
        ),
        open=[DRAFT],
    ),
)
register(COMPLETE)
register(WITHDRAWAL)
