"""A file's rows of cells, in each way that it might be meant: by each delimiter, or from each sheet."""

import codecs
import csv
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from frame.imports.reading import workbooks
from frame.imports.reading.cells import Rows, Unreadable

MAX_LINE_LENGTH = 1 << 20
DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class Source:
    rows: Callable[[], Rows]
    sheet: str = ""
    delimiter: str = ""
    encoding: str = ""
    counts_from_1904: bool = False


def sources(path: Path, encoding: str = "") -> list[Source]:
    """Go by the content, as exports often carry the wrong ending."""
    with path.open("rb") as file:
        signature = file.read(4)
    if signature in (workbooks.XLSX, workbooks.XLS):
        sheets, from_1904 = workbooks.sheets(path, signature)
        return [Source(rows, name, counts_from_1904=from_1904) for name, rows in sheets.items()]
    name = _unicode_or(encoding or settings.CODE_PAGE, path, signature)
    return [Source(partial(_text_rows, path, name, each), "", each, name) for each in DELIMITERS]


def _unicode_or(stated: str, path: Path, signature: bytes) -> str:
    """A stated code page is for the files that are not Unicode. Nothing is assumed where none is stated."""
    if signature.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if not stated or stated.startswith("utf"):
        return stated or "utf-8"
    try:
        with path.open(encoding="utf-8") as file:
            while file.read(1 << 20):
                pass
    except UnicodeError:
        return stated
    return "utf-8"


def _text_rows(path: Path, encoding: str, delimiter: str) -> Rows:
    count = 0

    def checked(line: str) -> str:
        if "\0" in line:
            raise Unreadable(
                _("This is not a CSV, TSV or Excel file, or is damaged here, or needs the encoding UTF-16."),
                count + 1,
            )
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
