"""Splitting a written quantity, such as `≤ 1.2 × 10³ CFU/g`, into its sign, its number and its unit."""

import re
from decimal import Decimal
from typing import NamedTuple

SPACERS = " \xa0\u2009\u202f'’"
"""What may stand between thousands, besides points and commas."""
_SIGNS = {
    "≤": r"<=|=<|</=|[≤⩽≦]|n\.?m\.?t\.?|not? more than|at most|max(?:imum|\.)?",
    "≥": r">=|=>|>/=|[≥⩾≧]|n\.?l\.?t\.?|not? less than|at least|min(?:imum|\.)?",
    "<": r"[<＜]|lt|less than|below",
    ">": r"[>＞]|gt|(?:more|greater) than|above",
}
_SIGN_PATTERNS = {sign: re.compile(pattern, re.IGNORECASE) for sign, pattern in _SIGNS.items()}
_RAISED = r"\s?(?:\^|\*\*)\s?\(?[-+−]?[0-9]{1,3}\)?|[⁻⁺]?[⁰¹²³⁴⁵⁶⁷⁸⁹]{1,3}"
_QUANTITY = re.compile(
    rf"(?P<sign>{'|'.join(_SIGNS.values())})?\s*(?P<minus>[-+−–]?)"
    rf"(?:10(?P<power>{_RAISED})|(?P<digits>[.,]?[0-9](?:[.,{SPACERS}]?[0-9])*+\.?)"
    rf"(?:e(?P<exponent>[-+−]?[0-9]{{1,3}})|\s?[x×*·]\s?10(?P<times>{_RAISED}|e[-+]?[0-9]{{1,3}}))?)"
    r"\s*(?P<unit>.*)",
    re.IGNORECASE,
)
_ONE_POINT = re.compile(r"[0-9]*\.?[0-9]*")
_AS_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺−", "0123456789-+-", " ^*()eE")


class Quantity(NamedTuple):
    sign: str
    """`<`, `≤`, `>`, `≥` or none, however it was written."""
    is_negative: bool
    digits: str
    """With whatever points, commas and spaces it has: only a file's column can tell what they mean."""
    power: str
    """Of ten, if it has one."""
    unit: str
    """All that follows the number."""
    place: tuple[int, int]
    """Where the digits stand in the text. A bare power of ten has (-1, -1)."""

    @property
    def number(self) -> Decimal | None:
        """The number with its written decimals, unless it has a comma or groups its thousands."""
        if not _ONE_POINT.fullmatch(self.digits):
            return None
        return Decimal(f"{'-' * self.is_negative}{self.digits}E{self.power or 0}")


def split_quantity(text: str) -> Quantity | None:
    """Return None for a text that does not begin with a number, after any sign."""
    if not (found := _QUANTITY.fullmatch(text)):
        return None
    written, minus, bare_power, digits, exponent, times, unit = found.groups("")
    sign = written and next(sign for sign, pattern in _SIGN_PATTERNS.items() if pattern.fullmatch(written))
    power = bare_power or exponent or times
    is_negative = minus not in ("", "+")
    return Quantity(sign, is_negative, digits or "1", power.translate(_AS_DIGITS), unit, found.span("digits"))
