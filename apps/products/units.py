"""Units are checked, and never converted."""

from collections.abc import Iterable

from django.utils.translation import gettext as _

from apps.records.refusals import Refused


def check_unit(given: str, expected: str) -> None:
    """Refuse another unit. Case matters, as it does between mPa and MPa; the two ways to type µ do not."""
    if given and spelling(given) != spelling(expected):
        raise Refused(
            _("The unit is “%(given)s”, but this is measured in “%(expected)s”. Nothing is converted.")
            % {"given": given, "expected": expected}
            if expected
            else _("The unit is “%(given)s”, but this test has none.") % {"given": given}
        )


def one_unit(stated: Iterable[str | None]) -> str:
    """Return the unit on which a header, a row of units and a cell agree, as far as they state one."""
    units = {spelling(unit): unit for unit in reversed(list(stated)) if unit}
    if len(units) > 1:
        raise Refused(
            _("The file gives several units here: %(units)s.") % {"units": ", ".join(sorted(units))}
        )
    return next(iter(units.values()), "")


def spelling(unit: str) -> str:
    return unit.replace(" ", "").replace("\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}")
