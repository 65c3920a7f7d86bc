"""Cp, Cpk, Pp and Ppk of what a monitor watches, against the limits in force."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from analytics.contract import Table, UnusableData
from apps.products.services.specifications import effective_specifications
from apps.streams.models import Monitor


def limits_of(monitor: Monitor) -> dict[str, tuple[Any, Any]]:
    if monitor.stream:
        return {each.name: (each.lower, each.upper) for each in monitor.stream.variables.all()}
    test = monitor.characteristic
    assert test
    in_force = effective_specifications([test.product]).values()
    limit = test.limits.filter(specification__in=in_force, stage=monitor.stage).first()
    return {test.code: (limit.lower or None, limit.upper or None)} if limit else {}


def capability_table(monitor: Monitor, names: Sequence[str], readings: np.ndarray) -> Table:
    """Give a row to each variable that has a limit and varies."""
    from analytics.spc.capability import capability  # Its SciPy would slow the start of every web process.

    limits, rows = limits_of(monitor), []
    for name, column in zip(names, readings.T, strict=True):
        with suppress(UnusableData):
            found = capability(column, *limits.get(name, (None, None)))
            indices = [
                None if index is None else round(index, 2)
                for index in (found.cp, found.cpk, found.pp, found.ppk)
            ]
            lower, upper = limits[name]
            beyond = column < (-np.inf if lower is None else float(lower))
            beyond |= column > (np.inf if upper is None else float(upper))
            rows.append([name, found.count, found.mean, lower, upper, int(beyond.sum()), *indices])
    return Table(
        title=_("Capability"),
        columns=[
            _("Variable"),
            _("Values"),
            _("Mean"),
            _("Lower limit"),
            _("Upper limit"),
            _("Beyond a limit"),
            "Cp",
            "Cpk",
            "Pp",
            "Ppk",
        ],
        rows=rows,
        help=_(
            "Cp and Cpk take the spread from one value to the next; Pp and Ppk take that of all values. Values are "
            "unrounded, and a lab result such as >3000 counts as its bound. "
            "What has no limit, or does not vary, is left out."
        ),
    )
