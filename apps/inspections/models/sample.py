"""Something that is tested, and is no part of any batch's release."""

from collections.abc import Iterable
from typing import Any

import pgtrigger
from django.db import models
from django.utils.translation import gettext_lazy as _

from apps.products.models import Product, Specification
from frame.records.models import Attached, Record
from frame.records.roles import Role


class Sample(Attached, Record):
    """Its `record` is what it was taken for, such as a sampling point.

    A test programme judges it. That has characteristics of its own and no batches, and the sample's card has no
    batch either. So no query about a batch, or about a product's tests, can reach its results.
    """

    class Status(models.TextChoices):
        TAKEN = "taken", _("Taken")
        CANCELLED = "cancelled", _("Registered in error")

    number = models.CharField(_("number"), max_length=30, unique=True, editable=False)
    title = models.CharField(_("sample of"), max_length=300)
    product = models.ForeignKey(Product, models.PROTECT, verbose_name=_("programme"), related_name="+")
    specification = models.ForeignKey(
        Specification, models.PROTECT, verbose_name=_("specification"), related_name="+", db_index=False
    )
    taken_at = models.DateTimeField(_("taken"), db_index=True)
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.TAKEN)
    source_system = models.CharField(_("history from"), max_length=100, blank=True)

    code_field = "number"
    contributors = (Role.ANALYST, Role.QA)
    tones = {Status.TAKEN: "plain", Status.CANCELLED: "plain"}

    class Meta:
        verbose_name = _("sample")
        verbose_name_plural = _("samples")
        indexes = [
            models.Index(fields=["record_table", "record_id", "taken_at"], name="sample_of_record"),
            models.Index(fields=["id"], condition=models.Q(source_system=""), name="sample_live"),
        ]
        triggers = [
            pgtrigger.ReadOnly(
                name="identity", fields=["title", "product", "specification", "record_table", "record_id"]
            ),
            pgtrigger.Trigger(
                name="of_a_programme",
                when=pgtrigger.Before,
                operation=pgtrigger.Insert,
                func="""
                    IF NOT EXISTS (
                        SELECT FROM products_specification AS s JOIN products_product AS p ON p.id = s.product_id
                        WHERE s.id = NEW.specification_id AND p.id = NEW.product_id AND p.kind = 'programme'
                    ) THEN RAISE EXCEPTION 'Only a test programme judges a sample'; END IF;
                    RETURN NEW;
                """,
            ),
        ]

    def __str__(self) -> str:
        return f"{self.number} ({self.title})"

    @property
    def is_history(self) -> bool:
        return bool(self.source_system)

    @property
    def is_locked(self) -> bool:
        return self.status == self.Status.CANCELLED

    @classmethod
    def standing(cls, model: Any) -> models.QuerySet["Sample"]:
        """Return those that were taken for records of this type, and not in error."""
        return cls.objects.filter(record_table=model._meta.db_table, status=cls.Status.TAKEN)

    @classmethod
    def lock_all(cls, ids: Iterable[int]) -> None:
        """Samples are locked before the batches that their failures hold."""
        list(cls.objects.filter(pk__in=list(ids)).order_by("pk").select_for_update(no_key=True).values("pk"))
