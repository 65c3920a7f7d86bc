"""A column of dates or times. Its own values settle the order of day, month and year."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import filterfalse
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from frame.imports.reading.cells import (
    DASHES,
    NO_MEASUREMENT,
    Cell,
    ReadEach,
    Stored,
    Unreadable,
    content,
    quoted,
    trimmed,
)
from frame.imports.reading.hours import by_hour
from frame.notation import moments
from frame.notation.moments import ANY_ORDER, ISO, LONGEST, MONTH_ONLY, Clock, Unclear, readings

ORDERS = frozenset({"dmy", "mdy", "ymd"})
YEARS = range(1900, 2200)
DAY_ZERO = datetime(1899, 12, 30)
"""From which a spreadsheet counts its days, unless its workbook says otherwise."""
_SERIAL = re.compile(r"[2-6]\d{4}(?:[.,]\d+)?")
_UNIX = re.compile(r"1\d{9}(?:\.\d+)?|(1\d{12})")
_FRACTION = re.compile(r"0|0?[.,]\d+")
_TIME_OF_DAY = re.compile(
    r"\d\d?(?:[:h]\d\d.*|\.\d\d(?:\.\d\d)? ?[^\d.]*| ?[ap]\.?m\.?)|\d{4}(?:\d\d)?", re.I
)


class Written(NamedTuple):
    moment: datetime
    clock: Clock = Clock()
    is_month: bool = False


@dataclass
class Dates:
    """Reads one column: `survey` all of it, `settle`, then read its cells."""

    zone: tzinfo
    chosen: str = ""
    """The order that a person or the header has named."""
    month_means: str = ""
    """`first` or `last`: which day a month alone stands for. Otherwise it is refused."""
    day_zero: datetime = DAY_ZERO
    possible: frozenset[str] = ORDERS
    """The orders in which every cell of the column is a date."""
    orders: frozenset[str] = field(default=ORDERS, init=False)
    extents: dict[str, tuple[date, date]] = field(default_factory=dict, init=False)
    """The first and the last day of the column, in each order."""
    separators: set[str] = field(default_factory=set, init=False)

    def survey(self, cells: Iterable[Cell]) -> None:
        days = set()
        hours, others = by_hour(filterfalse(ISO.fullmatch, _texts(cells)))
        for cell in (*(hour.first for hour in hours), *others):
            if len(cell) <= LONGEST:
                with suppress(ValueError):
                    days.add(moments.split_moment(" ".join(cell.split()))[0])
        for text in days:
            if (found := readings(text)).keys() & ORDERS:
                self.possible &= frozenset(found)
                self.separators.update(re.findall(r"^\d+(\W)\d", text))
                for order, day in found.items():
                    first, last = self.extents.get(order, (day, day))
                    self.extents[order] = min(first, day), max(last, day)

    def settle(self, possible_in_file: frozenset[str]) -> None:
        if self.chosen in ORDERS:
            self.orders = frozenset({self.chosen})
            return
        self.orders = self.possible & possible_in_file or self.possible
        if len(self.orders) > 1 and not self._may_begin_with_year():
            self.orders -= {"ymd"}

    def _may_begin_with_year(self) -> bool:
        """Nearly every 14/03/26 is also a day in 2014. That is a rival only where it fits the column better."""
        if "ymd" not in self.extents or "-" in self.separators:
            return True
        today = date.today()
        extents = {order: self.extents[order] for order in self.orders | {"ymd"} if order in self.extents}
        spans = {order: last - first for order, (first, last) in extents.items()}
        distances = {order: max(abs(day - today) for day in extent) for order, extent in extents.items()}
        span, distance = spans.pop("ymd"), distances.pop("ymd")
        is_recent = bool(self.separators) and distance < min(*distances.values(), timedelta(days=1000))
        return is_recent or all(3 * span < other for other in spans.values())

    def joined(self, one: Cell, other: Cell) -> Cell:
        """Make one cell of a day and a time of day, whichever comes first."""
        day, clock = sorted((one, other), key=self._is_time_of_day)
        written_day, written_clock = trimmed(day), trimmed(clock)
        if written_clock.lower() in NO_MEASUREMENT or not written_clock.strip(DASHES):
            return day
        is_serial = _SERIAL.fullmatch(written_day)
        if is_serial:
            written_day = str(self._of_serial(written_day).date())
        is_dotted = not is_serial and isinstance(clock, str) and re.fullmatch(r"0\.[0-5]\d", written_clock)
        if _FRACTION.fullmatch(written_clock) and not is_dotted:
            written_clock = str(self._of_serial(written_clock).time())
        elif packed := re.fullmatch(r"(\d\d)(\d\d)(\d\d)?", written_clock):
            written_clock = ":".join(packed.groups("00"))
        written_clock = re.sub(r"^(?:1899-12-3[01]|190[04]-01-01) ", "", written_clock)
        return f"{re.sub(r'[ T]0?0:00(?::00)?$', '', written_day)} {written_clock}"

    @staticmethod
    def _is_time_of_day(cell: Cell) -> bool:
        text = trimmed(cell)
        is_clock = _TIME_OF_DAY.fullmatch(text) and not readings(text).keys() - {MONTH_ONLY}
        return bool(
            not text or is_clock or _FRACTION.fullmatch(text) or text.startswith(("1899-", "1900-01-01 "))
        )

    def day(self, cell: Cell) -> date | None:
        if not (written := self._written(cell)):
            return None
        day = written.moment.date() - timedelta(days=written.clock.ends_day)
        return moments.last_of_month(day) if written.is_month and self.month_means == "last" else day

    def moment(self, cell: Cell) -> datetime | None:
        if not (written := self._written(cell)):
            return None
        if written.moment.tzinfo:
            return written.moment.astimezone(UTC)
        try:
            return moments.in_zone(written.moment, self.zone, written.clock.zone_name, str(cell))
        except Unclear as doubt:
            raise Unreadable(str(doubt)) from None

    def moments(self, cells: Sequence[Cell], read: ReadEach) -> list[Any]:
        """Read at once the cells of each hour that has many, if its two ends show that it ran evenly."""
        found: dict[Cell, Any] = {}
        for hour in by_hour(_texts(cells))[0]:
            with suppress(Unreadable):
                start = self.moment(hour.first) if len(hour.cells) > 2 else None
                if start and self.moment(hour.last) == start + hour.length:
                    found.update(zip(hour.cells, map(start.__add__, hour.cells.values()), strict=True))
        found |= read(set(filterfalse(found.__contains__, cells)))
        return list(map(found.__getitem__, cells))

    def _written(self, cell: Cell) -> Written | None:
        text = content(cell)
        if text is None:
            return None
        try:
            written = self._parse(cell, " ".join(text[: LONGEST + 1].split()))
        except Unreadable:
            raise
        except Unclear as doubt:
            raise Unreadable(_("%(doubt)s Set the date order.") % {"doubt": doubt}) from None
        except (ValueError, OverflowError):
            raise Unreadable(
                _("“%(text)s” is not a date. Write it as 2026-03-31 14:30.") % quoted(cell)
            ) from None
        if written.moment.year not in YEARS:
            raise Unreadable(_("“%(text)s” is not between the years 1900 and 2199.") % quoted(cell))
        return written

    def _parse(self, cell: Cell, text: str) -> Written:
        if isinstance(cell, Stored) and cell.is_date:
            return self._of_workbook(cell, datetime.fromisoformat(text))
        if ISO.fullmatch(text):
            return Written(datetime.fromisoformat(text))
        if _SERIAL.fullmatch(text):
            return Written(self._of_serial(text))
        if unix := _UNIX.fullmatch(text):
            return Written(datetime.fromtimestamp(float(text) / (1000 if unix[1] else 1), UTC))
        written_day, clock = moments.split_moment(text)
        found = readings(written_day)
        if MONTH_ONLY not in found:
            clock = clock or Clock()
            return Written(clock.on(self._choose(found, written_day, text)), clock)
        if clock or not (self.month_means or self.chosen == MONTH_ONLY):
            cause = _(
                "“%(text)s” lacks its day or its year. If it is a month and a year, set that as the date order."
            )
            raise Unreadable(cause % {"text": text})
        return Written(datetime.combine(found[MONTH_ONLY], time()), is_month=True)

    def _of_serial(self, text: str) -> datetime:
        return self.day_zero + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))

    def _choose(self, found: dict[str, date], written_day: str, text: str) -> date:
        if ANY_ORDER in found:
            return found[ANY_ORDER]
        orders = self.orders & found.keys()
        if "." in written_day and "dmy" in orders:
            orders -= {"mdy"}  # Nobody who writes dates with points puts the month first.
        if orders or not found:
            return moments.only_day(text, {found[order] for order in orders})
        if self.chosen in ORDERS:
            raise Unreadable(_("“%(text)s” is not a date in the order that was set.") % {"text": text})
        raise Unreadable(
            _("“%(text)s” is in a column where some dates begin with the day and others with the month.")
            % {"text": text}
        )

    def _of_workbook(self, cell: Stored, moment: datetime) -> Written:
        if "d" not in cell.shows and moment.day == 1:
            return Written(moment, is_month=True)
        if "y" not in cell.shows and self.month_means == "last" and not self.chosen:
            cause = _(
                "Excel holds this cell as %(day)s and shows no year, so it may have made a day of a month "
                "such as Nov-28. Check it, then set the date order."
            )
            raise Unreadable(cause % {"day": moment.date()})
        # Excel converts only the dates that fit its own order, swapping them, and leaves the rest as text.
        has_texts = len(self.possible - {"ymd"}) == 1
        if has_texts and not self.chosen and moment.day <= 12 and moment.day != moment.month:
            cause = _(
                "Excel holds this cell as %(day)s but other dates of the column as text, so it may have "
                "swapped day and month. Check it, then set the date order."
            )
            raise Unreadable(cause % {"day": moment.date()})
        return Written(moment)


def _texts(cells: Iterable[Cell]) -> list[str]:
    return [cell for cell in dict.fromkeys(cells) if isinstance(cell, str)]
