"""Reading and adding the rows of a stream (observations) or of a watch (points)."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from itertools import product
from typing import Any, Self

import numpy as np
from django.db import connection
from django.db.models import F, Q, QuerySet

from apps.streams.models import Block, Observation, Point, Stream, Watch
from apps.streams.storage.copying import as_time, copy_in, copy_out

SMALL_BLOCK, LARGE_BLOCK = 128, 2048
Owner = Stream | Watch
_SCALARS = {"number": np.int64, "at": np.int64, "batch_id": np.int64, "is_late": bool, "is_history": bool}


@dataclass(frozen=True)
class Rows:
    """Columns of equal length, named as in the table."""

    number: np.ndarray
    at: np.ndarray
    batch_id: np.ndarray
    is_late: np.ndarray
    is_history: np.ndarray
    readings: np.ndarray

    @classmethod
    def of(cls, at: Any, readings: np.ndarray, batch_id: Any = 0, is_history: Any = False) -> Self:
        """Make rows that are not stored yet."""
        count = len(readings)
        return cls(
            np.zeros(count, np.int64),
            np.asarray(at, np.int64),
            np.full(count, batch_id, np.int64),
            np.zeros(count, bool),
            np.full(count, is_history, bool),
            readings,
        )

    def __len__(self) -> int:
        return len(self.at)

    def __getitem__(self, chosen: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def reduced_to(self, chosen: np.ndarray) -> Self:
        """Like `self[chosen]`, but it overwrites these readings, as a copy would double a large delivery."""
        count, step = len(self.at[chosen]), max(1_000_000 // len(self), 1)
        for start in range(0, self.readings.shape[1], step):
            self.readings[:count, start : start + step] = self.readings[chosen, start : start + step]
        others = {name: column[chosen] for name, column in vars(self).items() if name != "readings"}
        return type(self)(**others, readings=self.readings[:count])


def table_of(owner: Owner) -> str:
    return (Observation if isinstance(owner, Stream) else Point)._meta.db_table


def picked(column: str, positions: Sequence[int]) -> str:
    """Return SQL for some elements of an array. Those past its end are missing."""
    if len(positions) <= 8:
        return "ARRAY[{}]".format(", ".join(f"coalesce({column}[{each + 1}], 'NaN')" for each in positions))
    width = max(positions) + 1
    return f"({column} || array_fill('NaN'::float8, ARRAY[{width}]))[1:{width}]"


def select(owner: Owner, positions: Sequence[int], clause: str, parameters: Sequence[Any]) -> Rows:
    """Return the rows that `clause` chooses and orders, with the readings at `positions`."""
    is_few = len(positions) <= 8
    columns = copy_out(
        f"SELECT {', '.join(_SCALARS)}, {picked('readings', positions)} FROM {table_of(owner)} "
        f"WHERE owner_id = %s AND {clause}",
        [owner.pk, *parameters],
        _SCALARS | {"readings": len(positions) if is_few else max(positions) + 1},
    )
    if not is_few:
        columns["readings"] = columns["readings"].take(positions, axis=1)
    return Rows(**columns)


def numbered(owner: Owner, positions: Sequence[int], after: int, count: int) -> Rows:
    """Return the next rows in the order of their arrival."""
    return select(owner, positions, "number > %s AND number <= %s ORDER BY number", [after, after + count])


def latest(
    owner: Owner,
    positions: Sequence[int],
    count: int,
    start: datetime | None = None,
    end: datetime | None = None,
    batch_id: int | None = None,
) -> Rows:
    """Return the last rows of a period, both ends included, oldest first."""
    clause = (
        "at BETWEEN %s AND %s AND batch_id = coalesce(%s, batch_id) ORDER BY at DESC, number DESC LIMIT %s"
    )
    return select(owner, positions, clause, [start or "-infinity", end or "infinity", batch_id, count])[::-1]


def append(owner: Owner, rows: Rows, **more: np.ndarray) -> None:
    """Number and store rows, and the blocks that they complete. The caller locks the owner, and saves its count."""
    before, owner.count = owner.count, owner.count + len(rows)
    rows.number[:] = np.arange(before + 1, owner.count + 1)
    copy_in(table_of(owner), {"owner_id": np.full(len(rows), owner.pk), **vars(rows), **more})
    for size in (SMALL_BLOCK, LARGE_BLOCK):
        _add_blocks(owner, rows, before, size)


def redraw(watch: Watch, rows: Rows) -> None:
    """Make `rows` the watch's points, and keep those at the start that have not changed."""
    stored = numbered(watch, range(rows.readings.shape[1]), 0, len(rows))
    new = rows[: len(stored)]
    is_same = np.isclose(stored.readings, new.readings, rtol=0, atol=0, equal_nan=True).all(axis=1)
    is_same &= (stored.at == new.at) & (stored.batch_id == new.batch_id)
    kept = int(np.argmin([*is_same, False]))
    if kept < watch.count:
        Point.objects.filter(owner_id=watch.pk, number__gt=kept).delete()
        _blocks_of(watch).filter(last_number__gt=kept).delete()
        watch.count = kept
    if kept < len(rows):
        append(watch, rows[kept:])


