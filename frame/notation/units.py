"""Whether a text is a unit, and whether two spellings are the same one. Nothing is ever converted.

Pint knows the prefixes, names and sizes of single units. It never sees a whole text, which it would evaluate.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from frame.records.refusals import Refused

LONGEST = 60
_OF_THE_TRADE = [
    "colony_forming_unit = [colonies] = CFU = cfu = Cfu = KBE = UFC = ufc",
    "endotoxin_unit = [endotoxin] = EU",
    "international_unit = [potency] = IU = IE = UI",
    "osmole = [osmoles] = Osm = osm = Osmol = osmol",
    "turbidity_unit = [turbidity] = NTU",
    "kilopond = force_kilogram = kp = Kp = KP",
    "strong_cobb = 7 * newton = SC = SCU = Sc",
    "@alias percent = pct = prozent = procent = pourcent = porcentaje = percento",
    "part_per_billion = 1e-9 = ppb",
]
# Pint also knows `Pb` as petabarn and `water` as a density. In a header, only these are taken for units.
_USUAL = re.compile(
    r"(?:kilo|hecto|deci|centi|milli|micro|nano|pico|mega(?=pascal|hertz|ohm|inter|enzyme))?"
    r"(?:gram|liter|meter|second|newton|pascal|bar|torr|meter_Hg|siemens|ohm|volt|ampere|watt|joule|hertz|poise"
    r"|stokes|mole|molar|dalton|enzyme_unit|absorbance_unit|international_unit|osmole)"
    r"|micron|inch|minute|hour|day|force_\w+|pound|millimeter_Hg|inch_H2O\w*|pound_force_per_square_inch|kelvin"
    r"|degree\w*|percent|permille|ppm|revolutions_per_minute|cubic_centimeter|lux|"
    + "|".join(definition.split()[0] for definition in _OF_THE_TRADE)
)
_TEMPERATURE = re.compile(r"degree_\w+")
_BASIS = re.compile(
    r"\(?\s?\b(?:(?P<ratio>[wmv] ?/ ?[wmv]|a/a)|(?P<word>lc|(?:of )?label(?: claim)?|r\.?[hf]|area|wt|vol))"
    r"\b\.?\s?\)?",
    re.IGNORECASE,
)
_SAME_BASIS = {"m/m": "w/w", "wt": "w/w", "m/v": "w/v", "vol": "v/v", "a/a": "area", "rf": "rh"}
_FACTOR = re.compile(
    r"[\s·*.-]*(?:(?P<per>/|per\b)|(?:x ?)?10\^(?P<power>-?\d\d?)|(?P<number>\d+(?:\.\d+)?)"
    r"|(?P<word>[%‰]|[a-z]+H2O|°?[^\W\d]+|°)(?:\^?(?P<exponent>-?[1-4])(?!\d))?)\.?"
)


class Unit(NamedTuple):
    size: str
    """In the base units of its dimensions, to twelve digits."""
    dimensions: frozenset[tuple[str, int]]
    basis: str
    """What a share is a share of, such as `w/w`, where that is said."""
    is_usual: bool


@cache
def _registry() -> Any:
    import pint  # It takes a fifth of a second, and units that are spelt alike never need it.

    registry: Any = pint.UnitRegistry(on_redefinition="ignore")
    for definition in _OF_THE_TRADE:
        registry.define(definition)
    return registry


def spelling(unit: str) -> str:
    """Return a unit without the differences that only come from a keyboard."""
    text = re.sub(r"(?<=10)(?=[⁻⁰¹²³⁴-⁹])", "^", unit.replace("º", "°").replace("˚", "°"))
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("×", "x").replace("μ", "u")
    text = re.sub(
        r"(?i)(?:°|\bdeg(?:rees?)?\.?|\bo(?=[CF]\b)) ?([CF])\b", lambda found: f"°{found[1].upper()}", text
    )
    return " ".join(re.sub(r"\b(?:[A-Za-z]\.){2,}", lambda found: found[0].replace(".", ""), text).split())


def _single(word: str) -> tuple[float, dict[str, int], bool]:
    """Return one word's size and dimensions, and whether it is a usual unit. `tablet` is its own dimension."""
    registry = _registry()
    names = [prefix + name for prefix, name, _plural in registry.parse_unit_name(word)]
    if not (usual := [name for name in names if _USUAL.fullmatch(name)]):
        # Capitals are forgiven where they name nothing else: `ML` and `Kg`, but not `Mg`.
        if word != word.lower() and len(word) > 1 and (word.isupper() or not names):
            return _single(word.lower())
        return 1, {word if names else word.lower().removesuffix("s"): 1}, False
    if usual[0].startswith("degree_"):  # °C and K have steps of one size, from different zeros.
        return 1, {usual[0]: 1}, True
    size, root = registry.get_root_units(usual[0])
    return size, dict(registry.Quantity(1, root).unit_items()), True


