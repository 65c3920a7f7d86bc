"""Reading and writing rows without building a query each time, which would cost more than running it."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import connection, models

M = TypeVar("M", bound=models.Model)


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
    names = tuple(field.attname for field in model._meta.concrete_fields)
    records = (model.from_db(connection.alias, names, row) for row in values_with(model, names, column, ids))
    return {record.pk: record for record in records}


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
