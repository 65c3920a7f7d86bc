"""A batch's whole story as one ZIP file, for an inspector. Each app adds its sections."""

import hashlib
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.products.documents.batch import batch_facts, subject_of
from apps.products.models import Batch
from apps.products.trail_review import printed_reviews
from frame.audit.timeline import tell
from frame.documents.downloads import file_name
from frame.documents.issuing import issue, numbered
from frame.documents.models import IssuedDocument
from frame.documents.types import DocumentType, Section
from frame.pages.exports import csv_pieces
from frame.printing import progress
from frame.printing.blocks import (
    Block,
    Document,
    counted_table,
    heading,
    records_table,
    remark,
)
from frame.printing.evidence import Evidence
from frame.printing.pdf import Printing, as_pdf
from frame.records.acting import service
from frame.records.display import label_of, value_of
from frame.records.models import Attachment, Record, Signature, User
from frame.records.roles import Role
from frame.records.weights import rows_at_once

BATCH_FIELDS = {"self": 3, "product__name": 4, "manufactured_on": 1.8, "status": 2, "decided_on": 2.3}
BYTES_FOR_A_UNIT_OF_WORK = 20
Files = Iterator[tuple[str, Iterable[bytes]]]
"""Each one's path in the package, and its content piece by piece."""


@dataclass(frozen=True)
class PackageSection(Section):
    """Its functions take the batch. Its blocks go into `batch.pdf`."""

    files: Callable[[Batch, Printing], Files] | None = None


def records_of(batch: Batch) -> list[Record]:
    return [batch, *filter(None, [batch.specification]), *PackageSection.records_of(batch)]


def package(batch: Batch, printing: Printing) -> IO[bytes]:
    """Write the package to a temporary file, holding no more than a piece of any large part in memory."""
    file, sums = tempfile.TemporaryFile(), []  # noqa: SIM115 - The caller closes it.
    with zipfile.ZipFile(file, "w") as archive:

        def add(name: str, pieces: Iterable[bytes]) -> None:
            entry, digest = (
                zipfile.ZipInfo(name, timezone.localtime(printing.at).timetuple()[:6]),
                hashlib.sha256(),
            )
            entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w", force_zip64=True) as member:
                for piece in pieces:
                    progress.expect(len(piece) / BYTES_FOR_A_UNIT_OF_WORK)
                    member.write(piece)
                    digest.update(piece)
            sums.append(f"{digest.hexdigest()}  {name}\n")

        for name, pieces in _parts(batch, printing):
            add(name, pieces)
        add("SHA256SUMS", ["".join(sums).encode()])
    file.seek(0)
    return file


PACKAGE = DocumentType(
    "batch_package",
    _("Batch package"),
    Batch,
    package,
    _("Package for an inspector (ZIP)"),
    file_name=lambda batch: f"batch-{batch}",
    suffix="zip",
    readers=(Role.QA, Role.AUDITOR),
    endpoint="package",
    prefix="PKG",
    step="issue-package",
    sources=records_of,
    order=10,
)


@service()
def issue_package(user: User, batch: Batch) -> IssuedDocument:
    return issue(PACKAGE, batch, numbered(PACKAGE, user))


def _parts(batch: Batch, printing: Printing) -> Files:
    evidence = Evidence(records_of(batch))
    with progress.share(0, 0.1):
        yield "batch.pdf", [as_pdf(_story(batch, evidence), printing, batch)]
    with progress.share(0.1, 0.8):
        for section in progress.through([each for each in PackageSection.in_order() if each.files]):
            yield from section.files(batch, printing) if section.files else ()
    with progress.share(0.8, 0.9):
        yield "signatures.csv", _signatures(evidence)
        yield "audit-trail.csv", _trail(evidence)
    with progress.share(0.9, 1):
        for place, attachment in enumerate(
            progress.through(evidence.rows(Attachment).select_related("file")), 1
        ):
            yield f"attachments/{place}-{file_name(attachment.name)}", attachment.file.pieces()


def _story(batch: Batch, evidence: Evidence) -> Document:
    contents = _(
        "The package also holds every related batch, result, signature and audit entry and the process data as CSV, a "
        "report of each nonconformance, the attachments and the issued certificates. SHA256SUMS lists them."
    )
    blocks = [
        batch_facts(batch),
        remark(contents),
        *PackageSection.blocks_of(batch),
        *evidence.comments_and_attachments(),
        *evidence.signatures(),
    ]
    return Document(PACKAGE.label, subject_of(batch), blocks)


def _signatures(evidence: Evidence) -> Iterator[bytes]:
    fields = ("meaning", "full_name", "at", "reason", "digest", "snapshot")
    return csv_pieces(
        [str(_("Record")), *(label_of(Signature, name) for name in fields)],
        (
            [evidence.record_of(row), *(getattr(row, name) for name in fields)]
            for row in evidence.rows(Signature)
        ),
    )


def _trail(evidence: Evidence) -> Iterator[bytes]:
    def rows() -> Iterator[list[Any]]:
        remaining = evidence.trail().iterator(at_once := rows_at_once(evidence.trail(), 1000))
        while entries := list(islice(remaining, at_once)):
            for entry, moment in zip(entries, tell(entries), strict=True):
                changes = "\n".join(map(str, moment.changes))
                yield [moment.at, moment.who, moment.what, changes, moment.reason, entry.position]

    headings = [_("Time"), _("Who"), _("What"), _("Values"), _("Reason"), _("Position in the chain")]
    return csv_pieces(list(map(str, headings)), rows())


def _family(batch: Batch) -> list[tuple[Any, QuerySet[Batch]]]:
    lots: set[int] = set()
    nearest = {batch.pk}
    while nearest := set(Batch.objects.filter(went_into__in=nearest).values_list("pk", flat=True)) - lots:
        lots |= nearest
    later = [batch_id for _lot, batch_id in Batch.descendants([batch.pk])]
    batches = Batch.objects.select_related("product").order_by("pk")
    return [
        (_("Lots in it, and the lots in those"), batches.filter(pk__in=lots)),
        (_("Batches that it went into"), batches.filter(pk__in=later)),
    ]


def _genealogy(batch: Batch) -> Iterator[Block | None]:
    for title, batches in _family(batch):
        yield heading(title)
        yield from counted_table(batches, BATCH_FIELDS, "status")


def _genealogy_file(batch: Batch, printing: Printing) -> Files:
    paths = ["code", *list(BATCH_FIELDS)[1:]]
    rows = (
        [title, *(value_of(each, path) for path in paths)]
        for title, batches in _family(batch)
        for each in batches.iterator()
    )
    yield "genealogy.csv", csv_pieces([str(_("Relation")), *(label_of(Batch, path) for path in paths)], rows)


def _holds(batch: Batch) -> Iterator[Block]:
    yield heading(_("Holds"))
    yield records_table(
        batch.holds.order_by("pk"), {"reason": 5, "lot": 2, "placed_at": 2.7, "lifted_at": 2.7}
    )


def _documents(batch: Batch) -> Iterator[Block]:
    yield heading(_("Issued documents"))
    fields = {"number": 2, "kind": 2.6, "issued_at": 2.7, "standing": 1.5, "flags": 4}
    yield records_table(IssuedDocument.issued_for(batch), fields)


SECTIONS = [
    PackageSection(10, _genealogy, files=_genealogy_file),
    PackageSection(50, _holds, lambda batch: batch.holds.all()),
    PackageSection(85, printed_reviews),
    PackageSection(90, _documents, IssuedDocument.of),
]
