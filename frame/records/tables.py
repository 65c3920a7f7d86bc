"""Reading and writing rows without building a query each time, which would cost more than running it."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar

from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection, models
from django.db.backends.postgresql.psycopg_any import BaseTzLoader
from pydantic_core import to_json

M = TypeVar("M", bound=models.Model)
_lazy_text = DjangoJSONEncoder().default


class _TimeLoader(BaseTzLoader):
    """Django's own takes each time apart in Python, which is a sixth of the cost of reading a result."""

    timezone = UTC

    def load(self, data: Any) -> datetime:
        text = str(data, "ascii")
        return datetime.fromisoformat(text) if text[4] == "-" and text[-3:] == "+00" else super().load(data)


def read_times_quickly(connection: Any, **kwargs: Any) -> None:
    connection.connection.adapters.register_loader("timestamptz", _TimeLoader)


def select(statement: str, *parameters: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall()


@cache
def _columns(model: type[models.Model], names: tuple[str, ...]) -> tuple[str, list[str]]:
    """Return the columns of these fields as a list in SQL, and their types."""
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    types = [field.db_type(connection).partition("(")[0] for field in fields]
    return ", ".join(f'"{field.column}"' for field in fields), types


def values_with(
    model: type[models.Model], names: tuple[str, ...], column: str, ids: Iterable[int]
) -> list[Any]:
    """Return these fields of the rows whose `column` is one of `ids`, oldest first."""
    if not (wanted := ",".join(map(str, ids))):
        return []
    # One look-up for each id: in a long import the planner has no statistics yet, and would scan the table.
    return select(
        f"SELECT {_columns(model, names)[0]} FROM unnest(%s::bigint[]) AS wanted, "
        f"LATERAL (SELECT * FROM {model._meta.db_table} WHERE {column} = wanted OFFSET 0) AS found ORDER BY id",
        f"{{{wanted}}}",
    )


def records_with(model: type[M], column: str, ids: Iterable[int]) -> dict[int, M]:
    fields: Any = model._meta.concrete_fields
    names = tuple(field.attname for field in fields)
    records = [model.from_db(connection.alias, names, row) for row in values_with(model, names, column, ids)]
    # JSON arrives as text. Left so, it would be saved back as a JSON string.
    for field in (field for field in fields if hasattr(field, "from_db_value")):
        for record in records:
            setattr(
                record, field.attname, field.from_db_value(getattr(record, field.attname), None, connection)
            )
    return {record.pk: record for record in records}


def insert_all(records: Iterable[M]) -> list[M]:
    """Store new records and give them their ids, as `bulk_create` does more slowly.

    Each value must be of its column's own type. A column with a default in the database always gets that.
    """
    records = list(records)
    if records:
        names, statement = _insertion(type(records[0]))
        for record in records:  # As `save` does: take the ids of related records that were stored since.
            record._prepare_related_fields_for_save("insert_all")  # type: ignore[attr-defined]
        rows = to_json(
            [{name: row[name] for name in names} for row in map(vars, records)], fallback=_lazy_text
        )
        for record, (pk,) in zip(records, select(statement, rows.decode()), strict=True):
            record.pk, record._state.adding, record._state.db = pk, False, connection.alias
    return records


@cache
def _insertion(model: type[models.Model]) -> tuple[tuple[str, ...], str]:
    fields = model._meta.concrete_fields
    names = tuple(field.attname for field in fields if not (field.primary_key or field.has_db_default()))
    table, columns = model._meta.db_table, _columns(model, names)[0]
    rows = f"SELECT {columns} FROM json_populate_recordset(NULL::{table}, %s)"
    return names, f"INSERT INTO {table} ({columns}) {rows} RETURNING id"


def renew_statistics(*read: type[models.Model]) -> None:
    """Call it after a large load. For a minute or so, Postgres would plan as if the tables were still small."""
    select("SELECT qms_renew_statistics(%s::regclass[])", [model._meta.db_table for model in read])


def draw_ids(model: type[models.Model], count: int) -> list[int]:
    """Reserve ids, in rising order, since COPY returns none."""
    statement = f"SELECT nextval('{model._meta.db_table}_id_seq') FROM generate_series(1, %s) ORDER BY 1"
    return [pk for (pk,) in select(statement, count)] if count else []


def copy_rows(model: type[models.Model], names: tuple[str, ...], rows: Iterable[Sequence[Any]]) -> None:
    columns, types = _columns(model, names)
    statement = f"COPY {model._meta.db_table} ({columns}) FROM STDIN (FORMAT BINARY)"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as copy:
        copy.set_types(types)
        for row in rows:
            copy.write_row(row)
