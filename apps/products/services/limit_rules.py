"""What makes a limit, and a whole specification, fit to judge by."""

from collections.abc import Iterator
from decimal import Decimal
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

from django.utils.translation import gettext as _

from apps.products.formulas import parse_formula
from apps.products.models import Characteristic, Limit
from frame.records.refusals import Refused

Kind = Characteristic.Kind
BOUNDS = ("lower", "alert_lower", "alert_upper", "upper")
RANGE = ("possible_lower", "possible_upper")


def check_limit(limit: Limit) -> None:
    limit.clean_fields(exclude=["specification", "characteristic"])
    if problems := dict(_problems(limit)):
        raise Refused(problems)


def _problems(limit: Limit) -> Iterator[tuple[str, Any]]:
    kind = limit.characteristic.kind
    is_staged = limit.rule in (Limit.Rule.DISSOLUTION, Limit.Rule.UNIFORMITY)
    bounds = [(name, Decimal(getattr(limit, name))) for name in BOUNDS if getattr(limit, name)]
    for (_name, low), (name, high) in pairwise(bounds):
        if low > high:
            yield name, _("From low to high they must be: lower limit, alert limits, upper limit.")
    if bounds and (is_staged or kind == Kind.CHOICE):
        yield bounds[0][0], _("A choice, dissolution and uniformity take no lower or upper limits.")
    for name in filter(lambda name: getattr(limit, name), RANGE):
        lowest, highest = Decimal(limit.possible_lower or "-Inf"), Decimal(limit.possible_upper or "Inf")
        if kind == Kind.CHOICE:
            yield name, _("A choice has no possible range.")
        elif lowest >= highest or not all(lowest <= bound <= highest for _name, bound in bounds):
            yield name, _("The possible range must run from low to high, and hold the limits.")
    if limit.uniformity_target and limit.rule != Limit.Rule.UNIFORMITY:
        yield "uniformity_target", _("Only uniformity takes a target.")
    if kind != Kind.NUMERIC and limit.rule != Limit.Rule.EACH:
        yield "rule", _("This rule is for measured numbers.")
    if kind == Kind.CALCULATED and limit.replicates > 1:
        yield "replicates", _("A calculated value has no replicates.")
    if limit.rule == Limit.Rule.MEAN and limit.replicates < 2:
        yield "replicates", _("A mean needs at least two replicates.")
    if bool(limit.q) != (limit.rule == Limit.Rule.DISSOLUTION):
        yield "q", _("Dissolution needs a Q, and no other rule takes one.")
    is_sampled = limit.rule == Limit.Rule.SAMPLING
    for name in ("aql", "inspection_level"):
        if bool(getattr(limit, name)) != is_sampled:
            yield name, _("A sampling plan needs an AQL and a level, and no other rule takes them.")
    if is_sampled and (bounds or limit.replicates > 1):
        yield "rule", _("A sampling plan judges one count of a lot, and takes no other limits.")
    if limit.lod and limit.loq and Decimal(limit.lod) > Decimal(limit.loq):
        yield "lod", _("The limit of detection cannot be above the limit of quantitation.")
    for name in ("q", "uniformity_target", "lod", "loq"):
        if getattr(limit, name) and Decimal(getattr(limit, name)) <= 0:
            yield name, _("It must be above zero.")
    answers = {option.casefold() for option in limit.characteristic.options}
    if unknown := [answer for answer in limit.accepted if answer.casefold() not in answers]:
        yield "accepted", _("“%(answer)s” is not one of its possible answers.") % {"answer": unknown[0]}
    if kind == Kind.CHOICE and not limit.accepted:
        yield "accepted", _("Name the answers that pass. To only report it, name them all.")
    if bool(limit.formula) != (kind == Kind.CALCULATED):
        yield "formula", _("A calculated characteristic needs a formula, and no other takes one.")
    elif limit.formula:
        try:
            if not parse_formula(limit.formula).inputs:
                yield "formula", _("The formula reads no characteristic.")
        except Refused as refusal:
            yield "formula", refusal.messages


def check_complete(limits: list[Limit]) -> None:
    """Refuse a specification that is empty, or whose formulas cannot be calculated within their stage."""
    if not limits:
        raise Refused(_("The specification has no limits yet."))
    numbers = {
        (limit.stage, limit.characteristic.code.lower())
        for limit in limits
        if limit.characteristic.kind != Kind.CHOICE
    }
    needs = {}
    for limit in limits:
        try:
            check_limit(limit)
        except Refused as refusal:
            raise Refused([f"{limit}: {message}" for message in refusal.messages]) from refusal
        inputs = (
            {(limit.stage, code) for code in parse_formula(limit.formula).inputs} if limit.formula else set()
        )
        if missing := inputs - numbers:
            raise Refused(
                _("The formula of %(limit)s reads “%(code)s”, which is not a number of that stage.")
                % {"limit": limit, "code": min(missing)[1]}
            )
        needs[limit.stage, limit.characteristic.code.lower()] = inputs
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as cycle:
        codes = " → ".join(code for _stage, code in cycle.args[1])
        raise Refused(_("These formulas depend on each other: %(codes)s.") % {"codes": codes}) from cycle
