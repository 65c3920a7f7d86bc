"""SQL that pages ask again and again. Django takes longer to build such a query than Postgres to answer it."""

from collections.abc import Callable, Hashable, Sequence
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

ANY_ID = 2**62 + 1
"""Stands for a record's id while a statement is built."""
MOST_KEPT = 5000


@dataclass(frozen=True)
class Statement:
    sql: str
    parameters: Sequence[Any]


def statement(name: Hashable, user: User, build: Callable[[], QuerySet[Any]]) -> Statement:
    """Return the SQL of `build()`, which `name` identifies, and keep it for this person, day and set-up.

    It is built anew each time if building it read the database or the time of day.
    """
    kept = _place(name, user.pk, user.is_active, tuple(user.roles), site().edition, timezone.localdate())
    if kept:
        return kept[0]
    asked = []

    def note(execute: Any, *arguments: Any) -> Any:
        asked.append(arguments)
        return execute(*arguments)

    with connection.execute_wrapper(note):
        try:
            built = Statement(*build().order_by().values("pk").query.sql_with_params())
        except EmptyResultSet:
            built = Statement("SELECT 1 WHERE false", ())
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
    parameters = (pk if value == ANY_ID else value for each in statements for value in each.parameters)
    return list(select(f"SELECT {', '.join(counts)}", *parameters)[0])
