"""Inputs from the results of a batch, and from those of the lots that it consumed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from django.contrib.postgres.aggregates import ArrayAgg
from django.utils.translation import gettext as _

from apps.grading.inputs.columns import CARD, LOT, Column, Input, among
from apps.inspections.judging.values import read_number
from apps.inspections.models import ReportableResult
from apps.products.models import Characteristic, Consumption, Limit, Product, Specification, Stage
from apps.records.refusals import Refused


def tests_of(products: Sequence[int]) -> list[tuple[Characteristic, str]]:
    """Return each characteristic with each stage at which it is tested, by product and in the order of stages."""
    tests = Characteristic.objects.filter(product__in=products).select_related("product").in_bulk()
    limits = Limit.objects.filter(characteristic__in=tests).exclude(
        specification__status=Specification.Status.CANCELLED
    )
    pairs = set(limits.values_list("characteristic", "stage"))
    # History may bring results that no specification names.
    unspecified = ReportableResult.objects.filter(characteristic__in=tests.keys() - {pk for pk, _s in pairs})
    pairs |= set(unspecified.values_list("characteristic", "card__stage").distinct())
    return sorted(
        ((tests[pk], stage) for pk, stage in pairs),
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
    places = defaultdict(list)
    for place, column in enumerate(columns):
        places[column.of, column.stage].append(place)
    results = ReportableResult.objects.filter(
        card__batch__in=among(batches.tolist()), characteristic__in={column.of for column in columns}
    )
    test, of_batches = ("characteristic", "card__stage"), ArrayAgg("card__batch")

    numeric = results.exclude(number=None).values_list(*test)
    for pk, stage, ids, numbers in numeric.annotate(ids=of_batches, numbers=ArrayAgg("number")):
        for place in places[pk, stage]:
            values[np.searchsorted(batches, ids), place] = numbers

    about = ("text", "characteristic__options", "characteristic__unit")
    texts = results.filter(number=None).values_list(*test, *about)
    for pk, stage, text, options, unit, ids in texts.annotate(ids=of_batches):
        for place in places[pk, stage]:
            answer = columns[place].answer
            numbers = (
                _bounds(text, unit)
                if answer is None
                else [one == answer for one in answers_in(text, options)]
            )
            if numbers:
                values[np.searchsorted(batches, ids), place] = np.mean(numbers)
    return values


def _bounds(text: str, unit: str) -> list[float]:
    """Count “>2.0” as 2.0, and an “ND” with no limit of detection as 0: as missing, both would pass for usual."""
    try:
        read = [read_number(each, unit, None, None) for each in text.split(", ")]
    except Refused:
        return []
    return [float(each.number or 0) for each in read] if any(each.sign for each in read) else []


def read_lots(columns: Sequence[Column], batches: np.ndarray) -> np.ndarray:
    """Where a batch consumed several lots of one material, take the mean of those that have the result."""
    links = Consumption.objects.filter(batch__in=among(batches.tolist())).order_by("lot")
    users, used = np.array(links.values_list("batch", "lot"), dtype=np.int64).reshape(-1, 2).T
    lots, lot_rows = np.unique(used, return_inverse=True)
    rows, values = np.searchsorted(batches, users), np.full((len(batches), len(columns)), np.nan)
    for place, of_lots in enumerate(read_cards(columns, lots).T):
        found = of_lots[lot_rows]
        known = ~np.isnan(found)
        counts = np.bincount(rows[known], minlength=len(batches))
        sums = np.bincount(rows[known], found[known], len(batches))
        np.divide(sums, counts, out=values[:, place], where=counts > 0)
    return values
