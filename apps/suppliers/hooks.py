from collections.abc import Collection
from typing import Any

from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.suppliers import release, sampling
from apps.suppliers.documents import SECTIONS
from apps.suppliers.imports import FILES
from apps.suppliers.models import Qualification, Receipt, Scheme, Supplier
from apps.suppliers.workflows import WORKFLOWS
from qms import sdk


def _suppliers_of(batch_ids: Collection[int]) -> dict[int, str]:
    bought = Receipt.objects.filter(batch__in=batch_ids, supplier__isnull=False)
    return dict(bought.values_list("batch", "supplier__code"))


def _switch_back(leaving: Any) -> None:
    for scheme in (
        Scheme.objects.filter(receipts__batch__in=leaving.reached(sdk.Batch)).distinct().order_by("pk")
    ):
        sampling.follow_lots(scheme)


sdk.register(
    *WORKFLOWS,
    *FILES,
    *SECTIONS,
    release.CONDITION,
    sdk.LotSizes(sampling.lot_sizes),
    sdk.BeforeSwitchingOff(sampling.refuse_to_strand_plans),
    sdk.CountsJudged(sampling.note_counts),
    sdk.BatchLabel("supplier", _("supplier"), _suppliers_of),
    sdk.Shared(Scheme, is_derived=True),
    sdk.OnWithdrawal(finish=_switch_back),
    sdk.Shows(
        Qualification, lambda pk: Supplier.objects.filter(qualifications=pk).values_list("name", "address")
    ),
    sdk.Shows(Scheme, lambda pk: [Receipt.objects.filter(scheme=pk, is_counted=True)]),
    sdk.Number(
        "rejected_lots",
        _("Received lots rejected"),
        _(
            "Of the lots received in the period, those that have been rejected. A material counts as a product."
        ),
        sdk.select(Receipt, status="rejected"),
        "received_on",
        by={"product": "material"},
        on_dashboard=True,
    ),
)
sdk.register(
    sdk.ExceptionKind(
        "receipt.corrected",
        _("Receipt corrected"),
        Receipt,
        Q(new__has_any_keys=["supplier_id", "supplier_lot", "received_on", "units"]),
        shows=["supplier__name", "supplier_lot", "received_on", "units"],
    )
)
