"""Dates and times as people and instruments write them.

A general parser picks one reading of 03/04/26 and fills in what is missing. This one returns every reading, so
that its caller can settle them or ask.
"""

import calendar
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.utils.translation import gettext as _

from frame.notation.months import WEEKDAY, meanings_of

ANY_ORDER, MONTH_ONLY = "", "my"
LONGEST = 80
ISO = re.compile(r"\d{4}-?\d\d-?\d\d[T ](?!24)\d\d:?\d\d(?::?\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?")
_HALF = r"\s?(?P<half>[ap])\.?\s?m\b\.?"
_ZONE = (
    r"(?:\s?(?:uhr|hrs?|h)\b)?\s?\(?(?P<name>[a-z]+/[a-z_/]+|[a-z]{1,5})?\s?(?P<offset>[-+−]\d\d?(?::?[0-5]\d)?)?\)?"
    r"(?:\s?(?:\([a-z ]+\)|\[[a-z_/]+]|(?<=\d\s)[a-z]{3,5}))?"
)
_CLOCK = re.compile(
    r"(?:T|[ ,_:-]{1,3}|\s(?:at|um|à)\s)(?P<hour>\d{1,2})"
    r"(?:(?P<mark>[:.h])(?P<minute>\d\d)(?:(?P=mark)(?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?|(?=\s?[ap]\.?m))"
    rf"(?:{_HALF})?{_ZONE}$",
    re.IGNORECASE,
)
_USUAL_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?")
_PACKED = re.compile(r"((?:19|20)\d{6})[-_ ]?(\d\d)(\d\d)(\d\d)?")
_YEAR_LAST = re.compile(r"(.*[^\d:]) ?(\b\d\d?:\d\d:\d\d\S*(?: [A-Z]{2,5})?) (\d{4})")
_CLOCK_FIRST = re.compile(r"(\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?),? (.*\d.*\d.*)")
_NUMERIC = re.compile(r"(\d{1,4})([-/. ]) ?(\d{1,2})\2 ?(\d{1,4})\.?")
_YEAR_FIRST = re.compile(r"(\d{4})(?:(\d\d)(\d\d)|[年년] ?(\d\d?)[月월] ?(\d\d?)[日일])")
_MONTH = re.compile(r"(\d\d?)(?:[-/. ] ?(\d{4})|/(\d\d))|(\d{4})[-/.年년] ?(\d\d?)[月월]?")
_FILLERS = re.compile(r"(?<=\d)(?:st|nd|rd|th|er)\b|\b(?:of|del?|den|г|r)\b")


class Unclear(ValueError):
    """A date or a time that cannot be read without guessing. Its message says why."""


class Clock(NamedTuple):
    of_day: time = time()
    zone_name: str = ""
    """Such as CET, and only where there is no offset."""
    ends_day: bool = False
    """It was written as 24:00, so it is on the day after the one named."""

    def on(self, day: date) -> datetime:
        return datetime.combine(day + timedelta(days=self.ends_day), self.of_day)


def split_moment(text: str) -> tuple[str, Clock | None]:
    """Return the part that names the day, and the time of day. Raise `ValueError` for one such as 25:61."""
    day, _space, rest = text.partition(" ")
    if usual := _USUAL_CLOCK.fullmatch(rest):
        return day.rstrip(","), _clock(usual[1], ":", usual[2], usual[3] or "", "", "", "", "")
    if packed := _PACKED.fullmatch(text):
        return packed[1], Clock(time(*map(int, packed.groups("0")[1:])))  # type: ignore[arg-type]
    if ":" in text:
        if moved := _CLOCK_FIRST.fullmatch(text):
            text = f"{moved[2]} {moved[1]}"
        elif moved := _YEAR_LAST.fullmatch(text):
            text = f"{moved[1]} {moved[3]} {moved[2]}"
    found = _CLOCK.search(text)
    # With points, as in “Mon 16.11.26”, it is a time of day only after a whole date.
    if not found or (found["mark"] == "." and not readings(text[: found.start()]).keys() - {MONTH_ONLY}):
        return text, None
    return text[: found.start()], _clock(*found.groups(""))


@lru_cache(maxsize=4096)
def _clock(hours: str, _mark: str, minute: str, second: str, fraction: str, half: str, *zone: str) -> Clock:
    hour = int(hours)
    if half:
        if not 1 <= hour <= 12:
            raise ValueError(hour)
        hour = hour % 12 + (12 if half in "pP" else 0)
    rest = int(minute or 0), int(second or 0), int(fraction.ljust(6, "0")[:6])
    known, name = read_zone(*zone)
    return Clock(time(0 if hour == 24 and not any(rest) else hour, *rest, known), name, hour == 24)


def read_zone(name: str, offset: str) -> tuple[tzinfo | None, str]:
    """Return the zone, or else an abbreviation such as CST, which means different things around the world."""
    if offset:
        if name.upper() not in ("", "Z", "UTC", "GMT"):
            raise ValueError(name)
        digits = offset[1:].replace(":", "")
        hours, minutes = (digits, "0") if len(digits) <= 2 else (digits[:-2], digits[-2:])
        return timezone(
            (1 if offset[0] == "+" else -1) * timedelta(hours=int(hours), minutes=int(minutes))
        ), ""
    if "/" in name:
        try:
            return ZoneInfo(name), ""
        except (KeyError, OSError):
            raise ValueError(name) from None
    return (UTC, "") if name.upper() in ("Z", "UTC", "GMT") else (None, name.upper())


