from datetime import date, timedelta

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Nonconformance
from apps.products.models import Batch
from apps.records.forms import ReasonForm, StepForm, text_area
from apps.records.models import User
from apps.records.workflow import Step, register
from apps.reviews.models import ProductReview
from apps.reviews.services import issuing, product_reviews


def past_year() -> dict[str, date]:
    """A period holds both its ends, so these are 365 days."""
    today = timezone.localdate()
    return {"first_day": today - timedelta(days=364), "last_day": today}


class NewReviewForm(StepForm):
    model = ProductReview
    model_fields = ["product", "first_day", "last_day"]
    reason = text_area(
        _("Why another review"),
        required=False,
        help_text=_("Needed only if one already covers some of these days."),
    )

    def prepare(self) -> None:
        self.initial = past_year() | dict(self.initial)


class SectionsForm(StepForm):
    model = ProductReview
    model_fields = list(ProductReview.SECTIONS)


def _is_draft(review: ProductReview, user: User) -> bool:
    return review.is_draft


register(
    Batch,
    Step(
        "issue-certificate",
        _("Issue the certificate"),
        issuing.issue_certificate,
        help=_(
            "It gets a number and is stored as issued. It replaces any earlier certificate of this batch."
        ),
        signs=issuing.CERTIFIED,
        when=lambda batch, user: batch.status == Batch.Status.RELEASED and not batch.is_history,
        in_panel=True,
    ),
    Step(
        "issue-package",
        _("Issue the package"),
        issuing.issue_package,
        help=_("The batch's whole story gets a number and is stored, as a record of what was handed over."),
        in_panel=True,
        only_adds=True,
    ),
)
register(
    Nonconformance,
    Step(
        "issue-report",
        _("Issue the report"),
        issuing.issue_report,
        help=_("The report gets a number and is stored as the case stands now."),
        in_panel=True,
        only_adds=True,
    ),
)
register(
    ProductReview,
    Step(
        "add",
        _("Start a review"),
        product_reviews.start_review,
        NewReviewForm,
        help=_(
            "The figures are gathered for you. You write the evaluation, and a second QA person approves."
        ),
    ),
    Step(
        "write",
        _("Write the sections"),
        product_reviews.write_review,
        SectionsForm,
        when=_is_draft,
        primary=lambda review: not review.conclusion,
    ),
    Step(
        "approve",
        _("Approve and issue"),
        product_reviews.approve_review,
        help=_(
            "Read the draft PDF, which is linked on this page. Approval stores it with exactly these figures."
        ),
        signs=product_reviews.APPROVED,
        when=lambda review, user: (
            review.is_draft and bool(review.conclusion) and user not in review.authors.all()
        ),
        primary=True,
    ),
    Step(
        "reopen",
        _("Reopen"),
        product_reviews.reopen_review,
        ReasonForm,
        help=_("The issued document is kept, and flagged."),
        signs=product_reviews.REOPENED,
        when=lambda review, user: review.is_locked,
    ),
    Step("cancel", _("Cancel the draft"), product_reviews.cancel_review, ReasonForm, when=_is_draft),
)
