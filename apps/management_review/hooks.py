from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.management_review import forms, services
from apps.management_review.document import REVIEW
from apps.management_review.models import Decision, ManagementReview
from frame.assignments.declaring import Assignments
from frame.records.forms import ReasonForm
from frame.records.roles import PEOPLE, Role
from frame.registry import register
from frame.workflow.approval import APPROVED, CANCELLED, DRAFT, approval_steps, last_approver, only_approver
from frame.workflow.conditions import MustNot, NoneOf
from frame.workflow.queues import Queue
from frame.workflow.steps import Step
from frame.workflow.workflows import Workflow

QA, Status = (Role.QA,), Decision.Status
UNWRITTEN = Q(held_on=None) | Q(attendees="") | Q(conclusion="")
CANNOT_WRITE = _("Only you can still approve this review, so you cannot write in it. Comment instead.")
LAST_APPROVER = last_approver(ManagementReview)
LAST_APPROVER_OF_ITS_REVIEW = MustNot(
    CANNOT_WRITE,
    lambda user: Q(review__in=ManagementReview.objects.filter(only_approver(ManagementReview, user))),
)
BEING_CORRECTED = Q(Exists(ManagementReview.objects.filter(supersedes=OuterRef("pk"), status=DRAFT)))


def _leave_it_to_an_author(review: ManagementReview) -> str:
    return _(
        "Whoever starts the new draft is one of its authors, and only you could approve it. "
        "Ask one of its authors to supersede it, and put your reason in a comment: %(names)s."
    ) % {"names": ", ".join(map(str, review.authors.all()))}


def _cannot_be_given() -> Q:
    return Q(Q(due_on__lt=timezone.localdate()) | Q(owner__is_active=False), status=Status.PROPOSED)


register(
    REVIEW,
    Workflow(
        ManagementReview,
        Step(
            "add",
            _("Start a management review"),
            services.start_review,
            forms.NewReviewForm,
            _(
                "The period's metrics are gathered for you. You write the minutes, and a second QA person approves."
            ),
            who=QA,
        ),
        Step(
            "write",
            _("Write the minutes"),
            services.write_minutes,
            forms.MinutesForm,
            who=QA,
            source=[DRAFT],
            barred=[LAST_APPROVER],
            primary=lambda review: not review.conclusion,
            queue=Queue("management_reviews_to_write", _("Management reviews to write"), UNWRITTEN, order=80),
        ),
        Step(
            "decide",
            _("Add a decision"),
            services.add_decision,
            forms.DecisionForm,
            _("It goes to its owner when the review is approved."),
            who=QA,
            source=[DRAFT],
            barred=[LAST_APPROVER],
            only_adds=True,
        ),
        *approval_steps(
            label=_("Approve and issue"),
            service=services.approve_review,
            help=_("Approval freezes exactly the figures and decisions below, and stores them as a PDF."),
            who=QA,
            authors=QA,
            needs=[
                MustNot(
                    _("The minutes lack the meeting's day, who took part, or the conclusion."), UNWRITTEN
                ),
                NoneOf(
                    _("A decision's due date has passed, or its owner has left. Change it."),
                    lambda: Decision.objects.filter(_cannot_be_given()),
                    "review",
                    Role.QA.label,
                ),
            ],
            signs=services.APPROVED,
            queue=Queue("management_reviews_to_approve", _("Management reviews to approve"), order=80),
            on_cancel=services.cancel_draft,
        ),
        Step(
            "supersede",
            _("Supersede"),
            services.supersede_review,
            ReasonForm,
            _(
                "Starts a draft with these minutes and today's counts. This review stands until that one is approved."
            ),
            who=QA,
            source=[APPROVED],
            only_if=[MustNot(_("A draft that supersedes it is under way."), BEING_CORRECTED)],
            needs=[MustNot(_leave_it_to_an_author, lambda user: only_approver(ManagementReview, user))],
        ),
        Step(
            "withdraw",
            _("Cancel the review"),
            services.withdraw_review,
            ReasonForm,
            _(
                "The issued document is kept, and flagged. Its open decisions stay open until each is cancelled."
            ),
            who=QA,
            source=[APPROVED],
            target=CANCELLED,
            signs=services.WITHDRAWN,
        ),
        open=[DRAFT],
        automatic=[(APPROVED, ManagementReview.Status.SUPERSEDED)],
    ),
    Workflow(
        Decision,
        Step(
            "edit",
            _("Edit"),
            services.edit_decision,
            forms.DecisionForm,
            who=QA,
            source=[Status.PROPOSED],
            barred=[LAST_APPROVER_OF_ITS_REVIEW],
        ),
        Step(
            "drop",
            _("Drop from the draft"),
            services.drop_decision,
            ReasonForm,
            who=QA,
            source=[Status.PROPOSED],
            target=Status.DROPPED,
            barred=[LAST_APPROVER_OF_ITS_REVIEW],
        ),
        Step(
            "complete",
            _("Complete"),
            services.complete_decision,
            forms.OutcomeForm,
            _("The next management review shows what you write."),
            who=QA,
            owner=PEOPLE,
            source=[Status.OPEN],
            target=Status.DONE,
            prompt=_("Do it, and record the outcome."),
            queue=Queue("my_decisions", _("My actions from management reviews"), mine=True, order=12),
        ),
        Step(
            "cancel",
            _("Cancel the decision"),
            services.cancel_decision,
            ReasonForm,
            _("The next management review shows your reason."),
            who=QA,
            source=[Status.OPEN],
            target=Status.CANCELLED,
        ),
        Step(
            "reopen",
            _("Reopen"),
            services.reopen_decision,
            ReasonForm,
            _("For one that was completed or cancelled by mistake."),
            who=QA,
            source=[Status.DONE, Status.CANCELLED],
            target=Status.OPEN,
        ),
        open=[Status.OPEN],
        automatic=[(Status.PROPOSED, Status.OPEN)],
    ),
    Assignments(
        Decision,
        "complete",
        to_reassign=Queue("decisions_to_reassign", _("Management decisions to reassign"), order=80),
        overdue=Queue("overdue_decisions", _("Overdue management decisions")),
    ),
)
