"""A recall's figures as rows, the same on its page, in its report and in its files."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext_lazy as _

from apps.complaints.models import Consignee, Recall
from apps.complaints.recalls.tracing import Contact, Trace
from qms import sdk

QUANTITIES = [
    _("Unit"),
    _("Shipped"),
    _("Returned"),
    _("Destroyed"),
    _("Used or sold on"),
    _("Outstanding"),
    _("Excess"),
]
PRODUCTS = [_("Product"), *QUANTITIES]
CONSIGNEES = [_("Consignee"), _("Notice sent"), _("Answered"), *QUANTITIES]
BATCHES = {"self": 3, "product__name": 4, "status": 2.5, "manufactured_on": 2, "expires_on": 2, "quantity": 2}
BALANCING = _("Each batch of each consignee is balanced alone, so that an excess hides no gap.")


def summary(trace: Trace) -> list[tuple[Any, Any]]:
    everyone = len(trace.contacts)
    return [
        (_("Batches"), len(trace.scope)),
        (_("Shipments"), trace.counts["shipments"]),
        (_("Consignees"), everyone),
        (_("Sent a notice"), everyone - len(trace.unnotified)),
        (_("Have answered"), everyone - len(trace.unanswered)),
    ]


def cautions(trace: Trace) -> Iterator[Any]:
    """Say what the figures leave out."""
    recall = trace.recall
    if recall.is_mock:
        yield _("This is an exercise. No batch is recalled.")
    if trace.unshipped:
        yield _(
            "Released batches with no shipment on record: %(count)d. Check that they are still in stock."
        ) % {"count": trace.unshipped}
    if trace.counts["cancelled"]:
        yield (
            _("Shipments that were cancelled as recorded in error, and do not count: %(cancelled)d.")
            % trace.counts
        )
    if recall.source_system:
        yield _("This is history. Its notices and returns are in the other system.")
    elif recall.status in (Recall.Status.RECONCILED, Recall.Status.CLOSED) and trace.has_changed:
        yield _(
            "These are today's figures. They differ from those that were reconciled, which the trail keeps."
        )


def product_rows(trace: Trace) -> list[list[Any]]:
    return [[product, *balance.cells()] for product, balance in trace.by_product]


def consignee_rows(trace: Trace, most: int | None = None) -> Iterator[list[Any]]:
    shown = trace.by_consignee[:most]
    consignees = Consignee.objects.in_bulk(pk for pk, _balance in shown)
    for pk, balance in shown:
        contact = trace.contacts.get(pk, Contact())
        awaited = (
            sdk.Badge(_("Not yet"), "bad") if trace.recall.started_at and pk in trace.unnotified else None
        )
        yield [consignees[pk], contact.notified_on or awaited, contact.answered_on, *balance.cells()]


def left_off(trace: Trace, most: int) -> Any:
    counts = {"shown": most, "all": len(trace.by_consignee)}
    return (
        _("The first %(shown)d of %(all)d lines. The CSV file has them all.") % counts
        if counts["all"] > most
        else ""
    )
