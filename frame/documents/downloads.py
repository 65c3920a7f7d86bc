"""A record's document as a file to save, the same on the pages and in the API. A download stores nothing."""

import mimetypes
import re

from django.http import FileResponse
from django.http.response import HttpResponseBase

from frame.documents.issuing import as_file
from frame.documents.models import IssuedDocument
from frame.documents.types import DocumentType
from frame.pages.page import download
from frame.printing.pdf import Printing
from frame.records.acting import snapshot
from frame.records.models import Record, User
from frame.site.words import site_words


def file_name(text: str) -> str:
    """Return a name that stays in its folder, and that every file system takes."""
    return re.sub(r'[\x00-\x20/\\:*?"<>|]+', "-", text)[-60:].strip(".-")


def issued_file(document: IssuedDocument) -> HttpResponseBase:
    return download(document.file, document.file_name, str(mimetypes.guess_type(document.file_name)[0]))


@site_words()
def file_of(kind: DocumentType, user: User, record: Record) -> HttpResponseBase:
    """Send the issued copy while it stands, and otherwise one that is marked as uncontrolled."""
    printing = Printing(user)
    with snapshot():
        record.refresh_from_db()
        issued = IssuedDocument.issued_for(record).filter(kind=kind.key).first()
        if issued and kind.stands(record, issued):
            return issued_file(issued)
        written = kind.write(record, printing)
    name = f"{file_name(kind.file_name(record))}.{kind.suffix}"
    return FileResponse(as_file(kind, record, written, printing), as_attachment=True, filename=name)
