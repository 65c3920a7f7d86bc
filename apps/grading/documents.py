"""Predictions in a batch's package."""

from collections.abc import Iterator

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.capa.documents.sections import CasesOfBatch
from apps.grading.models import Grade, ReviewerGrade
from apps.products.documents.package import PackageSection
from apps.products.models import Batch
from frame.printing.blocks import (
    Block,
    heading,
    records_table,
    table,
)
from frame.records.display import value_of


def _of(batch: Batch) -> QuerySet[Grade]:
    return Grade.objects.filter(card__batch=batch).order_by("pk")


def _grades(batch: Batch) -> Iterator[Block]:
    yield heading(_("Predictions"))
    columns = {
        _("Model"): 3,
        _("Prediction"): 3,
        _("Confidence"): 1.7,
        _("Predicted"): 2.8,
        _("Current"): 1.2,
    }
    fields = ("version", "prediction", "confidence_text", "graded_at", "is_current", "response")
    rows = ([value_of(grade, name) for name in fields] for grade in _of(batch).select_related("version"))
    yield table(columns | {_("What QA did"): 2.4}, rows)
    if by_reviewers := ReviewerGrade.objects.filter(card__batch=batch).order_by("pk"):
        yield records_table(by_reviewers, {"grade": 1.5, "given_by": 3, "given_at": 2.7, "reason": 5})


SECTIONS = [
    PackageSection(70, _grades, _of),
    CasesOfBatch(lambda batch: _of(batch).values_list("nonconformance", flat=True)),
]
