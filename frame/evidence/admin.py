from django.http.response import HttpResponseBase

from frame.evidence.services import attachment_for
from frame.pages.page import Request, download, page
from frame.records.roles import PEOPLE


@page("attachments/<int:pk>/", "attachment", PEOPLE)
def download_attachment(request: Request, pk: int) -> HttpResponseBase:
    attachment = attachment_for(request.user, pk)
    return download(attachment.file, attachment.name)
