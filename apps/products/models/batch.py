"""Batches, the lots that went into them, and holds."""

from collections.abc import Iterable
from typing import Any

import pgtrigger
from django.db import connection, models
from django.db.models import Q
from django.db.models.functions import Now, Upper
from django.utils.translation import gettext_lazy as _

from apps.products.models.product import Product
from apps.products.models.specification import Specification
from frame.records.display import as_stored
from frame.records.models import Attached, Record, User, content_of
from frame.records.roles import Role
from frame.records.tables import select
from frame.records.trigrams import word_indexes

_WITH_DESCENDANTS = """
    WITH RECURSIVE family (origin, id) AS (
        SELECT id, id FROM unnest(%s::bigint[]) AS id
        UNION SELECT origin, batch_id FROM family JOIN products_consumption ON lot_id = family.id
    )
"""
SET_ASIDE = ("rejected", "cancelled")


class Batch(Record):
    class Status(models.TextChoices):
        IN_PROGRESS = "in_progress", _("Not yet released")
        RELEASED = "released", _("Released")
        REJECTED = "rejected", _("Rejected")
        CANCELLED = "cancelled", _("Registered in error")

    product = models.ForeignKey(
        Product,
        models.PROTECT,
        verbose_name=_("product"),
        related_name="batches",
        limit_choices_to=~Q(kind="programme"),
    )
    number = models.CharField(_("batch number"), max_length=60)
    code = models.CharField(_("code"), max_length=130, unique=True, editable=False)
    specification = models.ForeignKey(
        Specification,
        models.PROTECT,
        verbose_name=_("specification"),
        null=True,
        blank=True,
        related_name="batches",
    )
    manufactured_on = models.DateField(_("manufactured"), null=True, blank=True, db_index=True)
    expires_on = models.DateField(_("expires"), null=True, blank=True)
    quantity = models.CharField(_("quantity"), max_length=60, blank=True, help_text=_("With its unit."))
    lots = models.ManyToManyField(
        "self",
        through="Consumption",
        through_fields=("batch", "lot"),
        symmetrical=False,
        verbose_name=_("lots consumed"),
        related_name="went_into",
    )
    status = models.CharField(_("status"), max_length=12, choices=Status.choices, default=Status.IN_PROGRESS)
    decided_on = models.DateField(_("released or rejected"), null=True, blank=True)
    released_on = models.DateField(_("first released"), null=True, blank=True)
    """It stays when the release is withdrawn or the batch is rejected, since the batch may have shipped."""
    source_system = models.CharField(_("history from"), max_length=100, blank=True)

    month_means = {"manufactured_on": "first", "expires_on": "last"}
    """The day that a month alone stands for, as on a label."""
    code_field = "code"
    gathers_references = True
    named_with = ("product",)
    contributors = (Role.ANALYST, Role.QA)
    tones = {
        Status.IN_PROGRESS: "plain",
        Status.RELEASED: "good",
        Status.REJECTED: "bad",
        Status.CANCELLED: "plain",
    }

    class Meta:
        verbose_name = _("batch")
        verbose_name_plural = _("batches")
        indexes = [
            models.Index(Upper("number"), name="batch_number"),
            *word_indexes("batch", "code"),
            models.Index(
                fields=["id"], condition=Q(status="in_progress", source_system=""), name="batch_open"
            ),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(expires_on__gte=models.F("manufactured_on"))
                | Q(expires_on=None)
                | Q(manufactured_on=None),
                name="batch_expires_after_manufacture",
                violation_error_message=_("A batch cannot expire before it is made."),
            )
        ]
        triggers = [
            pgtrigger.Protect(
                name="locked",
                operation=pgtrigger.Update,
                # History that came before any specification may be given one later, and nothing else.
                condition=pgtrigger.Condition(
                    "OLD.status <> 'in_progress' AND OLD.status = NEW.status AND NOT ("
                    "OLD.source_system <> '' AND OLD.specification_id IS NULL AND "
                    "to_jsonb(OLD) - 'specification_id' = to_jsonb(NEW) - 'specification_id')"
                ),
            ),
            pgtrigger.Trigger(
                name="no_release_on_hold",
                when=pgtrigger.Before,
                operation=pgtrigger.Update,
                condition=pgtrigger.Q(new__status="released"),
                func="""
                    IF EXISTS (SELECT FROM products_hold WHERE batch_id = NEW.id AND lifted_at IS NULL) THEN
                        RAISE EXCEPTION 'A batch on hold cannot be released';
                    END IF;
                    RETURN NEW;
                """,
            ),
        ]

    def __str__(self) -> str:
        return f"{self.product.code} {self.number}"

    @staticmethod
    def code_for(product_code: str, number: str) -> str:
        """Return the one name of a batch, whatever the letter case. It is part of an address, so it has no slash."""
        return as_stored(f"{product_code}:{number.strip()}".upper())

    @property
    def full_number(self) -> str:
        """What a person writes to name it among all products' batches."""
        return f"{self.product.code}:{self.number}"

    @property
    def is_set_aside(self) -> bool:
        """Whether it can never be released."""
        return self.status in SET_ASIDE

    @property
    def product_name(self) -> str:
        """The name that the batch's own specification version gives the product."""
        return (self.specification and self.specification.product_name) or self.product.name

    @property
    def is_history(self) -> bool:
        return bool(self.source_system)

    @property
    def is_locked(self) -> bool:
        return self.status != self.Status.IN_PROGRESS

    @property
    def standing_holds(self) -> models.QuerySet["Hold"]:
        return self.holds.filter(lifted_at=None)

    def signed_content(self) -> dict[str, Any]:
        return super().signed_content() | {
            "lots": content_of(self.consumptions.all()),
            "trail_reviews": content_of(self.trail_reviews.all()),
        }

    def lock(self) -> None:
        self.lock_for({})

    def lock_for(self, arguments: dict[str, Any]) -> None:
        self.lock_all([self.pk, *(lot.pk for lot in arguments.get("lots", ()))])
        self.refresh_from_db()

    @staticmethod
    def lock_all(ids: Iterable[int]) -> None:
        """Lock these batches and all that they went into, in id order. Do it before locking anything else."""
        with connection.cursor() as cursor:
            cursor.execute(
                _WITH_DESCENDANTS
                + "SELECT FROM products_batch WHERE id = ANY (ARRAY(SELECT id FROM family)) "
                "ORDER BY id FOR NO KEY UPDATE",
                [list(ids)],
            )

    @staticmethod
    def with_ancestors(ids: Iterable[int]) -> list[int]:
        """Return the ids of all batches for which `lock_all` would lock one of these."""
        statement = """
            WITH RECURSIVE family (id) AS (
                SELECT unnest(%s::bigint[])
                UNION SELECT lot_id FROM family JOIN products_consumption ON batch_id = family.id
            ) TABLE family
        """
        return [pk for (pk,) in select(statement, list(ids))]

    @staticmethod
    def descendants(ids: Iterable[int]) -> list[tuple[int, int]]:
        """Return (lot, batch) id pairs for every batch that each lot went into, at any remove."""
        with connection.cursor() as cursor:
            cursor.execute(
                _WITH_DESCENDANTS + "SELECT origin, id FROM family WHERE id <> origin", [list(ids)]
            )
            return cursor.fetchall()


