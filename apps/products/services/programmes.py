"""Starting a test programme from a product's own tests."""

from typing import Any

from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.products.forms import CHARACTERISTIC_FIELDS
from apps.products.models import Limit, Product, Stage
from apps.products.models.specification import SAMPLE
from apps.products.services import catalogue, specifications
from frame.records.models import User
from frame.records.refusals import Refused
from frame.workflow.conditions import MustNot

TESTS_BATCHES = MustNot(
    _("This needs the results of batches, and this is a test of a programme's samples."),
    Q(product__kind=Product.Kind.PROGRAMME),
)
"""For a step on a characteristic."""


def programme_from(user: User, product: Product, suffix: str, purpose: Any) -> Product:
    """Return the programme `CODE-SUFFIX`. A new one has a draft copy of the product's release limits."""
    code = f"{product.code[: 59 - len(suffix)]}-{suffix}"
    if known := Product.objects.filter(code__iexact=code).first():
        if not known.is_programme:
            raise Refused({"programme": _("Choose one: the code %(code)s is taken.") % {"code": code}})
        return known
    programme = catalogue.create_product(
        user, code=code, name=f"{product.name}, {purpose}"[:200], kind=Product.Kind.PROGRAMME
    )
    draft = specifications.draft_specification(user, programme)
    stage = Stage.INCOMING if product.kind == Product.Kind.MATERIAL else Stage.RELEASE
    version = specifications.effective_specifications([product]).get(product.pk)
    limits = (
        list(
            version.limits.filter(stage=stage)
            .exclude(rule=Limit.Rule.SAMPLING)
            .select_related("characteristic")
        )
        if version
        else []
    )
    for limit in limits:
        fields = {name: getattr(limit.characteristic, name) for name in CHARACTERISTIC_FIELDS}
        limit.characteristic = catalogue.add_characteristic(user, programme, **fields)
        limit.pk, limit.specification, limit.stage, limit.test_name = None, draft, SAMPLE, ""
        limit.alert_lower = limit.alert_upper = ""  # They were set for new batches.
    Limit.objects.bulk_create(limits)
    return programme
