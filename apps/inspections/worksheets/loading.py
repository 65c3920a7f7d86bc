"""Reading the cards of some batches, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from graphlib import TopologicalSorter

from django.db import connection

from apps.inspections.judging.criteria import Criteria
from apps.inspections.models import InspectionCard, LabInvestigation
from apps.inspections.worksheets.entries import Determination, Entry
from apps.inspections.worksheets.line import Line
from apps.inspections.worksheets.worksheet import Worksheet
from apps.products.models import Batch, Characteristic, Limit, Product, Stage

_RESULTS = """
    SELECT card_id, characteristic_id, determination, purpose, plan_id, unit, value,
        measured_at, sender_id, external_id, source_system, sample, method, analyst, reason, is_calculated,
        id, revision, replicate, reported, verdict, limit_id,
        (SELECT number FROM capa_nonconformance WHERE id = r.nonconformance_id),
        EXISTS (SELECT FROM inspections_labinvestigation_invalidated WHERE result_id = r.id OFFSET 0),
        EXISTS (SELECT FROM inspections_assessment_results WHERE result_id = r.id OFFSET 0),
        (SELECT coalesce(max(id), 0) FROM inspections_assessment WHERE designated_id = r.id)
    FROM unnest(%s::bigint[]) AS card, LATERAL (SELECT * FROM inspections_result WHERE card_id = card OFFSET 0) AS r
    ORDER BY id
"""


class Worksheets:
    """The cards of some batches, with the criteria that judge them. To write, lock the batches first."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self.batches = {batch.pk: batch for batch in batches}
        products = {batch.product_id for batch in self.batches.values()}
        self.characteristics = {row.pk: row for row in Characteristic.objects.filter(product__in=products)}
        self.specified = self._criteria({batch.specification_id for batch in self.batches.values()} - {None})
        """By specification and stage."""
        self.sheets: dict[tuple[int, str], Worksheet] = {}
        self.entries: dict[int, Entry] = {}
        """The stored results, by id."""
        if cards := {card.pk: card for card in InspectionCard.objects.filter(batch__in=self.batches)}:
            self._fill(cards)

    def sheet(self, batch: Batch, stage: str) -> Worksheet:
        """Return a card's worksheet, which is blank if the card does not exist yet."""
        sheet = self.sheets.get((batch.pk, stage))
        if sheet is None:
            required = self.specified.get((batch.specification_id, stage), {})
            sheet = self.sheets[batch.pk, stage] = Worksheet(batch, stage, required)
        return sheet

    def line(self, sheet: Worksheet, characteristic_id: int) -> Line:
        return sheet.lines.get(characteristic_id) or sheet.line(
            sheet.required.get(characteristic_id) or Criteria(self.characteristics[characteristic_id])
        )

    def _criteria(
        self, specifications: Collection[int | None]
    ) -> dict[tuple[int | None, str], dict[int, Criteria]]:
        by_code: dict[tuple[int | None, str], dict[str, Criteria]] = defaultdict(dict)
        for limit in Limit.objects.filter(specification__in=specifications):
            limit.characteristic = characteristic = self.characteristics[limit.characteristic_id]
            by_code[limit.specification_id, limit.stage][characteristic.code.lower()] = Criteria(
                characteristic, limit
            )
        return {key: _inputs_first(tests) for key, tests in by_code.items()}

    def _fill(self, cards: dict[int, InspectionCard]) -> None:
        by_card = {}
        for card in cards.values():
            card.batch = self.batches[card.batch_id]
            by_card[card.pk] = self.sheet(card.batch, card.stage)
            by_card[card.pk].card = card
        with connection.cursor() as cursor:
            cursor.execute(_RESULTS, [list(cards)])
            rows = cursor.fetchall()
        for card_id, characteristic_id, number, purpose, plan_id, unit, text, *rest in rows:
            line = self.line(by_card[card_id], characteristic_id)
            entry = Entry(text, line.criteria.reread(text, unit), *rest)
            if number > len(line.determinations):
                line.determinations.append(Determination(line.criteria, number, purpose, plan_id))
            line.determinations[number - 1].put(entry)
            line.entries.append(entry)
            self.entries[entry.id] = entry
        for entry in self.entries.values():
            if entry.is_invalidated and not entry.is_superseded:
                entry.determination.is_void = True
        investigations = LabInvestigation.objects.filter(card__in=cards).prefetch_related("nonconformance")
        for investigation in investigations.order_by("id"):
            line = self.line(by_card[investigation.card_id], investigation.characteristic_id)
            line.investigations.append(investigation)
            line.determinations[investigation.determination - 1].investigation = investigation
        for sheet in by_card.values():
            sheet.follow_plans()


def _inputs_first(tests: dict[str, Criteria]) -> dict[int, Criteria]:
    needs = {code: criteria.formula.inputs if criteria.formula else () for code, criteria in tests.items()}
    return {tests[code].characteristic_id: tests[code] for code in TopologicalSorter(needs).static_order()}


def read_sheets(batch: Batch, *stages: str) -> list[Worksheet]:
    """Return how these stages of a batch stand; by default all that it needs or has a card for."""
    sheets = Worksheets([batch])
    present = {stage for _owner, stage in [*sheets.specified, *sheets.sheets]}
    found = [sheets.sheet(batch, stage) for stage in stages or [s for s in Stage.values if s in present]]
    for sheet in found:
        sheet.judge()
    return found


def read_sheet(card: InspectionCard) -> Worksheet:
    return read_sheets(card.batch, card.stage)[0]


def usual_stage(batch: Batch) -> str:
    """Return where a result goes when no specification says."""
    return (Stage.INCOMING if batch.product.kind == Product.Kind.MATERIAL else Stage.RELEASE).value
