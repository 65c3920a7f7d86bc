"""Process data and alarms in a batch's package, a nonconformance's report and a product's review."""

import math
from collections.abc import Iterator
from typing import Any

from django.db.models import BigIntegerField, Func, Q, QuerySet
from django.db.models.functions import Cast, Coalesce
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.capa.documents.report import ReportSection
from apps.capa.documents.sections import CasesOfBatch
from apps.capa.models import Nonconformance
from apps.products.documents.package import PACKAGE, Files, PackageSection
from apps.products.documents.review import Figure, Period, ReviewSection
from apps.products.models import Batch
from apps.streams.models import Alarm, BatchSpan, Observation, Variable
from apps.streams.summaries import FIGURES, numbers_of, of_span
from frame.documents.downloads import file_name
from frame.documents.types import UnauditedRows
from frame.pages.exports import csv_pieces
from frame.printing.blocks import (
    Block,
    heading,
    listing,
    records_table,
    remark,
    table,
)
from frame.printing.pdf import Printing

ALARM_FIELDS = {"self": 1.4, "started_at": 2.7, "source": 2, "finding": 3.5, "status": 1.8, "response": 3}


def _listed(alarms: QuerySet[Alarm]) -> QuerySet[Alarm]:
    return alarms.select_related("stream", "monitor").order_by("pk")


def _spans(batch: Batch) -> QuerySet[BatchSpan]:
    return batch.spans.select_related("stream__running_variable").order_by("stream")


def _process(batch: Batch) -> Iterator[Block]:
    yield heading(_("Process data"))
    if not (spans := _spans(batch)):
        yield remark(_("None."))
    for span in spans:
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
    yield records_table(_listed(batch.alarms.all()), ALARM_FIELDS)


def _files(batch: Batch, printing: Printing) -> Files:
    for span in _spans(batch):
        yield f"process-data/{file_name(span.stream.code)}.csv", _observations(span)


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


def _observation_count(batch_id: Any) -> Any:
    total = Coalesce(Func("count", function="sum"), 0, output_field=BigIntegerField())
    return BatchSpan.objects.filter(batch=batch_id).values_list(Cast(total, BigIntegerField()), flat=True)


def _in_report(case: Nonconformance) -> Iterator[Block]:
    if case.alarms.exists():
        yield heading(_("Process alarms"), 2)
        yield records_table(_listed(case.alarms.all()), ALARM_FIELDS)


def _of_period(period: Period) -> QuerySet[Alarm]:
    return Alarm.objects.filter(
        period.holds("started_at"),
        Q(stream__product=period.product)
        | Q(monitor__characteristic__product=period.product)
        | Q(pk__in=Alarm.objects.filter(batches__product=period.product)),
    )


def _in_review(period: Period) -> Iterator[Block]:
    yield heading(_("Process alarms"))
    yield listing(_listed(_of_period(period)), "started_at", ALARM_FIELDS)


SECTIONS = [
    PackageSection(30, _process, lambda batch: batch.alarms.all(), _files),
    UnauditedRows("observations", PACKAGE, _observation_count),
    CasesOfBatch(lambda batch: batch.alarms.values_list("nonconformance", flat=True)),
    ReportSection(10, _in_report, lambda case: case.alarms.all()),
    ReviewSection(
        50, _in_review, figures=lambda period: [Figure("alarms", _("Alarms"), _of_period(period), "status")]
    ),
]
