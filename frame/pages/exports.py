"""A list as a CSV or Excel file, in memory that does not grow with its length."""

import csv
import io
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat, zip_longest
from operator import is_
from typing import Any

from django.http import FileResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from xlsxwriter import Workbook

from frame.records.display import plain

Rows = Iterable[Sequence[Any]]
EXCEL_ROWS = 1_048_576
EXCEL_CELL = 32_767
"""Excel counts in UTF-16, where an emoji is two characters."""
_FORMULA = re.compile(r"\s*[=+@]|\s*-(?!\d+(\.\d+)?([eE][-+]?\d+)?\Z)|[\t\r]")


def export(name: str, file_type: str, headings: Sequence[str], rows: Rows) -> HttpResponseBase:
    if file_type == "xlsx":
        return FileResponse(_workbook(headings, rows), as_attachment=True, filename=f"{name}.xlsx")
    return StreamingHttpResponse(
        csv_pieces(headings, rows),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, f"{name}.csv")},
    )


def csv_pieces(headings: Sequence[str], rows: Rows) -> Iterator[bytes]:
    yield b"\xef\xbb\xbf"  # Without the mark, Excel reads UTF-8 as the local code page.
    remaining, batch = iter(rows), [headings]
    while batch:
        lines = csv.writer(text := io.TextIOWrapper(piece := io.BytesIO(), "utf-8", newline=""))
        lines.writerows(zip(*map(_as_column, zip_longest(*batch)), strict=True))
        text.flush()
        yield piece.getvalue()
        batch = list(islice(remaining, 200))


def _as_column(values: Sequence[Any]) -> Iterable[Any]:
    """Most values recur as the same object, and are put into words once."""
    if all(map(is_, values, repeat(values[0]))):
        return [_as_csv(values[0])] * len(values)
    keys = list(map(id, values))
    cells = {key: _as_csv(value) for key, value in dict(zip(keys, values, strict=True)).items()}
    return map(cells.__getitem__, keys)


def _as_csv(value: Any) -> Any:
    cell = _cell(value)
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _cell(value: Any) -> str | float:
    return value if type(value) in (str, int, float) else plain(value)


def _lines(row: Sequence[Any]) -> Iterator[Sequence[str | float]]:
    """Yield the row. A text that is too long for a cell goes on beneath it, in rows marked at their end."""
    cells = [_cell(value) for value in row]
    if not any(map(_is_too_long, cells)):
        yield cells
        return
    lines = zip_longest(*map(_pieces, cells), fillvalue="")
    yield next(lines)
    yield from ([*line, _("(continued)")] for line in lines)


def _is_too_long(cell: str | float) -> bool:
    return isinstance(cell, str) and len(cell.encode("utf-16-le")) // 2 > EXCEL_CELL


def _pieces(cell: Any) -> list[Any]:
    size = EXCEL_CELL // 2
    return (
        [cell[start : start + size] for start in range(0, len(cell), size)] if _is_too_long(cell) else [cell]
    )


def _workbook(headings: Sequence[str], rows: Rows) -> Any:
    file = tempfile.TemporaryFile()  # noqa: SIM115 - The response closes it.
    with Workbook(file, {"constant_memory": True, "nan_inf_to_errors": True, "use_zip64": True}) as workbook:
        bold = workbook.add_format({"bold": True})

        def new_sheet() -> Any:
            sheet = workbook.add_worksheet()
            sheet.set_column(0, len(headings), 22)
            sheet.freeze_panes(1, 0)
            for column, heading in enumerate(headings):
                sheet.write_string(0, column, heading, bold)
            return sheet

        sheet, line = new_sheet(), 0
        for cells in chain.from_iterable(map(_lines, rows)):
            line += 1
            if line == EXCEL_ROWS:
                sheet, line = new_sheet(), 1
            for column, cell in enumerate(cells):
                if isinstance(cell, str):
                    # In this mode the library would take `<r>…</r>` for its own markup.
                    is_like_markup = cell.startswith("<r>") and cell.endswith("</r>")
                    sheet.write_string(line, column, cell + " " if is_like_markup else cell)
                else:
                    sheet.write_number(line, column, cell)
    file.seek(0)
    return file
