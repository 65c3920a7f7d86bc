"""Handing work to the Celery workers."""

from typing import Any

from django.db import transaction


def enqueue(task: Any, *arguments: Any) -> None:
    """Send `task` once the transaction commits.

    A broker that is down does not fail the request. So the pending work must be a row, and a periodic
    sweep must enqueue what was missed.
    """

    def send() -> None:
        task.delay(*arguments)

    transaction.on_commit(send, robust=True)
