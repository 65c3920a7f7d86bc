"""Times as other systems send them."""

import time as clock
from datetime import UTC, date, datetime, timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from frame.notation.moments import ISO, Unclear, read_moment

EARLIEST = datetime(1900, 1, 1, tzinfo=UTC).timestamp()
FURTHEST_AHEAD = timedelta(days=366).total_seconds()
WIDEST_OFFSET = timedelta(hours=15)
"""Python takes offsets of up to a day, which Postgres refuses."""


def plausible_time(given: Any) -> datetime:
    """Read as `aware_time` does, and refuse what can only be a slip."""
    time = aware_time(given)
    if not EARLIEST <= time.timestamp() <= clock.time() + FURTHEST_AHEAD:
        raise ValueError(_("Check the year."))
    if time.tzinfo is not UTC and abs(time.utcoffset() or timedelta()) > WIDEST_OFFSET:
        raise ValueError(_("Check the offset from UTC."))
    return time


def aware_time(given: Any) -> datetime:
    """Read a moment with one reading, or raise `ValueError` with the reason. By default it is in the site's zone."""
    try:
        time = given if isinstance(given, datetime) else _read(given)
    except Unclear:
        raise
    except (TypeError, KeyError, AttributeError, ValueError, OverflowError):
        raise ValueError(_("Write the time as in 2027-03-31T14:05:00+02:00.")) from None
    if time.tzinfo is None:
        time = timezone.make_aware(time)
        if time.utcoffset() != time.replace(fold=1).utcoffset():
            raise ValueError(_("The clocks changed at this local time. Give its offset from UTC."))
    return time


def _read(text: str) -> datetime:
    # Python takes any character between date and time, and would misread 20261216143000 and 11.30.
    if text[13:14] == ":" or ISO.fullmatch(text):
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass  # Not `suppress`, which would double the cost of each time in a delivery.
    try:
        return read_moment(text, timezone.get_current_timezone())
    except Unclear:
        raise
    except ValueError:
        return datetime.fromisoformat(text)


def within(field: str, first_day: date, last_day: date) -> Q:
    """Match a time on these days at the site, both included, in a way that an index can serve."""
    start, last = (
        timezone.make_aware(datetime.combine(day, datetime.min.time())) for day in (first_day, last_day)
    )
    return Q(**{f"{field}__gte": start, f"{field}__lt": last + timedelta(days=1)})
