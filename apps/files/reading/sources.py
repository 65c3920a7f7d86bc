"""A file's rows of cells, in each way that it might be meant: by each delimiter, or from each sheet."""

import csv
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
from django.utils.translation import gettext as _

from apps.files.reading.cells import UNCALCULATED, Cell, Stored, Unreadable
from apps.files.reading.numbers import as_shown

MAX_LINE_LENGTH = 1 << 20
MAX_WORKBOOK_MB = 500
"""Unpacked, as a small file can unpack to any size."""
DELIMITERS = ",;\t|"
LIKELY_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]

Rows = Iterator[list[Cell]]


@dataclass(frozen=True)
class Source:
    rows: Callable[[], Rows]
    sheet: str = ""
    delimiter: str = ""
    encoding: str = ""


def sources(path: Path, encoding: str = "") -> list[Source]:
    """Go by the content, as exports often carry the wrong ending."""
    with path.open("rb") as file:
        signature = file.read(4)
    if signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        try:
            return _xlsx_sheets(path) if signature.startswith(b"PK") else _xls_sheets(path)
        except Unreadable:
            raise
        except Exception as error:  # A damaged workbook raises whatever its parser happens to meet.
            raise _not_a_workbook() from error
    encoding = encoding or _encoding_of(path)
    return [Source(partial(_text_rows, path, encoding, each), "", each, encoding) for each in DELIMITERS]


def _encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(1 << 16) + file.readline(MAX_LINE_LENGTH), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    encoding = chardet.detect(sample, max_bytes=1 << 21, include_encodings=LIKELY_ENCODINGS)["encoding"]
    if encoding is None:
        raise Unreadable(_("This is not a CSV, TSV or Excel file."))
    return encoding


def _text_rows(path: Path, encoding: str, delimiter: str) -> Rows:
    count = 0

    def checked(line: str) -> str:
        if "\0" in line:
            raise Unreadable(_("This is not a CSV, TSV or Excel file, or it is damaged here."), count + 1)
        if len(line) >= MAX_LINE_LENGTH:
            raise Unreadable(_("A line may have at most a million characters."), count + 1)
        return line.removeprefix("\ufeff").removesuffix("\x1a")

    try:
        with path.open(encoding=encoding, newline="") as file:
            lines = map(checked, iter(partial(file.readline, MAX_LINE_LENGTH), ""))
            for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
                count += 1
                yield row  # type: ignore[misc]
    except UnicodeError:
        raise Unreadable(
            _("The file is not all in the encoding %(name)s. Set the encoding, or save it as UTF-8.")
            % {"name": encoding}
        ) from None
    except csv.Error as error:
        raise Unreadable(
            _("A quotation mark is out of place, or a cell is too long (%(error)s).") % {"error": error},
            count + 1,
        ) from None


def _not_a_workbook() -> Unreadable:
    return Unreadable(_("This workbook is damaged, protected or not Excel's. Save it as .xlsx or as CSV."))


def _xlsx_sheets(path: Path) -> list[Source]:
    import openpyxl  # Slow to import, and a web process seldom needs it.

    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_MB << 20:
            raise Unreadable(
                _("A workbook may unpack to at most %(limit)d MB. Save it as CSV.")
                % {"limit": MAX_WORKBOOK_MB}
            )

    def cells(name: str, results: bool) -> Iterator[Any]:
        with path.open("rb") as file:
            sheet = openpyxl.load_workbook(file, read_only=True, data_only=results, keep_links=False)[name]
            sheet.reset_dimensions()  # Some programs state a smaller size than they write.
            yield from sheet.rows

    with path.open("rb") as file:
        sheets = openpyxl.load_workbook(file, read_only=True, keep_links=False).worksheets
    return [Source(partial(_xlsx_rows, partial(cells, sheet.title)), sheet.title) for sheet in sheets]


def _xlsx_rows(cells: Callable[[bool], Iterator[Any]]) -> Rows:
    # A formula without a saved result reads as an empty cell, so the formulas are read too.
    results, results_read = cells(True), 0
    try:
        for index, row in enumerate(cells(False)):
            formulas = {place for place, cell in enumerate(row) if cell.data_type == "f"}
            if formulas:
                row, results_read = next(islice(results, index - results_read, None)), index + 1
            yield [
                UNCALCULATED
                if place in formulas and cell.value is None and cell.data_type == "n"
                else _workbook_cell(cell.value, cell.number_format)
                for place, cell in enumerate(row)
            ]
    except Exception as error:
        raise _not_a_workbook() from error


def _xls_sheets(path: Path) -> list[Source]:
    import xlrd

    book = xlrd.open_workbook(path, formatting_info=True, ragged_rows=True, use_mmap=False)

    def converted(cell: Any) -> Cell:
        value = cell.value
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code[value])
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            value = bool(value)
        elif cell.ctype == xlrd.XL_CELL_DATE and 0 <= value < 1e6:
            moment = xlrd.xldate_as_datetime(value, book.datemode)
            value = moment if value >= 1 else moment.time()
        return _workbook_cell(value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str)

    def rows(sheet: Any) -> Rows:
        return (list(map(converted, row)) for row in sheet.get_rows())

    return [Source(partial(rows, sheet), sheet.name) for sheet in book.sheets()]


def _workbook_cell(value: Any, number_format: str | None) -> Cell:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return Stored(as_shown(value, number_format or ""))
        case datetime() | date() | time() | timedelta():
            return Stored(str(value).removesuffix(" 00:00:00"), is_date=True)
    return str(value).replace("_x000D_", "\r").replace("\0", "")
