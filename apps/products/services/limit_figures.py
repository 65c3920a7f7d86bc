"""Reading a limit as a monograph writes it, such as `NMT 10³ CFU/g` or `< 0.25`."""

import re

from django.utils.translation import gettext as _

from apps.products.models import Limit
from frame.notation.quantities import Quantity, split_quantity
from frame.notation.units import check_unit, is_unit
from frame.records.refusals import Refused

SIGNS = {"lower": "≥>", "upper": "≤<", "alert_lower": "≥", "alert_upper": "≤", "q": "≥", "lod": "", "loq": ""}
"""The signs that may stand before each of a limit's numbers."""


def figure_in(name: str, text: str, unit: str) -> Quantity | None:
    """Return one of a limit's numbers, unless more than a unit follows it."""
    quantity = split_quantity(text.removesuffix(f" {unit}"))
    if not quantity or quantity.number is None:
        return None
    # In a lower limit, “min” is as likely a minimum as minutes.
    is_plain = quantity.unit in ("", unit) or (
        is_unit(quantity.unit) and (name, quantity.unit) != ("lower", "min")
    )
    return quantity if is_plain else None


def read_figures(limit: Limit) -> None:
    """Leave a plain number with its decimals in each field. What is not understood stays, for the check to name."""
    unit = limit.characteristic.unit
    for name, signs in SIGNS.items():
        text = getattr(limit, name)
        if not (quantity := figure_in(name, text, unit)):
            continue
        try:
            check_unit(quantity.unit, unit)
        except Refused as refusal:
            raise Refused({name: refusal}) from refusal
        if quantity.sign not in signs:
            cause = _(
                "Write a plain number, or put ≥ or NLT before a lower limit and ≤ or NMT before an upper one."
            )
            raise Refused({name: cause})
        if quantity.digits == "10" and re.search(r"10[eE]\d", text):
            raise Refused(
                {name: _("Some write 10E3 for 1000, and others for 10000. Write 10^3, or the number.")}
            )
        if quantity.sign in ("<", ">"):
            setattr(limit, f"excludes_{name}", True)
        if quantity.sign or quantity.unit or quantity.power or text.endswith(f" {unit}"):
            setattr(limit, name, f"{quantity.number:f}")  # 9.50E+01 is 95.0, with its one decimal.
