"""Numbers as people write them. A column's own values settle what its points and commas mean."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from frame.imports.reading.cells import Cell, ReadEach, Stored, Unreadable, content, quoted
from frame.notation.quantities import SPACERS, Quantity, split_quantity
from frame.notation.units import is_unit

OTHER_MARK = {".": ",", ",": "."}
_PLAIN = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
_IN_DOUBT = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_UNGROUPED = re.compile(r"\d*(?:([.,])\d*)?")
_GROUPED = re.compile(rf"[1-9]\d{{0,2}}([.,{SPACERS}])\d{{3}}(?:\1\d{{3}})*(?:(?!\1)([.,])\d+)?")
_BEYOND_DOUBT = re.compile(r"-?[0-9]{1,15}(?:([.,])(?:[0-9]{1,2}|[0-9]{4,15}))?")
_NARROW = str.maketrans("０１２３４５６７８９．，－＜＞％", "0123456789.,-<>%")
_UNIT_START = re.compile(r"$|[%°‰(/]|[^\W\d]")
NO_READING = frozenset(
    {
        *(
            "nan",
            "bad",
            "badinput",
            "baddata",
            "badquality",
            "badtotal",
            "nodata",
            "novalue",
            "noresult",
            "nosample",
        ),
        *(
            "iotimeout",
            "timeout",
            "commfail",
            "calcfailed",
            "calcoff",
            "scanoff",
            "shutdown",
            "intfshut",
            "arcoffline",
        ),
        *(
            "ptcreated",
            "configure",
            "notconnect",
            "notconnected",
            "offline",
            "outofserv",
            "invaliddata",
            "missing",
        ),
    }
)
"""What historians and loggers write where they have no reading, without case, spaces and punctuation."""


@dataclass
class Numbers:
    """Reads one column: `survey` all of it, `settle`, then read its cells."""

    chosen: str = ""
    """The decimal mark that a person has named."""
    marks: set[str] = field(default_factory=set)
    """What the column uses as a decimal mark beyond doubt."""
    separators: set[str] = field(default_factory=set)
    """What it uses between thousands beyond doubt, as in 1,234.5 or 1,234,567."""
    mark: str = ""
    units: set[str] = field(default_factory=set)
    """The units that stood after the plain numbers that were read."""
    states: set[str] = field(default_factory=set)
    """The words of `NO_READING` that were met."""

    def survey(self, cells: Sequence[Cell]) -> None:
        # A plain number with a mark that is known already tells nothing new.
        for cell in _not_plain(cells, "".join(sorted({*self.marks, *self.chosen}))):
            if isinstance(cell, Stored) or ("," not in cell and ("." in self.marks or "." not in cell)):
                continue
            if plain := _BEYOND_DOUBT.fullmatch(cell):
                self.marks.add(plain[1])
                continue
            value = _quantity(cell.strip())
            if not value or (_IN_DOUBT.fullmatch(value.digits) and not value.power):
                continue
            if ungrouped := _UNGROUPED.fullmatch(value.digits):
                self.marks.update(ungrouped[1] or "")
            elif grouped := _GROUPED.fullmatch(value.digits):
                self.separators.add(grouped[1])
                self.marks.update(grouped[2] or "")

    def settle(self, marks_of_file: set[str]) -> None:
        marks = self.marks or marks_of_file
        self.mark = self.chosen or (next(iter(marks)) if len(marks) == 1 else "")

    def as_written(self, cell: Cell) -> str | None:
        """Return a value with every digit that was written and a decimal point. Words pass unchanged."""
        if isinstance(cell, str) and self._is_plain(cell):
            return cell.replace(",", ".")
        text = content(cell)
        if text is None or isinstance(cell, Stored):
            _refuse_date(cell)
            unit = cell.unit.strip() if isinstance(cell, Stored) else ""
            return f"{text}{' ' * (unit != '%')}{unit}" if unit else text
        if not (value := _quantity(narrow := text.translate(_NARROW))):
            return re.sub(r"(?<=[(<= ]0),(?=\d)", ".", text)  # As in “<LOQ (0,05)”.
        text = narrow if re.search("[０-９]", text) else text
        if (start := value.place[0]) < 0:
            return text
        before = re.sub(r"(?<=[<>≤≥=])\s+|\+", "", re.sub("[−–]", "-", text[:start]))
        return f"{before}{self._digits(value, text)}{text[value.place[1] :]}"

    def number(self, cell: Cell) -> float | None:
        if isinstance(cell, str) and (self._is_plain(cell) or (self.mark == "." and _PLAIN.fullmatch(cell))):
            return float(cell.replace(",", "."))
        text = self.as_written(cell)
        if text is None:
            return None
        if re.sub(r"\W", "", text.lower()) in NO_READING:
            self.states.add(text)
            return None
        value = _quantity(text)
        if not value or value.sign or value.number is None or (value.unit and not is_unit(value.unit)):
            cause = _("“%(text)s” is not a plain number. If it stands for one, or for none, translate it.")
            raise Unreadable(cause % quoted(text))
        if not math.isfinite(number := float(value.number)):
            raise Unreadable(_("“%(text)s” is too large.") % quoted(cell))
        self.units.update(filter(None, [value.unit]))
        return number

    def numbers(self, cells: Sequence[Cell], read: ReadEach) -> list[Any]:
        """Read at once the cells that hold only digits and the column's decimal mark. `read` takes the others."""
        others = read(_not_plain(cells, self.mark))
        if not others:
            return list(map(float, " ".join(cells).replace(",", ".").split()))  # type: ignore[arg-type]
        return [others[cell] if cell in others else float(str(cell).replace(",", ".")) for cell in cells]

    def integer(self, cell: Cell) -> int | None:
        number = self.number(cell)
        if number is not None and (not number.is_integer() or abs(number) >= 1e15):
            raise Unreadable(_("“%(text)s” is not a whole number of at most 15 digits.") % quoted(cell))
        return None if number is None else int(number)

    def _is_plain(self, text: str) -> bool:
        plain = _BEYOND_DOUBT.fullmatch(text)
        return bool(plain and (not self.chosen or plain[1] in (None, self.chosen)))

    def _digits(self, value: Quantity, text: str) -> str:
        digits, shown = value.digits, quoted(text)
        if (in_doubt := _IN_DOUBT.fullmatch(digits)) and not value.power:
            if in_doubt[1] == self.mark:
                return digits.replace(",", ".")
            if self._groups_with(in_doubt[1]):
                return digits.replace(in_doubt[1], "")
            readings = {"small": digits.replace(",", "."), "large": digits.replace(in_doubt[1], "")}
            raise Unreadable(
                _("“%(text)s” may be %(small)s or %(large)s. Set the decimal mark.") % (shown | readings)
            )
        if ungrouped := _UNGROUPED.fullmatch(digits):
            mark = ungrouped[1]
        elif (grouped := _GROUPED.fullmatch(digits)) and (grouped[2] or self._may_repeat(grouped[1])):
            digits, mark = digits.replace(grouped[1], ""), grouped[2]
        else:
            raise Unreadable(
                _("“%(text)s” is not a number. A spreadsheet may have moved its decimal mark.") % shown
            )
        if mark and self.chosen and mark != self.chosen:
            raise Unreadable(_("“%(text)s” does not have the decimal mark that was set.") % shown)
        return digits.replace(",", ".")

    def _groups_with(self, separator: str) -> bool:
        # A stray 1,234 among 0.5 and 0.7 is as likely a slip of the hand, so the decimal mark alone is no proof.
        return self.mark == OTHER_MARK[separator] and (bool(self.chosen) or separator in self.separators)

    def _may_repeat(self, separator: str) -> bool:
        # 1.412.698.315 is what a European spreadsheet makes of 1.412698315, so points never may.
        return separator in SPACERS or (separator == "," and self._groups_with(","))


def _not_plain(cells: Sequence[Cell], marks: str) -> set[Cell]:
    """Return all but those that are digits with at most one of these decimal marks among them."""
    try:
        lines = "\n".join(["", *cells])  # type: ignore[list-item]
    except TypeError:  # They are a workbook's.
        return set(cells)
    plain = "-?[0-9]{1,15}+" + (f"(?:[{marks}][0-9]{{1,30}}+)?" if marks else "")
    # One search of all the cells takes a third of the time of one for each.
    return set(re.findall(f"(?m)\n(?!{plain}$)(.*)", lines) if lines.count("\n") == len(cells) else cells)


def _quantity(text: str) -> Quantity | None:
    """In “1,2-diol” the comma is no decimal mark."""
    value = split_quantity(text)
    return value if value and _UNIT_START.match(value.unit) else None


def _refuse_date(cell: Cell) -> None:
    if isinstance(cell, Stored) and cell.is_date:
        raise Unreadable(
            _("This cell holds the date %(text)s. A spreadsheet may have made it out of a number.")
            % quoted(cell)
        )
