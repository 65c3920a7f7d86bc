"""Holds each row as the trail tells it against the row as it is."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from django.db import DataError, connection, transaction

from frame.records.tables import select

# Without its range of ids, each of a hundred small tables would read the whole of the trail's index.
ENTRIES = """
    SELECT id, row_id, operation, old, new FROM records_auditentry
    WHERE table_name = %(table)s AND row_id BETWEEN %(first)s AND %(last)s
"""
# Replaying is slow, so it is left out for a row that none of its entries would change by one byte.
UNLIKE_AN_ENTRY = f"""
    SELECT coalesce(stored.id, entry.row_id)
    FROM ({ENTRIES}) AS entry FULL JOIN {{table}} AS stored ON stored.id = entry.row_id
    WHERE (
        entry.operation <> 'DELETE' AND entry.new <> '{{{{}}}}' AND stored.id IS NOT NULL
        AND record_image_eq(jsonb_populate_record(stored.*, entry.new), stored.*)
    ) IS NOT TRUE
"""
EVERY_ROW = f"SELECT row_id FROM ({ENTRIES}) AS entry UNION ALL SELECT id FROM {{table}}"
# Columns that only one side has come from migrations. A bare `stored` would be a column of that name, if any.
REPLAY = f"""
    WITH in_doubt AS (
        SELECT DISTINCT id FROM ({{in_doubt}}) AS found (id)
    ), told AS (
        SELECT row_id, jsonb_object_agg(key, value ORDER BY id) AS state,
            (array_agg(operation ORDER BY id DESC))[1] = 'DELETE' AS removed
        FROM ({ENTRIES}) AS entry, jsonb_each(coalesce(new, old))
        WHERE row_id IN (TABLE in_doubt) GROUP BY row_id
    ), compared AS (
        SELECT coalesce(id, row_id) AS id, CASE
            WHEN id IS NULL THEN CASE WHEN NOT removed THEN 'was removed' END
            WHEN row_id IS NULL OR removed THEN 'was added'
            ELSE (
                SELECT 'had its ' || string_agg(key, ', ') || ' changed'
                FROM jsonb_each(state) WHERE (actual -> key)::text <> value::text
            ) END AS finding
        FROM told FULL JOIN (
            SELECT id, to_jsonb(stored.*) AS actual FROM {{table}} AS stored WHERE id IN (TABLE in_doubt)
        ) AS rows ON id = row_id
    )
    SELECT id, finding FROM compared WHERE finding IS NOT NULL ORDER BY id
"""
COLUMN_TYPES = """
    SELECT attname, replace(format_type(atttypid, atttypmod), 'character varying', 'varchar')
    FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
"""


def differences(models: Iterable[Any]) -> Iterator[tuple[Any, int, str]]:
    """Yield the model, the id and what happened, for each row that is not as its entries leave it."""
    found = select("SELECT table_name, min(row_id), max(row_id) FROM records_auditentry GROUP BY table_name")
    ranges = {table: {"first": first, "last": last} for table, first, last in found}
    for model in models:
        table = model._meta.db_table
        parameters = {"table": table, **ranges.get(table, {"first": 0, "last": 0})}
        for row_id, finding in _of_table(model, parameters):
            yield model, row_id, finding


def _of_table(model: Any, parameters: dict[str, Any]) -> list[Any]:
    # The quick comparison reads an entry's values as the columns' types. It would miss what a change of type
    # has rounded away, and it fails on a value that no longer fits.
    if _has_its_types(model):
        with suppress(DataError), transaction.atomic():
            return _replayed(UNLIKE_AN_ENTRY, parameters)
    return _replayed(EVERY_ROW, parameters)


def _replayed(in_doubt: str, parameters: dict[str, Any]) -> list[Any]:
    table = parameters["table"]
    with connection.cursor() as cursor:
        cursor.execute(REPLAY.format(table=table, in_doubt=in_doubt.format(table=table)), parameters)
        return cursor.fetchall()


def _has_its_types(model: Any) -> bool:
    declared = {field.column: field.db_type(connection) for field in model._meta.concrete_fields}
    stored = select(COLUMN_TYPES, model._meta.db_table)
    return declared == {name: kind.replace(",", ", ") for name, kind in stored}