def remove(owner: Owner, first: int, last: int) -> None:
    """Delete the rows with these numbers, which are not given out again. Then call `mend_blocks`, under the lock."""
    with connection.cursor() as cursor:
        statement = f"DELETE FROM {table_of(owner)} WHERE owner_id = %s AND number BETWEEN %s AND %s"
        cursor.execute(statement, [owner.pk, first, last])
    _blocks_of(owner).filter(last_number__gte=F("size") + first - 1, last_number__lte=last).delete()


def _blocks_of(owner: Owner) -> QuerySet[Block]:
    return Block.objects.filter(record_table=owner._meta.db_table, record_id=owner.pk)


def mend_blocks(owner: Owner, first: int, last: int) -> None:
    """Draw the blocks at both ends of the removed rows from what is left."""
    ends = Q()
    for size, number in product((SMALL_BLOCK, LARGE_BLOCK), (first, last)):
        ends |= Q(size=size, last_number__range=(number, number + size - 1))
    for block in _blocks_of(owner).filter(ends):
        if len(rows := numbered(owner, range(len(block.lowest)), block.last_number - block.size, block.size)):
            _draw(block, rows)
        else:
            block.delete()


def close_blocks(owner: Owner, width: int) -> None:
    """Store the blocks that are not full yet, before the owner's count leaps past them."""
    for size in (SMALL_BLOCK, LARGE_BLOCK):
        start = owner.count // size * size
        if len(rows := numbered(owner, range(width), start, owner.count - start)):
            _draw(
                Block(
                    record_table=owner._meta.db_table, record_id=owner.pk, size=size, last_number=start + size
                ),
                rows,
            )


def _draw(block: Block, rows: Rows) -> None:
    block.first_at, block.last_at = as_time(rows.at.min()), as_time(rows.at.max())
    block.lowest, block.highest = (pick.reduce(rows.readings).tolist() for pick in (np.fmin, np.fmax))
    block.save()


def _add_blocks(owner: Owner, rows: Rows, before: int, size: int) -> None:
    if complete := owner.count // size - before // size:
        width, waiting = rows.readings.shape[1], before % size
        earlier = numbered(owner, range(width), before - waiting, waiting)
        head = size - waiting

        def extremes(pick: np.ufunc, stored: np.ndarray, new: np.ndarray) -> np.ndarray:
            # Only the first block is joined to the stored rows. Joining all would copy a large delivery.
            first = pick.reduce(np.concatenate([stored, new[:head]]), keepdims=True)
            others = new[head : head + (complete - 1) * size].reshape(complete - 1, size, *new.shape[1:])
            return np.concatenate([first, pick.reduce(others, axis=1)])

        blocks = {
            "record_table": np.full(complete, owner._meta.db_table.encode()),
            "record_id": np.full(complete, owner.pk),
            "size": np.full(complete, size),
            "last_number": before - waiting + size * np.arange(1, complete + 1),
            "first_at": extremes(np.minimum, earlier.at, rows.at),
            "last_at": extremes(np.maximum, earlier.at, rows.at),
            "lowest": extremes(np.fmin, earlier.readings, rows.readings),
            "highest": extremes(np.fmax, earlier.readings, rows.readings),
        }
        copy_in(Block._meta.db_table, blocks)
