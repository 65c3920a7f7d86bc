"""Finding the table in a file: its sheet or delimiter, its header, and the rows below."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from django.utils.translation import gettext as _

from frame.imports.kinds import header_key
from frame.imports.reading.beginnings import Scales, beginnings, top_of
from frame.imports.reading.cells import DASHES, Cell, Unreadable, trimmed
from frame.imports.reading.headers import without_notation
from frame.imports.reading.sources import Source, sources

MAX_COLUMNS = 2000
MAX_ROWS = 10_000_000
HEADER_WITHIN = 50


@dataclass
class Table:
    source: Source
    top: list[list[Cell]]
    """The first rows of the file."""
    header_row: int
    recognised: int
    other_sheets: Collection[str] = ()

    def __post_init__(self) -> None:
        self.written = [" ".join(trimmed(cell).split()) for cell in self.top[self.header_row - 1]]
        self.width = max((place + 1 for place, header in enumerate(self.written) if header), default=0)

    @property
    def headers(self) -> list[str]:
        """Each column's header, with its letter if the header is empty or repeats an earlier one."""
        seen: Counter[str] = Counter()
        headers = []
        for place, header in enumerate(self.written[: self.width]):
            seen[header.casefold()] += 1
            is_own = header and seen[header.casefold()] == 1
            headers.append(header if is_own else f"{header} (column {letter_of(place)})".strip())
        return headers

    @property
    def title(self) -> list[str]:
        """The lines above the header."""
        return [" ".join(map(trimmed, row))[:1000] for row in self.top[: self.header_row - 1]]

    @property
    def unnamed(self) -> set[str]:
        return set(self.headers) - set(self.written)

    @property
    def fit(self) -> tuple[int, int, int]:
        """How well this delimiter explains the file."""
        alike = sum(len(row) == len(self.written) for row in self.top[self.header_row :])
        return self.recognised, (alike + 1) * (self.width > 1), self.width

    def rows(self) -> Iterator[tuple[int, list[Cell]]]:
        """Yield each row below the header that holds more than dashes, with its number."""
        header = self.top[self.header_row - 1]
        for line, row in islice(enumerate(self.source.rows(), 1), self.header_row, None):
            if line > MAX_ROWS:
                raise Unreadable(_("A file may have at most %(limit)d rows.") % {"limit": MAX_ROWS})
            if row != header and (
                (row and str(row[0])[:1].isalnum()) or any(trimmed(cell).strip(DASHES) for cell in row)
            ):
                yield line, row

    def fitted(
        self, line: int, row: list[Cell], refuse: Callable[[int, str, str], None]
    ) -> list[Cell] | None:
        """Return the row with as many cells as there are headers."""
        width = self.width
        if len(row) == width:
            return row
        if any(map(trimmed, row[width:])) or (len(row) < width and self.source.delimiter):
            # A lost or a stray delimiter moves the values after it into other columns.
            cause = _(
                "The row has %(cells)d cells, but the header has %(headers)d. Look for a missing header, "
                "a lost or stray delimiter, or a file that was cut short."
            )
            refuse(line, "", cause % {"cells": len(row), "headers": width})
            return None
        return row[:width] + [""] * (width - len(row))

    def notes(self) -> list[str]:
        """Say how the file was read, and what of it was not."""
        names = {",": _("commas"), ";": _("semicolons"), "\t": _("tabs"), "|": _("bars")}
        if self.source.sheet:
            notes = [_("Read the sheet “%(sheet)s”.") % {"sheet": self.source.sheet}]
        else:
            how = {"encoding": self.source.encoding, "marks": names[self.source.delimiter]}
            notes = [_("Read as %(encoding)s text with %(marks)s between cells.") % how]
        if self.other_sheets:
            notes.append(_("Sheets not read: %(sheets)s.") % {"sheets": ", ".join(self.other_sheets)})
        if self.header_row > 1:
            notes.append(
                _("The header is row %(row)d. No values above it were read.") % {"row": self.header_row}
            )
        return notes


def letter_of(place: int) -> str:
    return (letter_of(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def find_table(
    path: Path,
    known: Collection[str],
    *,
    encoding: str = "",
    sheet: str = "",
    header_row: int | None = None,
    is_preview: bool = False,
) -> Table:
    """Return the table whose header has most of the `known` header keys."""
    count, scales = (header_row or 0) + HEADER_WITHIN, Scales()
    candidates = beginnings(path, encoding, count) if is_preview else sources(path, encoding)
    if sheet:
        candidates = [source for source in candidates if source.sheet.casefold() == sheet.casefold()]
        if not candidates:
            raise Unreadable(_("The file has no sheet “%(sheet)s”.") % {"sheet": sheet})
    tables, faults = [], []
    for source in candidates:
        top, fault = top_of(source, count, scales)
        if fault:  # Under the wrong delimiter quotes look misplaced. The right one meets it again.
            faults.append(fault)
        if table := _with_header(source, top, known, header_row):
            tables.append(table)
    if not tables:
        raise faults[0] if faults else Unreadable(_("The file is empty: no header was found."))
    table = _only_sheet(tables) if tables[0].source.sheet else max(tables, key=lambda table: table.fit)
    if table.width > MAX_COLUMNS:
        raise Unreadable(_("A file may have at most %(limit)d columns.") % {"limit": MAX_COLUMNS})
    return table


def _with_header(
    source: Source, top: list[list[Cell]], known: Collection[str], header_row: int | None
) -> Table | None:
    filled = [list(filter(None, map(trimmed, row[: MAX_COLUMNS + 1]))) for row in top]
    widest = max(map(len, filled), default=0)
    if not widest or (header_row and not any(filled[header_row - 1 : header_row])):
        return None

    def likeness(index: int) -> tuple[int, bool]:
        is_wide = 2 * len(filled[index]) > widest
        recognised = len(
            {
                key
                for cell in filled[index]
                for key in (header_key(cell), header_key(without_notation(cell[:200])))
                if key in known
            }
        )
        # One known word in a short row is a title, such as "Product: PARA-500".
        return recognised if is_wide or recognised > 1 else 0, is_wide

    if header_row:
        index = header_row - 1
    else:
        # Of two tables, one below the other, the first must not pass for a title.
        best = set(filled[max(range(len(top)), key=likeness)])
        index = next(place for place, row in enumerate(filled) if 2 * len(best.intersection(row)) > len(best))
    return Table(source, top, index + 1, likeness(index)[0])


def _only_sheet(tables: list[Table]) -> Table:
    most = max(table.recognised for table in tables)
    likely = [table for table in tables if 2 * table.recognised >= most]
    if len(likely) > 1:
        names = ", ".join(table.source.sheet for table in likely)
        raise Unreadable(
            _("Several sheets may hold the data: %(sheets)s. Set the sheet.") % {"sheets": names}
        )
    likely[0].other_sheets = [table.source.sheet for table in tables if table is not likely[0]]
    return likely[0]
