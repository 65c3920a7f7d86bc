"""Inputs from the results of a batch, and from those of the lots that it consumed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import BooleanField, Func, Value
from django.utils.translation import gettext as _

from apps.grading.inputs.columns import CARD, LOT, Column, Input
from apps.inspections.judging.values import BELOW, read_number
from apps.inspections.models import InspectionCard, ReportableResult
from apps.products.models import Characteristic, Consumption, Limit, Product, Specification, Stage
from frame.records.refusals import Refused


def tests_of(products: Sequence[int]) -> list[tuple[Characteristic, str]]:
    """Return each characteristic with each stage at which batches get it, by product and in stage order."""
    tests = Characteristic.objects.filter(product__in=products).select_related("product").in_bulk()
    limits = Limit.objects.filter(characteristic__in=tests).exclude(
        specification__status=Specification.Status.CANCELLED
    )
    pairs = set(limits.values_list("characteristic", "stage"))
    # History may bring results that no specification names.
    unspecified = ReportableResult.objects.filter(characteristic__in=tests.keys() - {pk for pk, _s in pairs})
    pairs |= set(unspecified.values_list("characteristic", "card__stage").distinct())
    return sorted(
        ((tests[pk], stage) for pk, stage in pairs if stage in Stage.values),
        key=lambda pair: (pair[0].product.code, Stage.values.index(pair[1]), pair[0].pk),
    )


def card_inputs(product: Product) -> Iterator[Input]:
    for test, stage in tests_of([product.pk]):
        group = _("%(stage)s results") % {"stage": Stage(stage).label}
        yield Input(f"{stage}:{test.code}", group, Column(CARD, _name(test), test.pk, stage), test.options)


def lot_inputs(product: Product) -> Iterator[Input]:
    used = Consumption.objects.filter(batch__product=product).values_list("lot__product", flat=True)
    for test, stage in tests_of(list(used.distinct())):
        material = test.product
        group = _("Lots of %(material)s, %(stage)s") % {
            "material": material,
            "stage": Stage(stage).label.lower(),
        }
        column = Column(LOT, f"{material.code}: {_name(test)}", test.pk, stage)
        yield Input(f"{LOT}:{material.code}:{stage}:{test.code}", group, column, test.options)


def _name(test: Characteristic) -> str:
    return f"{test.name} ({test.unit})" if test.unit else test.name


def answers_in(text: str, options: Sequence[str]) -> list[str]:
    """Return the answer of each replicate in a choice's reportable result. None, if one is not an option."""
    spelled = {option.strip().casefold(): option for option in options}
    given = [text.casefold()] if text.casefold() in spelled else text.casefold().split(", ")
    return [spelled[one] for one in given] if all(one in spelled for one in given) else []


def read_cards(columns: Sequence[Column], batches: np.ndarray) -> np.ndarray:
    """Return a row for each of the sorted batch ids. A below-limit value counts as its limit says."""
    values = np.full((len(batches), len(columns)), np.nan)
    for stage in {column.stage for column in columns}:
        places = defaultdict(list)
        for place, column in enumerate(columns):
            if column.stage == stage:
                places[int(column.of)].append(place)
        # Joined here: just after an import Postgres takes both sides for tiny, and compares every pair of rows.
        found = InspectionCard.objects.filter(_among("batch", batches), stage=stage).order_by("pk")
        cards, owners = _pairs(found.values_list("pk", "batch"))
        rows = np.searchsorted(batches, owners)
        results = ReportableResult.objects.filter(_among("card", cards), characteristic__in=places)

        numeric = results.exclude(number=None).values_list("characteristic")
        for test, ids, numbers in numeric.annotate(ids=ArrayAgg("card"), numbers=ArrayAgg("number")):
            for place in places[test]:
                values[rows[np.searchsorted(cards, ids)], place] = numbers

        about = ("characteristic", "text", "characteristic__options", "characteristic__unit")
        texts = results.filter(number=None).values_list(*about)
        for test, text, options, unit, ids in texts.annotate(ids=ArrayAgg("card")):
            for place in places[test]:
                answer = columns[place].answer
                is_given = [one == answer for one in answers_in(text, options)]
                if numbers := _numbers_in(text, unit) if answer is None else is_given:
                    values[rows[np.searchsorted(cards, ids)], place] = np.mean(numbers)
    return values


def _among(field: str, ids: np.ndarray) -> Func:
    """Like `__in`, with one parameter: writing 100,000 of them takes longer than the query."""
    array = Value("{" + ",".join(map(str, ids.tolist())) + "}")
    template = "%(expressions)s::bigint[])"
    return Func(field, array, arg_joiner=" = ANY (", template=template, output_field=BooleanField())


def _pairs(ids: Iterable[tuple[int, int]]) -> tuple[np.ndarray, np.ndarray]:
    table = np.array(list(ids), dtype=np.int64).reshape(-1, 2)
    return table[:, 0], table[:, 1]


def _numbers_in(text: str, unit: str) -> list[float]:
    """Read a result that trends leave out, such as “>2.0” or an “ND” with no limit of detection.

    Taken as missing, an extreme value would pass for a usual one.
    """
    try:
        read = [read_number(each, unit, None, None) for each in text.split(", ")]
    except Refused:
        return []
    return [float(each.number or 0) for each in read if each.number is not None or each.sign in BELOW]


def read_lots(columns: Sequence[Column], batches: np.ndarray) -> np.ndarray:
    """Where a batch consumed several lots of one material, take the mean of those that have the result."""
    links = Consumption.objects.filter(_among("batch", batches)).order_by("lot")
    users, used = _pairs(links.values_list("batch", "lot"))
    lots, lot_rows = np.unique(used, return_inverse=True)
    rows = np.searchsorted(batches, users)
    values = np.full((len(batches), len(columns)), np.nan)
    for place, of_lots in enumerate(read_cards(columns, lots).T):
        found = of_lots[lot_rows]
        known = ~np.isnan(found)
        counts = np.bincount(rows[known], minlength=len(batches))
        sums = np.bincount(rows[known], found[known], len(batches))
        np.divide(sums, counts, out=values[:, place], where=counts > 0)
    return values
