"""Proposing that a case repeats an earlier one. A worker does it, and nothing here changes a case."""

import time
from datetime import timedelta
from typing import Any

from django.db import models
from django.db.models import Exists, Max, OuterRef, Q, Value
from django.db.models.functions import MD5, Concat

from apps.capa.models import Comparison, Nonconformance
from apps.capa.models.nonconformance import STAGES
from apps.capa.rules import rules_for
from apps.capa.search import LIKELY_DUPLICATE, Likeness, Similar
from frame.records.background import only_one

WITHIN = timedelta(days=365)
SECONDS_AT_ONCE = 1
"""A large import is compared a little at a time, so that the worker's other jobs do not wait."""
MOST_AT_ONCE = 200
COMPARED = MD5(
    Concat(
        *("title", "description", "equipment", "product", Value("/"), "area"), output_field=models.TextField()
    )
)


def compare_new_cases(seconds: float = SECONDS_AT_ONCE) -> None:
    """Compare some of the cases that await it, the latest reported first."""
    with only_one("repeats") as is_ours:
        if not is_ours:
            return
        _forget_outdated()
        cases = _counted().filter(Comparison.is_awaited()).annotate(text_key=COMPARED).defer("terms")
        awaited = list(cases.order_by("-reported_at")[:MOST_AT_ONCE])
        end = time.monotonic() + seconds
        for case in awaited:
            _compare(case)
            if time.monotonic() > end:
                break


def _counted() -> models.QuerySet[Nonconformance]:
    return Nonconformance.objects.exclude(status=Nonconformance.Status.CANCELLED)


def _forget_outdated() -> None:
    """Drop what was found for a report that has been corrected, or that names a case which no longer counts."""
    now = Nonconformance.still_open().annotate(text_key=COMPARED)
    same = Comparison.objects.filter(case_id=OuterRef("pk"))
    corrected = now.filter(Exists(same.exclude(text_key=OuterRef("text_key")))).values_list("pk", flat=True)
    if ids := list(corrected):
        Comparison.objects.filter(Q(case_id__in=ids) | Q(earlier_id__in=ids)).delete()
    is_gone = ~Exists(_counted().filter(pk=OuterRef("earlier_id")))
    Comparison.objects.filter(is_gone, earlier_id__isnull=False).delete()


def _compare(case: Any) -> None:
    newest, at = Nonconformance.objects.aggregate(id=Max("pk"))["id"] or case.pk, case.reported_at
    is_earlier = Q(reported_at__lt=at) | Q(reported_at=at, pk__lt=case.pk)
    near = _comparable(case).filter(reported_at__range=(at - WITHIN, at + WITHIN))
    # History that is imported late can be what a case repeats that was compared before it came.
    unaware = Comparison.objects.filter(newest_id__lt=case.pk)
    if (later := near.filter(~is_earlier, status__in=STAGES, pk__in=unaware.values("case_id"))).exists():
        for each in _likely(case, later):
            weaker = unaware.filter(case_id=each.case.pk, similarity__lt=each.similarity)
            weaker.update(earlier_id=case.pk, similarity=each.similarity)
    found = Comparison(case_id=case.pk, text_key=case.text_key, newest_id=newest)
    # A proposal is for whoever investigates. Nobody would answer one for each closed case of an imported log.
    for each in _likely(case, near.filter(is_earlier))[:1] if case.is_open else ():
        found.earlier_id, found.similarity = each.case.pk, each.similarity
    found.save()


def _comparable(case: Nonconformance) -> models.QuerySet[Nonconformance]:
    """Return the cases that name its product, its area or its equipment. Like words alone make no repeat."""
    named = {"product": case.product_id, "area": case.area_id, "equipment__iexact": case.equipment}
    shared = [Q(**{name: value}) for name, value in named.items() if value]
    cases = Nonconformance.objects.filter(Q(pk__in=[]) | Q(*shared, _connector=Q.OR))
    reported = Nonconformance.Origin.REPORTED
    if case.origin == reported:
        return cases
    return cases.filter(Q(origin=reported) | rules_for(case).same_subject(case))


def _likely(case: Nonconformance, others: models.QuerySet[Nonconformance]) -> list[Similar]:
    return [each for each in Likeness.to(case).search(others) if each.similarity >= LIKELY_DUPLICATE]
