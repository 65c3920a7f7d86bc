"""The first steps with products, for the guide on a new site's home page."""

from django.utils.translation import gettext_lazy as _

from apps.products.models import Batch, Product, Specification
from frame.inbox.guide import STAFF, FirstStep
from frame.records.roles import Role


def _draft() -> str:
    record = Specification.objects.filter(status="draft").first() or Product.objects.first()
    return record.get_absolute_url() if record else Product.list_url("add")


def latest_batch() -> str:
    batch = Batch.objects.filter(source_system="").last()
    return batch.get_absolute_url() if batch else Batch.list_url("add")


FIRST_STEPS = [
    FirstStep(
        20,
        _("Add a product"),
        _("Then add its characteristics: what is tested, such as assay."),
        STAFF,
        lambda: Product.objects.exists(),
        lambda: Product.list_url("add"),
    ),
    FirstStep(
        30,
        _("Draft and approve its specification"),
        _("Draft it on the product's page and add the limits. Someone else in QA approves it."),
        STAFF,
        lambda: Specification.objects.filter(status="approved").exists(),
        _draft,
    ),
    FirstStep(
        100,
        _("Release the first batch"),
        _("Review its cards, then sign the release on its page. This guide then goes."),
        (Role.QA,),
        lambda: Batch.objects.filter(source_system="", status="released").exists(),
        latest_batch,
    ),
]
