"""Dates and times as people write them. A column's own values settle the order of day and month."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple

from django.utils.translation import gettext as _

from apps.files.reading.cells import Cell, Stored, Unreadable, content, quoted

ORDERS = frozenset({"dmy", "mdy", "ymd"})
ANY_ORDER = ""
YEARS = range(1900, 2200)
_MONTH_NAMES = [
    "january januar janvier enero",
    "february februar février febrero",
    "march märz mrz mars marzo",
    "april avril abril",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august août agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember décembre diciembre",
]
_CLOCK = re.compile(
    r"(?:T|[ ,_:]{1,3}|\sat\s)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"\s?(?:(?P<half>[ap])\.?m\b\.?)?\s?(?P<name>[a-z]{1,5})?\s?(?P<offset>[-+]\d\d?(?::?[0-5]\d)?)?$",
    re.IGNORECASE,
)
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d[T ](?!24)\d\d:?\d\d(?::?\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?")
_NUMERIC = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})\.?")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)")
_FILLERS = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|\b(?:of|de)\b")
_SERIAL = re.compile(r"[2-6]\d{4}(?:[.,]\d+)?")
_UNIX = re.compile(r"1\d{9}(?:\.\d+)?|(1\d{12})")
_EXCEL_DAY_ZERO = datetime(1899, 12, 30)
_LONGEST = 64


class Written(NamedTuple):
    moment: datetime
    zone_name: str = ""
    """Only where it has no offset."""
    ends_day: bool = False
    """It was written as 24:00, so `moment` is on the day after the one named."""


@dataclass
class Dates:
    """Reads one column: `survey` all of it, `settle`, then read its cells."""

    zone: tzinfo
    chosen: str = ""
    """The order that a person has named."""
    possible: frozenset[str] = ORDERS
    """The orders in which every cell of the column is a date."""
    orders: frozenset[str] = field(default=ORDERS, init=False)

    def survey(self, cells: Iterable[Cell]) -> None:
        for cell in cells:
            if isinstance(cell, str) and len(cell) <= _LONGEST and not _ISO.fullmatch(cell):
                readings = _readings(_split(" ".join(cell.split()))[0])
                if readings and ANY_ORDER not in readings:
                    self.possible &= frozenset(readings)

    def settle(self, possible_in_file: frozenset[str]) -> None:
        if self.chosen:
            self.orders = frozenset({self.chosen})
        else:
            self.orders = self.possible if len(self.possible) <= 1 else possible_in_file or self.possible

    def day(self, cell: Cell) -> date | None:
        written = self._written(cell)
        return written.moment.date() - timedelta(days=written.ends_day) if written else None

    def moment(self, cell: Cell) -> datetime | None:
        if not (written := self._written(cell)):
            return None
        moment, zone_name = written.moment, written.zone_name
        if moment.tzinfo:
            return moment.astimezone(UTC)
        local = [moment.replace(tzinfo=self.zone), moment.replace(tzinfo=self.zone, fold=1)]
        if zone_name:
            local = [each for each in local if each.tzname() == zone_name]
        if len(local) > 1 and local[0].utcoffset() != local[1].utcoffset():
            cause = (
                _("“%(text)s” came twice in %(zone)s, as the clocks went back. Add its offset from UTC.")
                if local[0].timestamp() < local[1].timestamp()
                else _("“%(text)s” never came in %(zone)s, as the clocks went forward. Check the time zone.")
            )
            raise Unreadable(cause % (quoted(cell) | {"zone": str(self.zone)}))
        if not local:
            raise Unreadable(
                _("“%(text)s” is not a time of %(zone)s. Set the time zone, or write an offset from UTC.")
                % (quoted(cell) | {"zone": str(self.zone)})
            )
        return local[0].astimezone(UTC)

    def _written(self, cell: Cell) -> Written | None:
        text = content(cell)
        if text is None:
            return None
        try:
            written = self._parse(cell, " ".join(text[: _LONGEST + 1].split()))
        except Unreadable:
            raise
        except ValueError:
            raise Unreadable(
                _("“%(text)s” is not a date. Write it as 2026-03-31 14:30.") % quoted(cell)
            ) from None
        if written.moment.year not in YEARS:
            raise Unreadable(_("“%(text)s” is not between the years 1900 and 2199.") % quoted(cell))
        return written

    def _parse(self, cell: Cell, text: str) -> Written:
        if isinstance(cell, Stored) and cell.is_date:
            return Written(self._unless_swapped(datetime.fromisoformat(text)))
        if _ISO.fullmatch(text):
            return Written(datetime.fromisoformat(text))
        if _SERIAL.fullmatch(text):
            return Written(_EXCEL_DAY_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86400)))
        if unix := _UNIX.fullmatch(text):
            return Written(datetime.fromtimestamp(float(text) / (1000 if unix[1] else 1), UTC))
        written_day, clock = _split(text)
        clock_time, zone_name = _time_of(clock) if clock else (time(), "")
        ends_day = bool(clock and clock["hour"] == "24")
        day = self._choose(written_day, text) + timedelta(days=ends_day)
        return Written(datetime.combine(day, clock_time), zone_name, ends_day)

    def _choose(self, written_day: str, text: str) -> date:
        readings = _readings(written_day, self.chosen)
        if not readings:
            raise ValueError(text)
        if ANY_ORDER in readings:
            return readings[ANY_ORDER]
        days = {day for order, day in readings.items() if order in self.orders}
        if len(days) > 1 and "." in written_day and "dmy" in self.orders:
            return readings["dmy"]  # Nobody who writes dates with points puts the month first.
        if len(days) == 1:
            return days.pop()
        if days:
            raise Unreadable(
                _("“%(text)s” may be %(days)s. Set the date order.")
                % {"text": text, "days": _(" or ").join(sorted(map(str, days)))}
            )
        if self.chosen:
            raise Unreadable(_("“%(text)s” is not a date in the order that was set.") % {"text": text})
        raise Unreadable(
            _("“%(text)s” is in a column where some dates begin with the day and others with the month.")
            % {"text": text}
        )

    def _unless_swapped(self, moment: datetime) -> datetime:
        # Excel converts only the dates that fit its own order, swapping them, and leaves the rest as text.
        if len(self.possible) == 1 and not self.chosen and moment.day <= 12 and moment.day != moment.month:
            raise Unreadable(
                _(
                    "Excel holds this cell as %(day)s but other dates of the column as text, so it may have "
                    "swapped day and month. Check it, then set the date order."
                )
                % {"day": moment.date()}
            )
        return moment


def _split(text: str) -> tuple[str, re.Match[str] | None]:
    clock = _CLOCK.search(text)
    return text[: clock.start()] if clock else text, clock


def _time_of(clock: re.Match[str]) -> tuple[time, str]:
    hour, name, zone = int(clock["hour"]), (clock["name"] or "").upper(), None
    if clock["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(hour)
        hour = hour % 12 + (12 if clock["half"] in "pP" else 0)
    if name in ("Z", "UTC", "GMT"):
        name, zone = "", UTC
    if offset := clock["offset"]:
        if name:
            raise ValueError(name)
        digits = offset[1:].replace(":", "")
        hours, minutes = (digits, "0") if len(digits) <= 2 else (digits[:-2], digits[-2:])
        zone = timezone(int(f"{offset[0]}1") * timedelta(hours=int(hours), minutes=int(minutes)))
    microseconds = int((clock["fraction"] or "").ljust(6, "0")[:6])
    rest = int(clock["minute"]), int(clock["second"] or 0), microseconds
    return time(0 if hour == 24 and not any(rest) else hour, *rest, zone), name


@lru_cache(maxsize=4096)
def _readings(text: str, chosen: str = "") -> dict[str, date]:
    """Return the day that `text` is in each order in which it is one."""
    parts: dict[str, tuple[str, ...]] = {}
    if compact := _COMPACT.fullmatch(text):
        parts[ANY_ORDER] = compact.groups()
    elif numeric := _NUMERIC.fullmatch(text):
        first, separator, second, third = numeric.groups()
        if len(first) == 4:
            parts[ANY_ORDER] = first, second, third
        else:
            parts = {"dmy": (third, second, first), "mdy": (third, first, second)}
            if len(third) <= 2 and (separator == "-" or chosen == "ymd"):
                parts["ymd"] = first, second, third
    else:
        parts = _with_month_name(text.lower(), chosen)
    readings = {}
    for order, (year, month, day) in parts.items():
        if len(year) in (2, 4) and len(day) <= 2:
            with suppress(ValueError):
                full_year = datetime.strptime(year, "%y").year if len(year) == 2 else int(year)
                readings[order] = date(full_year, int(month), int(day))
    return readings


def _with_month_name(text: str, chosen: str) -> dict[str, tuple[str, ...]]:
    text = _FILLERS.sub(" ", text)
    words, numbers = re.findall(r"[^\W\d_]+", text), re.findall(r"\d+", text)
    if len(words) != 1 or len(words[0]) < 3 or len(numbers) != 2:
        return {}
    months = [
        str(month)
        for month, names in enumerate(_MONTH_NAMES, 1)
        if any(name.startswith(words[0]) for name in names.split())
    ]
    if len(months) != 1:
        return {}
    is_year_first = len(numbers[0]) == 4 or (chosen == "ymd" and len(numbers[1]) < 4)
    year, day = numbers if is_year_first else reversed(numbers)
    return {ANY_ORDER: (year, months[0], day)}
