"""A historian's export, with a row for each time and tag, as rows with a value for each tag."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db import connection
from django.utils.translation import gettext as _

from apps.streams.imports.variables import type_of
from apps.streams.services.streams import MAX_VARIABLES
from frame.imports.kinds import Chunk, Job, Row, Type, header_key
from frame.imports.reading.cells import Unreadable
from frame.imports.reading.headers import units_in
from frame.imports.reading.numbers import Numbers
from frame.records.refusals import Refused

VALUES_AT_ONCE = 100_000
GOOD, BAD = ("good", "ok", "192", "valid"), ("bad", "invalid", "error")
_SHARED = ("stream", "time", "product", "batch")


def refuse_further(job: Job) -> None:
    for name in job.further:
        job.refuse(
            None, name, _("A file of tags and values has no use for this column. Map it, or ignore it.")
        )


def note_tags(job: Job, rows: Iterable[Row], tags: dict[str, int]) -> None:
    """Give each new tag its place, and gather the units that its rows state."""
    for row in rows:
        if not (tag := row.values["tag"]):
            job.refuse(row.line, "tag", _("A value is required."))
            continue
        if tag not in tags:
            if len(tags) == MAX_VARIABLES:
                raise Refused(
                    {"tag": _("A stream has at most %(limit)d variables.") % {"limit": MAX_VARIABLES}}
                )
            tags[tag] = len(tags)
            job.units[tag] = [*job.units["value"], *units_in(job.headers["value"])]
        if (unit := row.values["unit"]) and unit not in job.units[tag][:5]:
            job.units[tag].append(unit)


def by_time(job: Job, chunks: Iterable[list[Row]]) -> Iterator[Chunk]:
    """Sort the whole file in a temporary table, since historians export one tag after another.

    Before the first rows are yielded, the tags have become `job.further`.
    """
    tags: dict[str, int] = {}
    values = _Values(job)
    with connection.cursor() as cursor:
        cursor.execute(
            "CREATE TEMPORARY TABLE tagged (stream text, time timestamptz, product text, batch text, "
            "line int, place int, value text) ON COMMIT DROP"
        )
        for rows in chunks:
            note_tags(job, rows, tags)
            read = [(row, values.of(row)) for row in rows if row.values["tag"]]
            with cursor.copy("COPY tagged FROM STDIN (FORMAT BINARY)") as copy:
                copy.set_types(["text", "timestamptz", "text", "text", "int4", "int4", "text"])
                for (line, given, _further), value in read:
                    copy.write_row((*map(given.get, _SHARED), line, tags[given["tag"]], value))
    job.further = list(tags)
    if states := values.numbers.states:
        job.notes.append(_("Read as no value: %(words)s.") % {"words": ", ".join(sorted(states))})
    if not job.problems:
        yield from _gathered(job, [str if values.is_category[tag] else float for tag in tags])
    with connection.cursor() as cursor:
        cursor.execute("DROP TABLE tagged")


def _gathered(job: Job, types: list[Any]) -> Iterator[Chunk]:
    with connection.chunked_cursor() as cursor:
        cursor.execute(
            "SELECT stream, time, product, batch, array_agg(line), array_agg(place), array_agg(value) "
            "FROM tagged GROUP BY 1, 2, 3, 4 ORDER BY 1, 2"
        )
        while found := cursor.fetchmany(min(5000, VALUES_AT_ONCE // len(types))):
            rows = []
            for *shared, lines, places, texts in found:
                readings: list[Any] = [None] * len(types)
                for line, place, text in zip(lines, places, texts, strict=True):
                    if text is not None:
                        if readings[place] not in (None, value := types[place](text)):
                            job.refuse(
                                line, "value", _("Another row gives this tag another value at this time.")
                            )
                        readings[place] = value
                rows.append((min(lines), *shared, *readings))
            firsts, *columns = zip(*rows, strict=True)
            yield Chunk(firsts, dict(zip(_SHARED, columns, strict=False)), {}, columns[len(_SHARED) :])


class _Values:
    """Reads each value as its tag's variable needs it."""

    def __init__(self, job: Job) -> None:
        self.job, self.numbers = job, Numbers(".")
        self.is_category: dict[str, bool] = {}

    def of(self, row: Row) -> str | None:
        tag, text, quality = row.values["tag"], row.values["value"], row.values["quality"]
        if tag not in self.is_category:
            self.is_category[tag] = type_of(self.job, tag) == Type.TEXT
        if quality and not (key := header_key(quality)).startswith(GOOD):
            if key.startswith(BAD):
                self.numbers.states.add(quality)
            else:
                cause = _("Is a value of the quality “%(text)s” to be kept? Translate it to good or bad.")
                self.job.refuse(row.line, "quality", cause % {"text": quality[:60]})
            return None
        if text is None or self.is_category[tag]:
            return text
        try:
            number = self.numbers.number(text)
        except Unreadable as fault:
            self.job.refuse(row.line, "value", fault)
            return None
        while self.numbers.units:
            if (unit := self.numbers.units.pop()) not in self.job.units[tag][:5]:
                self.job.units[tag].append(unit)
        return None if number is None else repr(number)
