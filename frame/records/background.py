"""Handing work to the Celery workers."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery import current_app
from django.db import connection, transaction

_USUAL_THRESHOLD = gc.get_threshold()
"""Read once, as the jobs of several threads may overlap."""


def enqueue(task: Any, *arguments: Any) -> None:
    """Send `task`, or the task with that name, once the transaction commits.

    A broker that is down does not fail the request. So the pending work must be a row, and a periodic
    sweep must enqueue what was missed.
    """

    def send() -> None:
        (current_app.tasks[task] if isinstance(task, str) else task).delay(*arguments)

    transaction.on_commit(send, robust=True)


@contextmanager
def only_one(job: str, *, wait: bool = False) -> Iterator[bool]:
    """Yield whether this process alone, of all on the database, now has `job`. The lock outlasts commits."""
    with connection.cursor() as cursor:
        lock = "pg_advisory_lock(hashtext(%s)) IS NOT NULL" if wait else "pg_try_advisory_lock(hashtext(%s))"
        cursor.execute(f"SELECT {lock}", [job])
        (is_ours,) = cursor.fetchone()
        try:
            yield is_ours
        finally:
            if is_ours:
                cursor.execute("SELECT pg_advisory_unlock(hashtext(%s))", [job])


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """For a job that makes a great many short-lived objects, which Python would search for cycles in vain."""
    gc.set_threshold(400_000)
    try:
        yield
    finally:
        gc.set_threshold(*_USUAL_THRESHOLD)
