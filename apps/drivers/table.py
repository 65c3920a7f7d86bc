"""Gather all that is known of some batches into one row each."""

import re
from collections import defaultdict
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing
from datetime import date
from itertools import chain
from math import inf
from statistics import fmean
from typing import Any

from django.db.models import Min, Q, QuerySet
from django.db.models.functions import Coalesce, TruncDate
from django.utils.translation import gettext as _

from apps.drivers.stored import BatchTable, Row
from apps.inspections.models import Assessment, ReportableResult, Result
from apps.products import process_data
from apps.products.labels import BatchLabel
from apps.products.models import Batch, Characteristic, Consumption, ProcessSummary, Product, Stage
from apps.products.summaries import PREFIX
from frame.records.refusals import Refused
from frame.site.fields import fields_of, texts_of
from frame.site.models import SiteField

MOST_BATCHES = 5000
MOST_EXPORTED_VALUES, EMPTY_CELLS_FOR_A_VALUE = 750_000, 5
"""A web process holds the whole table, at some 250 bytes for a value."""
LOT_DEPTH = 3
"""Lots are followed through this many intermediates: granulate, its active ingredient, and what that was made of."""

Fact = tuple[int, str, float | str]
"""A batch's id, a heading and a value."""


def made_in(products: Collection[Product], starts_on: date | None, ends_on: date | None) -> QuerySet[Any]:
    """Return the batches, the latest first. One with no date of manufacture counts as made when first tested."""
    first_tested = TruncDate(Min("cards__reportables__measured_at"))
    batches = Batch.objects.filter(product__in=products).exclude(status=Batch.Status.CANCELLED)
    dated = batches.annotate(made_on=Coalesce("manufactured_on", first_tested))
    period = Q(made_on__gte=starts_on or date.min, made_on__lte=ends_on or date.max)
    return dated.filter(period if starts_on or ends_on else Q()).order_by("-made_on", "-pk")


def result_heading(name: str, unit: str, stage: str) -> str:
    details = [unit, Stage(stage).label.lower() if stage == Stage.IN_PROCESS else ""]
    return f"{name} ({', '.join(filter(None, details))})" if any(details) else name


