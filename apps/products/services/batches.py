"""Registering batches, their lots and their specification."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models.functions import Upper
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.products.models import Batch, Product, Specification
from apps.products.services.holds import hold_for_removed_lots, inherit_holds
from apps.products.services.specifications import effective_specifications
from frame.records.acting import save, service
from frame.records.display import as_stored
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.roles import Role
from frame.records.tables import insert_all, records_with, select
from frame.registry import Listener
from frame.workflow.steps import step_named

REGISTRARS = (Role.ANALYST, Role.QA, Role.LAB_SYSTEM)
_WITH_CODES = "SELECT id FROM products_batch WHERE code = ANY (ARRAY(SELECT json_array_elements_text(%s)))"


class BatchChanged(Listener):
    """Called with the user and the batch, under its lock, once its details, lots or specification have changed."""


class BatchRenumbered(Listener):
    """Called in the same way once its number has changed."""


@service()
def create_batch(
    user: User,
    *,
    product: Product,
    number: str,
    lots: Sequence[Batch] = (),
    on: date | None = None,
    **fields: Any,
) -> Batch:
    """Register a batch, pinned to the specification in force `on` that day, by default today."""
    batch = Batch(product=product, number=number.strip(), code=Batch.code_for(product.code, number), **fields)
    _refuse_a_programme(product)
    _refuse_if_taken(batch)
    if lots:
        Batch.lock_all(lot.pk for lot in lots)
    save(batch, specification=effective_specifications([product], on).get(product.pk))
    batch.lots.add(*lots)
    inherit_holds(user, batch, lots)
    return batch


@service(*REGISTRARS)
def register_batches(
    user: User, *, batches: Sequence[Batch], tested_on: Mapping[str, date] | None = None
) -> dict[str, Batch]:
    """Store those of these unsaved batches that do not exist yet, and return them all by code.

    History, which has a `source_system`, keeps its status and takes the version of its time.
    """
    wanted = {Batch.code_for(batch.product.code, batch.number): batch for batch in reversed(batches)}
    found = batches_by_code(wanted)
    new = {code: wanted[code] for code in sorted(wanted.keys() - found.keys())}
    if not new:
        return found
    in_force = effective_specifications({batch.product for batch in new.values()})
    for code, batch in new.items():
        _refuse_a_programme(batch.product)
        batch.code, batch.number = code, batch.number.strip()
        batch.clean_fields(exclude=["product", "specification"])
        if not batch.is_history:
            batch.specification, batch.status = in_force.get(batch.product_id), Batch.Status.IN_PROGRESS
        elif batch.status == Batch.Status.RELEASED:
            batch.released_on = batch.decided_on
    history = [batch for batch in new.values() if batch.is_history]
    for batch, version in zip(history, versions_of_their_time(history, tested_on or {}), strict=True):
        batch.specification = version
    try:
        with transaction.atomic():
            insert_all(new.values())
    except IntegrityError:
        if not batches_by_code(new):
            raise
        return register_batches(
            user, batches=batches, tested_on=tested_on
        )  # Someone else was quicker with one.
    return found | new


def batches_by_code(codes: Iterable[str], *, locked: bool = False) -> dict[str, Batch]:
    """Return those that exist, each with its product."""
    ids = [pk for (pk,) in select(_WITH_CODES, json.dumps(list(codes)))]
    if locked:
        Batch.lock_all(ids)
    batches = records_with(Batch, "id", ids).values()
    products = records_with(Product, "id", {batch.product_id for batch in batches})
    for batch in batches:
        batch.product = products[batch.product_id]
    return {batch.code: batch for batch in batches}


def versions_of_their_time(
    batches: Sequence[Batch], tested_on: Mapping[str, date]
) -> list[Specification | None]:
    """Return the version in force when each was made; failing that, first tested (by its code) or decided."""
    versions = defaultdict(list)
    for version in Specification.objects.filter(
        product__in={batch.product_id for batch in batches},
        status__in=[Specification.Status.APPROVED, Specification.Status.HISTORY],
    ).order_by("version"):
        versions[version.product_id].append(version)
    return [
        _version_of_its_time(
            versions[batch.product_id], batch.manufactured_on or tested_on.get(batch.code) or batch.decided_on
        )
        for batch in batches
    ]


def _version_of_its_time(versions: list[Specification], day: date | None) -> Specification | None:
    versions = sorted(versions, key=lambda version: version.effective_on or date.min)
    by_then = [one for one in versions if (one.effective_on or date.min) <= (day or timezone.localdate())]
    return by_then[-1] if by_then else next(iter(versions), None)


@service()
def change_batch(user: User, batch: Batch, *, lots: Sequence[Batch], reason: str, **fields: Any) -> Batch:
    downstream = {batch.pk, *(later for _lot, later in Batch.descendants([batch.pk]))}
    if circular := [lot for lot in lots if lot.pk in downstream]:
        raise Refused({"lots": _("%(lot)s is made from this batch.") % {"lot": circular[0]}})
    if (removed := set(batch.lots.all()) - set(lots)) and not step_named(Batch, "hold").admits(user):
        raise Refused(
            {"lots": _("Only QA can take a lot off a batch, as that may remove what blocks its release.")}
        )
    inherit_holds(user, batch, set(lots) - set(batch.lots.all()))
    hold_for_removed_lots(user, batch, removed, reason)
    batch.lots.set(lots)
    save(batch, **fields)
    BatchChanged.tell(user, batch)
    return batch


@service()
def pin_specification(user: User, batch: Batch, *, reason: str) -> Batch:
    """Move the batch to the version in force today. A result that failed stays failed."""
    save(batch, specification=effective_specifications([batch.product])[batch.product_id])
    BatchChanged.tell(user, batch)
    return batch


@service()
def renumber_batch(user: User, batch: Batch, *, number: str, reason: str) -> Batch:
    if number.strip() == batch.number:
        raise Refused({"number": _("That is its number already.")})
    batch.number, batch.code = number.strip(), Batch.code_for(batch.product.code, number)
    _refuse_if_taken(batch)
    save(batch)
    BatchRenumbered.tell(user, batch)
    return batch


@service()
def cancel_batch(user: User, batch: Batch, *, reason: str) -> Batch:
    """Set aside a batch that was never made, with its results, and free its number for the one that is."""
    save(batch, status=Batch.Status.CANCELLED, code=f"{batch.code[:100]}:CANCELLED-{batch.pk}")
    step_named(Batch, "cancel").announce(user, batch, batch.get_status_display(), reason)
    BatchChanged.tell(user, batch)
    return batch


def _refuse_a_programme(product: Product) -> None:
    if product.is_programme:
        cause = _("%(code)s is a test programme. It has samples, and no batches.")
        raise Refused({"product": cause % {"code": product.code}})


def _refuse_if_taken(batch: Batch) -> None:
    if Batch.objects.filter(code=batch.code).exclude(pk=batch.pk).exists():
        raise Refused({"number": Refused(_("%(batch)s exists already.") % {"batch": batch}, code="unique")})


def find_batches(names: Iterable[str], product_code: str = "") -> list[Batch]:
    """Look up `PRODUCT:NUMBER`s and bare numbers. Where several products have a number, `product_code` decides."""
    found = {}
    batches = Batch.objects.select_related("product").alias(upper=Upper("number"))
    batches = batches.exclude(status=Batch.Status.CANCELLED)
    for name in names:
        code = as_stored(name.upper())
        matches = list(batches.filter(code__in=[code, Batch.code_for(product_code, name)])[:1])
        matches = matches or list(batches.filter(upper=name.upper())[:5])
        if not matches:
            raise Refused(_("There is no batch “%(name)s”.") % {"name": name}, code="unknown")
        if len(matches) > 1:
            codes = ", ".join(match.full_number for match in matches)
            raise Refused(
                _("Several products have a batch “%(name)s”. Write one of: %(codes)s.")
                % {"name": name, "codes": codes}
            )
        found[matches[0].pk] = matches[0]
    return list(found.values())
