"""SQL that pages ask again and again. Django takes longer to build such a query than Postgres to answer it."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime, time
from functools import lru_cache
from inspect import ismethod
from types import CodeType
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connection, connections
from django.db.models import Lookup, QuerySet
from django.utils import timezone

from frame.records.models import User
from frame.records.tables import select
from frame.site.current import site

ANY_ID = 2**31 - 19
"""Stands for an id while SQL is built. Django drops a filter by a number too large for its column."""
MOST_KEPT = 5000


@dataclass(frozen=True)
class Statement:
    sql: str
    parameters: Sequence[Any]
    rows: Any
    compiler: Any
    """Knows how to turn the answer into `rows`. None if there can be no row."""


def statement(name: Hashable, user: User, build: Callable[[], QuerySet[Any]]) -> Statement:
    """Return the SQL that finds the ids of `build()`, which `name` identifies."""
    return _keep(name, user, lambda: build().order_by().values("pk"))


@dataclass(frozen=True)
class Kept:
    """The rows of `build(pk, *constants)`, read anew on each iteration with SQL that was built once.

    `build` gets a stand-in for `pk`, which it may only pass to a filter: to `Among`, if `pk` is a list of ids.
    Whatever else it depends on is among `constants`, which are few plain values, or is `user`'s id and roles.
    """

    pk: int | list[int] | None
    build: Callable[..., QuerySet[Any]]
    constants: tuple[Hashable, ...] = ()
    user: User | None = None
    """Given to `build` last."""

    def then(self, refine: Callable[..., QuerySet[Any]], *constants: Hashable) -> "Kept":
        """Return the rows of `refine(these rows, *constants)`."""
        return Kept(
            self.pk, _refined, (_plain(self.build), self.constants, _plain(refine), constants), self.user
        )

    def __iter__(self) -> Iterator[Any]:
        build = _plain(self.build)
        arguments = (ANY_ID, *self.constants, *([self.user] if self.user else []))
        kept = _keep((build, self.constants), self.user or User(), lambda: build(*arguments))
        if not kept.compiler:
            return iter(())
        if self.pk is not None and ANY_ID not in kept.parameters:
            raise ValueError(f"{self.build} does not filter by its first argument.")
        compiler, rows = copy(kept.compiler), kept.rows.all()
        compiler.connection = connections[rows.db]
        compiler.as_sql = lambda: (kept.sql, list(_with_id(kept, self.pk)))
        rows.query.get_compiler = lambda *given, **named: compiler
        return iter(rows)

    def first(self) -> Any:
        return next(iter(self), None)


@dataclass(frozen=True)
class _Plain:
    """A function that is known by its code, as a lambda is a new object each time that it is reached."""

    code: CodeType
    file: str
    function: Callable[..., Any] = field(compare=False)

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


def _plain(function: Any) -> _Plain:
    if function.__closure__ or function.__defaults__ or ismethod(function):
        raise TypeError(f"{function} holds values of its own, which kept SQL would freeze. Use `constants`.")
    return _Plain(function.__code__, function.__code__.co_filename, function)


def _refined(pk: int, build: Any, constants: Any, refine: Any, more: Any, *user: User) -> Any:
    return refine(build(pk, *constants, *user), *more)


class Among(Lookup):
    """`Among(F("pk"), ids)` is SQL's `= ANY`. Its text is the same for any number of ids."""

    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        (left, first), (right, second) = (
            self.process_lhs(compiler, connection),
            self.process_rhs(compiler, connection),
        )
        return f"{left} = ANY ({right})", [*first, *second]


def _keep(name: Hashable, user: User, build: Callable[[], QuerySet[Any]]) -> Statement:
    """Keep the SQL for this person, day and set-up, unless building it read the database or the time of day."""
    kept = _place(
        name, user.pk, user.is_active, user.is_system, tuple(user.roles), site().edition, timezone.localdate()
    )
    if kept:
        return kept[0]
    asked = []

    def note(execute: Any, *arguments: Any) -> Any:
        asked.append(arguments)
        return execute(*arguments)

    with connection.execute_wrapper(note):
        rows = build()
        compiler = rows.query.get_compiler(rows.db)
        try:
            sql, parameters = compiler.as_sql()
            built = Statement(sql, parameters, rows, compiler)
        except EmptyResultSet:
            built = Statement("SELECT 1 WHERE false", (), rows, None)
    if not asked and not any(_is_from_the_clock(value) for value in built.parameters):
        kept.append(built)
    return built


@lru_cache(maxsize=MOST_KEPT)
def _place(*key: Any) -> list[Statement]:
    return []


def _is_from_the_clock(value: Any) -> bool:
    """The edges of a day hold for the whole day, and any other time may have come from the clock."""
    return isinstance(value, datetime) and timezone.localtime(value).time() not in (time.min, time.max)


def count_each(statements: Sequence[Statement], most: int | None = None, pk: int | None = None) -> list[int]:
    """Count the rows of each, up to `most`, in one query. `pk` takes the place of `ANY_ID`."""
    if not statements:
        return []
    counts = (f"(SELECT count(*) FROM ({each.sql} LIMIT {most or 'ALL'}) AS found)" for each in statements)
    parameters = (value for each in statements for value in _with_id(each, pk))
    return list(select(f"SELECT {', '.join(counts)}", *parameters)[0])


def _with_id(each: Statement, pk: Any) -> Iterator[Any]:
    return (pk if value == ANY_ID else value for value in each.parameters)
