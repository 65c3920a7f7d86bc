"""What waits for a person: the queues that the record types declare, counted."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db.models import QuerySet

from frame.pages.selection import Selection, list_of, select
from frame.records.models import User
from frame.site.statements import count_each, statement
from frame.workflow.queues import Queue, all_queues

MOST_COUNTED = 99
"""A longer queue shows as “99+”, so that a backlog cannot slow the page."""


@dataclass(frozen=True)
class Waiting:
    queue: Queue
    count: int
    has_more: bool

    @property
    def selection(self) -> Selection:
        return select(self.queue.record_type(), queue=self.queue.key)

    @property
    def amount(self) -> str:
        return f"{self.count}+" if self.has_more else str(self.count)


def work_of(user: User, among: Iterable[Queue] | None = None) -> list[Waiting]:
    """Count each queue that is for the user, the empty ones too."""
    queues = [queue for queue in (all_queues() if among is None else among) if queue.is_for(user)]
    most = MOST_COUNTED + 1

    def rows(queue: Queue, *, sql_only: bool = True) -> QuerySet[Any]:
        return queue.narrow(list_of(queue.record_type()).rows(user), user, most, sql_only=sql_only)

    counts = count_each([statement(queue, user, partial(rows, queue)) for queue in queues], most)
    found = []
    for queue, count in zip(queues, counts, strict=True):
        if count and queue.asks_python:
            count = rows(queue, sql_only=False).order_by().values("pk")[:most].count()
        found.append(Waiting(queue, min(count, MOST_COUNTED), count > MOST_COUNTED))
    return found
