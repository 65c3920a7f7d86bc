"""A look at a file's first rows: what they hold, and what a run would refuse."""

from contextlib import suppress
from itertools import islice
from typing import Any

from frame.imports.kinds import Job, Kind, Problem, TooManyProblems, Type
from frame.imports.mapping import Mapping
from frame.imports.reading.beginnings import MOST_CELLS
from frame.imports.reading.cells import DASHES, NO_MEASUREMENT, Cell, Unreadable, quoted, trimmed
from frame.imports.reading.reader import Reader
from frame.imports.reading.table import Table
from frame.notation.quantities import split_quantity

EXAMPLES = 5
MOST_WORDS, MOST_WORDS_IN_ALL, MOST_FAULTS = 25, 250, 50


def first_rows(table: Table, kind: Kind, mapping: Mapping, job: Job) -> tuple[dict[str, Any], list[str]]:
    """Return the preview of the headers and their values, and the notes on how the file is read."""
    reader, rows = Reader(table, kind, mapping, job), list[list[Cell]]()
    with suppress(Unreadable):  # A run reports it, with all the others.
        records = islice(reader.margins.records(lambda *fault: None), MOST_CELLS // table.width)
        rows.extend(row for _line, row in records)
    preview = {
        "headers": table.headers,
        "unnamed": sorted(table.unnamed),
        "rows": [[quoted(cell)["text"] for cell in row] for row in rows[:EXAMPLES]],
        "words": _words(reader, rows),
    }
    return preview, table.notes() + reader.margins.notes()


def _words(reader: Reader, rows: list[list[Cell]]) -> dict[str, list[str]]:
    """Return the distinct values that a person may want to translate: words among numbers, and short lists."""
    found, room = {}, MOST_WORDS_IN_ALL
    for feed in (*reader.fixed, *reader.further):
        column = feed.column
        if len(feed.places) == 1 and (column.is_from_list or column.type != Type.TEXT):
            texts = dict.fromkeys(trimmed(row[feed.places[0]]) for row in rows)
            words = [
                text
                for text in texts
                if text.strip(DASHES).lower() not in NO_MEASUREMENT and len(text) <= 200
            ]
            if column.type in (Type.DATE, Type.TIME):
                words = [text for text in words if not any(map(str.isdigit, text))]
            elif column.type != Type.TEXT:
                words = [text for text in words if not split_quantity(text)]
            if words := words[: min(room, MOST_WORDS)]:
                found[feed.header], room = words, room - len(words)
    return found


def foreseen(table: Table, kind: Kind, mapping: Mapping, job: Job) -> list[Problem]:
    """Return what a run would refuse in the headers and, where the preview saw the whole file, in its cells."""
    most_rows = MOST_CELLS // table.width
    with suppress(TooManyProblems, Unreadable), Reader(table, kind, mapping, job) as reader:
        with suppress(TooManyProblems):
            reader.check(most_rows)
        if reader.row_count >= most_rows:  # A later row may yet settle what these leave open.
            job.problems = [problem for problem in job.problems if problem.row is None]
        del job.problems[MOST_FAULTS:]
        if kind.check and reader.row_count:
            rows = next(reader.chunks(), [])
            needed = [column.name for column in kind.columns if column.required]
            with job.refusing(None):
                kind.check(job, [row for row in rows if all(row.values[name] is not None for name in needed)])
    once = {(problem.column, problem.cause): problem for problem in reversed(job.problems)}
    return sorted(once.values(), key=lambda problem: problem.row or 0)[:MOST_FAULTS]
