"""Excel's workbooks, read as a person sees them: with each number's zeros, and merged cells filled in."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import time
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from frame.imports.reading.cells import UNCALCULATED, Cell, Rows, Unreadable
from frame.imports.reading.number_formats import as_shown
from frame.imports.reading.xlsx_parts import Parts

XLSX, XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
"""The bytes with which each begins."""
_ZEROS = (0, None, time())

Sheets = dict[str, Callable[[], Rows]]
Merge = tuple[int, int, int]
"""The first row, the row after the last, and the column, each counted from 0."""


def sheets(path: Path, signature: bytes) -> tuple[Sheets, bool]:
    """Return the sheets, and whether the workbook counts its days from 1904."""
    with _refusing_damage():
        return _xlsx_sheets(path) if signature == XLSX else _xls_sheets(path)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (Unreadable, MemoryError):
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


def _xlsx_sheets(path: Path) -> tuple[Sheets, bool]:
    import openpyxl  # Slow to import, and a web process seldom needs it.

    parts = Parts(path)

    def cells(name: str, results: bool) -> Iterator[Any]:
        with parts.open() as file:
            sheet = openpyxl.load_workbook(file, read_only=True, data_only=results, keep_links=False)[name]
            sheet.reset_dimensions()  # Some programs state a smaller size than they write.
            yield from sheet.rows

    def rows(name: str, part: str) -> Rows:
        areas = map(openpyxl.utils.range_boundaries, parts.merged.get(part, ()))
        merges = ((top - 1, bottom, left - 1) for left, top, _right, bottom in areas)
        return _filled_down(_xlsx_rows(partial(cells, name), parts.awaits_calculation), merges)

    with parts.open() as file:
        book = openpyxl.load_workbook(file, read_only=True, keep_links=False)
    found: Sheets = {each.title: partial(rows, each.title, each._worksheet_path) for each in book.worksheets}
    return found, book.epoch.year == 1904


def _xlsx_rows(cells: Callable[[bool], Iterator[Any]], awaits_calculation: bool) -> Rows:
    """A program that cannot calculate leaves a formula's result empty, or writes 0 and asks Excel to do it."""

    def is_unsaved(cell: Any) -> bool:
        return (cell.value is None and cell.data_type == "n") or (awaits_calculation and cell.value in _ZEROS)

    results, results_read = cells(True), 0
    for index, row in enumerate(cells(False)):
        formulas = {place for place, cell in enumerate(row) if cell.data_type == "f"}
        if formulas:
            row, results_read = next(islice(results, index - results_read, None)), index + 1
        yield [
            UNCALCULATED
            if place in formulas and is_unsaved(cell)
            else as_shown(cell.value, cell.number_format)
            for place, cell in enumerate(row)
        ]


def _xls_sheets(path: Path) -> tuple[Sheets, bool]:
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
        return as_shown(value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str)

    def rows(sheet: Any) -> Rows:
        merges = ((top, end, left) for top, end, left, _right in sheet.merged_cells)
        return _filled_down((list(map(converted, row)) for row in sheet.get_rows()), merges)

    return {sheet.name: partial(rows, sheet) for sheet in book.sheets()}, book.datemode == 1