class Consumption(Record):
    batch = models.ForeignKey(Batch, models.PROTECT, verbose_name=_("batch"), related_name="consumptions")
    lot = models.ForeignKey(Batch, models.PROTECT, verbose_name=_("lot"), related_name="uses")

    named_with = ("lot__product",)
    part_of = "batch"
    deletable = True

    class Meta:
        verbose_name = _("consumed lot")
        verbose_name_plural = _("consumed lots")
        constraints = [
            models.UniqueConstraint(fields=["batch", "lot"], name="lot_consumed_once"),
            models.CheckConstraint(condition=~Q(batch=models.F("lot")), name="batch_is_not_its_own_lot"),
        ]

    def __str__(self) -> str:
        return str(self.lot)


class Hold(Attached, Record):
    """Keeps a batch from release, or flags one already released. Its `record` is what caused it."""

    batch = models.ForeignKey(Batch, models.PROTECT, verbose_name=_("batch"), related_name="holds")
    reason = models.TextField(_("reason"))
    lot = models.ForeignKey(
        Batch, models.PROTECT, verbose_name=_("through lot"), null=True, blank=True, related_name="+"
    )
    placed_by = models.ForeignKey(User, models.PROTECT, verbose_name=_("placed by"), related_name="+")
    placed_at = models.DateTimeField(_("placed"), db_default=Now())
    lifted_at = models.DateTimeField(_("lifted"), null=True, blank=True)

    named_with = ("batch__product",)
    part_of = "batch"

    class Meta:
        verbose_name = _("hold")
        verbose_name_plural = _("holds")
        indexes = [
            models.Index(fields=["record_table", "record_id"]),
            models.Index(fields=["batch"], condition=Q(lifted_at=None), name="hold_standing"),
        ]
        triggers = [
            pgtrigger.Protect(
                name="locked", operation=pgtrigger.Update, condition=pgtrigger.Q(old__lifted_at__isnull=False)
            )
        ]

    def __str__(self) -> str:
        return _("Hold on %(batch)s") % {"batch": self.batch}

    @property
    def is_locked(self) -> bool:
        return self.lifted_at is not None

    def lock(self) -> None:
        Batch.lock_all([self.batch_id])
        super().lock()
