"""Following lots to their consignees, and setting what was shipped against what came back."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Count, Max, Q, QuerySet, Sum

from apps.complaints.models import Recall, RecallEntry, Shipment
from apps.complaints.models.shipment import Standing, amount
from qms import sdk

NO_LIMIT = 2**62
# A line is what one consignee got of one batch. Each is balanced alone, so that one's excess hides no other's gap.
_BALANCES = """
    WITH movements AS (
        SELECT batch_id, consignee_id, unit, 'shipped' AS kind, quantity FROM complaints_shipment
        WHERE status = 'recorded' AND id <= %(last)s AND batch_id IN (SELECT unnest(%(batches)s::bigint[]))
        UNION ALL SELECT batch_id, consignee_id, unit, kind, quantity FROM complaints_recallentry
        WHERE status = 'recorded' AND recall_id = %(recall)s AND batch_id IS NOT NULL
    ), lines AS (
        SELECT batch_id, consignee_id, unit,
            sum(quantity) FILTER (WHERE kind = 'shipped') AS shipped,
            sum(quantity) FILTER (WHERE kind = 'returned') AS returned,
            sum(quantity) FILTER (WHERE kind = 'destroyed') AS destroyed,
            sum(quantity) FILTER (WHERE kind = 'used') AS used,
            sum(CASE kind WHEN 'shipped' THEN quantity ELSE -quantity END) AS gap
        FROM movements GROUP BY 1, 2, 3
    )
    SELECT consignee_id, product_id, unit, max(edition) FILTER (WHERE shipped > 0),
        coalesce(sum(shipped), 0), coalesce(sum(returned), 0), coalesce(sum(destroyed), 0), coalesce(sum(used), 0),
        sum(greatest(gap, 0)), sum(greatest(-gap, 0))
    FROM lines JOIN unnest(%(batches)s::bigint[], %(products)s::bigint[], %(editions)s::int[])
        AS scope (batch_id, product_id, edition) USING (batch_id)
    GROUP BY GROUPING SETS ((consignee_id, unit), (product_id, unit)) ORDER BY 1, 2, 3
"""


class Balance(NamedTuple):
    unit: str
    shipped: Decimal
    returned: Decimal
    destroyed: Decimal
    used: Decimal
    outstanding: Decimal
    excess: Decimal

    def cells(self) -> list[str]:
        return [self.unit, *map(amount, self[1:])]


@dataclass(frozen=True)
class Contact:
    """The days of the latest notice and answer that cover all of a consignee's batches."""

    notified_on: date | None = None
    answered_on: date | None = None


def family_of(recall: Recall) -> QuerySet[sdk.Batch]:
    """Return the batches named, and all that they went into at any remove."""
    origins = list(recall.origins.values_list("pk", flat=True))
    ids = {*origins, *(batch for _lot, batch in sdk.Batch.descendants(origins))}
    return sdk.Batch.objects.filter(pk__in=ids).exclude(status=sdk.Batch.Status.CANCELLED)


