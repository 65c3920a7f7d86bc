"""The product quality review: a period's figures, and what QA wrote about them."""

from datetime import date, timedelta

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.products.models import Product
from apps.reviews.gathering import Gathered, gather
from apps.reviews.models import ProductReview
from frame.documents.types import DocumentType
from frame.printing.blocks import Document, facts_of, notice, written
from frame.printing.evidence import Evidence
from frame.printing.pdf import Printing


def past_year() -> dict[str, date]:
    """A period holds both its ends, so these are 365 days."""
    today = timezone.localdate()
    return {"first_day": today - timedelta(days=364), "last_day": today}


def product_review(review: ProductReview, printing: Printing, gathered: Gathered | None = None) -> Document:
    gathered, is_approved = gathered or gather(review.covered), review.status == ProductReview.Status.APPROVED
    blocks = [
        None if is_approved else notice(_("Draft: this review is not approved"), tone="warn"),
        facts_of(review, "product", "period", "number", "status", *["authors"] * bool(review.pk)),
        *gathered.summary,
        *written(review, "conclusion"),
        *gathered.details,
        *written(review, *(name for name in review.SECTIONS if name != "conclusion")),
        *Evidence([review]).signatures(),
        *gathered.annex,
    ]
    title, subject = REVIEW.label, f"{review.product.name}, {review.period}"
    return Document(title, subject, blocks, "" if is_approved else _("DRAFT"))


REVIEW = DocumentType(
    "product_review",
    _("Product quality review"),
    ProductReview,
    product_review,
    _("Product quality review (PDF)"),
    file_name=lambda review: f"review-{review.product.code}-draft",
    endpoint="pdf",
    prefix="REV",
    stands=lambda review, issued: review.is_locked,
    order=-10,
)
PAST_YEAR = DocumentType(
    "past_year_review",
    REVIEW.label,
    Product,
    lambda product, printing: product_review(ProductReview(product=product, **past_year()), printing),
    _("Draft review of the past year (PDF)"),
    file_name=lambda product: f"review-{product.code}-draft",
    featured=Q(kind=Product.Kind.PRODUCT),
    order=71,
)
