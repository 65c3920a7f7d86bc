"""SQL that pages ask again and again. Django takes longer to build such a query than Postgres to answer it."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from functools import lru_cache
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import QuerySet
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
    return keep(name, user, lambda: build().order_by().values("pk"))


def keep(name: Hashable, user: User, build: Callable[[], QuerySet[Any]]) -> Statement:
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
    parameters = (value for each in statements for value in with_id(each, pk))
    return list(select(f"SELECT {', '.join(counts)}", *parameters)[0])


def with_id(each: Statement, pk: Any) -> Iterator[Any]:
    return (pk if value == ANY_ID else value for value in each.parameters)
