"""Finding a unit in a header or after a number."""

import re

_SYMBOL = (
    r"(?:[GMkhdcmµμunp]?(?:g|[lL]|m|N|Pa|S|s|mol|Osm|bar|p|P|W|J|V|A|Hz)|%|‰|°|° ?[CF]|K|pp[mb]"
    r"|IU|U|EU|CFU|cfu|min|h|rpm|psi)[23²³]?"
)
_UNIT = re.compile(
    rf"{_SYMBOL}(?: ?/ ?[\w/]{{1,12}}|[·. ]{_SYMBOL}(?<!min)| ?(?:[wvm]/[wvm]|LC|RH))?|1/(?:min|s|h)"
)
_IN_HEADER = re.compile(r"[(\[]([^()\[\]]*)[)\]]$|([%‰]|°[CF])$")


def is_unit(text: str) -> bool:
    """Whether it is a usual unit such as `mg/mL`, and not a remark such as `HPLC` or `to 105`."""
    return bool(_UNIT.fullmatch(text))


def split_header(header: str) -> tuple[str, str]:
    """Return the name and what may be the unit of a header such as `Assay (mg)` or `Assay %`."""
    found = _IN_HEADER.search(header)
    return (header[: found.start()].strip(), (found[1] or found[2] or "").strip()) if found else (header, "")


def unit_in(header: str) -> str:
    unit = split_header(header)[1]
    return unit if is_unit(unit) else ""


def without_unit(header: str) -> str:
    name, unit = split_header(header)
    return name if is_unit(unit) else header
