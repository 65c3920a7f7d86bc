"""Numbers as people write them. A column's own values settle what its points and commas mean."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from apps.files.reading.cells import NO_MEASUREMENT, Cell, Stored, Unreadable, content, quoted

OTHER_MARK = {".": ",", ",": "."}
_SPACERS = " \xa0\u2009\u202f'’"
_VALUE = re.compile(
    r"(?P<bound>[<>≤≥]=?|N[LM]T ?)?\s*(?P<sign>[-+−–]?)"
    rf"(?P<digits>[.,]?[0-9](?:[.,{_SPACERS}]?[0-9])*+\.?)(?P<exponent>[eE][-+]?[0-9]+)?"
    r"(?P<unit>\s*(?:[%°‰]|[^\W\d]).*)?"
)
_PLAIN = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
_IN_DOUBT = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_UNGROUPED = re.compile(r"\d*(?:([.,])\d*)?")
_GROUPED = re.compile(rf"[1-9]\d{{0,2}}([.,{_SPACERS}])\d{{3}}(?:\1\d{{3}})*(?:(?!\1)([.,])\d+)?")
_NO_READING = NO_MEASUREMENT | {"nan"}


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
    """What a workbook shows after the plain numbers that were read."""

    def survey(self, cells: Iterable[Cell]) -> None:
        for cell in cells:
            if isinstance(cell, Stored) or ("," not in cell and ("." in self.marks or "." not in cell)):
                continue
            value = _VALUE.fullmatch(cell.strip())
            if not value or (_IN_DOUBT.fullmatch(value["digits"]) and not value["exponent"]):
                continue
            if ungrouped := _UNGROUPED.fullmatch(value["digits"]):
                self.marks.update(ungrouped[1] or "")
            elif grouped := _GROUPED.fullmatch(value["digits"]):
                self.separators.add(grouped[1])
                self.marks.update(grouped[2] or "")

    def settle(self, marks_of_file: set[str]) -> None:
        marks = self.marks or marks_of_file
        self.mark = self.chosen or (next(iter(marks)) if len(marks) == 1 else "")

    def as_written(self, cell: Cell) -> str | None:
        """Return a value with every digit that was written and a decimal point. Words pass unchanged."""
        text = content(cell)
        if text is None or isinstance(cell, Stored):
            _refuse_date(cell)
            return f"{text} {cell.unit}" if isinstance(cell, Stored) and cell.unit else text
        if not (value := _VALUE.fullmatch(text)):
            return text
        return f"{value['bound'] or ''}{self._figure(value)}{value['unit'] or ''}"

    def number(self, cell: Cell) -> float | None:
        if isinstance(cell, str) and (plain := _PLAIN.fullmatch(cell)) and (self.mark == "." or not plain[1]):
            return float(cell)
        if isinstance(cell, Stored) and cell.unit:
            self.units.add(cell.unit)
        figure = self._bare_figure(cell)
        if figure is not None and not math.isfinite(float(figure)):
            raise Unreadable(_("“%(text)s” is too large.") % quoted(cell))
        return None if figure is None else float(figure)

    def integer(self, cell: Cell) -> int | None:
        number = self.number(cell)
        if number is not None and (not number.is_integer() or abs(number) >= 1e15):
            raise Unreadable(_("“%(text)s” is not a whole number of at most 15 digits.") % quoted(cell))
        return None if number is None else int(number)

    def _bare_figure(self, cell: Cell) -> str | None:
        _refuse_date(cell)
        text = content(cell, _NO_READING)
        if text is None:
            return None
        value = _VALUE.fullmatch(text)
        if not value or value["bound"] or value["unit"]:
            raise Unreadable(_("“%(text)s” is not a plain number.") % quoted(cell))
        return text if isinstance(cell, Stored) else self._figure(value)

    def _figure(self, value: re.Match[str]) -> str:
        sign = "-" if value["sign"] not in ("", "+") else ""
        return f"{sign}{self._digits(value)}{value['exponent'] or ''}"

    def _digits(self, value: re.Match[str]) -> str:
        digits, shown = value["digits"], quoted(value[0])
        if (in_doubt := _IN_DOUBT.fullmatch(digits)) and not value["exponent"]:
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
        return separator in _SPACERS or (separator == "," and self._groups_with(","))


def _refuse_date(cell: Cell) -> None:
    if isinstance(cell, Stored) and cell.is_date:
        raise Unreadable(
            _("This cell holds the date %(text)s. A spreadsheet may have made it out of a number.")
            % quoted(cell)
        )
