"""What must be learnt from a workbook's XML itself, since openpyxl would first hold all of it in memory."""

import io
import re
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from django.utils.translation import gettext as _

from frame.imports.reading.cells import Unreadable

MAX_WORKBOOK_MB = 500
"""Unpacked, as a small file can unpack to any size."""
MAX_TAGS_IN_ROW = 150_000
"""Excel's widest row has 16,384 cells, of a few tags each."""
BLOCK = 1 << 18
_ROW = re.compile(rb"<(?:\w{1,9}:)?row[\s>/]")
_SHEET = re.compile(rb"<(?:\w{1,9}:)?(?:worksheet|sheetData)[\s>]")
_MERGED = re.compile(rb"<(?:\w{1,9}:)?mergeCell ref=[\"']([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})[\"']")
_TO_BE_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)|calcOnSave=["'](?:0|false)""")
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(spreadsheetml|officeDocument|drawingml)/")


class Parts:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.merged: dict[str, set[str]] = {}
        """The merged areas, such as A2:A7, by the name of their sheet's part."""
        self.is_strict = self.awaits_calculation = False
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_MB << 20:
                cause = _("A workbook may unpack to at most %(limit)d MB. Save it as CSV.")
                raise Unreadable(cause % {"limit": MAX_WORKBOOK_MB})
            for name in archive.namelist():
                with archive.open(name) as xml:
                    start = xml.read(BLOCK)
                    self.is_strict |= bool(_STRICT.search(start[:4096]))
                    if name.endswith("workbook.xml"):
                        self.awaits_calculation = bool(_TO_BE_CALCULATED.search(start + xml.read(40 * BLOCK)))
                    elif _SHEET.search(start) or "worksheets/" in name:
                        self.merged[name] = set(_merged_areas(start, xml))

    def open(self) -> IO[bytes]:
        """Open the workbook. Strict Open XML differs from the usual kind by the names of its namespaces."""
        if not self.is_strict:
            return self.path.open("rb")
        usual = io.BytesIO()
        with (
            zipfile.ZipFile(self.path) as old,
            zipfile.ZipFile(usual, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
        ):
            for name in old.namelist():
                with old.open(name) as source, new.open(name, "w") as target:
                    target.write(
                        _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", source.read(BLOCK))
                    )
                    shutil.copyfileobj(source, target)
        return usual


def _merged_areas(block: bytes, xml: IO[bytes]) -> Iterator[str]:
    """Pass over a sheet once, and refuse a row that no spreadsheet could have written."""
    tags, end = 0, b""
    while block:
        areas = _MERGED.findall(end + block) if b"mergeCell" in end + block else []
        yield from map(bytes.decode, areas)
        tags = (0 if _ROW.search(block) else tags) + block.count(b"<") - len(areas)
        if tags > MAX_TAGS_IN_ROW:
            raise Unreadable(_("A row of this workbook has more cells than a sheet has columns."))
        end, block = block[-100:], xml.read(BLOCK)
