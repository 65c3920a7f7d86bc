"""What helps at triage: the advisor's opinion, and other complaints on the same batch or lot."""

from typing import Any

from django.db.models import QuerySet

from apps.complaints.models import Complaint, TriageAdvice
from qms import sdk

CITED = 5


def _question(complaint: Complaint) -> dict[str, Any]:
    product = complaint.product and complaint.product.code
    return {"title": complaint.title, "description": complaint.description, "product": product}


def awaiting_advice() -> QuerySet[Complaint]:
    return Complaint.objects.filter(status=Complaint.Status.RECEIVED, source_system="").select_related(
        "product"
    )


def advice_on(complaint: Complaint) -> QuerySet[TriageAdvice]:
    """Return the advice on its present wording, newest first."""
    asked = sdk.digest_of(sdk.canonical(_question(complaint)))
    return TriageAdvice.objects.filter(complaint=complaint, question=asked).order_by("-pk")


def advise(complaint: Complaint) -> None:
    """Ask the approved advisor, once for each version and wording. It is told nothing of the complainant."""
    version = sdk.Advisor.version_in_use()
    if version is None or advice_on(complaint).filter(version=version).exists():
        return
    question = _question(complaint)
    targets = sdk.advice_on_words(version, **question).targets
    answers = {
        name: {
            "label": label,
            "confidence": dict(answer.ranked).get(label),
            "cases": [each.id for each in answer.neighbours[:CITED]],
        }
        for name in ("category", "risk")
        if (answer := targets.get(name))
        for label in answer.recommended[:1] or [""]
    }
    with sdk.acting(sdk.system_user("advisor")):
        asked = sdk.digest_of(sdk.canonical(question))
        TriageAdvice.objects.create(complaint=complaint, version=version, question=asked, answers=answers)


def related_batches(batch: int) -> dict[Any, int]:
    """Return the batch and all that share a lot with it at any remove, each with the nearest such lot."""
    lots, newest = [batch], [batch]
    while newest:
        used = sdk.Consumption.objects.filter(batch__in=newest).exclude(lot__in=lots)
        lots += (newest := list(used.values_list("lot", flat=True).distinct()))
    pairs = sorted(
        [*((lot, lot) for lot in lots), *sdk.Batch.descendants(lots)], key=lambda pair: -lots.index(pair[0])
    )
    return {related: lot for lot, related in pairs}
