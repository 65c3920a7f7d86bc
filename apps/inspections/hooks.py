from collections.abc import Iterator
from typing import Any

from apps.capa.models import Action, Nonconformance
from apps.inspections.documents.declared import DOCUMENTS
from apps.inspections.imports.kind import RESULT_FILES
from apps.inspections.imports.withdrawal import WITHDRAWAL
from apps.inspections.models import InspectionCard, LabInvestigation, ReportableResult
from apps.inspections.rechecks import RECHECKS
from apps.products.models import Batch
from frame.registry import register
from frame.workflow.steps import Shows, records_naming


def _on_a_card(pk: int) -> Iterator[Any]:
    yield from records_naming(InspectionCard, pk)
    yield LabInvestigation.objects.filter(card=pk)
    yield list(Batch.objects.filter(cards=pk).values_list("code", "specification", "manufactured_on"))
    yield sorted(ReportableResult.objects.filter(card=pk, is_flagged=True).values_list("characteristic"))


def _on_a_batch(pk: int) -> Iterator[Any]:
    cards = InspectionCard.objects.filter(batch=pk)
    yield cards
    for card in cards.order_by("pk").values_list("pk", flat=True):
        yield from _on_a_card(card)
    yield Nonconformance.objects.filter(affected__batch=pk)
    yield Action.objects.filter(nonconformances__affected__batch=pk)


register(Shows(InspectionCard, _on_a_card), Shows(Batch, _on_a_batch))
register(*DOCUMENTS)
register(RESULT_FILES)
register(*RECHECKS)
register(*WITHDRAWAL)
