"""What a lot's supplier, and the lots before it, ask of its release."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.suppliers.models import Qualification, Receipt
from qms import sdk


def has_qualified_suppliers() -> Q:
    """Match the batches whose material is bought, as far as is known: some supplier was once qualified for it."""
    return Q(Exists(Qualification.objects.filter(material=OuterRef("product"), approved_on__isnull=False)))


def _receipt(batch: int) -> QuerySet[Receipt]:
    return Receipt.objects.filter(batch=batch).select_related(
        "supplier", "scheme__supplier", "scheme__material"
    )


def _blockers(batch: sdk.Batch) -> Iterator[sdk.Blocker]:
    receipt = sdk.Kept(batch.pk, _receipt).first()
    day = batch.decided_on or timezone.localdate()
    approved = Qualification.objects.filter(material=batch.product_id, approved_on__lte=day)
    if receipt and receipt.scheme.status == "stopped" and not batch.is_locked:
        yield sdk.Blocker(
            _("Acceptance has stopped, after five rejections under tightened inspection."), receipt.scheme
        )
    if not (receipt and receipt.supplier):
        if approved.exists():
            yield sdk.Blocker(_("No supplier is recorded for this lot."), can_be_justified=True)
        return
    # A lot that has been decided is shown as it stood on that day.
    in_force = Q(ended_on=None) | Q(ended_on__gte=day) if batch.is_locked else Q(ended_on=None)
    if not approved.filter(in_force, supplier=receipt.supplier, valid_until__gte=day).exists():
        text = _("Not qualified for %(material)s on %(day)s.") % {"material": batch.product.code, "day": day}
        yield sdk.Blocker(text, receipt.supplier, can_be_justified=True)


CONDITION = sdk.ReleaseCondition(
    _("From a qualified supplier, if it is bought"),
    _blockers,
    lambda user: Q(~Exists(Receipt.objects.filter(batch=OuterRef("pk"), scheme__status="stopped"))),
    70,
    is_adverse=False,
)
