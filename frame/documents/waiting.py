"""The pages on which a person waits for a worker, and gets what it has made."""

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from frame.documents import preparing
from frame.documents.downloads import prepared_file
from frame.documents.models import Preparation
from frame.documents.types import DocumentType
from frame.pages.page import Request, page, render_page
from frame.pages.step_page import after_step
from frame.records.models import Record, User
from frame.records.roles import PEOPLE


def file_or_progress(kind: DocumentType | None, user: User, record: Record) -> HttpResponseBase:
    answer = preparing.file_or_preparation(kind, user, record, is_from_a_page=True)
    return redirect("admin:preparation", answer.pk) if isinstance(answer, Preparation) else answer


@page("documents/preparation/<int:pk>/", "preparation", PEOPLE)
def preparation_page(request: Request, pk: int) -> HttpResponseBase:
    preparing.give_up_waiting()
    preparation = get_object_or_404(Preparation, pk=pk, user=request.user)
    record, kind = preparing.record_of(preparation), preparation.document_type
    if not preparation.is_open and "HX-Request" in request.headers:
        return HttpResponse(headers={"HX-Refresh": "true"})
    if preparation.step_name:
        step = preparation.step
        if preparation.status == Preparation.Status.DONE:
            return after_step(request, step, record, preparation.result)
        title, again = step.label, record.url(step.name) if record else step.model.list_url(step.name)
    elif kind:
        title, again = kind.label, reverse(f"admin:{kind.key}", args=[record.pk])
    else:
        title, again = _("Printout"), reverse("admin:printout", args=[record._meta.label_lower, record.pk])
    return render_page(
        request,
        "documents/preparation.html",
        title,
        crumbs=[record] if record else [],
        preparation=preparation,
        percent=preparing.percent_done(preparation),
        again=again,
    )


@page("documents/preparation/<int:pk>/file/", "prepared_file", PEOPLE)
def download_prepared(request: Request, pk: int) -> HttpResponseBase:
    return prepared_file(preparing.finished_download(request.user, pk))
