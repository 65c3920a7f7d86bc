"""Carrying a study out, on the worker."""

from statistics import fmean
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext as _

import analytics
from analytics.contract import UnusableData
from apps.drivers.models import Study
from apps.drivers.stored import BatchTable, Outcome
from apps.drivers.table import gather, made_in, result_heading
from apps.inspections.models import ReportableResult
from apps.inspections.trends import has_failed
from apps.products.models import Batch, Stage
from frame.records.acting import snapshot
from frame.records.models import StoredFile

MOST_STUDIED = 2000


def carry_out(pk: int) -> None:
    Study.perform(pk, _work_out, _store)


def _store(study: Study, outcome: Outcome) -> None:
    study.file = StoredFile.store(outcome.model_dump_json().encode())
    study.summary = outcome.findings.summary


def _work_out(study: Study) -> Outcome:
    test, notes = study.characteristic, []
    products = [test.product, *study.other_products.all()]
    results = ReportableResult.objects.filter(
        characteristic__product__in=products,
        characteristic__code__iexact=test.code,
        characteristic__unit=test.unit,
        card__stage=study.stage,
        number__isnull=False,
    )
    with snapshot():
        # The batch in question may have no result to count, as when its test is still under investigation.
        tested = Q(Exists(results.filter(card__batch=OuterRef("pk")))) | Q(pk=study.batch_id)
        batches = made_in(products, study.starts_on, study.ends_on).filter(tested)
        if (count := batches.count()) > MOST_STUDIED:
            words = _(
                "Only the latest %(most)d of %(count)d batches were studied. Choose a period to see others."
            )
            notes.append(words % {"most": MOST_STUDIED, "count": count})
        table = gather(batches[:MOST_STUDIED], _stages_before(study))
        own = results.filter(card__batch__in=[row.id for row in table.rows])
        values: dict[int, list[Any]] = {}
        for pk, number in own.values_list("card__batch", "number"):
            values.setdefault(pk, []).append(number)
        failed = set(own.filter(has_failed()).values_list("card__batch", flat=True))
        rejected = set(
            own.filter(card__batch__status=Batch.Status.REJECTED).values_list("card__batch", flat=True)
        )
        # Products may call the one test by different names, and under none of them is it its own factor.
        names = set(own.values_list("characteristic__name", flat=True)) | {test.name}
    for name in (*names, *(f"{name}, {test.code}" for name in names)):
        table.numbers.pop(result_heading(name, test.unit, study.stage), None)

    result = [fmean(values[row.id]) if row.id in values else None for row in table.rows]
    factors = {
        "numeric": table.numbers,
        "categorical": table.labels,
        "products": [row.product for row in table.rows],
    }
    findings = analytics.find_drivers(result, **factors)
    comparison = None
    if study.batch_id:
        try:
            is_good = [row.id in values and row.id not in failed | rejected for row in table.rows]
            comparison = analytics.compare_batch(_place_of(study.batch_id, table), is_good, **factors)
        except UnusableData as error:
            notes.append(_("%(batch)s was not compared. %(why)s") % {"batch": study.batch, "why": error})
    if absent := sorted({each.code for each in products} - {row.product for row in table.rows}):
        notes.append(
            _("No result in this unit was found for: %(products)s.") % {"products": ", ".join(absent)}
        )
    heading = result_heading(test.name, test.unit, study.stage)
    table.numbers = {heading: result} | table.numbers
    places = [place for place, row in enumerate(table.rows) if row.id in failed]
    return Outcome(
        table=table, result=heading, failed=places, findings=findings, comparison=comparison, notes=notes
    )


def _stages_before(study: Study) -> list[str]:
    return list(Stage.values[: Stage.values.index(study.stage) + study.with_same_stage])


def _place_of(batch_id: int, table: BatchTable) -> int:
    for place, row in enumerate(table.rows):
        if row.id == batch_id:
            return place
    raise UnusableData(_("It is not among the batches that were studied."))
