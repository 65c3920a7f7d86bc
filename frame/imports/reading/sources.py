"""A file's rows of cells, in each way that it might be meant: by each delimiter, or from each sheet."""

import codecs
import csv
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from frame.imports.reading import workbooks
from frame.imports.reading.cells import Rows, Unreadable

MAX_LINE_LENGTH = 1 << 20
DELIMITERS = ",;\t|"
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8[:2]: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
"""A file that begins with one states its own encoding."""


@dataclass(frozen=True)
class Source:
    rows: Callable[[], Rows]
    sheet: str = ""
    delimiter: str = ""
    encoding: str = ""
    counts_from_1904: bool = False


def _signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def is_workbook(path: Path) -> bool:
    return _signature(path) in (workbooks.XLSX, workbooks.XLS)


def sources(path: Path, encoding: str = "") -> list[Source]:
    """Go by the content, as exports often carry the wrong ending."""
    signature = _signature(path)
    if is_workbook(path):
        sheets, from_1904 = workbooks.sheets(path, signature)
        return [Source(rows, name, counts_from_1904=from_1904) for name, rows in sheets.items()]
    name = _BYTE_ORDER_MARKS.get(signature[:2]) or encoding or settings.CODE_PAGE or "utf-8"
    return [Source(partial(_text_rows, path, name, each), "", each, name) for each in DELIMITERS]


def _text_rows(path: Path, encoding: str, delimiter: str) -> Rows:
    count, awaits_accent = 0, not encoding.lower().startswith("utf")

    def checked(line: str) -> str:
        nonlocal awaits_accent
        if awaits_accent and not line.isascii():
            awaits_accent = False
            _refuse_utf_8(line.encode(encoding), encoding, count + 1)
        if "\0" in line:
            raise Unreadable(
                _("This is not a CSV, TSV or Excel file, or is damaged here, or needs the encoding UTF-16."),
                count + 1,
            )
        if len(line) >= MAX_LINE_LENGTH:
            raise Unreadable(_("A line may have at most a million characters."), count + 1)
        return line.removeprefix("\ufeff").removesuffix("\x1a")

    def lines_of(block: str) -> Iterator[str]:
        """Most blocks hold nothing that `checked` looks for."""
        is_plain = block.isascii() or not (awaits_accent or "\ufeff" in block)
        is_plain = is_plain and len(block) < MAX_LINE_LENGTH and "\0" not in block and "\x1a" not in block
        lines = io.StringIO(block, newline="")
        return lines if is_plain else map(checked, lines)

    try:
        with path.open(encoding=encoding, newline="") as file:
            blocks = iter(lambda: file.read(io.DEFAULT_BUFFER_SIZE) + file.readline(MAX_LINE_LENGTH), "")
            lines = chain.from_iterable(map(lines_of, blocks))
            for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
                count += 1
                yield row  # type: ignore[misc]
    except UnicodeError:
        raise Unreadable(
            _(
                "This is not a CSV, TSV or Excel file in the encoding %(name)s. Set its encoding, such as cp1252 "
                "for Western Europe, or save it as “CSV UTF-8”."
            )
            % {"name": encoding}
        ) from None
    except csv.Error as error:
        raise Unreadable(
            _("A quotation mark is out of place, or a cell is too long (%(error)s).") % {"error": error},
            count + 1,
        ) from None


def _refuse_utf_8(line: bytes, encoding: str, row: int) -> None:
    """A code page takes almost any bytes, so it would make `Âµ` of UTF-8's `µ` without complaint."""
    if line.decode(errors="replace").encode() == line:
        cause = _(
            "This is UTF-8, which %(name)s would garble. Set the encoding utf-8, or save it as “CSV UTF-8”."
        )
        raise Unreadable(cause % {"name": encoding}, row)
