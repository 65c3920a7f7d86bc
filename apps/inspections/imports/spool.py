"""A file's rows, sorted by batch in a temporary table, so that memory does not grow with the file."""

import pickle
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import repeat
from typing import Any

from django.db import connection

from apps.products.models import Batch
from frame.imports.giving_way import wanted
from frame.imports.kinds import Chunk, Row
from frame.records.tables import select

CHUNK = 10_000
PACKED = 200
"""About so many values of one batch share a row of the table."""
RowsByBatch = dict[str, list[Row]]
TURNS = NEW, KNOWN, BUSY = range(3)
"""The order of the batches, such that those which others may wait for are locked for the shortest time."""
_as_row = partial(tuple.__new__, Row)
"""`Row._make`, without a call of Python code for each row."""


class Spool:
    """A row keeps only the values that it has."""

    def __init__(self, chunks: Iterable[Chunk]) -> None:
        with connection.cursor() as cursor:
            cursor.execute(
                'CREATE TEMPORARY TABLE spool (code text COLLATE "C", line int, rows bytea) ON COMMIT DROP; '
                "ALTER TABLE spool ALTER rows SET STORAGE EXTERNAL"  # Compressing them would only take time.
            )
            for chunk in chunks:
                given = {
                    name: chunk.column(name) for name, value in chunk.shared.items() if value is not None
                }
                self.names = tuple(columns := given | chunk.own)
                with cursor.copy("COPY spool FROM STDIN (FORMAT BINARY)") as copy:
                    copy.set_types(["text", "int4", "bytea"])
                    step = max(PACKED // (1 + len(chunk.further)), 1)
                    for code, rows in _by_batch(chunk, columns).items():
                        for start in range(0, len(rows), step):
                            copy.write_row((code, rows[start][0], pickle.dumps(rows[start : start + step])))
            cursor.execute(
                "CREATE TEMPORARY TABLE spool_known ON COMMIT DROP AS "
                f"SELECT id, code, CASE WHEN id = ANY (%s::bigint[]) THEN {BUSY} ELSE {KNOWN} END AS turn "
                "FROM products_batch WHERE code IN (SELECT code FROM spool); ANALYZE spool_known",
                [Batch.with_ancestors(wanted(Batch))],
            )

    def chunks(self, turns: Collection[int] = TURNS) -> Iterator[RowsByBatch]:
        """Yield some batches at a time. Only a batch with very many values is split."""
        batches: RowsByBatch = {}
        size = 0
        with connection.chunked_cursor() as cursor:
            cursor.execute(
                "SELECT spool.code, rows FROM spool LEFT JOIN spool_known ON spool_known.code = spool.code "
                f"WHERE coalesce(turn, {NEW}) = ANY (%s) ORDER BY spool.code, line",
                [list(turns)],
            )
            for code, packed in cursor:
                if size >= (4 * CHUNK if code in batches else CHUNK):
                    yield batches
                    batches, size = {}, 0
                rows = self._unpacked(packed)
                batches.setdefault(code, []).extend(rows)
                size += len(rows) * (1 + len(rows[0].further))
        if batches:
            yield batches

    def _unpacked(self, packed: bytes) -> list[Row]:
        lines, values, further = zip(*pickle.loads(packed), strict=True)
        named = list(map(dict, map(zip, repeat(self.names), values)))
        if None in set().union(*values):
            named = [{name: value for name, value in row.items() if value is not None} for row in named]
        return list(map(_as_row, zip(lines, named, further, strict=True)))

    def turns(self) -> Iterator[int]:
        """Yield each turn that may have rows, once its batches are locked. Chunk by chunk would not be in id order."""
        yield NEW  # Nobody else can see a batch that the import registers.
        for turn, ids in select("SELECT turn, array_agg(id) FROM spool_known GROUP BY turn ORDER BY turn"):
            connection.check_constraints()  # Those of the rows so far, or they would be checked under these locks.
            Batch.lock_all(ids)
            yield turn

    def close(self) -> None:
        with connection.cursor() as cursor:
            cursor.execute("DROP TABLE spool, spool_known")


def _by_batch(chunk: Chunk, columns: dict[str, Sequence[Any]]) -> dict[str, list[tuple[Any, ...]]]:
    """Return plain tuples, which are far quicker to pickle than `Row`s."""
    values = zip(*columns.values(), strict=True)
    further = zip(*chunk.further, strict=True) if chunk.further else repeat(())
    codes = map(cache(Batch.code_for), columns["product"], columns["batch"])
    batches = defaultdict(list)
    for code, row in zip(codes, zip(chunk.lines, values, further, strict=False), strict=True):
        batches[code].append(row)
    return batches
