"""Reading the cards of some batches or samples, in a fixed number of queries."""

from collections.abc import Iterable

from django.db.models import prefetch_related_objects

from apps.inspections.judging.counts import Lot, LotSizes
from apps.inspections.judging.criteria import Criteria
from apps.inspections.models import InspectionCard, LabInvestigation, Sample
from apps.inspections.worksheets.entries import WITHDRAWN, Entry
from apps.inspections.worksheets.line import Line
from apps.inspections.worksheets.standards import standards_of
from apps.inspections.worksheets.worksheet import Worksheet
from apps.products.models import Batch, Product, Stage
from apps.products.models.specification import SAMPLE, STAGES_AND_SAMPLE
from frame.records.tables import records_with, select
from frame.workflow.conditions import shared

_RESULTS = """
    SELECT card_id, characteristic_id, determination, purpose, plan_id, unit, value,
        measured_at, sender_id, external_id, source_system, sample, method, analyst, equipment, reason, is_calculated,
        id, revision, replicate, reported, verdict, limit_id,
        (SELECT number FROM capa_nonconformance WHERE id = r.nonconformance_id),
        EXISTS (SELECT FROM inspections_labinvestigation_invalidated WHERE result_id = r.id OFFSET 0),
        entered_at,
        ARRAY(
            SELECT (SELECT kind::text FROM inspections_assessment WHERE id = assessment_id)
            FROM inspections_assessment_results WHERE result_id = r.id
        ),
        (SELECT coalesce(max(id), 0) FROM inspections_assessment WHERE designated_id = r.id)
    FROM unnest(%s::bigint[]) AS card, LATERAL (SELECT * FROM inspections_result WHERE card_id = card OFFSET 0) AS r
    ORDER BY id
"""


class Worksheets:
    """The cards of some batches, or of some samples, with the criteria that judge them. To write, lock those first."""

    def __init__(self, subjects: Iterable[Batch | Sample]) -> None:
        self.subjects = {subject.pk: subject for subject in subjects}
        self.link = "sample" if isinstance(next(iter(self.subjects.values()), None), Sample) else "batch"
        self.standards = standards_of(self.subjects.values())
        self.lots: dict[int, Lot] = {}
        if sampled := [pk for pk, standard in self.standards.items() if standard.is_sampled]:
            self.lots = {pk: lot for sizes in LotSizes.all() for pk, lot in sizes.of(sampled).items()}
        self.sheets: dict[tuple[int, str], Worksheet] = {}
        self.entries: dict[int, Entry] = {}
        """The stored results, by id."""
        if cards := records_with(InspectionCard, f"{self.link}_id", self.subjects):
            self._fill(cards)

    def sheet(self, subject: Batch | Sample, stage: str) -> Worksheet:
        """Return a card's worksheet, which is blank if the card does not exist yet."""
        sheet = self.sheets.get((subject.id, stage))
        if sheet is None:
            required = self.standards[subject.id].tests(stage, self.lots.get(subject.id))
            sheet = self.sheets[subject.id, stage] = Worksheet(subject, stage, required)
        return sheet

    def line(self, sheet: Worksheet, characteristic_id: int) -> Line:
        return sheet.lines.get(characteristic_id) or sheet.line(
            sheet.required.get(characteristic_id)
            or Criteria(self.standards[sheet.subject.id].characteristics[characteristic_id])
        )

    def close(self) -> None:
        """Entries and determinations point at each other. Parted, they are freed without a search for cycles."""
        for sheet in self.sheets.values():
            for line in sheet.lines.values():
                for determination in line.determinations:
                    determination.current.clear()

    def _fill(self, cards: dict[int, InspectionCard]) -> None:
        by_card = {}
        for card in cards.values():
            subject = self.subjects[card.batch_id or card.sample_id or 0]
            setattr(card, self.link, subject)
            by_card[card.pk] = self.sheet(subject, card.stage)
            by_card[card.pk].card = card
        for card_id, characteristic_id, number, purpose, plan_id, unit, text, *rest in select(
            _RESULTS, list(cards)
        ):
            line = self.line(by_card[card_id], characteristic_id)
            entry = Entry(text, line.criteria.reread(text, unit), *rest)
            if number > len(line.determinations):
                line.begin(purpose, plan_id)
            line.take(entry, line.determinations[number - 1])
            if by_card[card_id].subject.status == Batch.Status.CANCELLED:
                entry.determination.is_void = True
            self.entries[entry.id] = entry
        for entry in self.entries.values():
            if (entry.is_invalidated or WITHDRAWN in entry.assessments) and not entry.is_superseded:
                entry.determination.is_void = True
        investigations = records_with(LabInvestigation, "card_id", cards).values()
        prefetch_related_objects(list(investigations), "nonconformance")
        for investigation in investigations:
            line = self.line(by_card[investigation.card_id], investigation.characteristic_id)
            line.investigations.append(investigation)
            line.determinations[investigation.determination - 1].investigation = investigation
        for sheet in by_card.values():
            sheet.follow_plans()


def read_sheets(subject: Batch | Sample, *stages: str) -> list[Worksheet]:
    """Return how these stages of a batch or sample stand; by default all that it needs or has a card for."""
    sheets = Worksheets([subject])
    present = {*sheets.standards[subject.id].stages, *(stage for _batch, stage in sheets.sheets)}
    found = [
        sheets.sheet(subject, stage)
        for stage in stages or [s for s, _label in STAGES_AND_SAMPLE if s in present]
    ]
    for sheet in found:
        sheet.judge()
    return found


def read_sheet(card: InspectionCard) -> Worksheet:
    return read_sheets(card.subject, card.stage)[0]


# For the conditions and panels of a card or a batch. A service that has written reads them again.
sheet_of, sheets_of = shared(read_sheet), shared(read_sheets)


def usual_stage(subject: Batch | Sample) -> str:
    """Return where a result goes when no specification says."""
    if isinstance(subject, Sample):
        return SAMPLE
    return (Stage.INCOMING if subject.product.kind == Product.Kind.MATERIAL else Stage.RELEASE).value
