"""Reading the text of a result."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import NamedTuple

from django.utils.translation import gettext as _

from apps.products.models import Limit
from apps.products.units import check_unit
from apps.records.refusals import Refused

MAX_DIGITS = 30
"""How many digits a number may have on each side of its point."""
EXACT = Context(prec=4 * MAX_DIGITS + 10, rounding=ROUND_HALF_UP)
"""Wide enough that no sum or square of such numbers is rounded."""

_PLAIN = re.compile(r"[0-9]{1,15}(?:\.[0-9]{1,15})?")
_NUMBER = re.compile(
    r"([<>]=?|[≤≥])?\s*([-+−]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?)\s*(.*)"
)
_SIGNS = {"<=": "≤", ">=": "≥"}
_NOT_DETECTED = {"nd", "notdetected", "nonedetected", "<lod", "<dl", "bdl", "belowlod"}
_NOT_QUANTIFIED = {"<loq", "<ql", "bql", "blq", "bloq", "belowloq"}
BELOW = ("<", "≤")


class Value(NamedTuple):
    text: str
    number: Decimal | None = None
    """The number or, after a sign, its bound. A choice has none, nor has `ND` where no LOD is known."""
    sign: str = ""

    @property
    def is_exact(self) -> bool:
        return not self.sign and self.number is not None

    def counted(self, below_limit: str) -> Decimal | None:
        """Return the number that stands for this value in a calculation, if any does."""
        if not self.sign:
            return self.number
        if self.sign not in BELOW:
            return None
        if below_limit == Limit.BelowLimit.ZERO:
            return Decimal(0)
        if self.number is not None and below_limit == Limit.BelowLimit.HALF:
            return EXACT.divide(self.number, 2)
        return self.number

    def trended(self, below_limit: str) -> Decimal | None:
        """Return the number that stands for it in a trend. `>3000` counts as 3000, or the worst would be missing."""
        return self.counted(below_limit) if self.sign in BELOW else self.number


def read_number(text: str, unit: str = "", lod: Decimal | None = None, loq: Decimal | None = None) -> Value:
    """Read `99.5`, `9.95E+01`, `99.5 %`, `<0.05`, `ND` or `<LOQ`, and refuse anything else."""
    if _PLAIN.fullmatch(text):
        return Value(text, Decimal(text))
    word = re.sub(r"[\s.]", "", text).casefold()
    if word in _NOT_DETECTED:
        return Value(text, lod or loq, "<")  # What cannot be detected cannot be quantified either.
    if word in _NOT_QUANTIFIED:
        return Value(text, loq, "<")
    match = _NUMBER.fullmatch(text)
    if not match or (match[3] != unit and re.match(r"[0-9.,']", match[3])):
        raise Refused(
            _(
                "“%(text)s” is not a number. Write it with one decimal point, as in 99.5 or <0.05, or write ND or <LOQ."
            )
            % {"text": text}
        )
    sign, digits, suffix = match.groups("")
    check_unit(suffix, unit)
    number = Decimal(digits.replace("−", "-"))
    if number.adjusted() >= MAX_DIGITS or int(number.as_tuple().exponent) < -MAX_DIGITS:
        raise Refused(
            _("A number may have at most %(limit)d digits on each side of its point.") % {"limit": MAX_DIGITS}
        )
    return Value(text, number, _SIGNS.get(sign, sign))


def read_choice(text: str, options: list[str]) -> Value:
    for option in options:
        if option.strip().casefold() == text.casefold():
            return Value(option.strip())
    raise Refused(_("“%(text)s” is not one of: %(options)s.") % {"text": text, "options": ", ".join(options)})
