"""A file's rows of cells, in each way that it might be meant: by each delimiter, or from each sheet."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import chardet
from django.conf import settings
from django.utils.translation import gettext as _

from apps.files.reading import workbooks
from apps.files.reading.cells import Rows, Unreadable

MAX_LINE_LENGTH = 1 << 20
DELIMITERS = ",;\t|"
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
SAMPLE_BYTES = 1 << 16


@dataclass(frozen=True)
class Source:
    rows: Callable[[], Rows]
    sheet: str = ""
    delimiter: str = ""
    encoding: str = ""
    accented: tuple[str, ...] = ()
    """Some words as the code page spells them. No file says which one it is in, so a person must look."""


def sources(path: Path, encoding: str = "") -> list[Source]:
    """Go by the content, as exports often carry the wrong ending."""
    with path.open("rb") as file:
        signature = file.read(4)
    if signature in (workbooks.XLSX, workbooks.XLS):
        return [Source(rows, name) for name, rows in workbooks.sheets(path, signature).items()]
    sample = _from_first_accent(path)
    candidates = [*UNICODE, settings.CODE_PAGE]
    name = (
        encoding
        or chardet.detect(sample, include_encodings=candidates, no_match_encoding="utf-8")["encoding"]
    )
    if not name:
        raise Unreadable(_("This is not a CSV, TSV or Excel file."))
    words = re.split(rf"[\s{DELIMITERS}]", sample.decode(name, "ignore")) if "utf" not in name.lower() else []
    accented = tuple(dict.fromkeys(word[:30] for word in words if not word.isascii()))[:8]
    return [Source(partial(_text_rows, path, name, each), "", each, name, accented) for each in DELIMITERS]


def _from_first_accent(path: Path) -> bytes:
    """Return a sample from where the file stops being plain ASCII, which may be its last row."""
    with path.open("rb") as file:
        while block := file.read(SAMPLE_BYTES):
            if b"\0" in block or not block.isascii():
                return block + file.read(SAMPLE_BYTES)
    return b""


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
