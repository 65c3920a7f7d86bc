"""What a step requires. One declaration gives the refusal, the button, "Needed next" and the queue's filter."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass
from functools import partial, reduce
from operator import or_
from typing import Any, TypeVar

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext_lazy as _

from frame.records.models import Listed, User
from frame.site.kept_rows import Kept
from frame.site.statements import ANY_ID, count_each, statement

T = TypeVar("T")
MOST_NAMED = 100
"""How many rows one condition names as standing in the way."""
_while_reading: ContextVar[dict[Any, Any] | None] = ContextVar("while_reading", default=None)
OWN_WORK = _("You cannot approve your own work. A second person must sign.")


@dataclass(frozen=True)
class Obstacle:
    """One reason why a step cannot be taken."""

    text: Any
    record: Listed | None = None
    """Where it is dealt with, if not on the record itself."""
    who: Any = None
    """The person, or the name of the role, who deals with it."""

    def __str__(self) -> str:
        return f"{self.record}: {self.text}" if self.record else str(self.text)


class Condition:
    is_exact = True
    """False where `q` only fills queues, and `obstacles` decides."""

    asked_of: Callable[[User], Q] | None = None
    """For one in Python: matches the only records that can fail it, so that a queue need not ask the others."""

    @property
    def is_in_python(self) -> bool:
        return type(self).q is Condition.q

    def q(self, user: User) -> Q | None:
        """Match the records that meet it. None means that only Python can tell."""
        return None

    def obstacles(self, record: Any, user: User) -> Iterable[Obstacle]:
        """Say what is in the way. Where there is a `q`, this is asked only of a record that fails it."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Must(Condition):
    """The record must match `where`. Reach across a to-many relation with `Exists`, or a queue repeats rows."""

    text: Any
    where: Q | Callable[[User], Q]
    who: Any = None
    """Who deals with it: a label, or a function of the record."""

    def q(self, user: User) -> Q:
        return Q(self.where(user) if callable(self.where) else self.where)

    def obstacles(self, record: Any, user: User) -> Iterable[Obstacle]:
        return [Obstacle(_of(self.text, record), who=_of(self.who, record))]


class MustNot(Must):
    def q(self, user: User) -> Q:
        return ~super().q(user)


@dataclass(frozen=True, eq=False)
class NoneOf(Condition):
    """None of `rows()` may belong to the record. Each that does is named, and leads to its page."""

    text: Any
    """A sentence, or a function of the row."""
    rows: Callable[[], QuerySet[Any]]
    link: str
    """The path from a row to the record."""
    who: Any = None
    """A label, or a function of the row."""

    def q(self, user: User) -> Q:
        return Q(~Exists(self.rows().filter(**{self.link: OuterRef("pk")})))

    def obstacles(self, record: Any, user: User) -> Iterable[Obstacle]:
        rows = Kept(record.pk, _in_the_way, (self,))
        return [Obstacle(_of(self.text, row), row, _of(self.who, row)) for row in rows]


def _in_the_way(pk: int, condition: NoneOf) -> QuerySet[Any]:
    rows = condition.rows().filter(**{condition.link: pk})
    return rows.select_related(*getattr(rows.model, "named_with", ()) or [None])[:MOST_NAMED]


@dataclass(frozen=True, eq=False)
class Check(Condition):
    """What SQL cannot say. A queue calls `holds(record, user)` for each record that meets the other conditions."""

    text: Any
    holds: Callable[[Any, User], Any]
    asked_of: Callable[[User], Q] | None = None

    def obstacles(self, record: Any, user: User) -> Iterable[Obstacle]:
        return [] if self.holds(record, user) else [Obstacle(_of(self.text, record))]


@dataclass(frozen=True, eq=False)
class Finds(Condition):
    """Like `Check`, for a function that finds the obstacles itself."""

    find: Callable[[Any], Iterable[Obstacle]]
    asked_of: Callable[[User], Q] | None = None

    def obstacles(self, record: Any, user: User) -> Iterable[Obstacle]:
        return self.find(record)


@dataclass(frozen=True, eq=False)
class Sifted(Condition):
    """A condition in Python that is too slow to ask of every record in a queue. There, `where` stands in for it."""

    condition: Condition
    where: Q | Callable[[User], Q]
    is_exact = False

    def q(self, user: User) -> Q:
        return Q(self.where(user) if callable(self.where) else self.where)

    def obstacles(self, record: Any, user: User) -> Iterable[Obstacle]:
        return self.condition.obstacles(record, user)


def shared(work_out: Callable[[Any], T]) -> Callable[[Any], T]:
    """Work something out once for all the conditions and panels of a record. Each new `Findings` forgets it."""

    def remembered(record: Any) -> T:
        known: dict[Any, T] = vars(record).setdefault("_shared", {})
        if (of_all := _while_reading.get()) is not None:
            known = of_all.setdefault((type(record), record.pk), {})
        if work_out not in known:
            known[work_out] = work_out(record)
        return known[work_out]

    return remembered


@contextmanager
def only_reading() -> Iterator[None]:
    """Keep what is `shared` for all copies of a record, while a page is made that changes and decides nothing."""
    reset = _while_reading.set({})
    try:
        yield
    finally:
        _while_reading.reset(reset)


def afresh(record: T) -> T:
    """Return a copy of the record for which nothing has been worked out yet."""
    record = copy(record)
    vars(record).pop("_shared", None)
    return record


def own_work(*paths: str) -> Condition:
    """Bar the people whom these fields of the record name."""
    return MustNot(
        OWN_WORK,
        lambda user: reduce(or_, (Q(**{path: user.pk}) for path in paths)),
    )


class Findings:
    """The state of some conditions for one record. One query answers all those that have a `q`."""

    def __init__(self, record: Any, user: User, conditions: Iterable[Condition]) -> None:
        self.record, self.user = record, user
        vars(record).pop("_shared", None)
        model: Any = type(record)
        asked = [each for each in dict.fromkeys(conditions) if each.is_exact and not each.is_in_python]
        statements = [statement((each, model), user, partial(_meeting, each, model, user)) for each in asked]
        self._is_met = dict(zip(asked, map(bool, count_each(statements, 1, record.pk)), strict=True))
        self._obstacles: dict[Condition, list[Obstacle]] = {}

    def are_met(self, conditions: Sequence[Condition]) -> bool:
        if not all(self._is_met.get(each, True) for each in conditions):
            return False
        return not any(self.obstacles([each]) for each in conditions if each not in self._is_met)

    def obstacles(self, conditions: Sequence[Condition]) -> list[Obstacle]:
        unmet = [each for each in conditions if not self._is_met.get(each)]
        for each in unmet:
            if each not in self._obstacles:
                self._obstacles[each] = list(each.obstacles(self.record, self.user))
        return [obstacle for each in unmet for obstacle in self._obstacles[each]]


def _meeting(condition: Condition, model: Any, user: User) -> QuerySet[Any]:
    return model._default_manager.filter(pk=ANY_ID).filter(condition.q(user))


def _of(value: Any, record: Any) -> Any:
    return value(record) if callable(value) else value
