"""Observations that are not in the order of time: those that come late, and those from the future."""

from datetime import datetime, timedelta

import numpy as np
from django.utils.translation import gettext_lazy as _

from apps.streams.models import Stream
from apps.streams.models.stream import CLOCK_DRIFT
from apps.streams.services.telling import tell
from apps.streams.storage.copying import EPOCH, as_micros, as_time
from apps.streams.storage.rows import Rows
from frame.phrases import Phrase
from frame.records.display import plain

LATE_NEWS_EVERY = timedelta(days=1)
AHEAD = Phrase(
    "stream.ahead", _("%(stream)s was sent a time in the future: %(time)s. Check the sender's clock.")
)
LATE = Phrase(
    "stream.late",
    _("%(stream)s is being sent observations older than its latest, of %(time)s. No monitor judges them."),
)


def reached(stream: Stream, now: datetime) -> datetime:
    """Return the time before which an observation is late."""
    return stream.late_before or min(stream.last_at or EPOCH, now)


def place_in_time(stream: Stream, rows: Rows, now: datetime) -> np.ndarray:
    """Return which of the sorted rows are late, and move the stream on. Call it before they are stored.

    A time in the future does not move it, or all that follows on time would be late, and go unjudged.
    """
    latest = reached(stream, now)
    is_late, is_ahead = rows.at < as_micros(latest), rows.at > as_micros(now + CLOCK_DRIFT)
    stream.late_before = max(latest, min(as_time(rows.at[~is_ahead].max(initial=0)), now))
    if is_ahead.any() and not stream.is_ahead:
        tell([(stream, AHEAD % {"stream": stream, "time": plain(as_time(rows.at[-1]))})])
    if (is_late & ~rows.is_history).mean() > 0.5 and _is_news_that_data_is_late(stream, now):
        tell([(stream, LATE % {"stream": stream, "time": plain(latest)})])
    return is_late


def _is_news_that_data_is_late(stream: Stream, now: datetime) -> bool:
    is_due = stream.told_late_at is None or now - stream.told_late_at > LATE_NEWS_EVERY
    if is_news := is_due and stream.watches.filter(is_active=True).exclude(monitor=None).exists():
        stream.told_late_at = now
    return is_news
