"""The pages on which a person gets a document: at once if it is short, and otherwise once a worker has made it."""

import mimetypes

from django.http import StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from frame.documents import preparing
from frame.documents.downloads import file_of
from frame.documents.models import Preparation
from frame.documents.types import DocumentType
from frame.pages.page import Request, page, render_page
from frame.printing.progress import TooLong, watched
from frame.records.models import Record, User
from frame.records.refusals import Refused
from frame.records.roles import PEOPLE


def file_or_progress(kind: DocumentType | None, user: User, record: Record) -> HttpResponseBase:
    try:
        with watched(most_work=preparing.MOST_WORK_AT_ONCE):
            return file_of(kind, user, record)
    except (TooLong, Refused):  # The page of a preparation can also say why it failed.
        return redirect("admin:preparation", preparing.ask_for(kind, user, record).pk)


@page("documents/preparation/<int:pk>/", "preparation", PEOPLE)
def preparation_page(request: Request, pk: int) -> HttpResponseBase:
    preparing.give_up_waiting()
    preparation = get_object_or_404(Preparation, pk=pk, user=request.user)
    record, kind = preparing.record_of(preparation), preparation.document_type
    place = (f"admin:{kind.key}", []) if kind else ("admin:printout", [record._meta.label_lower])
    response = render_page(
        request,
        "documents/preparation.html",
        kind.label if kind else _("Printout"),
        crumbs=[record],
        preparation=preparation,
        percent=preparing.percent_done(preparation),
        again=reverse(place[0], args=[*place[1], record.pk]),
    )
    if not preparation.is_open:
        response["HX-Refresh"] = "true"
    return response


@page("documents/preparation/<int:pk>/file/", "prepared_file", PEOPLE)
def prepared_file(request: Request, pk: int) -> HttpResponseBase:
    preparation = get_object_or_404(Preparation, pk=pk, user=request.user, status=Preparation.Status.DONE)
    preparing.record_of(preparation)
    contents = preparation.pieces.order_by("pk").values_list("content", flat=True)
    return StreamingHttpResponse(
        map(bytes, contents.iterator(chunk_size=4)),
        content_type=mimetypes.guess_type(preparation.name)[0],
        headers={
            "Content-Disposition": content_disposition_header(True, preparation.name),
            "Content-Length": str(preparation.size),
        },
    )
