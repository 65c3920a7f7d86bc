"""Adding a product or a characteristic that a file names."""

import re
from typing import Any

from django.utils.translation import gettext as _

from apps.products.imports.counts import PRODUCTS_ADDED, TESTS_ADDED
from apps.products.models import Characteristic, Product
from apps.products.models.product import validate_code
from apps.products.services import catalogue
from frame.imports.kinds import Job, header_key
from frame.records.refusals import Refused


def is_code(text: str) -> bool:
    return bool(re.match(validate_code.regex, text))


def add_product(job: Job, code: str, name: str, kind: str) -> Product:
    """A slip in one row, such as `PARA500` for `PARA-500`, must not take that row to a product of its own."""
    codes = Product.objects.values_list("code", flat=True)
    if alike := next((each for each in codes if header_key(each) == header_key(code)), None):
        cause = _(
            "“%(code)s” is very like the product %(other)s. Correct it, or add it on the products' page first."
        )
        raise Refused({"product": cause % {"code": code, "other": alike}})
    job.count(PRODUCTS_ADDED)
    return catalogue.create_product(job.user, code=code, name=name, kind=kind)


def add_test(job: Job, product: Product, written: str, /, **fields: Any) -> Characteristic:
    """“Loss on drying” gets the code loss_on_drying, and keeps the words as its name and as an alias."""
    fields = {"code": written, "name": written} | fields
    if not is_code(written):
        fields["code"] = "_".join(re.findall(r"\w+", written.lower()))
        fields["aliases"] = [written, *fields.get("aliases", ())]
    job.count(TESTS_ADDED)
    return catalogue.add_characteristic(job.user, product, **fields)
