"""What an app adds to a product's quality review, and this app's own sections."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any, TypeVar

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import BigIntegerField, Count, Model, Q, QuerySet, Sum, TextField
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast
from django.utils.translation import gettext as _

from apps.products.documents.specification_changes import specification_changes
from apps.products.models import Batch, Product, Specification
from frame.documents.types import Section
from frame.printing.blocks import (
    Block,
    heading,
    listing,
)
from frame.records.display import labelled
from frame.records.times import within
from frame.registry import Hook

M = TypeVar("M", bound=Model)
ANNEX = 100
"""A section of this order or above comes after the signatures."""


@dataclass(frozen=True)
class Period:
    """What a review covers. Both days are part of it."""

    product: Product
    first_day: date
    last_day: date
    _ids: dict[str, str] = field(default_factory=dict, compare=False, repr=False)

    def fixed(self, name: str, rows: QuerySet[M]) -> QuerySet[M]:
        """Return the same rows, found only once for this object under `name`, however many queries use them."""
        if name not in self._ids:
            self._ids[name] = rows.aggregate(ids=Cast(ArrayAgg("pk"), TextField()))["ids"] or "{}"
        return rows.model._default_manager.filter(
            pk__in=RawSQL("SELECT unnest(%s::bigint[])", [self._ids[name]])
        )

    @property
    def days(self) -> tuple[date, date]:
        return self.first_day, self.last_day

    def holds(self, time_field: str) -> Q:
        return within(time_field, *self.days)

    @property
    def has_batch(self) -> Q:
        """Match the batches made in it. One with no date of manufacture counts by what else happened to it."""
        happened = [Q(decided_on__range=self.days), *(each.in_period(self) for each in BatchDating.all())]
        return Q(manufactured_on__range=self.days) | Q(Q(*happened, _connector=Q.OR), manufactured_on=None)

    @property
    def batches(self) -> QuerySet[Batch]:
        return self.fixed(
            "batches", self.product.batches.filter(self.has_batch).exclude(status=Batch.Status.CANCELLED)
        )


@dataclass(frozen=True)
class BatchDating(Hook):
    """Matches the batches to which something, such as a test, happened in a period."""

    in_period: Callable[[Period], Q]


@dataclass(frozen=True)
class Figure:
    """A line of the review's summary: how many `rows` there are."""

    key: str
    """Stored with an approved review."""
    label: Any
    rows: QuerySet[Any]
    by: str = ""
    """A field by which the count is broken down."""
    grows: bool = False
    """True if ordinary later work changes it. A change in any other puts an approved review in doubt."""

    def state(self) -> tuple[int, int]:
        """Return what changes when any of the rows comes, goes or changes. Postgres stamps each version's `xmin`."""
        version = RawSQL(f'"{self.rows.model._meta.db_table}".xmin::text::bigint', [], BigIntegerField())
        found = self.rows.aggregate(count=Count("pk"), versions=Sum(version, default=0))
        return found["count"], found["versions"]

    @cached_property
    def _counts(self) -> list[tuple[Any, int]]:
        return counts_by(self.rows, self.by) if self.by else [("", self.rows.count())]

    @property
    def total(self) -> int:
        return sum(count for _label, count in self._counts)

    def __str__(self) -> str:
        parts = "; ".join(f"{label}: {count}" for label, count in self._counts)
        return f"{self.total} ({parts})" if self.by and parts else str(self.total)


@dataclass(frozen=True)
class ReviewSection(Section):
    """Its functions take a `Period`. Give a figure for whatever its blocks list: a change to those rows makes a
    signing page stale.
    """

    figures: Callable[[Period], Iterable[Figure]] = lambda period: ()


def counts_by(records: QuerySet[Any], path: str) -> list[tuple[Any, int]]:
    """Count by a choice, or by a related row's text, most frequent first."""
    counted = records.model._meta.get_field(path.partition("__")[0])
    counts = records.values_list(path).annotate(count=Count("*")).order_by("-count", path)
    return [(labelled(counted, value) if value else _("Not recorded"), count) for value, count in counts]


def _rejected(period: Period) -> QuerySet[Batch]:
    is_covered = period.has_batch | Q(decided_on__range=period.days)
    return period.product.batches.filter(is_covered, status=Batch.Status.REJECTED)


def _versions(period: Period) -> QuerySet[Specification]:
    were_in_force = [Specification.Status.APPROVED, Specification.Status.HISTORY]
    return period.product.specifications.filter(status__in=were_in_force, effective_on__range=period.days)


def _batch_figures(period: Period) -> Iterator[Figure]:
    yield Figure("batches", _("Batches"), period.batches, "status")
    yield Figure("rejected", _("Rejected batches"), _rejected(period))


def _version_figures(period: Period) -> Iterator[Figure]:
    yield Figure("specifications", _("Specification versions"), _versions(period))


def _rejections(period: Period) -> Iterator[Block]:
    yield heading(_("Rejected batches"))
    yield listing(_rejected(period), "decided_on", {"number": 1, "manufactured_on": 1, "decided_on": 1})


def _changes(period: Period) -> Iterator[Block]:
    yield heading(_("Specification changes"))
    yield from specification_changes(_versions(period))


def _batches(period: Period) -> Iterator[Block]:
    yield heading(_("Annex: the batches of the period"))
    fields = {"number": 2.4, "manufactured_on": 1.8, "expires_on": 1.6, "specification": 2.2, "status": 2.2}
    yield listing(period.batches, "manufactured_on", fields | {"decided_on": 2.4, "source_system": 2})


SECTIONS = [
    ReviewSection(0, lambda period: (), figures=_batch_figures),
    ReviewSection(30, _rejections),
    ReviewSection(80, _changes, figures=_version_figures),
    ReviewSection(ANNEX, _batches),
]