@lru_cache(maxsize=4096)
def readings(text: str) -> dict[str, date]:
    """Return the day that `text` is in each order in which it is one. A month alone gives its first day."""
    parts: dict[str, tuple[str, ...]] = {}
    if year_first := _YEAR_FIRST.fullmatch(text):
        parts[ANY_ORDER] = tuple(filter(None, year_first.groups()))
    elif numeric := _NUMERIC.fullmatch(text):
        first, _separator, second, third = numeric.groups()
        parts = {"dmy": (third, second, first), "mdy": (third, first, second), "ymd": (first, second, third)}
        if len(first) == 4:
            parts = {ANY_ORDER: parts["ymd"]}
    elif month := _MONTH.fullmatch(text):
        parts[MONTH_ONLY] = month[2] or month[3] or month[4], month[1] or month[5], "1"
    elif (named := re.fullmatch(r"([^\W\d_]+)\.?,? (\d+[-/.] ?\d.*)", text)) and WEEKDAY in meanings_of(
        named[1]
    ):
        return readings(named[2])
    else:
        parts = _with_month_name(text.lower())
    days = {}
    for order, (year, month_number, day) in parts.items():
        if len(year) in (2, 4) and len(day) <= 2:
            with suppress(ValueError):
                full_year = int(year) + (0 if len(year) == 4 else 2000 if int(year) < 69 else 1900)
                days[order] = date(full_year, int(month_number), int(day))
    return days


def _with_month_name(text: str) -> dict[str, tuple[str, ...]]:
    text = _FILLERS.sub(" ", text)
    words, numbers = re.findall(r"[^\W\d_]+", text), re.findall(r"\d+", text)
    if not (1 <= len(words) <= 2 and 1 <= len(numbers) <= 2):
        return {}
    if len(words) == 2 and WEEKDAY not in meanings_of(words[0]) and words[0] != "mar":  # Tuesday, in Spain.
        return {}
    months = meanings_of(words[-1]) - {WEEKDAY}
    if len(months) != 1:  # Listopad is November in Poland, and October in Croatia.
        return {}
    month = str(min(months))
    if len(numbers) == 1:
        is_year = len(numbers[0]) == 4 or not text[0].isdigit()  # Excel shows a day as 28-Nov.
        return {MONTH_ONLY: (numbers[0], month, "1")} if is_year else {}
    first, second = numbers
    if 4 in (len(first), len(second)) or not text.lstrip()[0].isdigit():
        return {ANY_ORDER: (first, month, second) if len(first) == 4 else (second, month, first)}
    return {"dmy": (second, month, first), "mdy": (second, month, first), "ymd": (first, month, second)}


def last_of_month(day: date) -> date:
    return day.replace(day=calendar.monthrange(day.year, day.month)[1])


def in_zone(moment: datetime, zone: tzinfo, zone_name: str, text: str) -> datetime:
    """Return a local time in UTC, unless the zone's clocks showed it twice, never or under another name."""
    first, second = moment.replace(tzinfo=zone), moment.replace(tzinfo=zone, fold=1)
    if not zone_name and first.utcoffset() == second.utcoffset():
        return first.astimezone(UTC)
    details = {"text": text, "zone": zone}
    if zone_name:
        if not (named := [each for each in (first, second) if each.tzname() == zone_name]):
            cause = _("“%(text)s” is not a time of %(zone)s. Set the time zone, or write an offset from UTC.")
            raise Unclear(cause % details)
        first, second = named[0], named[-1]
    if first.utcoffset() != second.utcoffset():
        cause = (
            _("“%(text)s” came twice in %(zone)s, as the clocks went back. Add its offset from UTC.")
            if first.timestamp() < second.timestamp()
            else _("“%(text)s” never came in %(zone)s, as the clocks went forward. Check the time zone.")
        )
        raise Unclear(cause % details)
    return first.astimezone(UTC)


def only_day(text: str, days: set[date]) -> date:
    if len(days) > 1:
        listed = _(" or ").join(sorted(map(str, days)))
        raise Unclear(_("“%(text)s” may be %(days)s.") % {"text": text, "days": listed})
    if not days:
        raise ValueError(text)
    return min(days)


def _likely(text: str) -> dict[str, date]:
    """On its own, 16-Dec-26 is not taken for a day in 2016."""
    has_name = any(map(str.isalpha, text))
    return {order: day for order, day in readings(text).items() if not (has_name and order == "ymd")}


def read_moment(text: str, zone: tzinfo) -> datetime:
    """Read a moment that stands alone, with no column to settle its order. It must have one reading."""
    text = " ".join(text[: LONGEST + 1].split())
    written_day, clock = split_moment(text)
    days = {day for order, day in _likely(written_day).items() if order != MONTH_ONLY}
    clock = clock or Clock()
    moment = clock.on(only_day(text, days))
    return moment if moment.tzinfo else in_zone(moment, zone, clock.zone_name, text)


def read_day(text: str, month_means: str = "") -> date:
    """Read a day that stands alone. A month alone is refused, unless it means its `first` or its `last` day."""
    text = " ".join(text[: LONGEST + 1].split())
    found = _likely(text)
    if MONTH_ONLY in found and not month_means:
        raise ValueError(text)
    day = only_day(text, set(found.values()))
    return last_of_month(day) if month_means == "last" and MONTH_ONLY in found else day
