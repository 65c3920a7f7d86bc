"""The filters by which a list shows a queue, on its page and in the API."""

from typing import Any

import django_filters
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from frame.records.filtering import ConditionFilter
from frame.records.models import User
from frame.workflow.queues import Group, Queue, queues_of


class QueueFilter(django_filters.ChoiceFilter):
    def __init__(self, queues: list[Queue]) -> None:
        super().__init__(label=_("Queue"), choices=[(queue.key, queue.label) for queue in queues])
        self.queues = lambda: queues  # The filters are copied for each request, and the queues must not be.

    def filter(self, rows: Any, key: str) -> Any:
        queue = next((each for each in self.queues() if each.key == key), None)
        return queue.narrow(rows, self.parent.request.user) if queue else rows


def queue_filters(model: Any) -> list[tuple[str, django_filters.Filter]]:
    queues = queues_of(model)
    signed = [queue for queue in queues if queue.group == Group.SIGN]

    def to_sign(user: User) -> Q:
        waiting = (Q(pk__in=queue.narrow(model.objects.all(), user).values("pk")) for queue in signed)
        return Q(*waiting, _connector=Q.OR)

    filters: list[tuple[str, django_filters.Filter]] = [("queue", QueueFilter(queues))] if queues else []
    if signed:
        filters.append(("to_sign", ConditionFilter(_("Waits for my signature"), to_sign)))
    return filters
