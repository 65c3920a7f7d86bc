from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase

from frame.evidence.photos import small_copy
from frame.evidence.services import attachment_for
from frame.pages.page import Request, download, page
from frame.records.roles import PEOPLE


@page("attachments/<int:pk>/", "attachment", PEOPLE)
def download_attachment(request: Request, pk: int) -> HttpResponseBase:
    attachment = attachment_for(request.user, pk)
    return download(attachment.file, attachment.name)


@page("attachments/<int:pk>/preview/", "attachment_preview", PEOPLE)
def preview_attachment(request: Request, pk: int) -> HttpResponse:
    picture = small_copy(attachment_for(request.user, pk), 640)
    if picture is None:
        raise Http404
    return HttpResponse(picture.jpeg, content_type="image/jpeg")