@lru_cache(maxsize=2048)
def read_unit(text: str) -> Unit | None:
    if len(text) > LONGEST:
        return None
    text, basis = spelling(text), ""
    if (found := _BASIS.search(text)) and re.search("[%‰]|ppm", text):
        basis = re.sub(r"[ .]", "", (found["ratio"] or found["word"]).lower())
        basis = "lc" if "label" in basis else _SAME_BASIS.get(basis, basis)
        text = f"{text[: found.start()]} {text[found.end() :]}".strip()
    size, side, end, measures = 1.0, 1, 0, []
    dimensions: Counter[str] = Counter()
    while factor := _FACTOR.match(text, end):
        end = factor.end()
        if factor["per"]:
            side = -1
        elif factor["word"]:
            its_size, its_dimensions, is_usual = _single(factor["word"])
            exponent = side * int(factor["exponent"] or 1)
            size *= its_size**exponent
            dimensions.update({name: times * exponent for name, times in its_dimensions.items()})
            measures.append((its_dimensions, is_usual, side))
        elif (factor.start() and side > 0) or "-" in factor[0][:2]:
            return None  # The second half of a range.
        else:
            size *= (float(factor["number"] or f"1e{factor['power']}") or 1) ** side
    if end < len(text) or not measures or len(measures) > 5:
        return None
    if not basis and len(measures) == 2 and measures[0][0] == measures[1][0]:
        basis = "w/w" if "gram" in dimensions else "v/v"
    above = [is_usual for _dimensions, is_usual, side in measures if side > 0] or [measures[0][1]]
    kept = frozenset((name, times) for name, times in dimensions.items() if times)
    return Unit(f"{size:.11e}", kept, basis, all(above))


def is_unit(text: str) -> bool:
    """Whether it is a usual unit such as `mg/mL` or `CFU/plate`, and not a remark such as `HPLC` or `to 105`."""
    unit = re.match(r"1 ?/|\D", text) and read_unit(text)
    return bool(unit and unit.is_usual)


def measure_the_same(one: str, other: str) -> bool:
    """Whether one could be converted to the other, as N to kp or °F to °C."""
    first, second = (
        unit and {(_TEMPERATURE.sub("kelvin", name), times) for name, times in unit.dimensions}
        for unit in (read_unit(one), read_unit(other))
    )
    return first is not None and first == second


def is_same_unit(one: str, other: str) -> bool:
    """Whether a number means the same in both: `ug/ml`, `µg/mL` and `mg/L`, or `%` and `% w/w`."""
    if one == other or spelling(one).replace(" ", "") == spelling(other).replace(" ", ""):
        return True
    first, second = read_unit(one), read_unit(other)
    if first and second and first[:2] == second[:2]:
        return first.basis == second.basis or not (first.basis and second.basis)
    # Some systems write every letter in one case. That is no contradiction unless it makes another unit.
    has_one_case = one.isupper() or one.islower()
    return has_one_case and spelling(one).casefold() == spelling(other).casefold() and not _is_all_usual(one)


def _is_all_usual(text: str) -> bool:
    names = (_registry().parse_unit_name(word) for word in re.findall(r"[^\W\d]+", spelling(text)))
    return all(any(_USUAL.fullmatch(prefix + name) for prefix, name, _plural in each) for each in names)


def check_unit(given: str, expected: str) -> None:
    if given and not is_same_unit(given, expected):
        raise Refused(
            _("The unit is “%(given)s”, but this is measured in “%(expected)s”. Nothing is converted.")
            % {"given": given, "expected": expected}
            if expected
            else _("The unit is “%(given)s”, but this test has none.") % {"given": given}
        )


def one_unit(stated: Iterable[str | None]) -> str:
    """Return the unit on which a header, a row of units and a cell agree, as far as they state one."""
    units = list(dict.fromkeys(filter(None, stated)))
    if not all(is_same_unit(unit, units[0]) or is_same_unit(units[0], unit) for unit in units[1:]):
        raise Refused(
            _("The file gives several units here: %(units)s.") % {"units": ", ".join(sorted(units))}
        )
    return units[0] if units else ""
