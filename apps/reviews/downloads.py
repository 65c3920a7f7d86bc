"""A record's document as a file to save, the same on the pages and in the API. A download stores nothing."""

import io
import mimetypes
from collections.abc import Callable
from typing import Any

from django.http import FileResponse
from django.http.response import HttpResponseBase

from apps.capa.models import Nonconformance
from apps.products.models import Batch
from apps.records.models import Record, User
from apps.records.services.acting import snapshot
from apps.records.ui.pages import download
from apps.reviews.documents.blocks import Document
from apps.reviews.documents.certificate import certificate, obstacles
from apps.reviews.documents.nonconformance import report
from apps.reviews.documents.package import file_name, package
from apps.reviews.documents.printing import Printing, as_pdf
from apps.reviews.documents.product_review import product_review
from apps.reviews.models import IssuedDocument, ProductReview

Kind = IssuedDocument.Kind


def issued_file(document: IssuedDocument) -> HttpResponseBase:
    return download(document.file, document.file_name, str(mimetypes.guess_type(document.file_name)[0]))


def certificate_file(user: User, batch: Batch) -> HttpResponseBase:
    """Send the issued certificate while it stands, and otherwise one that is marked as not issued."""
    issued = _standing(batch, Kind.CERTIFICATE)
    if issued and not obstacles(batch):
        return issued_file(issued)
    return _printed(user, batch, certificate, f"certificate-{batch}-not-issued")


def report_file(user: User, case: Nonconformance) -> HttpResponseBase:
    return _printed(user, case, report, f"report-{case}")


def review_file(user: User, review: ProductReview) -> HttpResponseBase:
    if review.is_locked:
        return issued_file(IssuedDocument.issued_for(review).first())
    return _printed(user, review, product_review, f"review-{review.product.code}-draft")


def package_file(user: User, batch: Batch) -> HttpResponseBase:
    with snapshot():
        batch.refresh_from_db()
        file = package(batch, Printing(user))
    return FileResponse(file, as_attachment=True, filename=f"{file_name(f'batch-{batch}')}.zip")


def _standing(record: Record, kind: str) -> IssuedDocument | None:
    latest = IssuedDocument.issued_for(record).filter(kind=kind).first()
    return None if latest is None or latest.is_flagged else latest


def _printed(
    user: User, record: Record, make: Callable[[Any, Printing], Document], name: str
) -> HttpResponseBase:
    printing = Printing(user)
    with snapshot():
        if record.pk:
            record.refresh_from_db()
        document = make(record, printing)
    return FileResponse(
        io.BytesIO(as_pdf(document, printing)), as_attachment=True, filename=f"{file_name(name)}.pdf"
    )
