"""Everything that is recorded about one batch, as the document that leads its package."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from apps.capa.models import Nonconformance
from apps.grading.models import Grade, ReviewerGrade
from apps.inspections.models import Assessment, LabInvestigation, Result
from apps.inspections.worksheets.loading import read_sheets
from apps.products.models import Batch
from apps.records.display import value_of
from apps.records.models import Record
from apps.reviews.documents import nonconformance
from apps.reviews.documents.blocks import Block, Document, Noted, heading, records_table, remark, table
from apps.reviews.documents.certificate import batch_facts, result_tables, subject_of
from apps.reviews.documents.evidence import Evidence
from apps.reviews.models import IssuedDocument
from apps.streams.summaries import FIGURES, numbers_of, of_span

BATCH_FIELDS = {"self": 3, "product__name": 4, "manufactured_on": 1.8, "status": 2, "decided_on": 2.3}


class Story:
    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.cards = batch.cards.order_by("pk")
        self.results = Result.objects.filter(card__batch=batch).order_by("pk")
        self.failures = LabInvestigation.objects.filter(card__batch=batch).order_by("pk")
        self.assessments = Assessment.objects.filter(card__batch=batch).order_by("pk")
        self.grades = Grade.objects.filter(card__batch=batch).order_by("pk")
        self.holds = batch.holds.order_by("pk")
        self.alarms = batch.alarms.select_related("stream", "monitor").order_by("pk")
        self.spans = batch.spans.select_related("stream__running_variable").order_by("stream")
        self.documents = IssuedDocument.issued_for(batch)
        # A lot's nonconformance is linked to the lot alone, and reaches this batch through a hold.
        case_ids = {
            *batch.affected_by.values_list("nonconformance", flat=True),
            *self.holds.filter(record_table=Nonconformance._meta.db_table).values_list(
                "record_id", flat=True
            ),
            *self.alarms.values_list("nonconformance", flat=True),
            *self.grades.values_list("nonconformance", flat=True),
        }
        self.cases = Nonconformance.objects.filter(pk__in=case_ids - {None}).order_by("pk")
        self.records: list[Record] = [
            *(batch, *self.cards, *self.failures, *self.assessments, *self.grades),
            *(*self.holds, *self.alarms, *self.documents),
            *([batch.specification] if batch.specification else []),
            *(record for case in self.cases for record in nonconformance.records_of(case)),
        ]
        self.evidence = Evidence(self.records)

    def document(self) -> Document:
        blocks = [
            batch_facts(self.batch),
            remark(
                _(
                    "The package also holds every result, signature and audit entry and the process data as CSV, a "
                    "report of each nonconformance, the attachments and the issued certificates. SHA256SUMS lists them."
                )
            ),
            *self._genealogy(),
            *result_tables(read_sheets(self.batch)),
            *self._laboratory(),
            *self._process(),
            heading(_("Holds")),
            records_table(self.holds, {"reason": 5, "lot": 2, "placed_at": 2.7, "lifted_at": 2.7}),
            heading(_("Nonconformances")),
            records_table(self.cases, {"number": 2, "title": 5, "risk": 1.7, "status": 2}),
            *self._grades(),
            heading(_("Issued documents")),
            records_table(
                self.documents, {"number": 2, "kind": 2.6, "issued_at": 2.7, "standing": 1.5, "flags": 4}
            ),
            *self.evidence.comments_and_attachments(),
            *self.evidence.signatures(),
        ]
        return Document(IssuedDocument.Kind.PACKAGE.label, subject_of(self.batch), blocks)

    def _genealogy(self) -> Iterator[Block]:
        lots: set[int] = set()
        nearest = {self.batch.pk}
        while nearest := set(Batch.objects.filter(went_into__in=nearest).values_list("pk", flat=True)) - lots:
            lots |= nearest
        later = [batch_id for _lot, batch_id in Batch.descendants([self.batch.pk])]
        for title, ids in (
            (_("Lots in it, and the lots in those"), lots),
            (_("Batches that it went into"), later),
        ):
            yield heading(title)
            yield records_table(Batch.objects.filter(pk__in=ids).order_by("pk"), BATCH_FIELDS)

    def told_results(self) -> Iterator[tuple[Result, list[str]]]:
        """Yield every result with what has become of it."""
        corrected = set(self.results.values_list("corrects", flat=True))
        invalidated = dict(self.failures.values_list("invalidated", "number"))
        related = (
            "card",
            "characteristic",
            "sender",
            "corrects",
            "limit__characteristic",
            "limit__specification",
        )
        for result in self.results.select_related(*related, "limit__specification__product"):
            remarks = [
                result.purpose != Result.Purpose.PLANNED and result.get_purpose_display(),
                result.is_calculated and _("Calculated"),
                result.corrects and _("Corrects %(value)s") % {"value": result.corrects.value},
                result.pk in corrected and _("Corrected later"),
                result.pk in invalidated
                and _("Invalidated in %(number)s") % {"number": invalidated[result.pk]},
                result.reason,
            ]
            yield result, [str(each) for each in remarks if each]

    def _laboratory(self) -> Iterator[Block | None]:
        yield heading(_("Inspection cards"))
        yield records_table(self.cards, {"stage": 2, "verdict": 2, "status": 3, "reviewed_on": 2})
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
                for result, remarks in self.told_results()
            ),
        )
        if self.failures:
            yield heading(_("Out-of-specification results"))
        for failure in self.failures:
            yield from nonconformance.lab_investigation(failure)
        if self.assessments:
            yield heading(_("Assessments of results"))
            yield records_table(self.assessments, {"kind": 2, "results": 3, "designated": 3, "reason": 6})

    def _process(self) -> Iterator[Block]:
        yield heading(_("Process data"))
        if not self.spans:
            yield remark(_("None."))
        for span in self.spans:
            yield heading(span.stream, 2)
            words = _("%(count)d observations. The figures are those of steady running.")
            yield remark(words % {"count": span.count})
            yield table(
                {_("Variable"): 2} | {label.capitalize(): 1 for label in FIGURES.values()},
                (
                    [variable.label, *map(figures.get, FIGURES)]
                    for variable, figures in of_span(span, list(numbers_of([span.stream]))).items()
                ),
            )
        yield heading(_("Alarms"))
        yield records_table(self.alarms, nonconformance.ALARM_FIELDS)

    def _grades(self) -> Iterator[Block]:
        yield heading(_("Grades"))
        columns = {_("Model"): 3, _("Grade"): 3, _("Confidence"): 1.7, _("Graded"): 2.8, _("Current"): 1.2}
        fields = ("version", "prediction", "confidence_text", "graded_at", "is_current", "response")
        rows = ([value_of(grade, name) for name in fields] for grade in self.grades.select_related("version"))
        yield table(columns | {_("What QA did"): 2.4}, rows)
        if by_reviewers := ReviewerGrade.objects.filter(card__batch=self.batch).order_by("pk"):
            yield records_table(by_reviewers, {"grade": 1.5, "given_by": 3, "given_at": 2.7, "reason": 5})
