"""What a workbook's cell says with its number format. The limit 95.0 and the batch 007 are held as 95 and 7."""

import operator
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import takewhile
from typing import Any, NamedTuple

from frame.imports.reading.cells import Cell, Stored
from frame.imports.reading.zones import zone_in

_TOKEN = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].|General|Standard|E[-+]0+|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[([<>=]+)(-?\d+\.?\d*)]")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}


class Section(NamedTuple):
    """One of a format's parts between semicolons."""

    condition: tuple[str, float] | None
    before: str
    pattern: str
    after: str
    is_percent: bool
    is_understood: bool


@lru_cache(maxsize=1024)
def _sections(number_format: str) -> list[Section]:
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        parts.append([]) if token == ";" else parts[-1].append(token)
    return [_section(tokens) for tokens in parts]


def _section(tokens: list[str]) -> Section:
    condition = next(
        ((found[1], float(found[2])) for each in tokens if (found := _CONDITION.match(each))), None
    )
    places = [
        at for at, each in enumerate(tokens) if re.fullmatch(r"(?i)[0#?@]|General|Standard|E[-+]0+", each)
    ]
    start, end = (places[0], places[-1] + 1) if places else (len(tokens), len(tokens))
    start -= tokens[start - 1 : start] == ["."]
    end += tokens[end : end + 1] == ["."]
    inside = "".join(_shown(tokens[at]) for at in range(start, end) if at not in places)
    # A comma after the digits shows thousands, and other text between them makes a code of the number.
    is_understood = tokens[end : end + 1] != [","] and not inside.strip(".,/ \xa0'’")
    before, after = ("".join(map(_shown, some)) for some in (tokens[:start], tokens[end:]))
    pattern = "".join(each for each in tokens[start:end] if each[0] not in '"\\[_*').upper()
    return Section(condition, before, pattern, after, "%" in tokens, is_understood)


def _shown(token: str) -> str:
    if token[0] in "[_*":  # A colour, a condition or padding.
        return re.sub(r"^\[\$([^-\]]*).*|.*", r"\1", token, count=1)
    return token[1:-1] if token[0] == '"' else token[-1] if token[0] == "\\" else token


def _section_for(number: float, sections: list[Section]) -> Section:
    if any(section.condition for section in sections):
        fitting = (
            each
            for each in sections
            if not each.condition or _COMPARE.get(each.condition[0], operator.ne)(number, each.condition[1])
        )
        return next(fitting, _sections("General")[0])
    place = 1 if number < 0 else 2 if number == 0 else 0
    return sections[place if place < len(sections) else 0]


def _number(number: float, number_format: str) -> Cell:
    """Write it with the zeros, signs and words that its format shows, and never with fewer digits than it has."""
    _condition, before, pattern, after, is_percent, is_understood = _section_for(
        number, _sections(number_format)[:3]
    )
    if not pattern:
        if before.strip(" -–"):  # Such as ND for every zero.
            return before.strip()
        before = ""
    if number < 0:
        before, after = re.sub(r"[-−(]", "", before), after.replace(")", "").removesuffix("-")
    elif number == 0:  # Accountants show it as a dash.
        before, after = (text if text.strip(" -–") else "" for text in (before, after))
    figure = Decimal(f"{number:.15g}")  # Excel's own precision, which drops the noise of binary fractions.
    if is_percent:
        figure = figure.scaleb(2)
    mantissa, exponent, _power = pattern.replace("GENERAL", "").partition("E")
    whole_zeros, _point, decimal_zeros = re.sub(r"[^0.]", "", mantissa).partition(".")
    whole, _point, decimals = f"{abs(figure):f}".partition(".")
    decimals = decimals.ljust(len(decimal_zeros) - (figure.adjusted() if exponent else 0), "0")
    digits = f"{'-' * (figure < 0)}{whole.zfill(len(whole_zeros))}{'.' * bool(decimals)}{decimals}"
    before = before.lstrip().removeprefix("+")
    return Stored(f"{before}{digits}", unit=after.rstrip(), odd_format="" if is_understood else number_format)


@lru_cache(maxsize=256)
def _date_parts(number_format: str) -> str:
    letters = "".join(each for each in _TOKEN.findall(number_format.lower()) if len(each) == 1)
    return "".join(part for part in "ymd" if part in letters) if "y" in letters or "d" in letters else "ymd"


@lru_cache(maxsize=256)
def _zone_shown(number_format: str) -> str:
    """Return the zone that a format writes after a time, such as the Z of `hh:mm"Z"`."""
    tokens = takewhile(lambda each: each != ";", _TOKEN.findall(number_format))
    ending = list(takewhile(lambda each: each.lower() not in set("ymdhs0"), reversed(list(tokens))))
    words = "".join(map(_shown, reversed(ending))).strip(" ()")
    return words if zone_in(f"({words})") else ""


@lru_cache(maxsize=256)
def _around_text(number_format: str) -> tuple[str, str]:
    """Return what a format writes before and after a text, for which `@` stands."""
    last = _sections(number_format)[-1]
    return (last.before, last.after) if last.pattern == "@" else ("", "")


def as_shown(value: Any, number_format: str | None) -> Cell:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, number_format or "General")
        case datetime() | time() if zone := _zone_shown(number_format or ""):
            return f"{value} {zone}"
        case datetime() | date() | time() | timedelta():
            return Stored(str(value).removesuffix(" 00:00:00"), shows=_date_parts(number_format or ""))
    text = str(value).replace("_x000D_", "\r").replace("\0", "")
    return text and text.join(_around_text(number_format or ""))
