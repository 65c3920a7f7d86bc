"""A recall's report and lists, and recalls in a product's review and a batch's package."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from apps.complaints.models import Recall, RecalledBatch, Shipment
from apps.complaints.models.shipment import Standing, amount
from apps.complaints.recalls import tables
from apps.complaints.recalls.tracing import Trace
from qms import sdk
from qms.sdk import blocks

MOST_PRINTED = 500
WORK_OF_A_SHIPMENT = 8
LISTED = {"self": 2.6, "started_at": 3, "title": 5, "hazard": 3, "status": 2}
DISTRIBUTION = {
    "batch__product__code": _("Product"),
    "batch__number": _("Batch"),
    "consignee__code": _("Consignee"),
    "consignee__name": _("Name"),
    "consignee__contact": _("Address, phone and e-mail"),
    "consignee__country": _("Country"),
    "reference": _("Delivery note"),
    "shipped_on": _("Shipped"),
    "unit": _("Unit"),
    "quantity": _("Quantity"),
}


def _report(recall: Recall, printing: sdk.Printing) -> sdk.Document:
    trace, evidence = Trace(recall), sdk.Evidence([recall])
    cautions, left_off = list(tables.cautions(trace)), tables.left_off(trace, MOST_PRINTED)
    shares = (1.3, 1.5, 1.6, 1.7, 1.5, 2, 1.3)
    content = [
        blocks.facts_of(
            recall, "title", "status", "hazard", "case", "started_at", "reconciled_at", "source_system"
        ),
        blocks.facts_of(
            recall, "origins", "grounds", "authority", "explanation", "conclusion", "concluded_by", columns=1
        ),
        blocks.notice(_("Take note"), cautions, "warn") if cautions else None,
        blocks.heading(_("Reconciliation")),
        blocks.facts(tables.summary(trace)),
        blocks.table(dict(zip(tables.PRODUCTS, (4, *shares), strict=True)), tables.product_rows(trace)),
        blocks.remark(tables.BALANCING),
        *evidence.comments_and_attachments(),
        *evidence.signatures(),
        blocks.heading(_("Consignees")),
        blocks.table(
            dict(zip(tables.CONSIGNEES, (3.4, 2, 2, *shares), strict=True)),
            tables.consignee_rows(trace, MOST_PRINTED),
        ),
        blocks.remark(left_off) if left_off else None,
        blocks.heading(_("Batches")),
        blocks.records_table(trace.batches.order_by("pk"), tables.BATCHES, MOST_PRINTED),
    ]
    mark = _("Mock") if recall.is_mock else "" if recall.started_at else _("Draft")
    return sdk.Document(
        _("Mock recall report") if recall.is_mock else _("Recall report"), str(recall), content, mark
    )


def _as_csv(headings: Iterable[Any], rows: Iterable[Sequence[Any]]) -> IO[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115 - The caller closes it.
    file.writelines(sdk.csv_pieces([str(each) for each in headings], rows))
    file.seek(0)
    return file


def _distribution(recall: Recall, printing: sdk.Printing) -> IO[bytes]:
    shipments = Trace(recall).shipments.filter(status=Standing.RECORDED).order_by("consignee_id", "pk")
    rows = sdk.counted(shipments.values_list(*DISTRIBUTION).iterator(), shipments.count(), WORK_OF_A_SHIPMENT)
    return _as_csv(
        DISTRIBUTION.values(),
        (
            [product, batch, sdk.as_written(code), *rest, amount(quantity)]
            for product, batch, code, *rest, quantity in rows
        ),
    )


def _balances(recall: Recall, printing: sdk.Printing) -> IO[bytes]:
    rows = tables.consignee_rows(Trace(recall))
    return _as_csv(
        [*tables.CONSIGNEES, DISTRIBUTION["consignee__contact"]], ([*row, row[0].contact] for row in rows)
    )


def _batches(recall: Recall, printing: sdk.Printing) -> IO[bytes]:
    batches = Trace(recall).batches.select_related("product").order_by("pk")
    rows = (
        [each.product.code, each.number, each.get_status_display(), each.expires_on]
        for each in batches.iterator()
    )
    return _as_csv([_("Product"), _("Batch"), _("Status"), _("Expires")], rows)


def _download(key: str, label: Any, write: Any, suffix: str) -> sdk.DocumentType:
    return sdk.DocumentType(
        f"recall_{key}",
        label,
        Recall,
        write,
        label,
        file_name=lambda recall: f"{key}-{recall}",
        suffix=suffix,
        endpoint=key,
        order=25,
    )


def _started(period: sdk.Period) -> QuerySet[Recall]:
    of_product = RecalledBatch.objects.filter(batch__product=period.product).values("recall")
    return Recall.objects.filter(period.holds("started_at"), pk__in=of_product)


def _figures(period: sdk.Period) -> Iterator[sdk.Figure]:
    yield sdk.Figure("recalls", _("Recalls"), _started(period) & Recall.in_force())
    yield sdk.Figure("all_recalls", _("Recalls, with mock and withdrawn ones"), _started(period), grows=True)


def _in_the_review(period: sdk.Period) -> Iterator[blocks.Block]:
    yield blocks.heading(_("Recalls and mock recalls"))
    yield blocks.listing(_started(period), "started_at", LISTED | {"is_mock": 1.5})


def _recalls_of(batch: sdk.Batch) -> QuerySet[Recall]:
    return Recall.objects.filter(is_mock=False, scope__batch=batch)


def _in_the_package(batch: sdk.Batch) -> Iterator[blocks.Block]:
    if (shipments := Shipment.recorded().filter(batch=batch)).exists():
        yield blocks.heading(_("Shipments"))
        yield blocks.listing(
            shipments, "shipped_on", {"reference": 2, "shipped_on": 2, "consignee": 5, "amount": 2}
        )
    if _recalls_of(batch).exists():
        yield blocks.heading(_("Recalls"))
        yield blocks.listing(_recalls_of(batch), "started_at", LISTED)


HOOKS = [
    _download("report", _("Recall report (PDF)"), _report, "pdf"),
    _download("consignees", _("Each consignee, with its quantities (CSV)"), _balances, "csv"),
    _download("shipments", _("Each shipment (CSV)"), _distribution, "csv"),
    _download("batches", _("Each batch (CSV)"), _batches, "csv"),
    sdk.ReviewSection(89, _in_the_review, figures=_figures),
    sdk.PackageSection(89, _in_the_package, _recalls_of),
]
