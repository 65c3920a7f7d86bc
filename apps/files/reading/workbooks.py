"""Excel's workbooks, read as a person sees them: with each number's zeros, and merged cells filled in."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from apps.files.reading.cells import UNCALCULATED, Cell, Rows, Stored, Unreadable
from apps.files.reading.units import is_unit

XLSX, XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
"""The bytes with which each begins."""
MAX_WORKBOOK_MB = 500
"""Unpacked, as a small file can unpack to any size."""
_MERGED = re.compile(rb"<(?:\w{1,9}:)?mergeCell ref=[\"']([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})[\"']")

Sheets = dict[str, Callable[[], Rows]]
Merge = tuple[int, int, int]
"""The first row, the row after the last, and the column, each counted from 0."""


def sheets(path: Path, signature: bytes) -> Sheets:
    with _refusing_damage():
        return _xlsx_sheets(path) if signature == XLSX else _xls_sheets(path)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:  # A damaged workbook raises whatever its parser happens to meet.
        cause = _("This workbook is damaged, protected or not Excel's. Save it as .xlsx or as CSV.")
        raise Unreadable(cause) from error


def _filled_down(rows: Rows, merges: Iterable[Merge]) -> Rows:
    """Give each row of a merged cell its value, which the file holds only in the first."""
    with _refusing_damage():
        starting = defaultdict(list)
        for first, end, place in merges:
            starting[first].append((end, place))
        held: list[tuple[int, int, Cell]] = []
        for index, row in enumerate(rows):
            held = [merged for merged in held if index < merged[0]]
            for _end, place, value in held if any(row) else ():
                row += [""] * (place + 1 - len(row))
                row[place] = value
            held += [(end, place, row[place]) for end, place in starting.pop(index, ()) if place < len(row)]
            yield row


def _xlsx_sheets(path: Path) -> Sheets:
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

    def merges(part: str) -> Iterator[Merge]:
        # openpyxl finds them only by holding the whole sheet in memory.
        found, text = set(), b""
        with zipfile.ZipFile(path) as archive, archive.open(part) as xml:
            while block := xml.read(1 << 20):
                text = text[-100:] + block
                found.update(_MERGED.findall(text))
        for area in found:
            left, top, _right, bottom = openpyxl.utils.range_boundaries(area.decode())
            yield top - 1, bottom, left - 1

    def rows(name: str, part: str) -> Rows:
        return _filled_down(_xlsx_rows(partial(cells, name)), merges(part))

    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, keep_links=False)
    return {sheet.title: partial(rows, sheet.title, sheet._worksheet_path) for sheet in book.worksheets}


def _xlsx_rows(cells: Callable[[bool], Iterator[Any]]) -> Rows:
    # A formula without a saved result reads as an empty cell, so the formulas are read too.
    results, results_read = cells(True), 0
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


def _xls_sheets(path: Path) -> Sheets:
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
        merges = ((top, end, left) for top, end, left, _right in sheet.merged_cells)
        return _filled_down((list(map(converted, row)) for row in sheet.get_rows()), merges)

    return {sheet.name: partial(rows, sheet) for sheet in book.sheets()}


def _workbook_cell(value: Any, number_format: str | None) -> Cell:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return Stored(_as_shown(value, number_format or ""), unit=_unit_shown(number_format or ""))
        case datetime() | date() | time() | timedelta():
            return Stored(str(value).removesuffix(" 00:00:00"), is_date=True)
    return str(value).replace("_x000D_", "\r").replace("\0", "")


@lru_cache(maxsize=256)
def _unit_shown(number_format: str) -> str:
    literals = re.findall(r'"([^"]*)"|\\(.)', number_format.split(";")[0])
    text = "".join(map("".join, literals)).strip()
    return text if is_unit(text) else ""


def _as_shown(number: float, number_format: str) -> str:
    """Write a workbook's number with the zeros that its format shows, and never with fewer digits than it has.

    The limit 95.0 and the batch 007 are stored as 95 and 7: only the format tells them apart.
    """
    pattern = re.sub(r'"[^"]*"|\[[^]]*]|[\\_*].', "", number_format).split(";")[0]
    figure = Decimal(f"{number:.15g}")  # Excel's own precision, which drops the noise of binary fractions.
    percent = "%" if "%" in pattern else ""
    if percent:
        figure = figure.scaleb(2)
    whole_zeros, _point, decimal_zeros = re.sub(r"[^0.]", "", pattern.upper().split("E+")[0]).partition(".")
    places = len(decimal_zeros) - (figure.adjusted() if "E+" in pattern.upper() else 0)
    whole, _point, decimals = f"{abs(figure):f}".partition(".")
    decimals = decimals.ljust(places, "0")
    return f"{'-' * (figure < 0)}{whole.zfill(len(whole_zeros))}{'.' * bool(decimals)}{decimals}{percent}"
