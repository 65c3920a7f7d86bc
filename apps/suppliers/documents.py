"""Suppliers in a batch's package and a product's review."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from apps.suppliers.curves import plans_table
from apps.suppliers.models import Qualification, Receipt
from apps.suppliers.scorecard import HEADINGS, cases_of, scores
from qms import sdk
from qms.sdk import blocks

RECEIPT_FIELDS = {
    "batch": 3,
    "supplier": 3.5,
    "supplier_lot": 2.2,
    "received_on": 1.8,
    "units": 1.4,
    "outcome": 1.8,
}
QUALIFICATION_FIELDS = {
    "supplier": 3,
    "material": 3,
    "approved_on": 1.8,
    "valid_until": 1.8,
    "status": 1.6,
    "ended_on": 1.8,
}


def _behind(batches: Any) -> QuerySet[Receipt]:
    """Return the receipts of these batches, and of the lots that they consumed."""
    lots = sdk.Batch.objects.filter(went_into__in=batches)
    return Receipt.objects.filter(Q(batch__in=batches) | Q(batch__in=lots))


def _qualifications(receipts: QuerySet[Receipt]) -> QuerySet[Qualification]:
    used = receipts.filter(supplier=OuterRef("supplier"), batch__product=OuterRef("material"))
    return Qualification.objects.filter(Exists(used), approved_on__isnull=False)


def _in_package(batch: sdk.Batch) -> Iterator[blocks.Block]:
    if not (receipts := _behind([batch])):
        return
    yield blocks.heading(_("Suppliers and sampling"))
    yield blocks.listing(receipts, "received_on", RECEIPT_FIELDS)
    for own in receipts.filter(batch=batch):
        columns, rows = plans_table(own)
        if rows:
            yield blocks.table(dict.fromkeys(columns, 1), rows)
    yield blocks.heading(_("Their qualifications"), 2)
    yield blocks.listing(_qualifications(receipts), "approved_on", QUALIFICATION_FIELDS)


def _in_review(period: sdk.Period) -> Iterator[blocks.Block]:
    receipts = _behind(period.batches)
    if not (rows := scores(receipts, "batch__product__code", "supplier__name")):
        return
    yield blocks.heading(_("Suppliers"))
    yield blocks.remark(_("These count the period's batches, and the lots that they consumed."))
    yield blocks.table(
        {_("Material"): 1.4, _("Supplier"): 2} | dict.fromkeys(HEADINGS.values(), 1.1),
        (
            [row["batch__product__code"], row["supplier__name"] or _("Made here"), *map(row.get, HEADINGS)]
            for row in rows
        ),
    )
    yield blocks.heading(_("Their qualifications"), 2)
    yield blocks.listing(_qualifications(receipts), "approved_on", QUALIFICATION_FIELDS)


def _figures(period: sdk.Period) -> Iterator[sdk.Figure]:
    if (receipts := _behind(period.batches)).exists():
        lots = sdk.Batch.objects.filter(receipt__in=receipts)
        yield sdk.Figure("received_lots", _("Received lots"), receipts, grows=True)
        yield sdk.Figure("received_lots_decided", _("Their dispositions"), lots, "status", grows=True)
        yield sdk.Figure("received_lots_cases", _("Their nonconformances"), cases_of(receipts), grows=True)
        yield sdk.Figure(
            "qualifications",
            _("Qualifications of their suppliers"),
            _qualifications(receipts),
            "status",
            grows=True,
        )


SECTIONS = [
    sdk.PackageSection(15, _in_package, lambda batch: Receipt.objects.filter(batch=batch)),
    sdk.ReviewSection(10, _in_review, figures=_figures),
]
