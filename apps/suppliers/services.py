"""Qualifying suppliers, and receiving their lots."""

from datetime import date
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.suppliers import sampling
from apps.suppliers.models import Qualification, Receipt, Scheme, Supplier
from qms import sdk

Status = Qualification.Status
OF_THE_BATCH = ("manufactured_on", "expires_on", "quantity")


def _check_date(valid_until: date) -> None:
    if not 0 <= (valid_until - timezone.localdate()).days <= 3660:
        raise sdk.Refused({"valid_until": _("It must lie within the next ten years.")})


@sdk.service()
def qualify(
    user: sdk.User, supplier: Supplier, *, material: sdk.Product, valid_until: date, basis: str
) -> Qualification:
    _check_date(valid_until)
    if draft := supplier.qualifications.filter(material=material, status=Status.DRAFT).first():
        raise sdk.Refused(_("%(draft)s is still a draft. Finish or cancel it first.") % {"draft": draft})
    draft = sdk.save(
        Qualification(supplier=supplier), material=material, valid_until=valid_until, basis=basis
    )
    draft.add_author(user)
    return draft


@sdk.service()
def renew(user: sdk.User, earlier: Qualification, **fields: Any) -> Qualification:
    return qualify(user, earlier.supplier, material=earlier.material, **fields)


@sdk.service()
def change_draft(user: sdk.User, draft: Qualification, *, valid_until: date, basis: str) -> Qualification:
    _check_date(valid_until)
    draft.add_author(user, list(sdk.step_named(Qualification, "approve").people()))
    return sdk.save(draft, valid_until=valid_until, basis=basis)


@sdk.service()
def approve(user: sdk.User, draft: Qualification, *, on: date | None = None) -> Qualification:
    on = on or timezone.localdate()
    earlier = draft.supplier.qualifications.filter(material=draft.material, status=Status.APPROVED)
    earlier.update(status=Status.REPLACED, ended_on=on)
    return sdk.save(draft, approved_on=on)


@sdk.service()
def withdraw(user: sdk.User, qualification: Qualification, *, reason: str) -> Qualification:
    return sdk.save(qualification, ended_on=timezone.localdate())


def scheme_for(supplier: Supplier | None, material: sdk.Product) -> Scheme:
    return Scheme.objects.get_or_create(supplier=supplier, material=material)[0]


def check_receipt(receipt: Receipt) -> None:
    if receipt.received_on > timezone.localdate():
        raise sdk.Refused({"received_on": _("This day is in the future.")})
    if receipt.supplier_lot and not receipt.supplier:
        raise sdk.Refused({"supplier": _("Say whose lot number this is.")})
    if not (receipt.supplier or receipt.units):
        raise sdk.Refused({"supplier": _("Name the supplier, or give the size of a lot that was made here.")})


def _store(user: sdk.User, receipt: Receipt, fields: dict[str, Any]) -> Receipt:
    for name, value in fields.items():
        setattr(receipt, name, value)
    receipt.received_on = receipt.received_on or timezone.localdate()
    check_receipt(receipt)
    batch, scheme = receipt.batch, scheme_for(receipt.supplier, receipt.batch.product)
    scheme.lock()  # So that a switch cannot pass this lot by.
    if receipt.scheme_id != scheme.pk and not batch.is_history:
        receipt.severity = scheme.severity
    sdk.save(receipt, scheme=scheme)
    if batch.cards.exists():
        sdk.judge_again(user, batch)
        receipt.refresh_from_db()
    return receipt


def add_receipt(user: sdk.User, batch: sdk.Batch, fields: dict[str, Any]) -> Receipt:
    """Call it inside a service, with the batch locked."""
    return _store(user, Receipt(batch=batch), fields)


@sdk.service()
def record_receipt(user: sdk.User, batch: sdk.Batch, **fields: Any) -> Receipt:
    return add_receipt(user, batch, fields)


@sdk.service()
def receive(user: sdk.User, *, material: sdk.Product, number: str, **fields: Any) -> Receipt:
    """Register a lot, with its receipt."""
    own = {name: fields.pop(name) for name in OF_THE_BATCH if name in fields}
    return add_receipt(user, sdk.create_batch(user, product=material, number=number, **own), fields)


@sdk.service()
def correct_receipt(user: sdk.User, receipt: Receipt, *, reason: str, **fields: Any) -> Receipt:
    before = receipt.scheme
    _store(user, receipt, fields)
    if receipt.scheme != before:
        for scheme in sorted([before, receipt.scheme], key=lambda scheme: scheme.pk):
            sampling.follow_lots(scheme)
    return receipt
