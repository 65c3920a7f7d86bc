"""Where documents are found: their lists, their files, and a panel on each record that has some."""

from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import urlencode

import django_filters
from django.contrib import admin
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django_filters.widgets import BooleanWidget

from apps.capa.models import Nonconformance
from apps.products.models import Batch, Product
from apps.records import workflow
from apps.records.display import Link, value_of
from apps.records.models import Record, Signature, User
from apps.records.roles import QUALITY_STAFF, Role, Roles
from apps.records.ui.listing import MAX_SEARCH_LENGTH
from apps.records.ui.pages import Menu, Request, Section, page, render_page
from apps.records.ui.panels import MAX_ROWS, Panel, panel, records_table, signatures_table, table
from apps.records.ui.record_admin import RecordAdmin
from apps.reviews import downloads
from apps.reviews.models import PACKAGE_READERS, IssuedDocument, ProductReview
from apps.reviews.period import Period
from apps.reviews.services.product_reviews import changes_since_approval
from apps.reviews.steps import past_year

LATEST = 10


def _serve(name: str, model: Any, roles: Roles, send: Callable[[User, Any], HttpResponseBase]) -> None:
    @page(f"documents/{name.replace('_', '-')}/<int:pk>/", name, roles)
    def view(request: Request, pk: int) -> HttpResponseBase:
        return send(request.user, get_object_or_404(model.visible_to(request.user), pk=pk))


def _past_year(user: User, product: Product) -> HttpResponseBase:
    return downloads.review_file(user, ProductReview(product=product, **past_year()))


_serve("issued_document_file", IssuedDocument, QUALITY_STAFF, lambda user, row: downloads.issued_file(row))
_serve("certificate", Batch, QUALITY_STAFF, downloads.certificate_file)
_serve("batch_package", Batch, PACKAGE_READERS, downloads.package_file)
_serve("nonconformance_report", Nonconformance, QUALITY_STAFF, downloads.report_file)
_serve("product_review", ProductReview, QUALITY_STAFF, downloads.review_file)
_serve("past_year_review", Product, QUALITY_STAFF, _past_year)


def _file(label: Any, name: str, record: Record) -> Link:
    return Link(label, reverse(f"admin:{name}", args=[record.pk]))


def _batch_files(batch: Batch, user: User) -> list[Link]:
    package = [_file(_("Package for an inspector (ZIP)"), "batch_package", batch)]
    return [
        _file(_("Certificate of analysis (PDF)"), "certificate", batch),
        *package * user.has_role(*PACKAGE_READERS),
    ]


def _report_file(case: Nonconformance) -> Link:
    return _file(_("Nonconformance report (PDF)"), "nonconformance_report", case)


def _review_file(review: ProductReview) -> Link:
    return _file(_("Product quality review (PDF)"), "product_review", review)


def _past_year_file(product: Product) -> Link:
    return _file(_("Draft review of the past year (PDF)"), "past_year_review", product)


@admin.register(IssuedDocument)
class IssuedDocumentAdmin(RecordAdmin):
    menu = Menu(Section.OVERSIGHT, 30)
    about = _(
        "Each document exactly as it was issued. A flagged one can no longer be relied on, "
        "and one that is out of date tells of records that have changed since."
    )
    columns = ["number", "kind", "subject", "standing", "issued_at", "issued_by", "download"]
    facts = ["download", "kind", "issued_for", "issued_by", "issued_at", "fingerprint"]
    badges = ["standing"]
    filters = [
        "kind",
        ("flagged", django_filters.BooleanFilter("is_flagged", label=_("Flagged"), widget=BooleanWidget)),
        "issued_at",
    ]
    search_fields = ["number", "subject"]

    @admin.display(description=_("File"))
    def download(self, document: IssuedDocument) -> Link:
        return Link(document.file_name, document.download_url)

    @admin.display(description=_("For"))
    def issued_for(self, document: IssuedDocument) -> Link:
        return Link(document.subject, document.record_url)

    @admin.display(description=_("SHA-256 of the file"))
    def fingerprint(self, document: IssuedDocument) -> str:
        return document.file_id


@panel(IssuedDocument, -10)
def flags(document: IssuedDocument, user: User) -> Panel | None:
    advice = _("Tell whoever received it. Once the cause is settled, issue a new one.")
    return records_table(_("Why it is flagged"), document.flags.all(), ["at", "reason"], help=advice)


@panel(IssuedDocument)
def signature_of_issue(document: IssuedDocument, user: User) -> Panel | None:
    """The signature is on the batch or the review, and names the document's number."""
    return signatures_table(Signature.of(document.record).filter(reason=document.number))


@admin.register(ProductReview)
class ProductReviewAdmin(RecordAdmin):
    menu = Menu(Section.OVERSIGHT, 20)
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
        return _review_file(review)


