"""Reading the text of a result."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

from django.utils.translation import gettext as _

from apps.products.models import Limit
from frame.notation.quantities import split_quantity
from frame.notation.units import check_unit
from frame.records.refusals import Refused

MAX_DIGITS = 30
"""How many digits a number may have on each side of its point."""
EXACT = Context(prec=4 * MAX_DIGITS + 10, rounding=ROUND_HALF_UP)
"""Wide enough that no sum or square of such numbers is rounded."""

_PLAIN = re.compile(r"[0-9]{1,15}(?:\.[0-9]{1,15})?")
_UNDER = r"(?:<=?|≤|below(?:the)?|under|lessthan|lt|b)"
_NOT_DETECTED = re.compile(
    rf"n/?d|nn|(?:not|none|non)detect(?:ed|able)?|undetect(?:ed|able)|nopeak(?:detected|found)?|notfound"
    rf"|{_UNDER}(?:l?lod|ld|[mi]?dl|nwg|(?:lower)?limitofdetection|detection(?:limit)?)"
)
# A reporting threshold is where a laboratory starts to give figures, so it is judged as the stored LOQ.
_NOT_QUANTIFIED = re.compile(
    rf"nq|dnq|notquantifi(?:ed|able)|(?:detected(?:but)?)?{_UNDER}(?:l?loq|lq|[mp]?ql|bg|rl|rt|dt|lor"
    r"|(?:lower)?limitofquanti(?:t|fic)ation|(?:quanti(?:t|fic)ation|reporting|disregard)(?:limit|threshold|level))"
)
_NO_COLONIES = re.compile(r"ng|no(?:growth|colonies|cfu)(?:observed|detected|seen)?|keinwachstum")
_NOTHING = re.compile(r"nil|none|absent")
_UNCOUNTABLE = re.compile(
    r">?(?:t[nm]tc|tnc|too(?:numerous|many)tocount|uncountable|confluent(?:growth)?|overgrow(?:n|th))"
)
_ABOVE_RANGE = re.compile(r"(?:>|above|a)(?:uloq|uql|ulq)|alq|(?:over|above)range")
_WITH_BOUND = re.compile(
    r"([^\d(]+)\((?:[a-z ]{2,5}[=:]? ?)?<? ?([\d.].*)\)|<(.*\d.*?) ?\(([^\d]+)\)", re.IGNORECASE
)
BELOW = ("<", "≤")


class Value(NamedTuple):
    text: str
    number: Decimal | None = None
    """The number or, after a sign, its bound. A choice has none, nor has `TNTC`, nor `ND` where no LOD is known."""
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


@lru_cache(maxsize=8192)  # Values are written with few decimals, so the same ones come again and again.
def _plain_number(text: str) -> Value | None:
    return Value(text, Decimal(text)) if _PLAIN.fullmatch(text) else None


def read_number(text: str, unit: str = "", lod: Decimal | None = None, loq: Decimal | None = None) -> Value:
    """Read `99.5`, `1.2 × 10³`, `99.5 %`, `<0.05`, or a laboratory's word such as `ND`. Refuse anything else."""
    if plain := _plain_number(text):
        return plain
    if in_words := _in_words(text, unit, lod, loq):
        return in_words
    # A unit may itself begin like a number, as 10^6/mL does.
    quantity = split_quantity(text.removesuffix(f" {unit}"))
    number = quantity and quantity.number
    if not quantity or number is None or re.match(r"[0-9.,']", quantity.unit):
        raise Refused(
            _(
                "“%(text)s” is not a number. Write it with one decimal point, as in 99.5, <0.05 or 1.2 x 10^3, "
                "or write ND, <LOQ or TNTC."
            )
            % {"text": text}
        )
    check_unit(quantity.unit, unit)
    if number.adjusted() >= MAX_DIGITS or int(number.as_tuple().exponent) < -MAX_DIGITS:
        raise Refused(
            _("A number may have at most %(limit)d digits on each side of its point.") % {"limit": MAX_DIGITS}
        )
    return Value(text, number, quantity.sign)


def _in_words(text: str, unit: str, lod: Decimal | None, loq: Decimal | None) -> Value | None:
    if stated := _WITH_BOUND.fullmatch(text):  # As in “<LOQ (0.05)” and “<0.05 (LOQ)”.
        words = _in_words(stated[1] or f"<{stated[4].lstrip('<')}", unit, lod, loq)
        if words and words.sign in BELOW:
            return Value(text, read_number(stated[2] or stated[3].strip(), unit).number, "<")
    word = re.sub(r"[\s.,_-]", "", text.removesuffix(f" {unit}")).casefold()
    if _UNCOUNTABLE.fullmatch(bare := re.sub(r"\(?[>≥]\d+(?:cfu)?\)?|[()]", "", word)):
        word = bare  # The bound in “TNTC (>300)” is the plate's, before any dilution is multiplied out.
    is_count = not unit or bool(re.search("cfu|kbe|ufc", unit.casefold()))
    if _NO_COLONIES.fullmatch(word) or (is_count and _NOTHING.fullmatch(word)):
        return Value(text, lod or loq, "<") if lod or loq else Value(text, Decimal(0), "≤")
    if _NOT_DETECTED.fullmatch(word) or _NOTHING.fullmatch(word):
        return Value(text, lod or loq, "<")  # What cannot be detected cannot be quantified either.
    if _NOT_QUANTIFIED.fullmatch(word):
        return Value(text, loq, "<")
    if _UNCOUNTABLE.fullmatch(word):
        return Value(text, None, ">")
    return Value(text) if _ABOVE_RANGE.fullmatch(word) else None


def read_choice(text: str, options: list[str]) -> Value:
    for option in options:
        if option.strip().casefold() == text.casefold():
            return Value(option.strip())
    raise Refused(_("“%(text)s” is not one of: %(options)s.") % {"text": text, "options": ", ".join(options)})
