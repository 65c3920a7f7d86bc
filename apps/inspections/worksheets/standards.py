"""The characteristics of a product and the criteria of one of its specification versions."""

import json
from collections.abc import Iterable
from functools import lru_cache
from graphlib import TopologicalSorter

from apps.inspections.judging.counts import Lot
from apps.inspections.judging.criteria import Criteria
from apps.inspections.models import Sample
from apps.products.models import Batch, Characteristic, Limit
from apps.products.models.specification import STAGES_AND_SAMPLE
from frame.records.tables import select

_DEFINITIONS = """
    SELECT product, specification,
        array_to_json(ARRAY(SELECT c FROM products_characteristic c WHERE product_id = product ORDER BY id))::text,
        array_to_json(ARRAY(SELECT l FROM products_limit l WHERE specification_id = specification ORDER BY id))::text
    FROM unnest(%s::bigint[], %s::bigint[]) AS wanted (product, specification)
"""


class Standard:
    """Shared between requests: read it, and change nothing in it."""

    def __init__(self, characteristics: str, limits: str) -> None:
        self.characteristics = {row["id"]: Characteristic(**row) for row in json.loads(characteristics)}
        self.named = {name: test for test in self.characteristics.values() for name in test.known_as}
        by_code: dict[str, dict[str, Criteria]] = {stage: {} for stage, _label in STAGES_AND_SAMPLE}
        for row in json.loads(limits):
            limit = Limit(**row)
            limit.characteristic = test = self.characteristics[limit.characteristic_id]
            test.name = limit.name  # As this version calls it.
            by_code[limit.stage][test.code.lower()] = Criteria(test, limit)
        self.stages = {stage: _inputs_first(tests) for stage, tests in by_code.items() if tests}
        """The tests of each stage that has any, by characteristic."""
        self.is_sampled = any(each.counting for tests in self.stages.values() for each in tests.values())

    def tests(self, stage: str, lot: Lot | None) -> dict[int, Criteria]:
        """Return a stage's tests for one batch. Only a sampled test differs from batch to batch."""
        tests = self.stages.get(stage, {})
        if lot is None:
            return tests
        return {
            key: Criteria(each.characteristic, each.limit, lot) if each.counting else each
            for key, each in tests.items()
        }


# Keyed by the definitions themselves, so that it can never be out of date.
_standard = lru_cache(maxsize=256)(Standard)


def standards_of(subjects: Iterable[Batch | Sample]) -> dict[int, Standard]:
    """Return the standard of each batch or sample, by its id."""
    keys = {each.id: (each.product_id, each.specification_id) for each in subjects}
    wanted = list(set(keys.values()))
    rows = select(_DEFINITIONS, [product for product, _ in wanted], [version for _, version in wanted])
    found = {(product, version): _standard(*definitions) for product, version, *definitions in rows}
    return {pk: found[key] for pk, key in keys.items()}


def _inputs_first(tests: dict[str, Criteria]) -> dict[int, Criteria]:
    needs = {code: criteria.formula.inputs if criteria.formula else () for code, criteria in tests.items()}
    return {tests[code].characteristic_id: tests[code] for code in TopologicalSorter(needs).static_order()}
