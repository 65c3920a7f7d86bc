"""What each further column of a results file gives: a test, a lot, a lot's result, or a fact of the batch."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from apps.products.models import Batch, Characteristic, Stage
from frame.imports.kinds import Job, Type, header_key
from frame.imports.own_fields import own_field_type
from frame.imports.reading.headers import is_named, split_header, units_in
from frame.notation.units import check_unit, one_unit
from frame.records.refusals import Refused

TEST, LOT, LOT_TEST, SUMMARY, LABEL, OWN_FIELD = "test", "lot", "lot test", "summary", "label", "own field"
_REPLICATE = re.compile(
    r"(.*?[^ #_])[ _]*(#|[ _](?:rep(?:licate)?|unit|vessel|prep)\.?)?[ _]*(?<![\d.,])(\d{1,3})", re.I
)
_STAGES = {header_key(stage): stage for stage in Stage.values}


@dataclass(frozen=True)
class Target:
    """A further column's name, such as `in_process:weight`, `lot:API`, `lot:API:water`, `summary:speed`."""

    column: str
    role: str
    name: str
    material: str = ""
    stage: str = ""


def target_of(column: str) -> Target:
    prefix, colon, rest = map(str.strip, column.partition(":"))
    if colon and prefix.lower() == LOT:
        material, _colon, name = map(str.strip, rest.partition(":"))
        return Target(column, LOT_TEST if name else LOT, name, material.upper())
    if rest and prefix.lower() in (SUMMARY, LABEL):
        return Target(column, prefix.lower(), rest)
    if rest and header_key(prefix) in _STAGES:
        return Target(column, TEST, rest, stage=_STAGES[header_key(prefix)])
    return Target(column, OWN_FIELD if own_field_type(Batch, column) else TEST, column)


def type_of(job: Job, column: str) -> Type:
    role = target_of(column).role
    own = own_field_type(Batch, column) if role == OWN_FIELD else None
    return own or (Type.TEXT if role in (LOT, LABEL) else Type.DECIMAL_TEXT)


def targets_in(job: Job, *roles: str) -> dict[int, Target]:
    """Return those of these roles, by their place among the further columns."""
    return {index: target for index, target in enumerate(map(target_of, job.further)) if target.role in roles}


def stated_unit(job: Job, target: Target, expected: str = "", names: tuple[str, ...] = ()) -> str:
    """Return the unit on which the header, the mapping, a row of units and the cells' formats agree."""
    header = job.header_of(target.column)
    said = units_in(target.name, expected, names) if header != target.column else []
    in_header = units_in(target.name if header == target.column else header, expected, names, bool(said))
    return one_unit([*said, *in_header, *job.units[target.column]])


class Tests:
    """Finds the characteristic that a header names, once for each product."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.of_product: dict[str, list[Characteristic]] = {}
        self.meanings: dict[tuple[str, str], dict[str, Any] | None] = {}
        self.numbers: dict[str, set[int]] = defaultdict(set)
        for target in targets_in(job, TEST, LOT_TEST).values():
            if found := _REPLICATE.fullmatch(target.name) or _REPLICATE.fullmatch(
                split_header(target.name)[0]
            ):
                self.numbers[header_key(found[1])].add(int(found[3]))

    def of(self, product: str) -> list[Characteristic]:
        if product not in self.of_product:
            self.of_product[product] = list(Characteristic.objects.filter(product__code__iexact=product))
        return self.of_product[product]

    def meaning(self, product: str, target: Target, line: int) -> dict[str, Any] | None:
        """Return the fields that a header gives each of its results. What is wrong with it is reported once."""
        key = product, target.column
        if key not in self.meanings:
            self.meanings[key] = None
            with self.job.refusing(line, target.column):
                self.meanings[key] = self._meaning(product, target)
        return self.meanings[key]

    def _meaning(self, product: str, target: Target) -> dict[str, Any]:
        test, replicate = self.find(product, target)
        if test is None:
            cause = _(
                "There is no such characteristic of a product “%(product)s”. "
                "Map the column, ignore it, or let the import propose its test."
            )
            raise Refused(cause % {"product": product})
        unit = stated_unit(self.job, target, test.unit, (test.code, test.name, *test.aliases))
        check_unit(unit, test.unit)
        fields = {"characteristic": test.code, "replicate": replicate, "stage": target.stage, "unit": unit}
        return {name: value for name, value in fields.items() if value}

    def find(self, product: str, target: Target) -> tuple[Characteristic | None, int | None]:
        """Go by a code, an alias or a name, perhaps with a replicate's number and a unit."""
        tests, header = self.of(product), target.name
        found = [test for test in tests if header.casefold() in (*test.known_as, test.name.casefold())]
        found = found or [
            test for test in tests if header_key(header) in map(header_key, (*test.known_as, test.name))
        ]
        found = found or [test for test in tests if is_named(header, (*test.known_as, test.name), test.unit)]
        stem, replicate = ("", None) if found else self.numbered(header)
        if replicate:
            found = [test for test in tests if is_named(stem, (*test.known_as, test.name), test.unit)]
        return found[0] if len(found) == 1 else None, replicate

    def numbered(self, header: str) -> tuple[str, int | None]:
        """`Assay 2` is a replicate beside `Assay 1` or `Assay 3`. Alone, `Dissolution 30` may be a time."""
        for text in (header, split_header(header)[0]):
            if found := _REPLICATE.fullmatch(text):
                number, others = int(found[3]), self.numbers[header_key(found[1])]
                if number and (found[2] or number == 1 or others & {number - 1, number + 1}):
                    return found[1], number
        return header, None
