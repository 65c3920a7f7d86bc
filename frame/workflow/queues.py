"""Where records wait. A step's queue holds just the records on which its viewer can take that step now."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import islice
from operator import or_
from typing import Any

from django.core import checks
from django.db import models
from django.db.models import OuterRef, Q, QuerySet
from django.utils.translation import gettext_lazy as _

from frame.records.models import User
from frame.records.roles import Roles
from frame.records.subqueries import has_any
from frame.registry import Hook
from frame.site.current import site
from frame.workflow.steps import Step

AT_ONCE = 120


class Group(models.TextChoices):
    SIGN = "sign", _("Waiting for my signature")
    DO = "do", _("For me to do")
    WATCH = "watch", _("To keep an eye on")


@dataclass(frozen=True, eq=False)
class Queue:
    """Give it to one or more steps of one record type."""

    key: str
    label: Any
    where: Q | Callable[[User], Q] | None = None
    """Narrows it, for a step that is possible more often than it is due."""
    mine: bool = False
    """Whether it holds only the viewer's own records. "Needed next" then names the owner."""
    is_urgent: bool = False
    order: int = 50

    @cached_property
    def steps(self) -> list[Step]:
        return [step for step in Step.all() if step.queue is self]

    @property
    def group(self) -> Group:
        return Group.SIGN if all(step.signs for step in self.steps) else Group.DO

    def record_type(self) -> Any:
        return self.steps[0].model

    def is_for(self, user: User) -> bool:
        return any(step.admits(user) for step in self.steps)

    def narrowing(self, user: User) -> Q:
        where = self.where(user) if callable(self.where) else self.where or Q()
        return Q(where, owner=user) if self.mine else Q(where)

    @property
    def asks_python(self) -> bool:
        return any(each.is_in_python for step in self.steps for each in step.for_queue)

    def narrow(
        self, rows: QuerySet[Any], user: User, most: int | None = None, *, assume: bool | None = None
    ) -> QuerySet[Any]:
        """Keep the rows that wait for `user`. With `most`, any further ones may be left out.

        With `assume`, Python is not asked: every row of which it would be is taken to pass, or to fail.
        """
        rows, found = rows.filter(self.narrowing(user)), []
        steps = [step for step in self.steps if step.admits(user)]
        # Building a condition costs more than asking it, so each is built once, however many steps share it.
        asked = {each: each.q(user) for each in {each for step in steps for each in step.for_queue}}
        for step in steps:
            ready = Q(step.candidates(user), *(q for each in step.for_queue if (q := asked[each])))
            if not assume and (in_python := [each for each in step.for_queue if each.is_in_python]):
                in_doubt = _in_doubt(in_python, user)
                passing = _passing(rows.filter(ready, in_doubt), in_python, user) if assume is None else ()
                passed = Q(pk__in=list(islice(passing, most)))
                ready = step.candidates(user) & (passed | _sure(rows, ready, in_doubt))
            found.append(ready)
        return rows.filter(reduce(or_, found)) if found else rows.none()


def _in_doubt(conditions: list[Any], user: User) -> Q:
    """Match the records of which Python must be asked. That is all of them, unless each condition names fewer."""
    if not all(each.asked_of for each in conditions):
        return Q()
    return reduce(or_, (each.asked_of(user) for each in conditions))


def _sure(rows: QuerySet[Any], ready: Q, in_doubt: Q) -> Q:
    """Match the records for which SQL suffices.

    Each is asked apart. Otherwise Postgres expects few to meet so many conditions, and finds them all to sort them.
    """
    if not in_doubt:
        return Q(pk__in=[])
    return ~in_doubt & has_any(rows.model._default_manager.filter(ready, pk=OuterRef("pk")))


def _passing(rows: QuerySet[Any], conditions: list[Any], user: User) -> Iterator[int]:
    for record in _as_needed(rows.select_related(*rows.model.named_with or [None]).order_by()):
        if not any(any(each.obstacles(record, user)) for each in conditions):
            yield record.pk


def _as_needed(rows: QuerySet[Any]) -> Iterator[Any]:
    """Fetch the first few apart, as they often suffice. For a cursor, Postgres works out every row at once."""
    first = list(rows[:AT_ONCE])
    yield from first
    if len(first) == AT_ONCE:
        yield from rows.exclude(pk__in=[record.pk for record in first]).iterator(chunk_size=AT_ONCE)


@dataclass(frozen=True, eq=False, kw_only=True)
class Watch(Queue, Hook):
    """Records that some roles keep an eye on, whether or not they can act on them."""

    model: Any
    who: Roles
    shown_under: Group = Group.WATCH
    """`Group.DO` is for work that is not a step, such as filling in a page of its own."""

    @property
    def group(self) -> Group:
        return self.shown_under

    def record_type(self) -> Any:
        return self.model

    def is_for(self, user: User) -> bool:
        return user.has_role(*self.who) and site().runs(self.app)

    def narrow(
        self, rows: QuerySet[Any], user: User, most: int | None = None, *, assume: bool | None = None
    ) -> QuerySet[Any]:
        return rows.filter(self.narrowing(user))


def all_queues() -> list[Queue]:
    queues: Iterable[Queue] = dict.fromkeys(
        [*(step.queue for step in Step.all() if step.queue), *Watch.all()]
    )
    return sorted(queues, key=lambda queue: queue.order)


def queues_of(model: Hashable) -> list[Queue]:
    return [queue for queue in all_queues() if queue.record_type() is model]


def check_queues(**kwargs: Any) -> Iterator[checks.Error]:
    keys = [queue.key for queue in all_queues()]
    for queue in all_queues():
        if keys.count(queue.key) > 1:
            yield checks.Error(f"Two queues have the key {queue.key!r}.", hint="Rename one.", id="qms.E001")
        if len({step.model for step in queue.steps}) > 1:
            yield checks.Error(f"Steps of several record types share the queue {queue.key!r}.", id="qms.E002")
