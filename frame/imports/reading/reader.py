"""From a file to clean rows: survey every column, then read every cell, before anything is loaded."""

import pickle
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from itertools import islice
from pathlib import Path
from typing import IO, Any
from zoneinfo import ZoneInfo

from django.utils import timezone
from django.utils.translation import gettext as _

from frame.imports.kinds import Chunk, Chunks, Column, Job, Kind, Type
from frame.imports.mapping import Mapping, ReadingForm, plan_for, value_key
from frame.imports.reading.cells import Cell, ReadEach, Stored, Unreadable, quoted, read_text, trimmed
from frame.imports.reading.dates import DAY_ZERO, ORDERS, Dates
from frame.imports.reading.headers import order_in
from frame.imports.reading.margins import Margins
from frame.imports.reading.numbers import Numbers
from frame.imports.reading.table import Table, find_table
from frame.imports.reading.zones import zone_in
from frame.notation.moments import read_zone

_ABOUT_THE_ZONE = re.compile(r"(?i)time ?zone|zeitzone|\btz\b|times? (are |is )?in\b")
CHUNK_ROWS = 5000
CHUNK_CELLS = 250_000

Progress = Callable[[str, int, int], None]
"""Takes the phase, the rows done in it, and the rows in all, which is 0 until they have been counted."""


@dataclass
class Feed:
    """One field's or further column's way from the file."""

    column: Column
    header: str
    places: Sequence[int]
    notation: Numbers | Dates | None
    constant: str = ""
    translations: dict[str, str] = field(default_factory=dict)

    def cells(self, columns: Sequence[Sequence[Cell]]) -> Sequence[Cell]:
        cells = columns[self.places[0]]
        if isinstance(self.notation, Dates) and len(self.places) > 1:
            pairs = list(zip(cells, columns[self.places[1]], strict=True))
            joined = {pair: self.notation.joined(*pair) for pair in set(pairs)}
            cells = list(map(joined.__getitem__, pairs))
        if self.translations:
            meant = {cell: self.translations.get(value_key(trimmed(cell)), cell) for cell in set(cells)}
            cells = list(map(meant.__getitem__, cells))
        return cells

    def read_all(self, cells: Sequence[Cell], read: ReadEach) -> list[Any]:
        if not self.constant and (read_many := READERS_OF_MANY.get(self.column.type)):
            return read_many(self.notation, cells, read)
        return list(map(read(set(cells)).__getitem__, cells))

    def read(self, cell: Cell) -> Any:
        value = READERS[self.column.type](self.notation, cell)
        if (
            self.column.required
            and isinstance(cell, Stored)
            and cell.shows not in ("", "ymd")
            and not self.notation
        ):
            raise Unreadable(
                _("This cell holds the date %(text)s. A spreadsheet may have made it out of a code.")
                % quoted(cell)
            )
        if self.constant and self.places:
            if value and value_key(value) != value_key(self.constant):
                cause = _(
                    "This says “%(text)s”, but a constant says “%(constant)s”. Ignore the column, or drop the constant."
                )
                raise Unreadable(cause % (quoted(value) | {"constant": self.constant}))
            return self.constant.strip()
        if value is None and self.column.required and not self.column.may_be_blank:
            raise Unreadable(_("A value is required."))
        return value


READERS: dict[Type, Callable[[Any, Cell], Any]] = {
    Type.TEXT: lambda notation, cell: read_text(cell),
    Type.DATE: Dates.day,
    Type.TIME: Dates.moment,
    Type.NUMBER: Numbers.number,
    Type.INTEGER: Numbers.integer,
    Type.DECIMAL_TEXT: Numbers.as_written,
}
READERS_OF_MANY: dict[Type, Callable[[Any, Sequence[Cell], ReadEach], list[Any]]] = {
    Type.TIME: Dates.moments,
    Type.NUMBER: Numbers.numbers,
}


def open_table(path: Path, kind: Kind, mapping: Mapping, *, is_preview: bool = False) -> Table:
    reading = _reading(mapping)
    options = {name: reading[name] for name in ("encoding", "sheet", "header_row")}
    return find_table(path, mapping.known_headers(kind), **options, is_preview=is_preview)


def _reading(mapping: Mapping) -> dict[str, Any]:
    form = mapping.filled(ReadingForm)
    for name, errors in form.errors.items():
        raise Unreadable(f"{name}: {errors[0]}")
    return form.cleaned_data


