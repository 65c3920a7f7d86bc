"""Issuing a document, and flagging one that can no longer be relied on. Call these inside a service."""

import io
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import IO

from django.utils.translation import gettext_lazy as _

from frame.documents.models import Flag, IssuedDocument, Source
from frame.documents.types import DocumentType, UnauditedRows
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.printing import progress
from frame.printing.blocks import Document
from frame.printing.pdf import Printing, as_pdf
from frame.records.acting import save
from frame.records.models import Record, StoredFile, User
from frame.records.roles import Role
from frame.site.words import site_words

FLAGGED = Phrase("document.flagged", _("%(number)s, issued for %(subject)s, is flagged: %(reason)s"))
WRITING = 0.9
"""The share of the progress that reading the records stands for. Typesetting is the rest."""


def numbered(kind: DocumentType, user: User) -> Printing:
    """Draw the number first, so that a signature can name it."""
    return Printing(user, kind.series.next())


def made(
    kind: DocumentType, record: Record, printing: Printing, written: Document | IO[bytes] | None = None
) -> IO[bytes]:
    if not written:
        with progress.share(0, WRITING):
            written = kind.write(record, printing)
    with progress.share(WRITING, 1):
        if not isinstance(written, Document):
            return written
        return io.BytesIO(as_pdf(written, printing, None if kind.is_for_customers else record))


@site_words()
def issue(
    kind: DocumentType, record: Record, printing: Printing, written: Document | IO[bytes] | None = None
) -> IssuedDocument:
    """Write and store the document. `written` is for one whose content the caller has had to check."""
    # Before the content, so that a change in between leaves the document marked out of date.
    sources = list(Source.as_they_stand(kind.sources(record)))
    sources += [
        Source(table_name=rows.key, row_id=record.pk, entries=rows.count(record.pk).get())
        for rows in UnauditedRows.all()
        if rows.kind is kind
    ]
    with made(kind, record, printing, written) as file:
        document = save(
            IssuedDocument(kind=kind.key, number=printing.number, subject=str(record), issued_at=printing.at),
            record=record,
            file=StoredFile.store(file),
            issued_by=printing.user,
        )
    for source in sources:
        source.document = document
    Source.objects.bulk_create(sources)
    return document


def flag(kind: DocumentType, doubts: Iterable[tuple[Record, str]]) -> None:
    """Flag every document of a type that was issued for these records, and tell QA."""
    reasons = defaultdict(list)
    for record, reason in doubts:
        reasons[record.pk].append(reason)
    issued = IssuedDocument.objects.filter(
        kind=kind.key, record_table=kind.model._meta.db_table, record_id__in=reasons
    )
    _raise([Flag(document=each, reason=reason) for each in issued for reason in reasons[each.record_id]])


def flag_resting_on(model: type[Record], ids: Collection[int], reason: str) -> None:
    """Flag every document, of any type, that has one of these records among its sources, and tell QA."""
    sources = Source.objects.filter(table_name=model._meta.db_table, row_id__in=ids)
    issued = IssuedDocument.objects.filter(pk__in=sources.values("document"))
    _raise([Flag(document=each, reason=reason) for each in issued])


def _raise(flags: list[Flag]) -> None:
    if Flag.objects.bulk_create(flags):
        notify(User.holding(Role.QA), [(each.document, FLAGGED % _about(each)) for each in flags])


def _about(flag: Flag) -> dict[str, str]:
    return {"number": flag.document.number, "subject": flag.document.subject, "reason": flag.reason}
