"""Runs typst and pypdf. Call these through `apart`, which is why nothing here imports Django."""

import io
from functools import cache
from importlib.resources import files
from typing import Any

import typst

FONT_PACKAGES = (
    "fontpkg_noto_sans",
    "fontpkg_noto_sans_arabic",
    "fontpkg_noto_sans_thai",
    "noto_cjk_sans_otc",
)


class Unprintable(Exception):
    """Typst refused the document, or pypdf could not read one."""


@cache
def _fonts(with_the_machines: bool) -> typst.Fonts:
    return typst.Fonts(with_the_machines, font_paths=[str(files(package)) for package in FONT_PACKAGES])


def typeset(source: Any, content: str, timestamp: int, with_machine_fonts: bool = True) -> bytes:
    try:
        return typst.compile(
            source,
            font_paths=_fonts(with_machine_fonts),
            sys_inputs={"content": content},
            pdf_standards=["a-2b"],
            timestamp=timestamp,
        )
    except typst.TypstError as error:
        raise Unprintable(str(error)) from None


def objects_to_stamp(pdf: bytes, most_pages: int) -> int:
    """Return how many objects the PDF says that it has, or 0 if `with_strip` will refuse it at once."""
    from pypdf import PdfReader

    try:
        reader: Any = PdfReader(io.BytesIO(pdf))
        return int(reader.trailer["/Size"]) if len(reader.pages) <= most_pages else 0
    except Exception:
        return 0


def with_strip(pdf: bytes, source: bytes, content: str, most_pages: int) -> bytes | None:
    """Add the typeset `source` below each page. Return None if there are no pages, or too many."""
    from pypdf import PdfReader, PdfWriter  # Slow to import, and seldom needed.

    from frame.printing.strips import add_below_each_page

    typeset_strip = typst.compile(source, font_paths=_fonts(True), sys_inputs={"content": content})
    strip = PdfReader(io.BytesIO(typeset_strip)).pages[0]
    try:
        reader = PdfReader(io.BytesIO(pdf))
        if not 0 < len(reader.pages) <= most_pages:
            return None
        add_below_each_page(writer := PdfWriter(clone_from=reader), strip)
        writer.write(written := io.BytesIO())
    except MemoryError:
        raise
    except Exception as error:  # On a damaged file pypdf raises built-in errors as well as its own.
        raise Unprintable(str(error)) from None
    return written.getvalue()
