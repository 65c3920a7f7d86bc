"""Storing a file's observations while the stream's senders carry on.

Observations are numbered in the order in which they commit, so a delivery holds its stream's lock to the end. A long
file instead takes numbers some way ahead of the stream's, without the lock. Only at the end does it take the lock,
check that the senders have changed nothing that it relied on, and move the stream past its rows. The outcome is that
of one delivery at that moment. If they have, or if one of them waits for it, it undoes its rows and starts again.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from typing import Any

from django.db import IntegrityError, OperationalError, connection, transaction
from django.utils import timezone
from psycopg.errors import DeadlockDetected, LockNotAvailable, UniqueViolation

from apps.streams.imports.counts import OBSERVATIONS_ADDED, OBSERVATIONS_LATE, OBSERVATIONS_STORED
from apps.streams.models import Stream
from apps.streams.services.clocks import reached
from apps.streams.services.deliveries import ADD_SPANS, SPANS_BETWEEN, add_rows, extend_spans, publish
from apps.streams.storage.copying import as_micros
from apps.streams.storage.rows import LARGE_BLOCK, Rows, close_blocks
from frame.imports.kinds import Job

HEAD_STARTS = (1 << 16, 1 << 20, 1 << 22)
"""How many numbers each try leaves to the senders. The last is followed by one under the stream's lock."""
_IS_WAITED_FOR = """
    SELECT EXISTS (
        SELECT FROM pg_locks AS waiting JOIN pg_locks AS writing USING (pid)
        WHERE NOT waiting.granted AND waiting.locktype = 'transactionid'
            AND pg_backend_pid() = ANY (pg_blocking_pids(pid))
            AND writing.relation = 'streams_observation'::regclass AND writing.mode = 'RowExclusiveLock'
    )
"""


class Overtaken(Exception):
    """A sender got in the way of this try."""


@contextmanager
def rehearsal(job: Job) -> Iterator[None]:
    """Undo what the block writes and counts, and give up the locks that it takes."""
    counts = job.counts.copy()
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
    job.counts = counts


def store_file(
    job: Job,
    stream: Stream,
    prepare: Callable[[], Any],
    steps: Callable[[Any], Iterator[Rows]],
    is_long: bool,
) -> None:
    """`prepare` adds the file's variables and categories, and returns the places by which `steps` lays out rows."""
    for head_start in HEAD_STARTS if is_long else ():
        counts = job.counts.copy()
        with suppress(Overtaken), _colliding(), transaction.atomic():
            return _store_ahead(job, stream, prepare, steps, head_start)
        job.counts = counts
    stream.lock()
    before = stream.count
    for rows in steps(prepare()):
        _add(job, stream, rows)
    extend_spans(stream, before)
    return publish(stream)


@contextmanager
def _colliding() -> Iterator[None]:
    """A sender may store the same observation, or reach the same number, in the middle of a step."""
    try:
        yield
    except (IntegrityError, OperationalError) as error:
        if isinstance(error.__cause__, UniqueViolation | DeadlockDetected):
            raise Overtaken from error
        raise


def _add(job: Job, stream: Stream, rows: Rows) -> Rows:
    receipt, stored = add_rows(job.user, stream, rows, job.number)
    job.count(OBSERVATIONS_ADDED, receipt.stored)
    for what, count in ((OBSERVATIONS_STORED, receipt.repeated), (OBSERVATIONS_LATE, receipt.late)):
        if count:
            job.count(what, count)
    return stored


def _store_ahead(
    job: Job,
    stream: Stream,
    prepare: Callable[[], Any],
    steps: Callable[[Any], Iterator[Rows]],
    head_start: int,
) -> None:
    with rehearsal(job):
        stream.lock()
        places = prepare()
    ahead, first_on_time = copy(stream), None
    start = ahead.count = (stream.count + head_start) // LARGE_BLOCK * LARGE_BLOCK
    for rows in steps(places):
        stored = _add(job, ahead, rows)
        if first_on_time is None and not stored.is_late.all():
            first_on_time = stored.at[~stored.is_late][0]
        _give_way()
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE spans AS {SPANS_BETWEEN}", [stream.pk, start, ahead.count])
        _lock(stream)
        is_now_late = first_on_time is not None and first_on_time < as_micros(reached(stream, timezone.now()))
        if is_now_late or stream.count > start or stream.withdrawn != ahead.withdrawn or prepare() != places:
            raise Overtaken
        cursor.execute(ADD_SPANS.format("SELECT * FROM spans") + "; DROP TABLE spans")
    if ahead.count > start:
        _catch_up(stream, ahead, start)


def _give_way() -> None:
    """A sender waits if it has one of the file's own observations, or has used up the head start."""
    with connection.cursor() as cursor:
        cursor.execute(_IS_WAITED_FOR)
        if cursor.fetchone()[0]:
            raise Overtaken


def _lock(stream: Stream) -> None:
    """Wait in short spells, since the sender who has the lock may come to wait for this import."""
    while True:
        try:
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute("SET LOCAL lock_timeout = '100ms'")
                stream.lock()
                cursor.execute("SET LOCAL lock_timeout TO DEFAULT")
                return
        except OperationalError as error:
            if not isinstance(error.__cause__, LockNotAvailable):
                raise
        _give_way()


def _catch_up(stream: Stream, ahead: Stream, start: int) -> None:
    close_blocks(stream, stream.variables.count())
    stream.withdrawn += start - stream.count
    stream.count = ahead.count
    for name in ("first_at", "last_at", "heard_at", "late_before", "told_late_at"):
        times = filter(None, (getattr(stream, name), getattr(ahead, name)))
        setattr(stream, name, (min if name == "first_at" else max)(times, default=None))
    publish(stream)
