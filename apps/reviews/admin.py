from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from apps.products.models import Product
from apps.reviews.document import REVIEW
from apps.reviews.gathering import changes_since, shown_figures
from apps.reviews.models import ProductReview
from frame.documents.admin import download_link
from frame.pages.page import Menu, Section
from frame.pages.panels import Panel, panel, records_table, table
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Link
from frame.records.models import User
from frame.records.roles import Role
from frame.workflow.standing import offered_on_list


@admin.register(ProductReview)
class ProductReviewAdmin(RecordAdmin):
    menu = Menu(Section.OVERSIGHT, 20, roles=(Role.QA, Role.AUDITOR))
    about = _(
        "The periodic review of a product: its batches, failures, trends and actions, with QA's conclusion."
    )
    columns = ["number", "product", "first_day", "last_day", "status", "pdf"]
    facts = ["product", "period", "authors", *ProductReview.SECTIONS]
    badges = ["status"]
    filters = ["product", "status", "last_day"]
    search_fields = ["number", "product__code", "product__name", *ProductReview.SECTIONS]

    @admin.display(description=_("File"))
    def pdf(self, review: ProductReview) -> Link:
        return download_link(REVIEW, review)


@panel(ProductReview, 10)
def figures(review: ProductReview, user: User) -> Panel | None:
    if not review.is_draft:
        return None
    more = _("As they stand now. The PDF lists each record, with the trends and capability.")
    facts = [(figure.label, str(figure)) for figure in shown_figures(review)]
    return Panel(_("The period in figures"), "records/facts_panel.html", {"facts": facts}, more)


@panel(ProductReview, -20)
def overtaken(review: ProductReview, user: User) -> Panel | None:
    changes = changes_since(review.totals, review.covered) if review.is_locked else []
    advice = _("The period's records have changed since the approval. Reopen the review to take them in.")
    return table(_("Out of date"), [_("What changed")], ([change] for change in changes), help=advice)


@panel(Product, 70)
def product_reviews(product: Product, user: User) -> Panel | None:
    start = ProductReview.list_url("add", product=product.code)
    return records_table(
        _("Product quality reviews"),
        product.reviews.order_by("-last_day"),
        ["self", "first_day", "last_day", "status"],
        empty=_("None yet."),
        links=[Link(offer.step.label, start) for offer in offered_on_list(ProductReview, user)],
    )