def gather(
    batches: QuerySet[Any], stages: Collection[str] = tuple(Stage.values), most_values: float = inf
) -> BatchTable:
    """Take batches from `made_in`. Of their own results, only those of `stages` are gathered."""
    found = batches.values_list(
        "pk", "product__code", "number", "made_on", "quantity", "specification__version"
    )
    ordered = sorted(found, key=lambda batch: (batch[3] or date.max, _naturally(batch[2])))
    ids = [batch[0] for batch in ordered]
    values: dict[str, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    with closing(_facts(ordered, stages)) as facts:  # A refusal must not leave a cursor open.
        for count, (pk, heading, value) in enumerate(facts, 1):
            if value != "":
                values[heading][pk].append(value)
            if max(count, len(values) * len(ids) / EMPTY_CELLS_FOR_A_VALUE) > most_values:
                raise Refused(_("These batches have too many values for one file. Choose a shorter period."))
    table = BatchTable(
        rows=[Row(id=b[0], product=b[1], number=b[2], made_on=b[3]) for b in ordered], numbers={}, labels={}
    )
    for heading, by_batch in values.items():
        # A batch that used two lots of a material gets the mean of their results, and both their names.
        if all(isinstance(value, float) for own in by_batch.values() for value in own):
            table.numbers[heading] = [fmean(by_batch[pk]) if pk in by_batch else None for pk in ids]
        else:
            table.labels[heading] = [" + ".join(sorted(set(map(str, by_batch.get(pk, ()))))) for pk in ids]
    return table


def _facts(batches: list[Any], stages: Collection[str]) -> Generator[Fact, None, None]:
    ids = [batch[0] for batch in batches]
    yield from _of_lots(ids)
    yield from _results(ids, stages)
    for source in (_summaries, _stream_figures, _site_fields, _labels, _equipment):
        yield from source(ids)
    yield from ((batch[0], _("Batch size"), batch[4]) for batch in batches)
    yield from (
        (pk, _("Specification"), f"{code} v{version}") for pk, code, *_more, version in batches if version
    )


def _naturally(number: str) -> str:
    """Sort batch 9 before batch 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), number)


def _results(ids: Sequence[int], stages: Collection[str]) -> Iterator[Fact]:
    results = ReportableResult.objects.filter(card__batch__in=ids, card__stage__in=stages).order_by(
        "characteristic"
    )
    rows = results.values_list("card__batch", "card__stage", "characteristic", "number", "text").iterator()
    tests = Characteristic.objects.filter(pk__in=results.values("characteristic")).in_bulk()
    codes = defaultdict(set)
    for test in tests.values():
        codes[test.product_id, test.name].add(test.code)
    for pk, stage, test_id, number, text in rows:
        test = tests[test_id]
        name = test.name if len(codes[test.product_id, test.name]) == 1 else f"{test.name}, {test.code}"
        value = text if test.kind == Characteristic.Kind.CHOICE else number
        if value is not None:
            yield pk, result_heading(name, test.unit, stage), value


def _summaries(ids: Sequence[int]) -> Iterator[Fact]:
    rows = ProcessSummary.objects.filter(batch__in=ids).order_by("pk")
    for pk, name, unit, number, text in rows.values_list(
        "batch", "name", "unit", "number", "text"
    ).iterator():
        yield pk, f"{name} [{unit}]" if unit else name, text if number is None else number


def _stream_figures(ids: Sequence[int]) -> Iterator[Fact]:
    labels: dict[str, str] = {}
    for product in Product.objects.filter(batches__in=ids).distinct():
        labels |= {
            key: label for key, label in process_data.offered(product).items() if not key.startswith(PREFIX)
        }
    for pk, figures in process_data.figures(ids, labels).items() if labels else ():
        yield from ((pk, labels[key], float(value)) for key, value in figures.items())


def _site_fields(ids: Sequence[int]) -> Iterator[Fact]:
    fields = {field.key: field for field in fields_of(Batch)}
    for pk, texts in texts_of(Batch, ids).items():
        for key, text in texts.items():
            yield pk, fields[key].label, float(text) if fields[key].kind == SiteField.Kind.NUMBER else text


def _labels(ids: Sequence[int]) -> Iterator[Fact]:
    for hook in BatchLabel.all():
        yield from ((pk, str(hook.label), label) for pk, label in hook.of(ids).items())


def _equipment(ids: Sequence[int]) -> Iterator[Fact]:
    """Yield the instruments that tested each batch, and the machines that it ran on."""
    results = Result.objects.filter(card__batch__in=ids, corrections=None, invalidations=None)
    named = results.exclude(equipment="").exclude(assessments__kind=Assessment.Kind.WITHDRAWN)
    for pk, test, code in (
        named.values_list("card__batch", "characteristic__name", "equipment").distinct().iterator()
    ):
        yield pk, _("Instrument for %(test)s") % {"test": test}, code.upper()
    machines = Batch.objects.filter(pk__in=ids, spans__stream__equipment__gt="")
    yield from (
        (pk, _("Made on"), code) for pk, code in machines.values_list("pk", "spans__stream__equipment")
    )


def _of_lots(ids: Sequence[int]) -> Iterator[Fact]:
    """Yield each batch's lots, and all that is known of each, under its material's code."""
    went_into: dict[int, set[int]] = defaultdict(set)
    names: dict[int, tuple[str, str]] = {}
    level = {pk: {pk} for pk in ids}
    for _depth in range(LOT_DEPTH):
        uses = Consumption.objects.filter(batch__in=level).order_by("lot__product__code", "lot")
        below: dict[int, set[int]] = defaultdict(set)
        for batch, lot, material, number in uses.values_list(
            "batch", "lot", "lot__product__code", "lot__number"
        ):
            names[lot] = material, number
            below[lot] |= level[batch]
            went_into[lot] |= level[batch]
        level = below
    lots = list(names)
    numbers: list[Fact] = [(lot, _("lot"), number) for lot, (_material, number) in names.items()]
    for lot, heading, value in chain(
        numbers, _results(lots, Stage.values), _summaries(lots), _site_fields(lots), _labels(lots)
    ):
        yield from ((pk, f"{names[lot][0]} {heading}", value) for pk in went_into[lot])
