"""The lots that the batches of a history consumed, and those lots' own results."""

from datetime import datetime, time
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.inspections.imports.batches import checked_batch, products_named
from apps.inspections.imports.columns import LOT, LOT_TEST, Tests, targets_in
from apps.inspections.imports.spool import RowsByBatch
from apps.inspections.models import Result
from apps.products.imports.counts import BATCHES_ADDED
from apps.products.models import Batch, Consumption
from apps.products.services.batches import register_batches
from frame.imports.kinds import Job, Row
from frame.records.refusals import Refused

MOST_NAMED = 10
Place = tuple[int, str]


def lots_in(job: Job, row: Row, columns: dict[int, Any]) -> list[tuple[str, str, str]]:
    """Return the column, the material and the number of each lot that a row names."""
    listed = [name.partition(":") for name in (row.values.get("lots") or "").split("|") if name.strip()]
    lots = [("lots", material.strip().upper(), number.strip()) for material, _colon, number in listed]
    for index, target in columns.items():
        numbers = filter(None, map(str.strip, (row.further[index] or "").split("|")))
        lots += [(target.column, target.material, number) for number in numbers]
    if lots and not job.is_history:
        raise Refused(
            {lots[0][0]: _("Only history brings its lots. Give a live batch its lots on its own page.")}
        )
    return lots


def names_lots(job: Job) -> bool:
    return bool(targets_in(job, LOT)) or "lots" in job.headers


def add_lots(job: Job, batches: RowsByBatch) -> None:
    """Link history to the lots that it consumed. An unknown lot becomes history too."""
    columns = targets_in(job, LOT)
    named: dict[tuple[str, str, str], Place] = {}
    for code, rows in batches.items() if names_lots(job) else ():
        for row in rows:
            with job.refusing(row.line):
                for column, material, number in lots_in(job, row, columns):
                    named.setdefault((code, material, number), (row.line, column))
    if not named:
        return
    products, lots, wanted = products_named({material for _code, material, _number in named}), {}, {}
    for (code, material, number), place in named.items():
        with job.refusing(*place):
            if material not in products or not number:
                raise Refused(
                    _("Write a lot as PRODUCT:NUMBER, with the code of a known product or material.")
                )
            if (lot_code := Batch.code_for(material, number)) not in lots:
                lots[lot_code] = checked_batch(job, products[material], number)
            wanted[code, lot_code] = place
    job.count(BATCHES_ADDED, len(lots) - Batch.objects.filter(code__in=lots).count())
    lots_by_code = register_batches(job.user, batches=list(lots.values()))
    consumers = Batch.objects.exclude(source_system="").in_bulk(batches, field_name="code")
    links = {
        (consumers[code].pk, lots_by_code[lot].pk): place
        for (code, lot), place in wanted.items()
        if code in consumers
    }
    new = [Consumption(batch_id=batch, lot_id=lot) for batch, lot in links if batch != lot]
    Consumption.objects.bulk_create(new, ignore_conflicts=True)
    downstream = set(Batch.descendants(batch for batch, _lot in links))
    for (batch, lot), place in links.items():
        if batch == lot or (batch, lot) in downstream:
            job.refuse(*place, _("This lot is the batch itself, or is made from it."))


class LotResults:
    """Every batch that consumed a lot repeats its results. Each distinct value is stored once."""

    def __init__(self, job: Job, tests: Tests) -> None:
        self.job, self.tests = job, tests
        self.columns, self.lot_columns = targets_in(job, LOT_TEST), targets_in(job, LOT)
        self.found: dict[tuple[Any, ...], tuple[Place, dict[str, Any]]] = {}
        """By lot, test, value and replicate."""

    def gather(self, row: Row) -> None:
        used_at = row.values.get("measured_at")
        if day := row.values.get("manufactured_on"):
            used_at = timezone.make_aware(datetime.combine(day, time()))
        lots = lots_in(self.job, row, self.lot_columns)
        for index, target in self.columns.items():
            if (value := row.further[index]) is None:
                continue
            numbers = [number for _column, material, number in lots if material == target.material]
            if len(numbers) != 1:
                cause = _(
                    "This result needs one lot of %(material)s in its row. Map that column to lot:%(material)s."
                )
                raise Refused({target.column: cause % {"material": target.material}})
            if meaning := self.tests.meaning(target.material, target, row.line):
                key = Batch.code_for(target.material, numbers[0]), meaning["characteristic"], value
                fields = {"product": target.material, "batch": numbers[0], "value": value} | meaning
                _place, fields = self.found.setdefault(
                    (*key, meaning.get("replicate")), ((row.line, target.column), fields)
                )
                if used_at:  # A lot was tested by the time of its first use.
                    fields["measured_at"] = min(used_at, fields.get("measured_at", used_at))

    def new(self) -> list[tuple[Place, dict[str, Any]]]:
        """Return those that are not stored yet, and note the lots on which the rows disagree."""
        results = Result.objects.filter(card__batch__code__in={key[0] for key in self.found})
        stored = set(results.values_list("card__batch__code", "characteristic__code", "value"))
        values: dict[tuple[Any, ...], Any] = {}
        differing = {
            lot: None
            for lot, test, value, rep in self.found
            if values.setdefault((lot, test, rep), value) != value
        }
        if differing:
            note = _(
                "The rows give several values for one test of %(count)d lots, and each was kept: %(lots)s."
            )
            lots = ", ".join(list(differing)[:MOST_NAMED]) + ", …" * (len(differing) > MOST_NAMED)
            self.job.notes.append(note % {"count": len(differing), "lots": lots})
        return [found for key, found in self.found.items() if key[:3] not in stored]
