"""What a header says besides a name: a unit, a scale, a time zone or the order of a date's parts."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from django.utils.translation import gettext as _

from frame.imports.kinds import header_key
from frame.imports.reading.zones import ZONE
from frame.notation.units import is_unit, measure_the_same
from frame.records.refusals import Refused

_BRACKETED = re.compile(r"[(\[]((?:[^()\[\]]|\([^()]*\))*+)[)\]]")
_WORD = r"[^\W\d_][^\W_]*"
_MAY_BE_UNIT = re.compile(
    rf"(?:[%‰℃℉]|(?:[°º] ?|deg )?{_WORD})(?:(?: ?/ ?| per |·)(?:\d+ ?)?{_WORD})*(?: ?[wmv]/[wmv]\b)?"
)
_SCALE = re.compile(
    r"(?:(?<![^\W\d])[x×*] ?10(?:0+|\^|e\d|[⁻²³⁴-⁹])|(?<!\w)(?<!\d )[x×*] ?10\b|\b10 ?(?:\^|[⁻²³⁴-⁹])"
    r"|\b(?:10?e[-+]?|e[-+])\d\d?\b|\b(?:log(?:10)?|l[gn]|thousands?|millions?|tsd|mio|k ?cfu)\b"
    r"|(?:\bin |/ ?)1[,.]?000(?! ?\w)).*",
    re.IGNORECASE,
)
_PER = re.compile(rf"(?:\bper |/ ?(?=\d))(\d* ?({_WORD}))")
"""The lower half of a unit alone, as in `Count per 100 mL`."""
_AFTER_NUMBER = re.compile(r"(?<![^\W\d_])\d+ ?$")
_REMARK = re.compile(r"[A-Z][-A-Z/. ]+|(?!.*\b1 ?: ?10+\b).*\d.*")
"""A method such as HPLC, or a condition such as 30 min. A dilution may still have to be multiplied out."""
_JOINT = re.compile(r"(?<=[A-Za-z][a-z]{3})(?=[A-Z])")
"""Where the words of `LeadPpb` meet. Those of `mmHg` and `degF` are too short."""
_ORDER = re.compile(
    r"(?<![a-z])(dd?|tt|mm?|yy+|jj+|aa+)[-./ ]?(dd?|tt|m+)[-./ ]?(dd?|tt|yy+|jj+|aa+)(?![a-z])"
)


def split_header(header: str) -> tuple[str, str]:
    """Return the name and the unit of a header such as `Assay (mg)`, `Assay %` or `Hardness, kp`."""
    for found in _BRACKETED.finditer(header):
        if found.start() and (_SCALE.search(found[1]) or is_unit(found[1].strip().removeprefix("in "))):
            return f"{header[: found.start()].strip()} {header[found.end() :].strip()}".strip(), found[
                1
            ].strip()
    for start, end, unit in _bare_units(header):
        if start and end == len(header):
            return re.sub(r"(?: in)?[ ,_/:]*$", "", header[:start]), unit
    return header, ""


def is_named(header: str, names: Iterable[str], expected: str) -> bool:
    """Whether a header is one of these names, perhaps with a unit. The A of `Impurity A` is no ampere."""
    keys = set(map(header_key, names))
    if header_key(header) in keys:
        return True
    name, unit = split_header(header)
    return header_key(name) in keys and (header[-1] in ")]" or bool(_as_unit(unit, expected)))


@lru_cache(maxsize=4096)
def units_in(
    header: str, expected: str = "", names: tuple[str, ...] = (), is_vouched: bool = False
) -> list[str]:
    """Return each unit or scale that a header states, apart from what belongs to one of its column's `names`.

    Raise `Refused` for a bracket that may be either a unit or a remark, unless a person has vouched for the unit.
    """
    if own := [name for name in names if header_key(name) == header_key(header)]:
        return [sign for sign in "%‰" if sign in header and not any(sign in name for name in own)]
    for name in sorted(names, key=len, reverse=True):
        if name and (begun := re.match(rf"{re.escape(name)}(?![^\W_])", header, re.IGNORECASE)):
            header = header[begun.end() :]
            break
    header = re.sub(r"\b(?:[SP]/N|N/A)\b", "#0", header)  # A serial number, and not siemens per newton.
    units: list[str] = []
    unknown: list[str] = []
    for inner in map(str.strip, _BRACKETED.findall(header)):
        parts = [part.strip().removeprefix("in ") for part in re.split(r"[,;]", inner)]
        found = [inner] if _SCALE.search(inner) else [part for part in parts if is_unit(part)]
        found = found or [unit for *_place, each in _bare_units(inner) if (unit := _as_unit(each, expected))]
        units += found
        unknown += [inner] if inner and not found and not _REMARK.fullmatch(inner) else []
    outside = _JOINT.sub(" ", _BRACKETED.sub(" ", header))
    if scale := _SCALE.search(outside.replace("_", " ")):
        return [*units, scale[0].strip()]
    units += filter(None, (_as_unit(each, expected, is_vouched) for *_place, each in _bare_units(outside)))
    is_half = all(map(_PER.fullmatch, units)) and "/" in expected
    if is_half and (per := _PER.search(header)) and is_unit(per[2]):
        return [f"{expected.partition('/')[0]}/{per[1]}"]
    if unknown and expected and not (units or is_vouched):
        cause = _(
            "“%(text)s” in this header is not a known unit. If the values are in %(unit)s, say so: "
            "map the column to “%(name)s (%(unit)s)”."
        )
        raise Refused(cause % {"text": unknown[0], "unit": expected, "name": names[0] if names else "…"})
    return units


def _bare_units(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield where each unit stands. One after a number, as in `Particles 10 um`, is part of the name."""
    joined = re.fullmatch(r"(.*_)([^\W\d_]+)_(?:per_)?([^\W\d_]+)", text)
    if joined and is_unit(joined[2]) and is_unit(joined[3]):
        yield len(joined[1]), len(text), f"{joined[2]}/{joined[3]}"
        return
    for found in _MAY_BE_UNIT.finditer(text):
        if not _AFTER_NUMBER.search(text[: found.start()][-12:]):
            below = found[0].partition("/")[2].strip()  # As in “Lead / ppm”.
            if unit := next((each for each in (found[0], below) if each in ("C", "F") or is_unit(each)), ""):
                yield found.end() - len(unit), found.end(), unit


