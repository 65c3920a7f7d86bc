"""The laboratory's work in a batch's package and in a nonconformance's report."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.capa.documents.report import ReportSection
from apps.capa.models import Nonconformance
from apps.inspections import checklist
from apps.inspections.documents.certificate import result_tables
from apps.inspections.documents.issuing import CERTIFICATE
from apps.inspections.models import Assessment, LabInvestigation, Result
from apps.inspections.worksheets.loading import read_sheets
from apps.products.documents.package import Files, PackageSection
from apps.products.models import Batch
from frame.documents.models import IssuedDocument
from frame.pages.exports import csv_pieces
from frame.printing.blocks import (
    Block,
    Noted,
    facts_of,
    heading,
    records_table,
    remark,
    table,
)
from frame.printing.pdf import Printing
from frame.records.display import label_of, value_of
from frame.records.models import Record

RESULT_FIELDS = [
    *("card__stage", "test_name", "determination", "replicate", "value", "unit", "reported"),
    *("verdict", "limit__requirement", "limit__specification", "measured_at", "sample", "method"),
    *("analyst", "sender", "entered_at", "external_id", "source_system", "equipment"),
]


def _of(model: Any, batch: Batch) -> QuerySet[Any]:
    return model.objects.filter(card__batch=batch).order_by("pk")


def _told_results(batch: Batch) -> Iterator[tuple[Result, list[str]]]:
    """Yield every result with what has become of it."""
    results = Result.objects.filter(card__batch=batch).order_by("pk")
    corrected = set(results.values_list("corrects", flat=True))
    invalidated = dict(_of(LabInvestigation, batch).values_list("invalidated", "number"))
    withdrawn = set(results.filter(assessments__kind=Assessment.Kind.WITHDRAWN).values_list("pk", flat=True))
    related = (
        "card",
        "characteristic",
        "sender",
        "corrects",
        "limit__characteristic",
        "limit__specification",
    )
    for result in results.select_related(*related, "limit__specification__product"):
        remarks = [
            result.purpose != Result.Purpose.PLANNED and result.get_purpose_display(),
            result.is_calculated and _("Calculated"),
            result.corrects and _("Corrects %(value)s") % {"value": result.corrects.value},
            result.pk in corrected and _("Corrected later"),
            result.pk in invalidated and _("Invalidated in %(number)s") % {"number": invalidated[result.pk]},
            result.pk in withdrawn and _("Withdrawn"),
            result.reason,
        ]
        yield result, [str(each) for each in remarks if each]


def _laboratory(batch: Batch) -> Iterator[Block | None]:
    failures, assessments = _of(LabInvestigation, batch), _of(Assessment, batch)
    yield from result_tables(read_sheets(batch))
    yield heading(_("Inspection cards"))
    yield records_table(
        batch.cards.order_by("pk"),
        {"stage": 2, "verdict": 2, "status": 3, "reviewed_on": 2},
    )
    yield heading(_("Every value as it was entered"))
    yield table(
        {
            _("Test"): 3,
            _("Value"): 1.7,
            _("Verdict on arrival"): 1.8,
            _("Measured"): 2.4,
            _("Entered"): 2.4,
            _("Remarks"): 3,
        },
        (
            [
                Noted(result.test_name, f"{result.card.get_stage_display()}, #{result.replicate}"),
                f"{result.value} {result.unit}",
                value_of(result, "verdict"),
                Noted(result.measured_at, result.analyst),
                Noted(result.entered_at, result.sender.full_name),
                "\n".join(remarks),
            ]
            for result, remarks in _told_results(batch)
        ),
    )
    if failures:
        yield heading(_("Out-of-specification results"))
    for failure in failures:
        yield from _lab_investigation(failure)
    if assessments:
        yield heading(_("Assessments of results"))
        yield records_table(assessments, {"kind": 2, "results": 3, "designated": 3, "reason": 6})


def _lab_investigation(failure: LabInvestigation) -> Iterator[Block | None]:
    yield heading(f"{failure.number}: {failure.test_name}, {failure.card}", 2)
    yield facts_of(
        failure, "reported", "limit__requirement", "status", "opened_at", "investigator", "concluded_on"
    )
    yield facts_of(
        failure, "findings", "laboratory_cause", "retests_planned", "retest_plan", "conclusion", columns=1
    )
    if failure.checklist:
        yield table({checklist.QUESTIONS.label: 5, _("Answer"): 1}, checklist.rows_of(failure))
    if failure.addenda.exists():
        yield records_table(
            failure.addenda.order_by("pk"), {"text": 5, "laboratory_cause": 3, "author": 2, "added_at": 2}
        )
    if failure.retests.exists():
        fields = {"measured_at": 3, "test_name": 3, "value": 2, "verdict": 2, "analyst": 3}
        yield remark(_("Retests:"))
        yield records_table(failure.retests.order_by("pk"), fields)


def _results(batch: Batch) -> Iterator[bytes]:
    return csv_pieces(
        [*(label_of(Result, path) for path in RESULT_FIELDS), _("Remarks")],
        (
            [*(value_of(result, path) for path in RESULT_FIELDS), "; ".join(remarks)]
            for result, remarks in _told_results(batch)
        ),
    )


def _records(batch: Batch) -> list[Record]:
    return [*batch.cards.all(), *_of(LabInvestigation, batch), *_of(Assessment, batch)]


def _files(batch: Batch, printing: Printing) -> Files:
    yield "results.csv", _results(batch)
    for document in IssuedDocument.issued_for(batch).filter(kind=CERTIFICATE.key):
        yield f"certificates/{document.file_name}", document.file.pieces()


def _in_report(case: Nonconformance) -> Iterator[Block | None]:
    for failure in case.lab_investigations.order_by("pk"):
        yield from _lab_investigation(failure)


SECTIONS = [
    PackageSection(20, _laboratory, _records, _files),
    ReportSection(20, _in_report, lambda case: case.lab_investigations.all()),
]
