"""Products and their characteristics."""

from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.products.models import Characteristic, Product, Specification
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.roles import Role

AUTHORS = (Role.ANALYST, Role.QA)


@service()
def create_product(user: User, **fields: Any) -> Product:
    return save(Product(**fields))


@service()
def change_product(
    user: User, product: Product, *, name: str, kind: str, description: str, reason: str
) -> Product:
    if kind != product.kind and Product.Kind.PROGRAMME in (kind, product.kind):
        raise Refused({"kind": _("Nothing can become a test programme, or stop being one. Add a new one.")})
    if name != product.name:
        _change_meaning(user, product.specifications.all(), is_renamed=True)
    return save(product, name=name, kind=kind, description=description)


@service()
def add_characteristic(user: User, product: Product, **fields: Any) -> Characteristic:
    return _save_characteristic(Characteristic(product=product, **fields))


@service()
def change_characteristic(
    user: User, characteristic: Characteristic, *, reason: str, **fields: Any
) -> Characteristic:
    limits = characteristic.limits.exclude(specification__status=Specification.Status.CANCELLED)
    is_in_force = limits.exclude(specification__status=Specification.Status.DRAFT).exists()
    keeps_answers = set(characteristic.options) <= set(fields.get("options", characteristic.options))
    changed = {name for name, value in fields.items() if value != getattr(characteristic, name)}
    if is_in_force and (changed & {"code", "kind", "unit"} or not keeps_answers):
        raise Refused(
            _(
                "An approved specification rests on its code, kind, unit and answers. Add a new characteristic instead."
            )
        )
    if changed - {"aliases"}:
        _change_meaning(user, Specification.objects.filter(limits__in=limits), is_renamed="name" in changed)
    for name in changed:
        setattr(characteristic, name, fields[name])
    return _save_characteristic(characteristic)


def _change_meaning(user: User, versions: QuerySet[Specification], *, is_renamed: bool) -> None:
    """Whoever changes what a draft rests on is one of its authors. An approved name changes only by a signature."""
    if is_renamed and versions.filter(status=Specification.Status.APPROVED).exists():
        raise Refused(
            {"name": _("An approved specification uses this name. Give the new one in its next version.")}
        )
    for draft in versions.filter(status=Specification.Status.DRAFT):
        draft.add_author(user)


def _save_characteristic(characteristic: Characteristic) -> Characteristic:
    is_choice = characteristic.kind == Characteristic.Kind.CHOICE
    answers = {option.strip().casefold() for option in characteristic.options}
    if is_choice and (len(answers) < 2 or len(answers) < len(characteristic.options)):
        raise Refused({"options": _("A choice needs at least two answers, all different.")})
    if answers and not is_choice:
        raise Refused({"options": _("Only a choice has possible answers.")})
    for other in characteristic.product.characteristics.exclude(pk=characteristic.pk):
        if shared := other.known_as & characteristic.known_as:
            raise Refused(_("“%(name)s” already names %(other)s.") % {"name": min(shared), "other": other})
    return save(characteristic)
