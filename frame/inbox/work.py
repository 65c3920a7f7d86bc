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

    def rows(queue: Queue, assume: bool | None) -> QuerySet[Any]:
        return queue.narrow(list_of(queue.record_type()).rows(user), user, most, assume=assume)

    def bound(some: list[Queue], *, assume: bool) -> dict[Queue, int]:
        statements = [statement((queue, assume), user, partial(rows, queue, assume)) for queue in some]
        return dict(zip(some, count_each(statements, most), strict=True))

    # Python is asked only where SQL alone leaves the count open.
    at_most = bound(queues, assume=True)
    at_least = bound([queue for queue in queues if at_most[queue] and queue.asks_python], assume=False)
    found = []
    for queue, count in at_most.items():
        if at_least.get(queue, count) < count:
            count = rows(queue, None).order_by().values("pk")[:most].count()
        found.append(Waiting(queue, min(count, MOST_COUNTED), count > MOST_COUNTED))
    return found
