"""Times that share their day and hour, as a logger's do, so that each hour need be read only once."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

from frame.notation.moments import LONGEST

_AFTER_THE_HOUR = re.compile(r"(([0-5][0-9])(?::([0-5][0-9])(?:\.([0-9]{1,6}))?)?)((?:[ Z+-].*)?)")
_FIRST, _LAST = "00:00.000000", "59:59.999999"


class Hour(NamedTuple):
    first: str
    last: str
    """Its first and last time, written as its cells are."""
    length: timedelta
    """From the one to the other, unless the clocks changed."""
    cells: dict[str, timedelta]
    """Each with its time since the hour began."""


def by_hour(cells: Iterable[str]) -> tuple[list[Hour], list[str]]:
    """Return the hours, and the cells that have no minutes after their first colon."""
    groups: dict[tuple[str, int, str], dict[str, timedelta]] = defaultdict(dict)
    others = []
    for cell in cells:
        before, _colon, rest = cell.partition(":")
        if len(cell) <= LONGEST and (split := _split(rest)):
            groups[before, split[0], split[1]][cell] = split[2]
        else:
            others.append(cell)
    hours = []
    for (before, width, after), group in groups.items():
        first, last = (f"{before}:{clock[:width]}{after}" for clock in (_FIRST, _LAST))
        hours.append(Hour(first, last, _split(_LAST[:width])[2], group))  # type: ignore[index]
    return hours, others


@lru_cache(maxsize=8192)
def _split(rest: str) -> tuple[int, str, timedelta] | None:
    """Of `05:30 PM`, return the width of `05:30`, what follows it, and the time that it stands for."""
    if not (found := _AFTER_THE_HOUR.fullmatch(rest)):
        return None
    clock, minutes, seconds, fraction, after = found.groups("")
    since = timedelta(0, 60 * int(minutes) + int(seconds or 0), int(fraction.ljust(6, "0")))
    return len(clock), after, since
