"""The lists and pages of recalls and shipments."""

from typing import Any

import django_filters
from django.contrib import admin
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.complaints.models import Consignee, Recall, RecallEntry, Shipment
from apps.complaints.names import MARKET
from apps.complaints.recalls import tables
from apps.complaints.recalls.tracing import trace_of
from qms import sdk

MOST_SHOWN = 100
BRIEFLY = ["self", "title", "status", "started_at"]


def _by_code(name: str, path: str, label: Any) -> tuple[str, django_filters.Filter]:
    """Typed, since a list of every one would be too long."""
    return name, django_filters.CharFilter(
        label=label, method=lambda rows, _name, code: rows.filter(**{path: sdk.as_stored(code.upper())})
    )


OF_BATCH = _by_code("batch", "batch__code", _("Batch, as PRODUCT:NUMBER"))
OF_CONSIGNEE = _by_code("consignee", "consignee__code", _("Consignee's code"))


@admin.register(Recall)
class RecallAdmin(sdk.RecordAdmin):
    menu = sdk.Menu(MARKET, 20, roles=())
    about = _(
        "A draft answers “who received it?” for any batch or lot, and changes nothing until QA signs it."
    )
    columns = ["number", "title", "is_mock", "hazard", "status", "started_at"]
    facts = [
        *("grounds", "hazard", "origins", "case", "started_at", "authority"),
        *("explanation", "conclusion", "concluded_by", "reconciled_at", "source_system"),
    ]
    badges = ["status", "exercise"]
    filters = ["status", "is_mock", "hazard", "started_at"]
    search_fields = ["number", "title", "grounds"]

    @admin.display(description=_("Mock recall"))
    def exercise(self, recall: Recall) -> sdk.Badge | None:
        return sdk.Badge(_("Mock recall")) if recall.is_mock else None


@admin.register(Shipment)
class ShipmentAdmin(sdk.RecordAdmin):
    menu = sdk.Menu(MARKET, 30, roles=())
    about = _("What went to whom. The shipping system sends these by API, or you import a file.")
    columns = ["reference", "shipped_on", "batch", "consignee", "amount", "status"]
    facts = [*columns[1:5], "source_system"]
    badges = ["status"]
    filters = [OF_BATCH, OF_CONSIGNEE, "batch__product", "reference", "shipped_on", "status"]


@admin.register(Consignee)
class ConsigneeAdmin(sdk.RecordAdmin):
    columns = facts = ["code", "name", "contact", "country"]
    search_fields = ["code", "name"]
    ordering = ["code"]


@admin.register(RecallEntry)
class EntryAdmin(sdk.RecordAdmin):
    columns = ["kind", "recall", "day", "consignee", "batch", "amount", "note", "status"]
    facts = columns[1:-1]
    badges = ["status"]
    filters = ["recall", OF_CONSIGNEE, OF_BATCH, "kind", "status"]


@sdk.panel(Recall, -5)
def take_note(recall: Recall, user: sdk.User) -> sdk.Panel | None:
    return sdk.table(
        _("Take note"), [_("About the figures")], ([each] for each in tables.cautions(trace_of(recall)))
    )


@sdk.panel(Recall, 10)
def reach(recall: Recall, user: sdk.User) -> sdk.Panel | None:
    headings, counts = zip(*tables.summary(trace_of(recall)), strict=True)
    return sdk.table(_("Reach"), headings, [list(map(str, counts))])


@sdk.panel(Recall, 15)
def reconciliation(recall: Recall, user: sdk.User) -> sdk.Panel | None:
    rows, empty = tables.product_rows(trace_of(recall)), _("No shipment of these batches is on record.")
    return sdk.table(_("Reconciliation"), tables.PRODUCTS, rows, empty, help=rows and tables.BALANCING)


@sdk.panel(Recall, 30)
def consignees(recall: Recall, user: sdk.User) -> sdk.Panel | None:
    trace = trace_of(recall)
    return sdk.table(
        _("Consignees"),
        tables.CONSIGNEES,
        tables.consignee_rows(trace, MOST_SHOWN),
        help=tables.left_off(trace, MOST_SHOWN),
        links=[sdk.Link(_("Each notice and return"), RecallEntry.list_url(recall=recall.number))],
    )


@sdk.panel(Recall, 40)
def batches(recall: Recall, user: sdk.User) -> sdk.Panel | None:
    return sdk.records_table(_("Batches"), trace_of(recall).batches.order_by("pk"), list(tables.BATCHES))


@sdk.panel(Consignee)
def shipments_to(consignee: Consignee, user: sdk.User) -> sdk.Panel | None:
    return sdk.records_table(
        _("Shipments"),
        Shipment.recorded().filter(consignee=consignee).order_by("-pk"),
        ["self", "shipped_on", "batch", "amount"],
        links=[sdk.Link(_("All its shipments"), Shipment.list_url(consignee=consignee.code))],
    )


@sdk.panel(sdk.Batch, -20)
def recalls_of_batch(batch: sdk.Batch, user: sdk.User) -> sdk.Panel | None:
    return sdk.records_table(
        _("Recalled"), sdk.Kept(batch.pk, lambda pk: Recall.in_force().filter(scope__batch=pk)), BRIEFLY
    )


@sdk.panel(sdk.Batch, 75)
def shipments_of_batch(batch: sdk.Batch, user: sdk.User) -> sdk.Panel | None:
    may_trace = batch.released_on and sdk.step_named(Recall, "add").admits(user)
    draft = sdk.Link(_("Trace it, or draft a recall"), Recall.list_url("add", origins=batch.full_number))
    return sdk.records_table(
        _("Shipments"),
        sdk.Kept(batch.pk, lambda pk: Shipment.recorded().filter(batch=pk).order_by("-pk")),
        ["self", "shipped_on", "consignee", "amount"],
        empty=_("None is on record.") if may_trace else "",
        links=[draft] if may_trace else [],
    )


@sdk.panel(sdk.Nonconformance, 7)
def recalls_of_case(case: sdk.Nonconformance, user: sdk.User) -> sdk.Panel | None:
    recalls = sdk.Kept(case.pk, lambda pk: Recall.objects.filter(~Q(status=Recall.Status.CANCELLED), case=pk))
    return sdk.records_table(_("Recalls"), recalls, BRIEFLY) if user.has_role(*Recall.readers) else None
