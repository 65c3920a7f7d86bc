"""Running an import or a withdrawal so that nobody else waits long for its locks.

Either is one transaction, however large, and so keeps every lock to its end. A second connection looks out for anyone
who waits for one. The transaction is then rolled back and tried again, and what was `wanted` can be left for last.
Going back to a savepoint would not do: Postgres has a waiter wait for the whole transaction.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, TypeVar

from django.db import OperationalError, connection, models, transaction
from django.db.models.expressions import RawSQL
from django.utils.translation import gettext as _
from psycopg.errors import DeadlockDetected

from frame.records import progress
from frame.records.models.base import models_by_table
from frame.records.refusals import Refused
from frame.records.tables import select

R = TypeVar("R")
Wanted = dict[Any, set[Any]]
"""The ids of rows, by model."""

LOOK_EVERY, PATIENCE = 0.1, 0.4
"""In seconds. With the time that it takes to stop, they must stay under one."""
SHORTEST_PAUSE, LONGEST_PAUSE, KEEP_TRYING_FOR = 0.5, 30, 1800

# Another import or withdrawal can wait. If each gave way to the other, neither might ever end.
_WAITERS = """
    SELECT waiting.pid = ANY (pg_blocking_pids(%s)), row.relation::regclass::text, row.page, row.tuple
    FROM pg_locks AS waiting LEFT JOIN pg_locks AS row ON row.pid = waiting.pid AND row.locktype = 'tuple'
    WHERE CASE WHEN NOT waiting.granted AND %s = ANY (pg_blocking_pids(waiting.pid)) THEN
        (SELECT application_name NOT LIKE 'qms import %%' FROM pg_stat_get_activity(waiting.pid))
    END
"""
_wanted: ContextVar[Wanted] = ContextVar("wanted")


class GaveWay(BaseException):
    """Ends a try. It is no `Exception`, so that no loader takes it for a fault of the file."""


def wanted(model: Any) -> set[Any]:
    """Return the ids of the rows for which others waited in earlier tries. Lock them last, and end soon after."""
    return set(_wanted.get({}).get(model, ()))


def giving_way(work: Callable[[], R]) -> R:
    """Call `work` in a transaction, as often as it takes. Inside a caller's transaction there is no way to give."""
    if connection.in_atomic_block:
        return work()
    rows: Wanted = defaultdict(set)
    reset, pause, end = _wanted.set(rows), SHORTEST_PAUSE, time.monotonic() + KEEP_TRYING_FOR
    try:
        while True:
            known = sum(map(len, rows.values()))
            with suppress(GaveWay):
                return _try(work, Lookout(rows))
            if time.monotonic() > end:
                raise Refused(
                    _(
                        "Other work kept needing the same records, and goes first. Nothing was changed. "
                        "Try again at a quieter time."
                    )
                )
            has_learned = sum(map(len, rows.values())) > known
            time.sleep(pause := SHORTEST_PAUSE if has_learned else min(1.5 * pause, LONGEST_PAUSE))
    finally:
        _wanted.reset(reset)


def _try(work: Callable[[], R], lookout: "Lookout") -> R:
    lookout.start()
    try:
        with connection.execute_wrapper(lookout.execute), transaction.atomic():
            transaction.on_commit(lookout.stop)
            progress.report("import", 0)
            return work()
    except Exception as error:
        if lookout.must_give_way:  # The statement or the commit was cancelled.
            raise GaveWay from error
        raise
    finally:
        lookout.stop()


class Lookout(threading.Thread):
    """Watches over the connection of the thread that makes it."""

    def __init__(self, rows: Wanted) -> None:
        super().__init__(daemon=True)
        self.rows, self.must_give_way, self.has_ended = rows, False, threading.Event()
        ((self.pid,),) = select("SELECT pg_backend_pid()")

    def run(self) -> None:
        try:
            self._watch()
        finally:
            connection.close()

    def _watch(self) -> None:
        since = None
        while not self.has_ended.wait(LOOK_EVERY):
            waiters = select(_WAITERS, self.pid, self.pid)
            since = (since or time.monotonic()) if waiters else None
            is_deadlock = any(is_awaited for is_awaited, *_row in waiters)
            if since and (is_deadlock or time.monotonic() - since >= PATIENCE):
                self.must_give_way = True
                select("SELECT pg_cancel_backend(%s)", self.pid)
                for _is_awaited, table, *place in waiters:
                    if model := models_by_table().get(table):
                        at_place = RawSQL("ctid = %s::tid", ["({},{})".format(*place)], models.BooleanField())
                        self.rows[model].update(
                            model._base_manager.filter(at_place).values_list("pk", flat=True)
                        )

    def stop(self) -> None:
        self.has_ended.set()
        self.join()
        self.must_give_way = False

    def execute(self, execute: Callable[..., Any], *statement: Any) -> Any:
        """Stop at the next statement, as Postgres can cancel only one that is under way."""
        if self.must_give_way:
            raise GaveWay
        try:
            return execute(*statement)
        except OperationalError as error:
            if isinstance(error.__cause__, DeadlockDetected) and not self.has_ended.is_set():
                self.must_give_way = True
                raise GaveWay from error
            raise
