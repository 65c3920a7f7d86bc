"""Where documents are found: their lists, their files, and a panel on each record that has some."""

from typing import Any

import django_filters
from django.contrib import admin
from django.db.models import Q
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _
from django_filters.widgets import BooleanWidget

from frame.documents.downloads import issued_file
from frame.documents.models import IssuedDocument
from frame.documents.types import DocumentType
from frame.documents.waiting import file_or_progress
from frame.pages.columns import with_relations
from frame.pages.listing import MAX_SEARCH_LENGTH
from frame.pages.page import Menu, Request, Section, page, render_page
from frame.pages.panels import MAX_ROWS, Panel, panel, records_table, signatures_table, table
from frame.pages.record_admin import RecordAdmin
from frame.records.acting import require
from frame.records.display import Link
from frame.records.models import Record, Signature, User
from frame.records.roles import PEOPLE, QUALITY_STAFF, Role
from frame.site.kept_rows import Kept
from frame.workflow.standing import links

LATEST = 10


@admin.register(IssuedDocument)
class IssuedDocumentAdmin(RecordAdmin):
    menu = Menu(Section.OVERSIGHT, 30, roles=())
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
    """The signature is on the record, and names the document's number."""
    return signatures_table(Signature.of(document.record).filter(reason=document.number).defer("snapshot"))


@page("documents/issued-document-file/<int:pk>/", "issued_document_file", QUALITY_STAFF)
def issued_document_file(request: Request, pk: int) -> HttpResponseBase:
    return issued_file(get_object_or_404(IssuedDocument.visible_to(request.user), pk=pk))


@page("print/<str:label>/<int:pk>/", "printout", PEOPLE)
def print_record(request: Request, label: str, pk: int) -> HttpResponseBase:
    model = next((each for each in admin.site._registry if each._meta.label_lower == label), None)
    if model is None or not issubclass(model, Record):
        raise Http404
    require(request.user, *model.readers)
    return file_or_progress(None, request.user, get_object_or_404(model.visible_to(request.user), pk=pk))


def download_link(kind: DocumentType, record: Record) -> Link:
    return Link(kind.link, reverse(f"admin:{kind.key}", args=[record.pk]))


def _readable(model: Any, user: User) -> list[DocumentType]:
    return [kind for kind in DocumentType.by_model()[model] if user.has_role(*kind.readers)]


def _issued(pk: int, model: Any, kinds: tuple[str, ...]) -> Any:
    return IssuedDocument.issued_for(model(pk=pk)).filter(kind__in=kinds)[:MAX_ROWS]


def documents_panel(record: Record, user: User) -> Panel | None:
    if not (kinds := _readable(type(record), user)):
        return None
    issuable = tuple(kind.key for kind in kinds if kind.prefix)
    return table(
        _("Documents"),
        [_("Number"), _("Kind"), _("Standing"), _("Issued"), _("File")],
        (
            [row, row.get_kind_display(), row.standing, row.issued_at, Link(row.file_name, row.download_url)]
            for row in Kept(record.pk, _issued, (type(record), issuable))
        ),
        empty=_("None has been issued.") if issuable else _("A download is an uncontrolled copy."),
        links=[
            *(download_link(kind, record) for kind in kinds),
            *links(record, user, *(kind.step for kind in kinds)),
        ],
    )


@page(
    "documents/",
    "documents",
    QUALITY_STAFF,
    Menu(Section.OVERSIGHT, 10, _("Certificates and reports"), roles=(Role.QA, Role.AUDITOR)),
)
def documents(request: Request) -> HttpResponse:
    words = request.GET.get("search", "").replace("\0", "").strip()[:MAX_SEARCH_LENGTH]
    panels = [_latest(model, request.user, words) for model in DocumentType.by_model()]
    title = _("Certificates and reports")
    return render_page(request, "documents/latest.html", title, panels=filter(None, panels), search=words)


def _latest(model: Any, user: User, words: str) -> Panel | None:
    """List the newest records of a type, as its own list begins, with their downloads."""
    if not (kinds := _readable(model, user)):
        return None
    listing: Any = admin.site.get_model_admin(model)
    names = list(dict.fromkeys([*listing.columns[1:3], *listing.badges]))
    rows = with_relations(listing.rows(user), [*names, *listing.related])
    rows = listing.search(rows, words) if words else rows.filter(kinds[0].featured or Q())
    return table(
        capfirst(model._meta.verbose_name_plural),
        [capfirst(model._meta.verbose_name), *map(listing.label, names), _("Files")],
        (
            [row, *(listing.value(row, name) for name in names), [download_link(kind, row) for kind in kinds]]
            for row in rows.order_by("-pk")[:LATEST]
        ),
        empty=_("Nothing matches.") if words else _("None yet."),
        links=[listing.list_link()],
    )


def _serve(kind: DocumentType) -> None:
    people = tuple(role for role in kind.readers if role in PEOPLE)

    @page(f"documents/{kind.key.replace('_', '-')}/<int:pk>/", kind.key, people)
    def view(request: Request, pk: int) -> HttpResponseBase:
        return file_or_progress(
            kind, request.user, get_object_or_404(kind.model.visible_to(request.user), pk=pk)
        )


for _model, _kinds in DocumentType.by_model().items():
    panel(_model, _kinds[0].order)(documents_panel)
    for _kind in _kinds:
        _serve(_kind)