class Trace:
    """A recall as the records now stand. A draft follows the genealogy, and a started one has its signed batches."""

    def __init__(self, recall: Recall) -> None:
        self.recall = recall
        # What is shipped after a mock recall has started is ordinary business.
        self.last = recall.last_shipment if recall.is_mock and recall.started_at else NO_LIMIT
        self.batches = (
            sdk.Batch.objects.filter(recalled__recall=recall) if recall.started_at else family_of(recall)
        )

    @cached_property
    def scope(self) -> list[tuple[int, int, int]]:
        """(batch, product, edition)"""
        if self.recall.started_at:
            return list(
                self.recall.scope.order_by("batch_id").values_list("batch", "batch__product", "edition")
            )
        return [(pk, product, 0) for pk, product in self.batches.order_by("pk").values_list("pk", "product")]

    @property
    def shipments(self) -> QuerySet[Shipment]:
        """The cancelled ones too."""
        return Shipment.objects.filter(batch__in=self.batches, pk__lte=self.last)

    @cached_property
    def counts(self) -> dict[str, int]:
        recorded = Q(status=Standing.RECORDED)
        return self.shipments.aggregate(
            shipments=Count("pk", filter=recorded),
            ids=Sum("pk", filter=recorded, default=0),
            cancelled=Count("pk", filter=~recorded),
        )

    @cached_property
    def state(self) -> str:
        """Changes with any figure. Shipments and entries are only added or cancelled, so their ids tell."""
        entries = self._entries.aggregate(Count("pk"), Sum("pk"))
        return sdk.digest_of(sdk.canonical([self.scope, self.counts, entries]))

    @property
    def _entries(self) -> QuerySet[RecallEntry]:
        return self.recall.entries.filter(status=Standing.RECORDED)

    @cached_property
    def _balances(self) -> list[Any]:
        columns = {
            name: "{" + ",".join(str(row[place]) for row in self.scope) + "}"
            for place, name in enumerate(("batches", "products", "editions"))
        }
        with connection.cursor() as cursor:
            cursor.execute(_BALANCES, columns | {"recall": self.recall.pk, "last": self.last})
            return cursor.fetchall()

    @cached_property
    def by_product(self) -> list[tuple[sdk.Product, Balance]]:
        rows = [
            (product, Balance(unit, *sums))
            for _consignee, product, unit, _edition, *sums in self._balances
            if product
        ]
        products = sdk.Product.objects.in_bulk(product for product, _balance in rows)
        return [(products[product], balance) for product, balance in rows]

    @cached_property
    def by_consignee(self) -> list[tuple[int, Balance]]:
        """Those who still await a notice come first, then those with the most outstanding."""
        rows = [
            (consignee, Balance(unit, *sums))
            for consignee, _product, unit, _edition, *sums in self._balances
            if consignee
        ]
        return sorted(rows, key=lambda row: (row[0] not in self.unnotified, -row[1].outstanding))

    @cached_property
    def contacts(self) -> dict[int, Contact]:
        """For each consignee who was sent any of the batches."""
        needed: dict[int, int] = {}
        for consignee, _product, _unit, edition, *_sums in self._balances:
            if consignee and edition is not None:
                needed[consignee] = max(edition, needed.get(consignee, 0))
        days: dict[int, dict[str, date]] = defaultdict(dict)
        entries = self._entries.values_list("consignee", "kind", "edition").annotate(last=Max("day"))
        for consignee, kind, edition, day in entries.order_by("last"):
            if edition >= needed.get(consignee, 0):
                days[consignee]["notified_on" if kind == RecallEntry.Kind.NOTIFIED else "answered_on"] = day
        return {consignee: Contact(**days[consignee]) for consignee in needed}

    @cached_property
    def unnotified(self) -> set[int]:
        return {consignee for consignee, contact in self.contacts.items() if not contact.notified_on}

    @cached_property
    def unanswered(self) -> set[int]:
        return {consignee for consignee, contact in self.contacts.items() if not contact.answered_on}

    @cached_property
    def unshipped(self) -> int:
        """How many released batches have no shipment on record, and were not made into something else."""
        shipped = self.shipments.filter(status=Standing.RECORDED).values("batch")
        consumed = sdk.Consumption.objects.values("lot")
        released = self.batches.filter(Q(released_on__isnull=False) | Q(status=sdk.Batch.Status.RELEASED))
        return released.exclude(pk__in=shipped).exclude(pk__in=consumed).count()

    @cached_property
    def left_out(self) -> set[int]:
        """The batches that the genealogy has gained since the signature."""
        if self.recall.is_mock:
            return set()
        return set(family_of(self.recall).values_list("pk", flat=True)) - {
            batch for batch, *_rest in self.scope
        }

    @property
    def has_gaps(self) -> bool:
        is_unbalanced = any(balance.outstanding or balance.excess for _product, balance in self.by_product)
        return bool(is_unbalanced or self.unanswered or self.unshipped)

    @property
    def has_changed(self) -> bool:
        return self.state != self.recall.figures.get("state")

    def figures(self) -> dict[str, Any]:
        return {
            "batches": len(self.scope),
            "shipments": self.counts["shipments"],
            "consignees": len(self.contacts),
            "not_notified": len(self.unnotified),
            "not_answered": len(self.unanswered),
            "quantities": [
                {"product": product.code, **dict(zip(Balance._fields, balance.cells(), strict=True))}
                for product, balance in self.by_product
            ],
            "state": self.state,
        }


trace_of = sdk.shared(Trace)
"""For the conditions and panels of one page. A service makes a `Trace` of its own after it has written."""
