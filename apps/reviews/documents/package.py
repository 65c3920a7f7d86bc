"""A batch's whole story as one ZIP file, for an inspector."""

import hashlib
import math
import re
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.inspections.models import Result
from apps.products.models import Batch
from apps.records.display import label_of, value_of
from apps.records.models import Attachment, Signature
from apps.records.trail.timeline import tell
from apps.records.ui.exports import csv_pieces
from apps.reviews.documents.batch_story import Story
from apps.reviews.documents.evidence import Evidence
from apps.reviews.documents.nonconformance import report
from apps.reviews.documents.printing import Printing, as_pdf
from apps.reviews.models import IssuedDocument
from apps.streams.models import BatchSpan, Observation, Variable

RESULT_FIELDS = (
    *(
        "card__stage",
        "test_name",
        "determination",
        "replicate",
        "value",
        "unit",
        "reported",
        "verdict",
    ),
    *("limit__requirement", "limit__specification", "measured_at", "sample", "method", "analyst", "sender"),
    *("entered_at", "external_id", "source_system"),
)


def file_name(text: str) -> str:
    """Return a name that stays in its folder, and that every file system takes."""
    return re.sub(r'[\x00-\x20/\\:*?"<>|]+', "-", text)[-60:].strip(".-")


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
                    member.write(piece)
                    digest.update(piece)
            sums.append(f"{digest.hexdigest()}  {name}\n")

        for name, pieces in _parts(Story(batch), printing):
            add(name, pieces)
        add("SHA256SUMS", ["".join(sums).encode()])
    file.seek(0)
    return file


def _parts(story: Story, printing: Printing) -> Iterator[tuple[str, Iterable[bytes]]]:
    evidence = story.evidence
    yield "batch.pdf", [as_pdf(story.document(), printing)]
    yield "results.csv", _results(story)
    yield "signatures.csv", _signatures(evidence)
    yield "audit-trail.csv", _trail(evidence)
    for span in story.spans:
        yield f"process-data/{file_name(span.stream.code)}.csv", _observations(span)
    for place, case in enumerate(story.cases, 1):
        yield (
            f"nonconformances/{place}-{file_name(case.number)}.pdf",
            [as_pdf(report(case, printing), printing)],
        )
    for place, attachment in enumerate(evidence.rows(Attachment).select_related("file"), 1):
        yield f"attachments/{place}-{file_name(attachment.name)}", attachment.file.pieces()
    for document in story.documents.filter(kind=IssuedDocument.Kind.CERTIFICATE):
        yield f"certificates/{document.file_name}", document.file.pieces()


def _results(story: Story) -> Iterator[bytes]:
    return csv_pieces(
        [*(label_of(Result, path) for path in RESULT_FIELDS), _("Remarks")],
        (
            [*(value_of(result, path) for path in RESULT_FIELDS), "; ".join(remarks)]
            for result, remarks in story.told_results()
        ),
    )


def _signatures(evidence: Evidence) -> Iterator[bytes]:
    fields = ("meaning", "full_name", "at", "reason", "digest", "snapshot")
    return csv_pieces(
        [_("Record"), *(label_of(Signature, name) for name in fields)],
        (
            [evidence.record_of(row), *(getattr(row, name) for name in fields)]
            for row in evidence.rows(Signature)
        ),
    )


def _trail(evidence: Evidence) -> Iterator[bytes]:
    def rows() -> Iterator[list[Any]]:
        remaining = evidence.trail().iterator()
        while entries := list(islice(remaining, 1000)):
            for entry, moment in zip(entries, tell(entries), strict=True):
                changes = "\n".join(map(str, moment.changes))
                yield [moment.at, moment.who, moment.what, changes, moment.reason, entry.position]

    headings = [_("Time"), _("Who"), _("What"), _("Values"), _("Reason"), _("Position in the chain")]
    return csv_pieces(headings, rows())


def _observations(span: BatchSpan) -> Iterator[bytes]:
    variables = list(span.stream.variables.all())
    observations = Observation.objects.filter(
        owner_id=span.stream_id, number__range=(span.first_number, span.last_number), batch_id=span.batch_id
    )
    rows = observations.order_by("at", "number").values_list("at", "is_late", "readings").iterator(500)
    return csv_pieces(
        [_("Time"), _("Arrived late"), *(variable.label for variable in variables)],
        (
            [timezone.localtime(at).isoformat(), is_late, *(_reading(each, readings) for each in variables)]
            for at, is_late, readings in rows
        ),
    )


def _reading(variable: Variable, readings: list[float]) -> float | str | None:
    if variable.position >= len(readings) or math.isnan(value := readings[variable.position]):
        return None
    return variable.categories[int(value)] if variable.is_category else value
