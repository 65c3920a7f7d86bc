"""Binary COPY between NumPy arrays and Postgres. Every row has one width, so neither way loops in Python."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from django.db import connection

HEADER, TRAILER = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"
EPOCH, MICROSECOND, SECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1), 1_000_000
_POSTGRES_EPOCH = 946_684_800 * SECOND
_FLOAT8 = 701
_ELEMENT = np.dtype([("size", ">i4"), ("value", ">f8")])
_BYTES_AT_ONCE = 1 << 20
Columns = dict[str, np.ndarray]


def as_micros(time: datetime) -> int:
    """Arrays hold a time as the microseconds since 1970."""
    return (time - EPOCH) // MICROSECOND


def as_time(micros: Any) -> datetime:
    return EPOCH + int(micros) * MICROSECOND


def _is_time(name: str) -> bool:
    return name == "at" or name.endswith("_at")


def _layout(kinds: Mapping[str, Any]) -> np.dtype:
    """A kind is a NumPy type, or the length of a `float8[]`."""
    fields: list[Any] = [("fields", ">i2")]
    for name, kind in kinds.items():
        fields.append((f"{name} size", ">i4"))
        if isinstance(kind, int):
            fields += [(f"{name} shape", ">i4", (5,)), (name, _ELEMENT, (kind,))]
        else:
            fields.append((name, np.dtype(kind).newbyteorder(">")))
    return np.dtype(fields)


def copy_in(table: str, columns: Columns) -> None:
    """Add rows. A column with two dimensions is a `float8[]`."""
    layout = _layout({name: a.shape[1] if a.ndim == 2 else a.dtype for name, a in columns.items()})
    count, step = len(next(iter(columns.values()))), max(_BYTES_AT_ONCE // layout.itemsize, 1)
    statement = f"COPY {table} ({', '.join(columns)}) FROM STDIN (FORMAT BINARY)"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as copy:
        copy.write(HEADER)
        for start in range(0, count, step):
            rows = np.empty(min(step, count - start), layout)
            rows["fields"] = len(columns)
            for name, column in columns.items():
                part = column[start : start + step]
                if part.ndim == 2:
                    rows[f"{name} size"] = 20 + part.shape[1] * _ELEMENT.itemsize
                    rows[f"{name} shape"] = (1, 0, _FLOAT8, part.shape[1], 1)
                    rows[name]["size"], rows[name]["value"] = 8, part
                else:
                    rows[f"{name} size"] = part.itemsize
                    rows[name] = part - _POSTGRES_EPOCH if _is_time(name) else part
            copy.write(rows.tobytes())
        copy.write(TRAILER)


def copy_out(query: str, parameters: Sequence[Any] | Mapping[str, Any], kinds: Mapping[str, Any]) -> Columns:
    """Return a query's columns, none of which may be null."""
    content = bytearray()
    with (
        connection.cursor() as cursor,
        connection.wrap_database_errors,
        # With DEBUG on, Django's own wrapper takes no parameters.
        cursor.cursor.copy(f"COPY ({query}) TO STDOUT (FORMAT BINARY)", parameters) as copy,
    ):
        for piece in copy:
            content += piece
    rows = np.frombuffer(memoryview(content)[len(HEADER) : -len(TRAILER)], _layout(kinds))
    columns = {
        name: rows[name]["value"].astype(float) if isinstance(kind, int) else rows[name].astype(kind)
        for name, kind in kinds.items()
    }
    return {name: column + _POSTGRES_EPOCH if _is_time(name) else column for name, column in columns.items()}
