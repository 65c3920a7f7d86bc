"""Results leaving with a withdrawn import."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from apps.inspections.models import InspectionCard, ReportableResult, Result, Sample, TrendPoint
from apps.inspections.worksheets.loading import Worksheets
from apps.inspections.worksheets.storing import store
from apps.products import trends
from apps.products.models import Batch, Characteristic
from frame.imports.giving_way import wanted
from frame.imports.leaving import MOST_NAMED, Leaving, OnWithdrawal, Shared

BATCHES_AT_ONCE = 250


def _busy() -> Iterator[QuerySet[Any]]:
    yield Batch.objects.filter(pk__in=Batch.with_ancestors(wanted(Batch)))
    yield Sample.objects.filter(pk__in=wanted(Sample))
    yield InspectionCard.objects.filter(sample__in=wanted(Sample))


def _prepare(leaving: Leaving) -> None:
    cards = leaving.reached(InspectionCard)
    Sample.lock_all(cards.exclude(sample=None).values_list("sample", flat=True))
    Batch.lock_all(leaving.reached(Batch).values_list("pk", flat=True))
    results = leaving.rows(Result)
    leaving.reach(Sample.objects.filter(cards__in=cards))
    # A calculated test goes with its inputs, and is worked out again from those that stay.
    of_its_tests = Exists(results.filter(card=OuterRef("card"), characteristic=OuterRef("characteristic")))
    for derived in (ReportableResult, TrendPoint):
        derived.objects.filter(
            of_its_tests | Q(card__in=leaving.rows(InspectionCard)), card__in=cards
        ).delete()
    leaving.reach(Characteristic.objects.filter(pk__in=results.values("characteristic")))


def _later_results(leaving: Leaving) -> Iterator[str]:
    """A result takes its place, as a replicate or a retest, from those before it."""
    results = leaving.rows(Result)
    before = results.filter(card=OuterRef("card"), pk__lt=OuterRef("pk"))
    follows = Exists(before.filter(characteristic=OuterRef("characteristic"))) | Q(
        Exists(before), is_calculated=True
    )
    later = Result.objects.filter(follows, card__in=leaving.reached(InspectionCard)).exclude(pk__in=results)
    for result in later[:MOST_NAMED]:
        cause = _(
            "“%(result)s” on %(card)s came later and builds on it. Withdraw its import first, or correct the values."
        )
        yield cause % {"result": result, "card": result.card}


def _judge_again(leaving: Leaving) -> None:
    for model in (Batch, Sample):
        tested = model.objects.filter(cards__in=leaving.reached(InspectionCard))
        ids = sorted(set(tested.values_list("pk", flat=True)))
        for start in range(0, len(ids), BATCHES_AT_ONCE):
            some = model.objects.filter(pk__in=ids[start : start + BATCHES_AT_ONCE]).select_related("product")
            store(leaving.user, list(Worksheets(some).sheets.values()))
    if tests := set(leaving.reached(Characteristic).values_list("pk", flat=True)):
        trends.NewValues.tell(tests)


WITHDRAWAL = (
    Shared(InspectionCard, is_derived=True),
    OnWithdrawal(prepare=_prepare, obstacles=_later_results, finish=_judge_again, busy=_busy),
)
