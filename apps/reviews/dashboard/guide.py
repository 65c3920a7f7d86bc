"""The first steps on a new installation."""

from dataclasses import dataclass
from typing import Any

from django.urls import reverse
from django.utils.translation import gettext as _

from apps.inspections.models import InspectionCard
from apps.products.models import Batch, Product, Specification
from frame.imports.models import Import
from frame.records.models import User
from frame.records.roles import Role, Roles

STAFF = (Role.ANALYST, Role.QA)


@dataclass(frozen=True)
class FirstStep:
    title: str
    help: str
    is_done: bool
    roles: Roles
    url: str

    @property
    def who(self) -> list[Any]:
        return [role.label for role in self.roles]


def first_steps(user: User) -> list[tuple[FirstStep, bool]]:
    """Return each step and whether `user` can take it, until the site has released its first batch."""
    batches = Batch.objects.filter(source_system="")
    if not user.has_role(Role.ADMINISTRATOR, *STAFF) or batches.filter(status="released").exists():
        return []
    product = Product.objects.first()
    draft = Specification.objects.filter(status="draft").first()
    batch = batches.last()
    to_batch = batch.get_absolute_url() if batch else reverse("admin:products_batch_add")
    add_product = reverse("admin:products_product_add")
    has_staff = all(User.holding(role).exists() for role in STAFF) and User.holding(*STAFF).count() > 1
    steps = [
        FirstStep(
            _("Add an analyst's account"),
            _("An analyst enters results, and QA approves. Nobody approves their own work."),
            has_staff,
            (Role.ADMINISTRATOR,),
            reverse("admin:records_user_add"),
        ),
        FirstStep(
            _("Add a product"),
            _("Then add its characteristics: what is tested, such as assay."),
            product is not None,
            STAFF,
            add_product,
        ),
        FirstStep(
            _("Draft and approve its specification"),
            _("Draft it on the product's page and add the limits. Someone else in QA approves it."),
            Specification.objects.filter(status="approved").exists(),
            STAFF,
            record.get_absolute_url() if (record := draft or product) else add_product,
        ),
        FirstStep(
            _("Fill in the first inspection card"),
            _("Register a batch, then enter its results on its page."),
            InspectionCard.objects.exclude(status="history").exists(),
            (Role.ANALYST,),
            to_batch,
        ),
        FirstStep(
            _("Import your history"),
            _("Optional. Earlier specifications, results and nonconformances give trends and suggestions."),
            Import.objects.filter(status__in=["imported", "reconciled"]).exists(),
            STAFF,
            reverse("admin:files_import_add"),
        ),
        FirstStep(
            _("Release the first batch"),
            _("Review its cards, then sign the release on its page. This guide then goes."),
            False,
            (Role.QA,),
            to_batch,
        ),
    ]
    return [(step, user.has_role(*step.roles)) for step in steps]
