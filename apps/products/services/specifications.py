"""Drafting and approving specification versions."""

from collections.abc import Iterable
from datetime import date
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.products.models import Limit, Product, Specification
from apps.products.models.specification import SAMPLE
from apps.products.services.catalogue import AUTHORS
from apps.products.services.limit_figures import read_figures
from apps.products.services.limit_rules import check_limit
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Refused
from frame.registry import Listener
from frame.workflow.approval import next_version
from frame.workflow.steps import step_named

Status = Specification.Status


class VersionAdded(Listener):
    """Called with the user and the product, once that has a new version that can judge results."""


@service()
def draft_specification(
    user: User, product: Product, *, change: str = "", product_name: str = "", copy: bool = True
) -> Specification:
    """Start the next version, from the limits of the latest approved one, or else the latest."""
    versions = product.specifications.order_by("version")
    source = versions.filter(status=Status.APPROVED).last() or versions.last()
    specification = save(
        Specification(product=product, version=next_version(versions), change=change),
        product_name=product_name,
    )
    specification.add_author(user)
    limits = list(source.limits.all()) if copy and source else []
    for limit in limits:
        limit.pk, limit.specification, limit.test_name = None, specification, ""
    Limit.objects.bulk_create(limits)
    return specification


@service()
def change_draft(
    user: User, specification: Specification, *, change: str, product_name: str
) -> Specification:
    if (change, product_name) != (specification.change, specification.product_name):
        _work_on(user, specification)
        save(specification, change=change, product_name=product_name)
    return specification


@service()
def add_limit(user: User, specification: Specification, **fields: Any) -> Specification:
    return _save_limit(user, Limit(specification=specification, **fields))


@service()
def change_limit(user: User, limit: Limit, *, reason: str, **fields: Any) -> Specification:
    for name, value in fields.items():
        setattr(limit, name, value)
    return _save_limit(user, limit)


@service()
def remove_limit(user: User, limit: Limit, *, reason: str) -> Specification:
    _work_on(user, limit.specification)
    limit.delete()
    return limit.specification


@service()
def approve_specification(
    user: User, specification: Specification, *, effective_on: date, on: date | None = None
) -> Specification:
    if effective_on < (on or timezone.localdate()):
        raise Refused({"effective_on": _("A specification cannot take effect before it is approved.")})
    later = specification.product.specifications.filter(status=Status.APPROVED, effective_on__gt=effective_on)
    if waiting := later.order_by("effective_on").last():
        raise Refused(
            {
                "effective_on": _("%(other)s takes effect on %(day)s. Choose that day or a later one.")
                % {"other": waiting, "day": waiting.effective_on}
            }
        )
    _fix_names(specification)
    save(specification, status=Status.APPROVED, effective_on=effective_on)
    VersionAdded.tell(user, specification.product)
    return specification


def _fix_names(draft: Specification) -> None:
    """Write the names into the version, so that its batches keep them, and take up those that it changes."""
    draft.product_name = draft.product_name or draft.product.name
    save(draft.product, name=draft.product_name)
    limits = list(draft.limits.select_related("characteristic"))
    renamed = {limit.characteristic: limit.test_name for limit in limits if limit.test_name}
    for characteristic, name in renamed.items():
        save(characteristic, name=name)
    for limit in limits:
        limit.test_name = renamed.get(limit.characteristic, limit.name)
    Limit.objects.bulk_update(limits, ["test_name"])


@service(*AUTHORS)
def keep_as_history(user: User, specification: Specification, *, effective_on: date | None) -> Specification:
    """Lock a version that was in force in another system. It judges imported history and nothing else."""
    specification.add_author(user)
    return save(specification, status=Status.HISTORY, effective_on=effective_on)


def effective_specifications(products: Iterable[Product], on: date | None = None) -> dict[int, Specification]:
    """Return the approved version in force on that day, by product id."""
    approved = Specification.objects.filter(
        product__in=products, status=Status.APPROVED, effective_on__lte=on or timezone.localdate()
    )
    return {specification.product_id: specification for specification in approved.order_by("version")}


def _save_limit(user: User, limit: Limit) -> Specification:
    _work_on(user, limit.specification)
    if limit.characteristic.product_id != limit.specification.product_id:
        raise Refused({"characteristic": _("It belongs to another product.")})
    if limit.specification.product.is_programme:
        limit.stage = SAMPLE
        if limit.rule == Limit.Rule.SAMPLING:
            raise Refused({"rule": _("A sampling plan needs a lot, and a programme has none.")})
    elif limit.stage == SAMPLE:
        raise Refused({"stage": _("Only a test programme has limits for samples.")})
    read_figures(limit)
    check_limit(limit)
    return save(limit).specification


def _work_on(user: User, draft: Specification) -> None:
    draft.add_author(user, list(step_named(Specification, "approve").people()))
