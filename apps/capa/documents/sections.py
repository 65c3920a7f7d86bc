"""Nonconformances in a batch's package and in a product's review."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from apps.capa.documents.report import records_of, report
from apps.capa.models import Action, AffectedBatch, EffectivenessCheck, Nonconformance
from apps.products.documents.package import Files, PackageSection
from apps.products.documents.review import Figure, Period, ReviewSection, counts_by
from apps.products.models import Batch
from frame.documents.downloads import file_name
from frame.printing.blocks import (
    Block,
    facts,
    heading,
    listing,
    records_table,
    remark,
)
from frame.printing.pdf import Printing, as_pdf
from frame.printing.progress import through
from frame.records.models import Record
from frame.registry import Hook


@dataclass(frozen=True)
class CasesOfBatch(Hook):
    """Gives the ids of the nonconformances that another app's records of a batch led to."""

    ids: Callable[[Batch], Iterable[int | None]]


def _of_batch(batch: Batch) -> QuerySet[Nonconformance]:
    # A lot's nonconformance is linked to the lot alone, and reaches this batch through a hold.
    holds = batch.holds.filter(record_table=Nonconformance._meta.db_table)
    ids = {
        *batch.affected_by.values_list("nonconformance", flat=True),
        *holds.values_list("record_id", flat=True),
        *(pk for each in CasesOfBatch.all() for pk in each.ids(batch)),
    }
    return Nonconformance.objects.filter(pk__in=list(filter(None, ids))).order_by("pk")


def _in_package(batch: Batch) -> Iterator[Block]:
    yield heading(_("Nonconformances"))
    yield records_table(_of_batch(batch), {"number": 2, "title": 5, "risk": 1.7, "status": 2})


def _records(batch: Batch) -> list[Record]:
    return [record for case in _of_batch(batch) for record in records_of(case)]


def _reports(batch: Batch, printing: Printing) -> Files:
    for place, case in enumerate(through(_of_batch(batch)), 1):
        yield (
            f"nonconformances/{place}-{file_name(case.number)}.pdf",
            [as_pdf(report(case, printing), printing, case)],
        )


def _of_period(period: Period) -> tuple[QuerySet[Any], QuerySet[Any], QuerySet[Any]]:
    """Return the cases, the actions and the checks. Those two include earlier cases' that ended in the period."""
    linked = AffectedBatch.objects.filter(batch__product=period.product, nonconformance=OuterRef("pk"))
    linked = linked.exclude(decision=AffectedBatch.Decision.IN_ERROR)
    of_product = Nonconformance.objects.filter(Q(product=period.product) | Exists(linked))
    of_product = period.fixed("any cases", of_product)
    cases = period.fixed("cases", of_product.filter(period.holds("reported_at")))
    links = Nonconformance.actions.through.objects.filter(nonconformance__in=of_product)
    counts = period.holds("nonconformance__reported_at") | Q(action__done_on__range=period.days)
    actions = Action.objects.filter(pk__in=links.filter(counts).values("action"))
    checked = links.filter(counts | Q(action__effectiveness__decided_on__range=period.days))
    return cases, actions, EffectivenessCheck.objects.filter(action__in=checked.values("action"))


def _figures(period: Period) -> Iterator[Figure]:
    cases, actions, checks = _of_period(period)
    yield Figure("cases", _("Nonconformances"), cases, "status")
    yield Figure("actions", _("Actions"), actions, "status", grows=True)
    yield Figure("checks", _("Effectiveness checks"), checks, "status", grows=True)


def _nonconformances(period: Period) -> Iterator[Block | None]:
    cases, actions, checks = _of_period(period)
    yield heading(_("Nonconformances"))
    counted = cases.exclude(status=Nonconformance.Status.CANCELLED)
    if counted.exists():
        paths = {
            _("By risk"): "risk",
            _("By category"): "category__label",
            _("By root cause"): "root_causes__label",
        }
        tallies = ((label, counts_by(counted, path)) for label, path in paths.items())
        yield facts(
            ((label, "; ".join(f"{k}: {n}" for k, n in counts)) for label, counts in tallies), columns=1
        )
        yield remark(_("Cancelled ones are listed, and left out of these counts."))
    fields = {"number": 2, "title": 4.6, "risk": 1.7, "root_causes": 3, "status": 1.8}
    yield listing(cases, "reported_at", fields)
    yield heading(_("Actions and their effectiveness"))
    fields = {"number": 2.2, "description": 5, "kind": 1.5, "due_on": 1.6, "done_on": 1.6, "status": 1.4}
    yield listing(actions, "pk", fields)
    yield heading(_("Effectiveness checks"), 2)
    yield listing(checks, "pk", {"action": 2.2, "criterion": 4, "ends_on": 1.7, "status": 1.8, "reason": 3.6})


SECTIONS = [
    PackageSection(60, _in_package, _records, _reports),
    ReviewSection(40, _nonconformances, figures=_figures),
]