class Reader(ExitStack):
    """Reads a table for a job, to which it reports every fault. Rows wait on disk, so memory stays flat."""

    def __init__(
        self, table: Table, kind: Kind, mapping: Mapping, job: Job, progress: Progress = lambda *state: None
    ) -> None:
        super().__init__()
        self.table, self.kind, self.job, self.progress = table, kind, job, progress
        self.mapping, self.reading, self.constants = mapping, _reading(mapping), mapping.constants(kind)
        self.plan = plan_for(kind, mapping, table.headers, table.unnamed)
        self.margins = Margins(table, kind, self.plan, self.reading["summary_rows"])
        self.row_count = 0
        job.constants, job.zone = self.constants, self._zone()
        self.fixed, self.further = self._feeds()
        job.headers = {feed.column.name: feed.header for feed in self.fixed}
        job.further = [feed.column.name for feed in self.further]
        job.sources = {feed.column.name: feed.header for feed in self.further}

    def check(self, most_rows: int | None = None) -> None:
        """Read the whole file, or its first rows. If the job then has no problems, `chunks` gives its rows."""
        for column, cause in self.plan.faults:
            self.job.refuse(None, column, cause)
        self.clean = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        with tempfile.TemporaryFile() as raw:
            self._survey(raw, most_rows)
            self._settle()
            self._convert(raw)
        self._gather_units()
        if not self.row_count and not self.job.problems:
            self.job.refuse(None, "", _("The file has a header but no rows."))

    def chunks(self) -> Chunks:
        return Chunks(self._by_column())

    def _by_column(self) -> Iterator[Chunk]:
        names = [feed.column.name for feed in self.fixed if feed.places]
        shared = dict.fromkeys(column.name for column in self.kind.columns) | self.constant_values
        done = 0
        for lines, columns in _unspooled(self.clean):
            self.progress("load", done, self.row_count)
            yield Chunk(lines, dict(zip(names, columns, strict=False)), shared, columns[len(names) :])
            done += len(lines)

    def notes(self) -> list[str]:
        notes = self.table.notes() + self.margins.notes()
        if ignored := [header for header, targets in self.plan.targets.items() if not targets]:
            notes.append(_("Columns ignored: %(columns)s.") % {"columns": ", ".join(ignored)})
        notations = [(feed.column.type, feed.notation) for feed in (*self.fixed, *self.further)]
        for zone in {
            str(each.zone): 0 for type, each in notations if type == Type.TIME and isinstance(each, Dates)
        }:
            notes.append(_("Times without an offset were read in %(zone)s.") % {"zone": zone})
        if states := sorted(
            {word for _type, each in notations if isinstance(each, Numbers) for word in each.states}
        ):
            notes.append(_("Read as no value: %(words)s.") % {"words": ", ".join(states[:30])})
        return notes

    def _zone(self) -> Any:
        name = self.reading["time_zone"]
        return ZoneInfo(name) if name else timezone.get_default_timezone()

    def _feeds(self) -> tuple[list[Feed], list[Feed]]:
        places = {header: place for place, header in enumerate(self.table.headers)}

        def feed(column: Column, headers: list[str], constant: str = "") -> Feed:
            label, words = (
                " + ".join(headers) or column.name,
                self.mapping.translations_of("".join(headers[:1])),
            )
            return Feed(column, label, [places[h] for h in headers], self._notation(column), constant, words)

        fixed, further = [], []
        for column in self.plan.columns:
            headers, constant = self.plan.sources(column.name)[:2], self.constants.get(column.name, "")
            if headers or constant:
                fixed.append(feed(column, headers, constant))
        if self.kind.further:
            names, usual = {column.name for column in self.plan.columns}, self.kind.further.type
            type_of = self.kind.further_type or (lambda job, name: usual)
            for header, targets in self.plan.targets.items():
                further += [
                    feed(Column(to, type_of(self.job, to)), [header]) for to in targets if to not in names
                ]
        return fixed, further

    def _notation(self, column: Column) -> Numbers | Dates | None:
        if column.type in (Type.DATE, Type.TIME):
            day_zero = datetime(1904, 1, 1) if self.table.source.counts_from_1904 else DAY_ZERO
            return Dates(self._zone(), self.reading["date_order"], column.month_means, day_zero)
        mark = {"point": ".", "comma": ",", "": ""}[self.reading["decimal_mark"]]
        return None if column.type == Type.TEXT else Numbers(mark)

    def _heed_headers(self) -> None:
        """Take the zone and the order that a column of dates states in its header, the row of units or the title."""
        for feed in self._from_file():
            if isinstance(dates := feed.notation, Dates):
                headers = [self.table.headers[place] for place in feed.places]
                said = " ".join(f"{header} ({self.margins.units.get(header, '')})" for header in headers)
                said += "".join(f" ({line})" for line in self.table.title if _ABOUT_THE_ZONE.search(line))
                dates.chosen = dates.chosen or order_in(said)
                if feed.column.type == Type.TIME and (stated := zone_in(said)):
                    try:
                        self.job.zone = dates.zone = self._stated_zone(*stated)
                    except ValueError:
                        cause = _(
                            "This header names another time zone than %(zone)s. Set the time zone that it means."
                        )
                        self.job.refuse(None, feed.header, cause % {"zone": dates.zone})

    def _stated_zone(self, name: str, offset: str) -> tzinfo:
        (stated, abbreviation), own = read_zone(name, offset), self._zone()
        seasons = [datetime(timezone.now().year, month, 1, tzinfo=own) for month in (1, 7)]
        if stated is None:
            fits = self.reading["time_zone"] or abbreviation in map(datetime.tzname, seasons)
        else:
            fits = not self.reading["time_zone"] or any(
                each.utcoffset() == stated.utcoffset(each) for each in seasons
            )
        if not fits:
            raise ValueError(name)
        return stated or own

    def _survey(self, raw: IO[bytes], most_rows: int | None) -> None:
        headers = self.table.headers
        unsettled = {place for place, header in enumerate(headers) if header not in self.plan.targets}
        rows = islice(self.margins.records(self.job.refuse), most_rows)
        while chunk := list(islice(rows, min(CHUNK_ROWS, CHUNK_CELLS // len(headers)))):
            lines, its_rows = zip(*chunk, strict=True)
            columns = list(zip(*its_rows, strict=True))
            if not self.row_count:
                self._heed_headers()
            for place in sorted(unsettled):
                if example := next(filter(trimmed, columns[place]), None):
                    unsettled.remove(place)
                    cause = _("This column, which holds “%(text)s”, is not recognised. Map it, or ignore it.")
                    self.job.refuse(None, headers[place], cause % quoted(example))
            if any(problem.row is None for problem in self.job.problems):
                return  # Under a wrong mapping, faults in cells would only bury the cause.
            cells = [feed.cells(columns) for feed in self._from_file()]
            for feed, its_cells in zip(self._from_file(), cells, strict=True):
                if feed.notation:
                    feed.notation.survey(its_cells)
            _spool((lines, cells), raw)
            self.row_count += len(lines)
            self.progress("survey", self.row_count, 0)

    def _from_file(self) -> list[Feed]:
        return [feed for feed in (*self.fixed, *self.further) if feed.places]

    def _settle(self) -> None:
        """Let the other columns settle what a column's own values leave open."""
        notations = [feed.notation for feed in (*self.fixed, *self.further)]
        numbers = [each for each in notations if isinstance(each, Numbers)]
        marks = set().union(*(each.marks for each in numbers))
        for each in numbers:
            # Where the comma is the decimal mark, it is not what stands between cells.
            each.settle(marks or ({"."} if self.table.source.delimiter == "," else set()))
        dates = [each for each in notations if isinstance(each, Dates)]
        for column in dates:
            column.settle(ORDERS.intersection(*(each.possible for each in dates)))

    def _convert(self, raw: IO[bytes]) -> None:
        self.constant_values = {}
        for feed in self.fixed:
            if not feed.places:
                self.constant_values[feed.column.name] = self._constant(feed)
        done = 0
        for lines, cells in _unspooled(raw):
            faults: list[tuple[int, str, str]] = []
            columns = [
                _read_column(feed, lines, its_cells, faults)
                for feed, its_cells in zip(self._from_file(), cells, strict=True)
            ]
            for fault in sorted(faults, key=lambda fault: fault[0]):
                self.job.refuse(*fault)
            pickle.dump((lines, columns), self.clean)
            done += len(lines)
            self.progress("read", done, self.row_count)

    def _gather_units(self) -> None:
        for feed in self._from_file():
            if isinstance(feed.notation, Numbers):
                stated = [self.margins.units.get(feed.header), *sorted(feed.notation.units)]
                self.job.units[feed.column.name] = list(filter(None, stated))

    def _constant(self, feed: Feed) -> Any:
        # Whoever typed it need not write as the file does.
        if isinstance(feed.notation, Numbers):
            feed.notation.settle({"."})
        elif feed.notation:
            feed.notation.survey([feed.constant])
            feed.notation.settle(ORDERS)
        try:
            return feed.read(feed.constant)
        except Unreadable as fault:
            self.job.refuse(None, feed.header, fault)
            return None


def _read_column(
    feed: Feed, lines: Sequence[int], cells: Sequence[Cell], faults: list[tuple[int, str, str]]
) -> list[Any]:
    causes = {}

    def read_each(distinct: set[Cell]) -> dict[Cell, Any]:
        values = dict.fromkeys(distinct)
        for cell in distinct:
            try:
                values[cell] = feed.read(cell)
            except Unreadable as fault:
                causes[cell] = str(fault)
        return values

    column = feed.read_all(cells, read_each)
    if causes:
        faults += [
            (line, feed.header, causes[c]) for line, c in zip(lines, cells, strict=True) if c in causes
        ]
    return column


def _spool(chunk: Any, spool: IO[bytes]) -> None:
    pickler = pickle.Pickler(spool)
    pickler.fast = True  # Or it would note every cell, in case it comes again.
    pickler.dump(chunk)


def _unspooled(spool: IO[bytes]) -> Iterator[Any]:
    """Read back what this process has pickled into its own nameless file."""
    end = spool.seek(0, 2)
    spool.seek(0)
    while spool.tell() < end:
        yield pickle.load(spool)
