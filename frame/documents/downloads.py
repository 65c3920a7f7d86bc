"""A record's document as a file to save, the same on the pages, in the API and in a worker."""

import io
import mimetypes
import re
from typing import IO, NamedTuple

from django.http import FileResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.utils.http import content_disposition_header

from frame.documents.issuing import made
from frame.documents.models import IssuedDocument, Preparation
from frame.documents.printout import printout
from frame.documents.types import DocumentType
from frame.pages.page import download
from frame.printing.pdf import Printing, as_pdf
from frame.records.acting import snapshot
from frame.records.models import Record, User
from frame.site.words import site_words


class Copy(NamedTuple):
    name: str
    file: IO[bytes]


def file_name(text: str) -> str:
    """Return a name that stays in its folder, and that every file system takes."""
    return re.sub(r'[\x00-\x20/\\:*?"<>|]+', "-", text)[-60:].strip(".-")


def issued_file(document: IssuedDocument) -> HttpResponseBase:
    return download(document.file, document.file_name, str(mimetypes.guess_type(document.file_name)[0]))


def prepared_file(preparation: Preparation) -> HttpResponseBase:
    return StreamingHttpResponse(
        preparation.content(),
        content_type=mimetypes.guess_type(preparation.name)[0],
        headers={
            "Content-Disposition": str(content_disposition_header(True, preparation.name)),
            "Content-Length": str(preparation.size),
        },
    )


def file_of(kind: DocumentType | None, user: User, record: Record) -> HttpResponseBase:
    """Send the issued copy while it stands, and otherwise one that is marked as uncontrolled."""
    with snapshot():
        record.refresh_from_db()
        issued = kind and IssuedDocument.issued_for(record).filter(kind=kind.key).first()
        if kind and issued and kind.stands(record, issued):
            return issued_file(issued)
        name, file = uncontrolled_copy(kind, user, record)
    return FileResponse(file, as_attachment=True, filename=name)


@site_words()
def uncontrolled_copy(kind: DocumentType | None, user: User, record: Record) -> Copy:
    """Call it in a snapshot. With no `kind`, it is the printout of the record's page."""
    printing = Printing(user)
    if kind is None:
        pdf = as_pdf(printout(record, user), printing)
        return Copy(f"{file_name(str(record))}.pdf", io.BytesIO(pdf))
    return Copy(f"{file_name(kind.file_name(record))}.{kind.suffix}", made(kind, record, printing))
