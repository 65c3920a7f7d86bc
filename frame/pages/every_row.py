"""Reading a whole list for an export, a batch of rows at a time."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.db.models import QuerySet, prefetch_related_objects

from frame.pages.chosen_columns import Columns
from frame.records.tables import select
from frame.records.weights import rows_at_once

AT_ONCE = 2000


def every_row(columns: Columns, rows: Any) -> Iterator[list[Any]]:
    """Fetch each related record once for a batch. A join would build it anew for every row that names it."""
    joined = rows.query.select_related or {}
    relations = {rows.model._meta.get_field(name): further for name, further in joined.items()}
    shared = {field: further for field, further in relations.items() if field.many_to_one}
    own = {field.name: further for field, further in relations.items() if field not in shared}
    at_once = rows_at_once(rows, AT_ONCE)
    # Postgres plans a cursor for its first tenth, and would read a whole table in order to find a few days' rows.
    select("SELECT set_config('cursor_tuple_fraction', '1', false)")
    records = _joining(rows.select_related(None).prefetch_related(None), own).iterator(at_once)
    while some := list(islice(records, at_once)):
        for field, further in shared.items():
            keys = [getattr(record, field.attname) for record in some]
            related = _joining(field.related_model._base_manager.all(), further)
            found = related.in_bulk(set(keys) - {None}, field_name=field.target_field.name) | {None: None}
            for record, key in zip(some, keys, strict=True):
                field.set_cached_value(record, found[key])
        prefetch_related_objects(some, *rows._prefetch_related_lookups)
        yield from columns.cells(some)


def _joining(rows: QuerySet[Any], relations: dict[str, Any]) -> QuerySet[Any]:
    return rows.select_related(*_paths(relations)) if relations else rows


def _paths(relations: dict[str, Any]) -> Iterator[str]:
    for name, further in relations.items():
        yield name
        yield from (f"{name}__{path}" for path in _paths(further))