@panel(ProductReview, 10)
def figures(review: ProductReview, user: User) -> Panel | None:
    if not review.is_draft:
        return None
    more = _("As they stand now. The PDF lists each record, with the trends and capability.")
    period = Period(review.product, review.first_day, review.last_day)
    return Panel(_("The period in figures"), "records/facts_panel.html", {"facts": period.figures()}, more)


@panel(ProductReview, -20)
def overtaken(review: ProductReview, user: User) -> Panel | None:
    changes = changes_since_approval(review) if review.is_locked else []
    advice = _("The period's records have changed since the approval. Reopen the review to take them in.")
    return table(_("Out of date"), [_("What changed")], ([change] for change in changes), help=advice)


def _documents(record: Record, user: User, links: Iterable[Link], *steps: str) -> Panel | None:
    if not user.has_role(*QUALITY_STAFF):
        return None
    issued = IssuedDocument.issued_for(record).filter(pk__in=IssuedDocument.visible_to(user).values("pk"))
    return table(
        _("Documents"),
        [_("Number"), _("Kind"), _("Standing"), _("Issued"), _("File")],
        (
            [row, row.get_kind_display(), row.standing, row.issued_at, Link(row.file_name, row.download_url)]
            for row in issued[:MAX_ROWS]
        ),
        empty=_("None has been issued."),
        links=[*links, *workflow.links(record, user, *steps)],
    )


@panel(Batch, 9)
def batch_documents(batch: Batch, user: User) -> Panel | None:
    return _documents(batch, user, _batch_files(batch, user), "issue-certificate", "issue-package")


@panel(Nonconformance, 90)
def case_documents(case: Nonconformance, user: User) -> Panel | None:
    return _documents(case, user, [_report_file(case)], "issue-report")


@panel(ProductReview, -10)
def review_documents(review: ProductReview, user: User) -> Panel | None:
    return _documents(review, user, [_review_file(review)])


def _start_review(user: User, **prefilled: str) -> list[Link]:
    address = f"{reverse('admin:reviews_productreview_add')}?{urlencode(prefilled)}"
    return [Link(_("Start a review"), address)] if user.has_role(Role.QA) else []


@panel(Product, 70)
def product_reviews(product: Product, user: User) -> Panel | None:
    return records_table(
        _("Product quality reviews"),
        product.reviews.order_by("-last_day"),
        ["self", "first_day", "last_day", "status"],
        empty=_("None yet."),
        links=[_past_year_file(product), *_start_review(user, product=product.code)],
    )


@page("documents/", "documents", QUALITY_STAFF, Menu(Section.OVERSIGHT, 10, _("Certificates and reports")))
def documents(request: Request) -> HttpResponse:
    user, words = request.user, request.GET.get("search", "").replace("\0", "").strip()[:MAX_SEARCH_LENGTH]

    def found(model: Any, **unless_searching: Any) -> Any:
        model_admin: Any = admin.site.get_model_admin(model)
        rows = model_admin.rows(user).select_related(*model.named_with or [None])
        return (model_admin.search(rows, words) if words else rows.filter(**unless_searching)).order_by("-pk")

    batches: Any = admin.site.get_model_admin(Batch)
    nothing = _("Nothing matches.") if words else _("None yet.")
    reviews = found(ProductReview).select_related("product")[:LATEST]
    panels = [
        table(
            _("Certificates of analysis"),
            [_("Batch"), _("Status"), _("Files")],
            (
                [batch, batches.hold(batch) or value_of(batch, "status"), _batch_files(batch, user)]
                for batch in found(Batch, status=Batch.Status.RELEASED, product__kind=Product.Kind.PRODUCT)[
                    :LATEST
                ]
            ),
            empty=nothing,
            help=_(
                "QA issues a certificate on its batch's page. Until then it prints as a draft or a preview."
            ),
        ),
        table(
            _("Nonconformance reports"),
            [_("Number"), _("Title"), _("Status"), _("File")],
            (
                [case, case.title, value_of(case, "status"), _report_file(case)]
                for case in found(Nonconformance)[:LATEST]
            ),
            empty=nothing,
        ),
        table(
            _("Product quality reviews"),
            [_("Product"), _("Review"), _("Status"), _("File")],
            [
                *(
                    [
                        row.product,
                        Link(row.period, row.get_absolute_url()),
                        value_of(row, "status"),
                        _review_file(row),
                    ]
                    for row in reviews
                ),
                *(
                    [row, None, None, _past_year_file(row)]
                    for row in found(Product, kind=Product.Kind.PRODUCT)[:LATEST]
                ),
            ],
            empty=nothing,
            links=_start_review(user),
        ),
    ]
    return render_page(
        request, "reviews/documents.html", _("Certificates and reports"), panels=panels, search=words
    )
