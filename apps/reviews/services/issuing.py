"""Issuing a document, and flagging one that can no longer be relied on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import IO

from django.utils.translation import gettext_lazy as _

from apps.capa.models import Nonconformance
from apps.inspections.models import InspectionCard
from apps.inspections.worksheets.storing import after_late_change
from apps.products.models import Batch
from apps.products.services.holds import on_release_in_doubt
from apps.records.models import Record, StoredFile, User
from apps.records.refusals import Refused
from apps.records.roles import Role
from apps.records.services.acting import save, service
from apps.records.services.numbers import next_numbers
from apps.records.services.outgoing import notify
from apps.records.services.signing import Proof, sign
from apps.reviews.documents.batch_story import Story
from apps.reviews.documents.certificate import certificate, obstacles
from apps.reviews.documents.nonconformance import records_of, report
from apps.reviews.documents.package import package
from apps.reviews.documents.printing import Printing, as_pdf
from apps.reviews.models import Flag, IssuedDocument, Source

Kind = IssuedDocument.Kind
CERTIFIED = _("Certificate of analysis issued")


def new_printing(user: User, prefix: str) -> Printing:
    return Printing(user, next_numbers(prefix)[0])


def store(
    kind: str, record: Record, printing: Printing, content: bytes | IO[bytes], sources: Sequence[Source] = ()
) -> IssuedDocument:
    """Take `sources` before the content, so that a change in between leaves the document marked out of date."""
    document = save(
        IssuedDocument(kind=kind, number=printing.number, subject=str(record), issued_at=printing.at),
        record=record,
        file=StoredFile.store(content),
        issued_by=printing.user,
    )
    for source in sources:
        source.document = document
    Source.objects.bulk_create(sources)
    return document


@service(Role.QA)
def issue_certificate(user: User, batch: Batch, *, proof: Proof) -> IssuedDocument:
    """Sign and store a certificate. The batch's lock lets no result or hold slip in before it can be flagged."""
    if against := obstacles(batch):
        raise Refused([_("No certificate can be issued."), *against])
    printing = new_printing(user, "COA")
    sign(user, batch, CERTIFIED, proof, printing.number)
    return store(Kind.CERTIFICATE, batch, printing, as_pdf(certificate(batch, printing), printing))


@service(Role.QA)
def issue_report(user: User, case: Nonconformance) -> IssuedDocument:
    printing = new_printing(user, "REP")
    sources = list(map(Source.as_it_stands, records_of(case)))
    return store(Kind.REPORT, case, printing, as_pdf(report(case, printing), printing), sources)


@service(Role.QA)
def issue_package(user: User, batch: Batch) -> IssuedDocument:
    printing = new_printing(user, "PKG")
    sources = list(map(Source.as_it_stands, Story(batch).records))
    with package(batch, printing) as file:
        return store(Kind.PACKAGE, batch, printing, file, sources)


def flag(kind: str, doubts: Iterable[tuple[Record, str]]) -> None:
    """Flag every document of a kind that was issued for these records, and tell QA. Call it inside a service."""
    reasons, tables = defaultdict(list), set()
    for record, reason in doubts:
        reasons[record.pk].append(reason)
        tables.add(record._meta.db_table)
    flags = Flag.objects.bulk_create(
        Flag(document=document, reason=reason)
        for document in IssuedDocument.objects.filter(
            kind=kind, record_table__in=tables, record_id__in=reasons
        )
        for reason in reasons[document.record_id]
    )
    if flags:
        text = _("%(number)s, issued for %(subject)s, is flagged: %(reason)s")
        notify(
            User.holding(Role.QA),
            [(each.document, text % {**vars(each.document), "reason": each.reason}) for each in flags],
        )


def _results_changed(user: User, cards: list[InspectionCard]) -> None:
    text = _("The results of %(card)s changed.")
    flag(Kind.CERTIFICATE, [(card.batch, text % {"card": card}) for card in cards])


after_late_change.append(_results_changed)
on_release_in_doubt.append(partial(flag, Kind.CERTIFICATE))
