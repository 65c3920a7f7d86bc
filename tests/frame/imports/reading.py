"""Reading a file as an import would, without a database."""

import tempfile
from pathlib import Path

from frame.imports.kinds import Column, Job, Kind, Problem, Type
from frame.imports.mapping import Mapping
from frame.imports.reading.cells import Unreadable
from frame.imports.reading.reader import Reader, open_table

SAMPLES = Kind(
    "samples",
    "Samples",
    (),
    [
        Column("batch", aliases=["lot", "batch number"], required=True),
        Column("value", Type.DECIMAL_TEXT),
        Column("weight", Type.NUMBER),
        Column("count", Type.INTEGER),
        Column("made_on", Type.DATE),
        Column("measured_at", Type.TIME, aliases=["timestamp", "date", "time"]),
        Column("note"),
    ],
    load=None,
)


class Refusal(Exception):
    """Its arguments are the problems."""


def read(content, kind=SAMPLES, columns=None, translations=None, **values):
    """Return each row's values that are not None, by name."""
    job, mapping = Job(None), Mapping(columns or {}, values, translations or {})
    with tempfile.NamedTemporaryFile() as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        try:
            with Reader(open_table(Path(file.name), kind, mapping), kind, mapping, job) as reader:
                reader.check()
                rows = [row for chunk in reader.chunks() for row in chunk]
        except Unreadable as fault:
            job.problems.append(Problem(fault.row, "", str(fault)))
    if job.problems:
        raise Refusal(*job.problems)
    named = (row.values | dict(zip(job.further, row.further, strict=True)) for row in rows)
    return [{name: value for name, value in row.items() if value is not None} for row in named]


def read_column(name, *cells, **values):
    return [
        row.get(name) for row in read(f"batch;{name}\n" + "".join(f"1;{cell}\n" for cell in cells), **values)
    ]
