"""Writing and approving a product quality review."""

from datetime import date

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.products.models import Product
from apps.records.models import User
from apps.records.refusals import Conflict, Refused
from apps.records.roles import Role
from apps.records.services.acting import save, service
from apps.records.services.numbers import next_numbers
from apps.records.services.outgoing import notify
from apps.records.services.signing import Proof, refuse_if_locked, refuse_own_work, sign
from apps.reviews.documents.printing import as_pdf
from apps.reviews.documents.product_review import gather, product_review
from apps.reviews.models import IssuedDocument, ProductReview
from apps.reviews.period import Period
from apps.reviews.services import issuing

Status = ProductReview.Status
EARLIEST_DAY = date(1970, 1, 1)
APPROVED = _("Product quality review approved")
REOPENED = _("Product quality review reopened")


@service(Role.QA)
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
    review = ProductReview(number=next_numbers("PQR")[0], first_day=first_day, last_day=last_day)
    return save(review, product=product)


@service(Role.QA)
def write_review(user: User, review: ProductReview, **sections: str) -> ProductReview:
    """Change some of the sections. Whoever does so is an author, and cannot approve it."""
    _refuse_unless_draft(review)
    if all(getattr(review, name) == text for name, text in sections.items()):
        return review
    had_conclusion, authors = bool(review.conclusion), set(review.authors.all())
    approvers = set(User.holding(Role.QA)) - authors
    if authors and approvers == {user}:
        raise Refused(
            _("Only you can still approve this review, so you cannot write in it. Comment instead.")
        )
    review.authors.add(user)
    save(review, **sections)
    if review.conclusion and not had_conclusion:
        text = _("%(review)s of %(product)s has its conclusion, and can be approved.")
        notify(approvers - {user}, [(review, text % {"review": review, "product": review.product})])
    return review


@service(Role.QA)
def approve_review(user: User, review: ProductReview, *, proof: Proof) -> ProductReview:
    """Sign the review and issue it, with its figures as they stand."""
    _refuse_unless_draft(review)
    refuse_own_work(user, *review.authors.all())
    if not review.conclusion.strip():
        raise Refused(_("The review has no conclusion yet."))
    gathered = gather(review)
    if review.shown_digest not in ("", gathered.digest):
        # The period's records are not locked, so they can change after the page's own check.
        raise Conflict(_("The period's figures have just changed. Read them again."), code="stale")
    printing = issuing.new_printing(user, "REV")
    sign(user, save(review, status=Status.APPROVED, totals=gathered.totals), APPROVED, proof, printing.number)
    pdf = as_pdf(product_review(review, printing, gathered), printing)
    issuing.store(IssuedDocument.Kind.REVIEW, review, printing, pdf)
    return review


@service(Role.QA)
def reopen_review(user: User, review: ProductReview, *, reason: str, proof: Proof) -> ProductReview:
    if review.status != Status.APPROVED:
        raise Refused(_("Only an approved review can be reopened."))
    sign(user, save(review, status=Status.DRAFT), REOPENED, proof, reason)
    issuing.flag(IssuedDocument.Kind.REVIEW, [(review, f"{REOPENED}: {reason}")])
    return review


@service(Role.QA)
def cancel_review(user: User, review: ProductReview, *, reason: str) -> ProductReview:
    _refuse_unless_draft(review)
    review.status = Status.CANCELLED
    return save(review)


def changes_since_approval(review: ProductReview) -> list[str]:
    return Period(review.product, review.first_day, review.last_day).changes_since(review.totals)


@service()
def flag_if_overtaken(user: User, review: ProductReview) -> None:
    """Flag an approved review whose period has since gained or lost records, as by an import."""
    issued = IssuedDocument.issued_for(review).first()
    if review.is_locked and not issued.is_flagged and (changes := changes_since_approval(review)):
        issuing.flag(IssuedDocument.Kind.REVIEW, [(review, " ".join(changes))])


def _refuse_unless_draft(review: ProductReview) -> None:
    if review.status == Status.CANCELLED:
        raise Refused(_("%(review)s was cancelled.") % {"review": review})
    refuse_if_locked(review)