def _as_unit(word: str, expected: str, is_vouched: bool = False) -> str:
    """A word that may be something else, such as `A`, `EU` or `min`, is a unit only of the expected sort."""
    if word in ("C", "F", "K") and re.search("[°º℃℉]|deg", expected):
        return word if word == "K" else f"°{word}"
    if word in ("C", "F", "in"):
        return ""
    is_doubtful = word.isalpha() and (word[0].isupper() or word in ("min", "d", "l", "h", "m", "us"))
    if not (is_doubtful or is_vouched):
        return word
    is_amount = len(word) > 1 and word.lower() in ("mg", "kg", "ml", "ug") and not is_vouched and word != "Mg"
    return word if is_amount or measure_the_same(word, expected) else ""


def order_in(header: str) -> str:
    """Return the order that a header such as `Date (dd/mm/yyyy)` states."""
    found = _ORDER.search(header.lower())
    order = (
        "".join(part[0] for part in found.groups()).translate(str.maketrans("tja", "dyy")) if found else ""
    )
    return order if order in ("dmy", "mdy", "ymd") else ""


def without_notation(header: str) -> str:
    """Return the header of dates or times without its zone, and without a pattern such as `(hh:mm)`."""
    return re.sub(r"(?i)[(\[](?:[-dmyhstj./: ]*|local(?: time)?)[)\]]", "", ZONE.sub("", header))
