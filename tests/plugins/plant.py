"""Products with approved specifications, and their batches."""

import pytest
from django.utils import timezone

from apps.products.forms import CHARACTERISTIC_FIELDS
from apps.products.services import batches, catalogue, specifications
from tests.plugins.people import proof

TABLET_LIMITS = [
    {"code": "assay", "unit": "%", "lower": "95.0", "upper": "105.0"},
    {"code": "impurity_total", "unit": "%", "upper": "0.50"},
]


class Plant:
    def __init__(self, people):
        self.people = people

    def draft(self, code="PARA-500", limits=TABLET_LIMITS):
        """Each of `limits` holds a characteristic's fields and its limit's."""
        analyst = self.people.analyst
        product = catalogue.create_product(analyst, code=code, name=f"{code} tablets")
        draft = specifications.draft_specification(analyst, product)
        for line in limits:
            own = {"name": line["code"].capitalize()} | {
                k: v for k, v in line.items() if k in CHARACTERISTIC_FIELDS
            }
            characteristic = product.characteristics.filter(code=line["code"]).first()
            characteristic = characteristic or catalogue.add_characteristic(analyst, product, **own)
            rest = {name: value for name, value in line.items() if name not in own}
            specifications.add_limit(analyst, draft, characteristic=characteristic, **rest)
        return draft

    def approve(self, draft):
        qa = self.people.qa
        return specifications.approve_specification(
            qa, draft, effective_on=timezone.localdate(), proof=proof(qa)
        )

    def product(self, code="PARA-500", limits=TABLET_LIMITS):
        return self.approve(self.draft(code, limits)).product

    def batch(self, product, number="B001", **fields):
        return batches.create_batch(self.people.analyst, product=product, number=number, **fields)


@pytest.fixture
def plant(people):
    return Plant(people)
