"""Any period as a few hundred columns of a chart. Each keeps its lowest and highest value, so no spike is lost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from apps.streams.models import Block
from apps.streams.storage.copying import MICROSECOND, as_time, copy_out
from apps.streams.storage.rows import LARGE_BLOCK, SMALL_BLOCK, Owner, Rows, picked, table_of

COLUMNS = 600
MAX_POSITIONS = 8
_IS_NARROW = (
    "first_at >= %(start)s AND last_at BETWEEN %(start)s AND %(end)s AND last_at - first_at <= %(width)s"
)
"""A block stands for its rows only where it is inside the period and no wider than a column."""


@dataclass(frozen=True)
class Envelope:
    """The columns that hold any row. A column with one row has that row's own time."""

    first_at: np.ndarray
    last_at: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray


def envelope(owner: Owner, positions: Sequence[int], start: int, end: int) -> Envelope:
    """Thin up to `MAX_POSITIONS` readings between two times, both included."""
    asked = {
        "table": owner._meta.db_table,
        "owner": owner.pk,
        "start": as_time(start),
        "end": as_time(end),
        "width": _width(start, end) * MICROSECOND,
        "count": owner.count,
    }
    blocks = f"""
        SELECT * FROM {Block._meta.db_table} WHERE record_table = %(table)s AND record_id = %(owner)s
        AND last_number <= %(count)s
    """
    large = f"{blocks} AND size = {LARGE_BLOCK}"
    small = _finer(large, LARGE_BLOCK, f"{blocks} AND size = {SMALL_BLOCK}", "last_number")
    rows = _finer(small, SMALL_BLOCK, f"SELECT * FROM {table_of(owner)} WHERE owner_id = %(owner)s", "number")
    pieces = f"""
        SELECT first_at, last_at, lowest, highest FROM ({large} UNION ALL {small}) AS block WHERE {_IS_NARROW}
        UNION ALL SELECT at, at, readings, readings FROM ({rows}) AS row WHERE at BETWEEN %(start)s AND %(end)s
    """
    # Postgres sorts NaN above every number, which suits `min` and not `max`.
    lowest = ", ".join(f"min(lowest[{each + 1}])" for each in positions)
    highest = ", ".join(f"max(nullif(highest[{each + 1}], 'NaN'))" for each in positions)
    columns = f"""
        SELECT min(first_at) AS first_at, max(last_at) AS last_at,
            ARRAY[{lowest}] AS lowest, ARRAY[{highest}] AS highest
        FROM ({pieces}) AS piece GROUP BY date_bin(%(width)s, first_at, %(start)s)
    """
    count = len(positions)
    filled = ", ".join(picked(name, range(count)) for name in ("lowest", "highest"))
    kinds = {"first_at": np.int64, "last_at": np.int64, "lowest": count, "highest": count}
    return Envelope(
        **copy_out(f"SELECT first_at, last_at, {filled} FROM ({columns}) AS c ORDER BY 1", asked, kinds)
    )


def _finer(blocks: str, size: int, parts: str, number: str) -> str:
    """Return SQL for the `parts` of each block that is not narrow, and for those after the last block.

    The order makes Postgres use the index by number, even for a stream of which it has no statistics yet.
    """
    return f"""
        SELECT inside.* FROM (
            SELECT last_number AS top FROM ({blocks}) AS block
            WHERE last_at >= %(start)s AND first_at <= %(end)s AND NOT ({_IS_NARROW})
        ) AS wide,
        LATERAL ({parts} AND {number} > top - {size} AND {number} <= top ORDER BY {number} OFFSET 0) AS inside
        UNION ALL ({parts} AND {number} > %(count)s / {size} * {size} ORDER BY {number} OFFSET 0)
    """


def thinned(rows: Rows, start: int, end: int) -> Envelope:
    """Do the same for rows that are in memory."""
    rows = rows[(rows.at >= start) & (rows.at <= end)]
    rows = rows[np.argsort(rows.at, kind="stable")]
    firsts = np.flatnonzero(np.diff((rows.at - start) // _width(start, end), prepend=-1))
    lowest, highest = (pick.reduceat(rows.readings, firsts) for pick in (np.fmin, np.fmax))
    return Envelope(rows.at[firsts], np.maximum.reduceat(rows.at, firsts), lowest, highest)


def _width(start: int, end: int) -> int:
    return (end - start) // COLUMNS + 1
