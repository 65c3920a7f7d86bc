"""What waits for a person: the queues that the record types declare, counted."""

from dataclasses import dataclass

from frame.inbox.selection import Selection, list_of, select
from frame.records.models import User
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


def work_of(user: User) -> list[Waiting]:
    """Count each queue that is for the user, the empty ones too."""
    found = []
    for queue in all_queues():
        if queue.is_for(user):
            rows = queue.narrow(list_of(queue.record_type()).rows(user).order_by(), user, MOST_COUNTED + 1)
            count = rows.values("pk")[: MOST_COUNTED + 1].count()
            found.append(Waiting(queue, min(count, MOST_COUNTED), count > MOST_COUNTED))
    return found
