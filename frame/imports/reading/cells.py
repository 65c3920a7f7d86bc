"""What a cell of a file can hold, and what counts as no value."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from django.utils.translation import gettext as _


class Unreadable(ValueError):
    """A cell or a file that cannot be read without guessing. Its message gives the cause."""

    def __init__(self, cause: str, row: int | None = None) -> None:
        super().__init__(cause)
        self.row = row


class Stored(NamedTuple):
    """A number, or a date in ISO 8601, that a workbook holds as such, so that its spelling is not in doubt."""

    text: str
    shows: str = ""
    """Of a date: which of `ymd` its format shows."""
    unit: str = ""
    """What its format shows after it."""
    odd_format: str = ""
    """Its format, if that may change its meaning in a way that is not understood."""

    @property
    def is_date(self) -> bool:
        return bool(self.shows)

    def __str__(self) -> str:
        return self.text


Cell = str | Stored
Rows = Iterator[list[Cell]]
ReadEach = Callable[[set[Cell]], dict[Cell, Any]]
"""Reads cells one by one. One that is at fault is reported, and gives None."""

UNCALCULATED = "#UNCALCULATED!"
DASHES = "-–—−"
NO_VALUE = frozenset({"", "#n/a", "#nv", "#n/d"})
# In a column of text these may be a country or a name.
NO_MEASUREMENT = NO_VALUE | {"n/a", "na", "n.a.", "n.a", "null", "(null)", "<null>", "\\n"}
_SPREADSHEET_ERROR = re.compile(
    r"#(?:REF!|DIV/0!|VALUE!|NAME\?|NUM!|NULL!|SPILL!|WERT!|BEZUG!|CALC!|ZAHL!|VALEUR!|¡DIV/0!|##+)|Err:5\d\d"
)
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"|\'([=+@-].*|\d+)', re.DOTALL)
_SHORTENED = re.compile(r"\d[.,]\d+E\+\d\d")
_PADDING = " \t\r\n\xa0\u2009\u202f\u3000\u200b\u200e\u200f\ufeff"


def trimmed(cell: Cell) -> str:
    return str(cell).strip(_PADDING)


def content(cell: Cell, no_value: frozenset[str] = NO_MEASUREMENT) -> str | None:
    """Return a cell's text without outer spaces, or None if it says that there is no value."""
    text = trimmed(cell)
    if text.lower() in no_value or not text.strip(DASHES):
        return None
    if isinstance(cell, Stored) and cell.odd_format:
        cause = _(
            "This cell holds %(text)s, but its format %(format)s shows something else. Format it as a number."
        )
        raise Unreadable(cause % {"text": text, "format": cell.odd_format})
    if text == UNCALCULATED:
        raise Unreadable(_("This formula has no saved result. Open the workbook in Excel and save it."))
    if text[0] in "#E" and _SPREADSHEET_ERROR.fullmatch(text):
        raise Unreadable(_("“%(text)s” is a spreadsheet's error, not a value.") % {"text": text})
    if text[0] in "='" and (kept := _KEPT_AS_TEXT.fullmatch(text)):
        return kept[1] or kept[2]
    return text


def read_text(cell: Cell) -> str | None:
    text = content(cell, NO_VALUE)
    if text is None:
        return None
    if isinstance(cell, Stored):
        return text + cell.unit
    if _SHORTENED.fullmatch(text):
        raise Unreadable(
            _("“%(text)s” is a code that a spreadsheet has shortened. Format the column as text.")
            % {"text": text}
        )
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def quoted(cell: Cell) -> dict[str, str]:
    """Return the `text` of a message, cut to a length that a list of problems can show."""
    text = trimmed(cell)
    return {"text": text if len(text) <= 60 else f"{text[:60]}…"}
