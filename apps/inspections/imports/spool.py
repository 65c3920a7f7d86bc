"""A file's rows, sorted by batch in a temporary table, so that memory does not grow with the file."""

import pickle
from collections.abc import Collection, Iterable, Iterator

from django.db import connection

from apps.products.models import Batch
from frame.imports.kinds import Row

CHUNK = 5000
RowsByBatch = dict[str, list[Row]]


class Spool:
    """A row keeps only the values that it has."""

    def __init__(self, chunks: Iterable[list[Row]]) -> None:
        with connection.cursor() as cursor:
            cursor.execute(
                'CREATE TEMPORARY TABLE spool (code text COLLATE "C", line int, row bytea) ON COMMIT DROP'
            )
            for rows in chunks:
                with cursor.copy("COPY spool FROM STDIN (FORMAT BINARY)") as copy:
                    copy.set_types(["text", "int4", "bytea"])
                    for line, values, further in rows:
                        given = {name: value for name, value in values.items() if value is not None}
                        code = Batch.code_for(given["product"], given["batch"])
                        copy.write_row((code, line, pickle.dumps((given, further))))
            cursor.execute(
                "CREATE TEMPORARY TABLE spool_known ON COMMIT DROP AS "
                "SELECT id, code FROM products_batch WHERE code IN (SELECT code FROM spool); ANALYZE spool_known"
            )

    def chunks(self, known: Collection[bool] = (False, True)) -> Iterator[RowsByBatch]:
        """Yield some batches at a time. Only a batch with very many values is split.

        `known` chooses them by whether they existed before the import.
        """
        batches: RowsByBatch = {}
        size = 0
        with connection.chunked_cursor() as cursor:
            cursor.execute(
                "SELECT spool.code, line, row FROM spool LEFT JOIN spool_known ON spool_known.code = spool.code "
                "WHERE (id IS NOT NULL) = ANY (%s) ORDER BY spool.code, line",
                [list(known)],
            )
            for code, line, packed in cursor:
                if size >= (4 * CHUNK if code in batches else CHUNK):
                    yield batches
                    batches, size = {}, 0
                row = Row(line, *pickle.loads(packed))
                batches.setdefault(code, []).append(row)
                size += 1 + len(row.further)
        if batches:
            yield batches

    def lock_batches(self) -> None:
        """Lock them all at once: chunk by chunk would not be in id order."""
        with connection.cursor() as cursor:
            cursor.execute("SELECT id FROM spool_known")
            Batch.lock_all(pk for (pk,) in cursor.fetchall())

    def close(self) -> None:
        with connection.cursor() as cursor:
            cursor.execute("DROP TABLE spool, spool_known")
