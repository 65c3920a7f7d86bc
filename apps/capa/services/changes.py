"""What every change to a nonconformance shares."""

from collections.abc import Iterable
from typing import Any

from django.utils.translation import gettext as _

from apps.capa.models import Nonconformance
from apps.capa.terms import as_vector
from apps.products.models import Batch
from frame.records.acting import save
from frame.records.refusals import Refused
from frame.workflow.workflows import Workflow

SEARCHED = (
    "number",
    "title",
    "description",
    "immediate_action",
    "assessment",
    "evidence",
    "product",
    "equipment",
    "category",
)


def search_terms(case: Nonconformance, batches: Iterable[Batch]) -> str:
    texts = [getattr(case, name) for name in SEARCHED]
    return as_vector([*texts, *case.imported_details.values(), *(batch.number for batch in batches)])


def change(case: Nonconformance, **values: Any) -> Nonconformance:
    """Save a locked case, and keep it searchable."""
    for name, value in values.items():
        setattr(case, name, value)
    return save(case, terms=search_terms(case, Batch.objects.filter(affected_by__nonconformance=case)))


def rewritten(record: Any, texts: dict[str, str]) -> dict[str, Any]:
    """Keep the texts that differ from the record's. A browser's own line ends are no change, and make no author."""
    return {
        name: text
        for name, text in texts.items()
        if text.strip().splitlines() != getattr(record, name).strip().splitlines()
    }


def announce(cases: Iterable[Nonconformance], previous: str | None) -> None:
    """Tell other systems of cases that were opened or moved by another record's step."""
    workflow: Any = Workflow.find(Nonconformance)
    workflow.announce(cases, previous)


def require_text(**texts: str) -> None:
    if missing := {name: _("This must be filled in.") for name, text in texts.items() if not text.strip()}:
        raise Refused(missing)
