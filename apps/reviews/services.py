"""Writing and approving a product quality review."""

from datetime import date

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.products.models import Product
from apps.reviews.document import REVIEW, product_review
from apps.reviews.gathering import changes_since, digest, figures_of, gather
from apps.reviews.models import ProductReview
from frame.documents.issuing import WRITING, flag, issue, numbered
from frame.documents.models import IssuedDocument
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.printing import progress
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Conflict, Refused
from frame.records.signing import Proof, sign
from frame.site.numbers import Series
from frame.workflow.steps import step_named

Status = ProductReview.Status
NUMBERS = Series("PQR", _("Product quality reviews"))
EARLIEST_DAY = date(1970, 1, 1)
APPROVED = Phrase("review.approved", _("Product quality review approved"))
REOPENED = Phrase("review.reopened", _("Product quality review reopened"))
CONCLUDED = Phrase(
    "review.concluded", _("%(review)s of %(product)s has its conclusion, and can be approved.")
)


@service()
def start_review(
    user: User, *, product: Product, first_day: date, last_day: date, reason: str = ""
) -> ProductReview:
    if last_day > timezone.localdate():
        raise Refused({"last_day": _("A review covers only days that have come.")})
    if first_day < EARLIEST_DAY:
        raise Refused({"first_day": _("Give a day from %(day)s on.") % {"day": EARLIEST_DAY}})
    product.lock()
    others = product.reviews.filter(first_day__lte=last_day, last_day__gte=first_day).exclude(
        status=Status.CANCELLED
    )
    if (other := others.first()) and not reason.strip():
        text = _("%(review)s already covers %(period)s. Open that one, or say why another is needed.")
        raise Refused({"reason": text % {"review": other, "period": other.period}})
    review = ProductReview(number=NUMBERS.next(), first_day=first_day, last_day=last_day)
    return save(review, product=product)


@service()
def write_review(user: User, review: ProductReview, **sections: str) -> ProductReview:
    """Change some of the sections. Whoever does so is an author, and cannot approve it."""
    if all(getattr(review, name) == text for name, text in sections.items()):
        return review
    had_conclusion = bool(review.conclusion)
    review.add_author(user)
    save(review, **sections)
    if review.conclusion and not had_conclusion:
        approvers = step_named(ProductReview, "approve").people().exclude(pk__in=review.authors.all())
        notify(approvers, [(review, CONCLUDED % {"review": review, "product": review.product})])
    return review


@service()
def approve_review(user: User, review: ProductReview, *, proof: Proof) -> ProductReview:
    """Sign the review and issue it, with its figures as they stand."""
    with progress.share(0, WRITING):
        gathered = gather(review.covered)
    if review.shown_digest and review.shown_digest != digest(figures_of(review.covered)):
        # The period's records are not locked, so they can change after the page's own check.
        raise Conflict(_("The period's figures have just changed. Read them again."), code="stale")
    printing = numbered(REVIEW, user)
    sign(user, save(review, status=Status.APPROVED, totals=gathered.totals), APPROVED, proof, printing.number)
    issue(REVIEW, review, printing, product_review(review, printing, gathered))
    return review


@service()
def reopen_review(user: User, review: ProductReview, *, reason: str) -> ProductReview:
    flag(REVIEW, [(review, f"{REOPENED}: {reason}")])
    return review


@service()
def flag_if_overtaken(user: User, review: ProductReview) -> None:
    """Flag an approved review whose period has since gained or lost records, as by an import."""
    stands = review.is_locked and not IssuedDocument.issued_for(review).first().is_flagged
    if stands and (changes := changes_since(review.totals, review.covered)):
        flag(REVIEW, [(review, " ".join(changes))])
