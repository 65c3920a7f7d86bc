"""Adding a characteristic that a file names."""

import re
from typing import Any

from apps.products.imports.counts import TESTS_ADDED
from apps.products.models import Characteristic, Product
from apps.products.models.product import validate_code
from apps.products.services import catalogue
from frame.imports.kinds import Job


def is_code(text: str) -> bool:
    return bool(re.match(validate_code.regex, text))


def add_test(job: Job, product: Product, written: str, /, **fields: Any) -> Characteristic:
    """“Loss on drying” gets the code loss_on_drying, and keeps the words as its name and as an alias."""
    fields = {"code": written, "name": written} | fields
    if not is_code(written):
        fields["code"] = "_".join(re.findall(r"\w+", written.lower()))
        fields["aliases"] = [written, *fields.get("aliases", ())]
    job.count(TESTS_ADDED)
    return catalogue.add_characteristic(job.user, product, **fields)
