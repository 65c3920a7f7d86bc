"""Taking in observations."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
from django.db import connection
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.products.models import Batch
from apps.streams.models import Delivery, Stream
from apps.streams.services.clocks import place_in_time
from apps.streams.services.watching import wake
from apps.streams.storage.copying import as_micros, as_time, copy_out
from apps.streams.storage.rows import Rows, append
from apps.streams.submissions import READINGS_AT_ONCE, readings_from, times_from
from frame.records.acting import service
from frame.records.display import plain
from frame.records.models import User
from frame.records.refusals import Conflict
from frame.records.roles import Role

SENDERS = (Role.ANALYST, Role.QA, Role.LAB_SYSTEM)
_STORED = """
    SELECT at, digest, batch_id FROM streams_observation WHERE owner_id = %s
    AND at = ANY (ARRAY(SELECT timestamptz 'epoch' + unnest(%s::bigint[]) * interval '1 microsecond'))
"""
SPANS_BETWEEN = """
    SELECT owner_id, batch_id, min(at) AS first_at, max(at) AS last_at, min(number) AS first_number,
        max(number) AS last_number, count(*), count(*) FILTER (WHERE is_late) AS late
    FROM streams_observation WHERE owner_id = %s AND number > %s AND number <= %s AND batch_id <> 0
    GROUP BY owner_id, batch_id
"""
ADD_SPANS = """
    INSERT INTO streams_batchspan AS span
        (stream_id, batch_id, first_at, last_at, first_number, last_number, count, late) {}
    ON CONFLICT (stream_id, batch_id) DO UPDATE SET
        first_at = least(span.first_at, excluded.first_at), last_at = greatest(span.last_at, excluded.last_at),
        last_number = excluded.last_number, count = span.count + excluded.count, late = span.late + excluded.late
"""


@dataclass(frozen=True)
class Receipt:
    stored: int
    repeated: int
    """Were there already, or came twice."""
    late: int
    """Of those stored: older than the stream's latest. Only plain limits judge them."""


@service(*SENDERS)
def deliver(
    user: User,
    stream: Stream,
    *,
    variables: Sequence[str],
    times: Sequence[datetime | str],
    values: Any,
    batch: Batch | None = None,
    is_history: bool = False,
) -> Receipt:
    """Store a row of `values` for each time: numbers, a category's text, or None. An array of floats will do."""
    at = times_from(times)
    readings = readings_from(stream, variables, values, len(at))
    return store(user, stream, Rows.of(at, readings, batch.pk if batch else 0, is_history))


def store(user: User, stream: Stream, rows: Rows) -> Receipt:
    """Store those of the checked rows that are new, using `rows` up. Call it in a service, with the stream locked."""
    receipt, stored = add_rows(user, stream, rows)
    if stored.batch_id.any():
        extend_spans(stream, stream.count - len(stored))
    if receipt.stored:
        publish(stream)
    return receipt


def extend_spans(stream: Stream, after: int) -> None:
    with connection.cursor() as cursor:
        cursor.execute(ADD_SPANS.format(SPANS_BETWEEN), [stream.pk, after, stream.count])


def publish(stream: Stream) -> None:
    """Save how far the stream has got, and have what is new judged."""
    stream.save(update_fields=Stream.unaudited)
    wake(stream.watches.filter(is_active=True))


def add_rows(user: User, stream: Stream, rows: Rows, source: str = "") -> tuple[Receipt, Rows]:
    """Write the new rows and their delivery, and return them. `stream` moves on only in memory."""
    offered = len(rows)
    if (np.diff(rows.at) < 0).any():
        rows = rows.reduced_to(np.argsort(rows.at, kind="stable"))
    digests = digests_of(rows.readings)
    if not (is_new := _new(stream, rows, digests)).all():
        rows, digests = rows.reduced_to(is_new), digests[is_new]
    if not len(rows):
        return Receipt(0, offered, 0), rows
    first_at, last_at, is_history = as_time(rows.at[0]), as_time(rows.at[-1]), bool(rows.is_history[0])
    now = timezone.now()
    rows = replace(rows, is_late=place_in_time(stream, rows, now))
    append(stream, rows, digest=digests)
    stream.first_at, stream.last_at = (
        min(stream.first_at or first_at, first_at),
        max(stream.last_at or last_at, last_at),
    )
    receipt = Receipt(len(rows), offered - len(rows), int(rows.is_late.sum()))
    delivery = Delivery.objects.create(
        **vars(receipt),
        stream=stream,
        sender=user,
        source=source,
        is_history=is_history,
        first_at=first_at,
        last_at=last_at,
        last_number=stream.count,
        sha256=fingerprint(rows, digests),
    )
    stream.heard_at = now if delivery.shows_life(stream) else stream.heard_at
    return receipt, rows


def digests_of(readings: np.ndarray) -> np.ndarray:
    """Hash each row. A missing value adds nothing, so a variable added later changes no identity."""
    if readings.size > READINGS_AT_ONCE and len(readings) > 1:  # Hashing needs several copies of them.
        return np.concatenate([digests_of(half) for half in np.array_split(readings, 2)])
    salt = np.arange(1, readings.shape[1] + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = (readings + 0.0).view(np.uint64) + salt  # Adding 0 makes −0 into 0.
    for shift, factor in (
        (30, 0xBF58476D1CE4E5B9),
        (27, 0x94D049BB133111EB),
        (31, 1),
    ):  # SplitMix64's finaliser
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits.sum(axis=1, where=~np.isnan(readings)).view(np.int64)


def fingerprint(rows: Rows, digests: np.ndarray) -> str:
    return hashlib.sha256(np.column_stack([rows.at, rows.batch_id, digests]).astype(">i8").data).hexdigest()


def _new(stream: Stream, rows: Rows, digests: np.ndarray) -> np.ndarray:
    """Tell the rows that are neither stored nor a repeat of an earlier one among them."""
    at, batch_id, stored = rows.at, rows.batch_id, 0
    if stream.last_at and len(earlier := np.unique(at[at <= as_micros(stream.last_at)])):
        known = copy_out(
            _STORED, [stream.pk, earlier.tolist()], dict.fromkeys(["at", "digest", "batch_id"], np.int64)
        )
        at, digests, batch_id = (
            np.concatenate(pair) for pair in zip(known.values(), (at, digests, batch_id), strict=True)
        )
        stored = len(known["at"])
    order = np.lexsort((digests, at))
    repeats = np.flatnonzero((np.diff(at[order]) == 0) & (digests[order][1:] == digests[order][:-1]))
    again, before = order[repeats + 1], order[repeats]
    if (differs := (batch_id[again] != batch_id[before]) & (batch_id[again] != 0)).any():
        message = _("The observation of %(time)s is already there, with another batch or with none.")
        raise Conflict({"batch": message % {"time": plain(as_time(at[again[differs][0]]))}})
    is_new = np.ones(len(at), bool)
    is_new[again] = False
    return is_new[stored:]
