from collections.abc import Sequence
from typing import Any

from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from apps.suppliers import curves
from apps.suppliers.models import Qualification, Receipt, Scheme, Supplier
from apps.suppliers.scorecard import HEADINGS, a_year_ago, cases_of, scores
from qms import sdk

LOT_COLUMNS = ["self", "supplier_lot", "received_on", "units", "outcome", "batch__status"]


@admin.register(Supplier)
class SupplierAdmin(sdk.RecordAdmin):
    menu = sdk.Menu(sdk.LABORATORY, 80, roles=(sdk.Role.QA,))
    about = _(
        "A supplier is qualified for each material, until a date. The figures are of the last 365 days."
    )
    columns = ["code", "name", "lots", "rejected", "cases"]
    facts = ["name", "address", "notice_days"]
    search_fields = ["code", "name"]
    ordering = ["code"]

    def label(self, name: str) -> str:
        return str(HEADINGS[name]) if name in HEADINGS else super().label(name)

    def cells(self, records: Sequence[Any]) -> list[list[Any]]:
        recent = Receipt.objects.filter(supplier__in=records, received_on__gt=a_year_ago())
        found = {row["supplier"]: row for row in scores(recent, "supplier")}
        return [
            [each.code, each.name, *(found.get(each.pk, {}).get(name, 0) for name in self.columns[2:])]
            for each in records
        ]


@admin.register(Qualification)
class QualificationAdmin(sdk.RecordAdmin):
    columns = ["id", "supplier", "material", "valid_until", "status", "expiry"]
    facts = [
        "supplier",
        "supplier__address",
        "material",
        "valid_until",
        "basis",
        "authors",
        "approved_on",
        "ended_on",
    ]
    badges = ["status", "expiry"]
    filters = ["supplier", "material", "status", "valid_until"]
    search_rank = None

    @admin.display(description=_("Expiry"))
    def expiry(self, qualification: Qualification) -> sdk.Badge | None:
        return sdk.Badge(_("Expired"), "bad") if qualification.has_expired else None


@admin.register(Receipt)
class ReceiptAdmin(sdk.RecordAdmin):
    menu = sdk.Menu(sdk.LABORATORY, 81, roles=(sdk.Role.ANALYST,))
    about = _(
        "Each lot's supplier and size, from which its sampling plans follow. Results go on the lot's own page."
    )
    columns = ["id", "batch", "supplier", *LOT_COLUMNS[1:]]
    facts = [*columns[1:], "scheme", "inspected_at"]
    filters = [
        "supplier",
        ("material", "batch__product"),
        "batch__status",
        "outcome",
        "received_on",
        ("batch", "batch__code"),
    ]
    search_fields = ["supplier_lot"]


@admin.register(Scheme)
class SchemeAdmin(sdk.RecordAdmin):
    about = _("How strictly each supplier's lots of each material are sampled.")
    columns = ["id", "material", "supplier", "status", "accepted_in_a_row"]
    facts = ["material", "supplier", "accepted_in_a_row", "started_at"]
    badges = ["status"]
    filters = ["supplier", "material", "status"]
    search_rank = None


@sdk.panel(Supplier, 10)
def qualifications(supplier: Supplier, user: sdk.User) -> sdk.Panel | None:
    current = supplier.qualifications.exclude(status__in=["replaced", "cancelled"]).order_by(
        "material__code", "-pk"
    )
    return sdk.records_table(
        _("Qualifications"),
        current,
        ["self", "material", "valid_until", "status", "has_expired"],
        empty=_("It is not qualified for any material."),
        links=[sdk.Link(_("Show all"), Qualification.list_url(supplier=supplier.code))],
    )


@sdk.panel(Supplier, 20)
def scorecard(supplier: Supplier, user: sdk.User) -> sdk.Panel | None:
    schemes = supplier.schemes.select_related("material", "supplier").in_bulk()
    periods = {_("Last 365 days"): {"received_on__gt": a_year_ago()}, _("All time"): {}}
    rows = [
        [scheme, scheme.get_status_display(), period, *map(row.get, HEADINGS)]
        for period, within in periods.items()
        for row in scores(supplier.receipts.filter(**within), "scheme")
        if (scheme := schemes[row["scheme"]])
    ]
    columns = [_("Material"), _("Inspection"), _("Received"), *HEADINGS.values()]
    return sdk.table(_("Scorecard"), columns, sorted(rows, key=lambda row: str(row[0])))


@sdk.panel(Supplier, 30)
def lots(supplier: Supplier, user: sdk.User) -> sdk.Panel | None:
    latest = supplier.receipts.order_by("-pk")
    return sdk.latest_table(_("Latest lots"), latest, LOT_COLUMNS, Receipt.list_url(supplier=supplier.code))


@sdk.panel(Supplier, 40)
def nonconformances(supplier: Supplier, user: sdk.User) -> sdk.Panel | None:
    cases = cases_of(supplier.receipts.all()).order_by("-pk")
    return sdk.records_table(_("Nonconformances of its lots"), cases, ["self", "title", "risk", "status"])


@sdk.panel(Scheme, 10)
def inspected_lots(scheme: Scheme, user: sdk.User) -> sdk.Panel | None:
    latest = scheme.receipts.exclude(outcome="").order_by("-inspected_at", "-pk")
    whole_list = Receipt.list_url(
        material=scheme.material.code, supplier=scheme.supplier.code if scheme.supplier else ""
    )
    return sdk.latest_table(
        _("Latest lots inspected"), latest, ["self", "inspected_at", "severity", "outcome"], whole_list
    )


@sdk.panel(Receipt, 10)
def plans(receipt: Receipt, user: sdk.User) -> sdk.Panel | None:
    help_text = _(
        "Enter each count as “2 of 125”. Until the first is entered, the plans follow the scheme's switches."
    )
    return sdk.charts_panel(
        _("Sampling plans"), *curves.plans_table(receipt), curves.charts(receipt), help=help_text
    )


@sdk.panel(sdk.Batch, 15)
def receipt_of_a_lot(batch: sdk.Batch, user: sdk.User) -> sdk.Panel | None:
    own = sdk.Kept(batch.pk, lambda pk: Receipt.objects.filter(batch=pk))
    return sdk.records_table(_("Supplier and lot size"), own, ["self", "supplier", *LOT_COLUMNS[1:-1]])


@sdk.panel(sdk.Product, 60)
def suppliers_of_a_material(material: sdk.Product, user: sdk.User) -> sdk.Panel | None:
    approved = Qualification.objects.filter(material=material, status="approved").order_by("supplier__code")
    return sdk.records_table(_("Suppliers"), approved, ["supplier", "valid_until", "has_expired"])
