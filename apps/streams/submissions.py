"""Checking a sender's times and values: whole arrays at once, and single cells only to name a fault."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from itertools import chain, islice
from typing import Any

import numpy as np
from django.utils import timezone
from django.utils.translation import gettext as _

from analytics.monitoring.series import LARGEST
from apps.streams.models import Stream, Variable
from apps.streams.storage.copying import EPOCH, as_micros
from frame.imports.kinds import header_key
from frame.records.refusals import Refused
from frame.records.times import aware_time

MAX_OBSERVATIONS, MAX_READINGS = 200_000, 25_000_000
MAX_CATEGORIES, MAX_CATEGORY_LENGTH = 1000, 100
MAX_FAULTS = 1000
READINGS_AT_ONCE = 100_000
AHEAD = timedelta(days=1)
"""A time further ahead is refused: no mistaken time zone explains it."""


def time_of(given: Any, now: datetime) -> int:
    try:
        time = aware_time(given)
    except ValueError as fault:
        raise Refused(str(fault)) from None
    if not EPOCH <= time <= now + AHEAD:
        raise Refused(_("This time is before 1970, or over a day ahead. Check the sender's clock."))
    return as_micros(time)


def times_from(times: Sequence[Any]) -> np.ndarray:
    if not 0 < len(times) <= MAX_OBSERVATIONS:
        raise Refused({"times": _("Send 1 to %(limit)d observations at once.") % {"limit": MAX_OBSERVATIONS}})
    now = timezone.now()
    try:
        return np.array([time_of(given, now) for given in times], np.int64)
    except Refused:
        raise _faults(
            (f"times.{row}", given, lambda given: time_of(given, now)) for row, given in enumerate(times)
        ) from None


def number_of(given: Any) -> float | None:
    if isinstance(given, str):
        raise Refused(_("“%(text)s” is text, and this variable is a number.") % {"text": given[:50]})
    if given is not None and (type(given) not in (int, float) or abs(given) >= LARGEST):
        raise Refused(_("Give a number below 1e100 in size, or null."))
    return given


class Coder:
    """Gives each text of a category its code. `save` keeps the texts that are new."""

    def __init__(self, variable: Variable) -> None:
        self.variable = variable
        self.codes = {text: code for code, text in enumerate(variable.categories)}

    def __call__(self, given: Any) -> int | None:
        if given is None or (text := str(given).strip()) == "":
            return None
        if type(given) not in (str, int) or len(text) > MAX_CATEGORY_LENGTH or not text.isprintable():
            raise Refused(
                _("Give a category as plain text on one line, of at most %(limit)d characters.")
                % {"limit": MAX_CATEGORY_LENGTH}
            )
        if text not in self.codes and len(self.codes) >= MAX_CATEGORIES:
            raise Refused(_("A variable has at most %(limit)d categories.") % {"limit": MAX_CATEGORIES})
        return self.codes.setdefault(text, len(self.codes))

    def save(self) -> None:
        if len(self.codes) > len(self.variable.categories):
            self.variable.categories = list(self.codes)
            self.variable.save(update_fields=["categories"])


def variables_named(known: Sequence[Variable], names: Sequence[Any]) -> list[Variable]:
    by_key, found = {header_key(variable.name): variable for variable in known}, {}

    def find(name: Any) -> None:
        variable = by_key.get(header_key(name)) if isinstance(name, str) else None
        if variable is None:
            raise Refused(
                _("The stream has no variable “%(name)s”.") % {"name": str(name)[:100]}, code="unknown"
            )
        if variable.name in found:
            raise Refused(_("“%(name)s” is named twice.") % {"name": variable.name})
        found[variable.name] = variable

    if not names:
        raise Refused({"variables": _("Name at least one variable.")})
    if (faults := _faults((f"variables.{index}", name, find) for index, name in enumerate(names))).error_dict:
        raise faults
    return list(found.values())


def readings_from(stream: Stream, names: Sequence[Any], values: Any, count: int) -> np.ndarray:
    """Return a reading for each of the stream's variables. Call it with the stream locked."""
    known = list(stream.variables.all())
    variables = variables_named(known, names)
    if count * len(known) > MAX_READINGS:
        most = MAX_READINGS // len(known)
        raise Refused(
            {"values": _("This stream takes at most %(limit)d observations at once.") % {"limit": most}}
        )
    if len(values) != count:
        counts = {"rows": len(values), "times": count}
        raise Refused({"values": _("There are %(rows)d rows of values for %(times)d times.") % counts})
    coders = {index: Coder(variable) for index, variable in enumerate(variables) if variable.is_category}
    readings = np.full((count, len(known)), np.nan)
    positions = slice(None) if variables == known else [variable.position for variable in variables]
    step = max(READINGS_AT_ONCE // len(variables), 1)
    for start in range(0, count, step):
        some = values[start : start + step]
        some = some.tolist() if isinstance(some, np.ndarray) else some
        _check_shape(some, len(variables), start)
        if (given := _as_array(some, coders)) is None:
            raise _faults(
                (f"values.{row}.{index}", cell, coders.get(index, number_of), variables[index].name)
                for row, cells in enumerate(some, start)
                for index, cell in enumerate(cells)
            )
        readings[start : start + step, positions] = given
    for coder in coders.values():
        coder.save()
    return readings


def _check_shape(values: Sequence[Any], width: int, first_row: int) -> None:
    def check(cells: Any) -> None:
        if not isinstance(cells, list | tuple) or len(cells) != width:
            raise Refused(_("Give a list of %(count)d values, one for each variable.") % {"count": width})

    if not (set(map(type, values)) <= {list, tuple} and set(map(len, values)) == {width}):
        raise _faults((f"values.{row}", cells, check) for row, cells in enumerate(values, first_row))


def _as_array(values: Sequence[Any], coders: dict[int, Coder]) -> np.ndarray | None:
    """Return None if any cell is at fault."""
    cells, width = list(chain.from_iterable(values)), len(values[0])
    try:
        for index, coder in coders.items():
            cells[index::width] = map(coder, cells[index::width])
        if not set(map(type, cells)) <= {float, int, type(None)}:
            return None
        array = np.fromiter(cells, float, len(cells)).reshape(-1, width)
    except (Refused, OverflowError):
        return None
    return None if (np.abs(array) >= LARGEST).any() else array


def _faults(checks: Iterable[tuple[Any, ...]]) -> Refused:
    """Run each (place, given, check, and optionally a name for the message), and gather the refusals."""

    def refusal_of(
        place: str, given: Any, check: Callable[[Any], Any], *name: str
    ) -> tuple[str, Refused] | None:
        try:
            check(given)
        except Refused as refusal:
            return place, Refused(": ".join([*name, *refusal.messages]), code=refusal.code)
        return None

    return Refused(dict(islice(filter(None, (refusal_of(*each) for each in checks)), MAX_FAULTS)))
