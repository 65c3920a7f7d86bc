"""Which rows make up a record's whole story, as one SQL statement."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.db.models import QuerySet, Value

from frame.records.models import AuditEntry, Record
from frame.records.models.base import models_by_table
from frame.records.tables import select
from frame.registry import Hook

THIS = 2**62 + 2
"""Stands for the id of the record whose story is told, so that the SQL is built only once."""
Sql = tuple[str, tuple[Any, ...]]

# OFFSET 0 keeps each step a look-up in the index, however long the trail is.
_STORY = """
    WITH RECURSIVE whole (table_name, row_id) AS (
        {starts}
        UNION SELECT part.* FROM whole, LATERAL (
            SELECT table_name, row_id FROM records_auditentry
            WHERE owner_id = whole.row_id AND owner_table = whole.table_name OFFSET 0
        ) AS part
    ) {rows}
"""


@dataclass(frozen=True)
class InStory(Hook):
    """Adds rows that bear on a record without referring to it. Their own entries count, and not their parts'."""

    model: Any
    rows: Callable[[int], QuerySet[Any]]
    """From the record's id. Audit entries stand for the rows that they tell of."""


@lru_cache(maxsize=500)
def story_sql(table: str) -> Sql:
    """Select the table and id of the record `THIS`, of its parts, of the parts of those, and so on.

    The trail itself says what is a part of what, so parts that were removed are found too. A model that sets
    `gathers_references` also counts every record that refers to it as a part.
    """
    model = models_by_table().get(table)
    referring = (other._default_manager.filter(**{path: THIS}) for other, path in _references(model))
    starts = [("SELECT %s::text, %s::bigint", (table, THIS)), *map(_rows_of, referring)]
    added = (_rows_of(hook.rows(THIS)) for hook in InStory.all() if hook.model is model)
    (first, first_values), (rest, rest_values) = union(starts), union([("TABLE whole", ()), *added])
    return _STORY.format(starts=first, rows=rest), first_values + rest_values


def _references(model: Any, onward: str = "") -> Iterator[tuple[Any, str]]:
    """Yield each model that refers to this one or to a gathering part of it, with the path from there."""
    if not getattr(model, "gathers_references", False):
        return
    for relation in model._meta.get_fields(include_hidden=True):
        other = relation.related_model
        if relation.auto_created and other and issubclass(other, Record) and other is not model:
            path = relation.field.name + onward
            if other.part_of == relation.field.name:
                yield from _references(other, f"__{path}")
            # A part of another record of the same type belongs to that one's story.
            elif not (other.part_of and other._meta.get_field(other.part_of).related_model is model):
                yield other, path


def _rows_of(rows: QuerySet[Any]) -> Sql:
    columns = (
        ("table_name", "row_id") if rows.model is AuditEntry else (Value(rows.model._meta.db_table), "pk")
    )
    return rows.order_by().values_list(*columns).query.sql_with_params()


def union(parts: list[Sql]) -> Sql:
    return " UNION ".join(f"({sql})" for sql, _values in parts), sum((values for _sql, values in parts), ())


def select_for(pk: int, statement: Sql) -> list[Any]:
    sql, values = statement
    return select(sql, *(pk if value == THIS else value for value in values))
