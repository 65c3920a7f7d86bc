"""The rows of a table that are no records: units below the header, and totals or a footer at the end."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain, islice

from django.utils.translation import gettext as _

from frame.imports.kinds import Kind, Type
from frame.imports.mapping import Plan
from frame.imports.reading.cells import DASHES, NO_MEASUREMENT, Cell, quoted, trimmed
from frame.imports.reading.headers import without_notation
from frame.imports.reading.table import Table
from frame.notation.units import is_unit

MAX_CLOSING_ROWS = 30
MAX_NAMED = 20
_STATISTIC = (
    r"average|ave?g?|mean(?: value)?|median|(?:% ?)?(?:rsd|r\.s\.d|c\.?v)|s\.d|variance|acceptance value|x̄"
    r"|(?:rel(?:\.|ative)? ?)?(?:std?\.? ?|standard )dev(?:iation)?"
    r"|mittel(?:wert)?|st(?:d|andard)?\.? ?abw(?:eichung)?|moyenne|[ée]cart.type|promedio"
)
_AFTER_LABEL = r"[.:]? ?(?:%|[(\[].{1,20}[)\]]|of \d+|n ?= ?\d+)?:?"
_SURE_SUMMARY = re.compile(rf"(?!av\b)(?:{_STATISTIC}){_AFTER_LABEL}", re.IGNORECASE)
_SUMMARY = re.compile(
    rf"(?:{_STATISTIC}|(?:grand |sub-?)?totals?|sum|min(?:imum)?|max(?:imum)?|lowest|highest|range|count|n|sd|std"
    rf"|sem|summe|gesamt|specifications?|[lu]sl|(?:lower|upper|spec\.?) limits?|sollwert){_AFTER_LABEL}",
    re.IGNORECASE,
)
_FOOTER = re.compile(
    r"(report )?(printed|generated|exported|created|prepared|reviewed|checked|approved|signed)(:| by| on| at| from| \d)"
    r"|page \d|end of |\d+ (rows|records)|(source|notes?|comments?|signature|analyst|date|total)\b.{0,12}:|[-=_*]{4}",
    re.IGNORECASE,
)
_UNIT_LABEL = re.compile(
    r"units?|uom|einheit(en)?|unités?|[dmyhsjt]{2,4}([-./: ][dmyhsjt]{2,4})+", re.IGNORECASE
)
_FIGURE = re.compile(r"[-+−<>≤≥= ]*[.,]?\d(?!/[^\W\d])")
_VALUE = re.compile(r"[-+−<>≤≥= ]*\d*+[.,]?\d*+(?<=\d)(?![-/:.]).*")
_NUMERIC = (Type.NUMBER, Type.INTEGER, Type.DECIMAL_TEXT)

Line = tuple[int, list[Cell]]
Refuse = Callable[[int, str, str], None]


class Margins:
    """Leaves a row out only if it cannot be a record, and says so in `notes`."""

    def __init__(self, table: Table, kind: Kind, plan: Plan, answer: str = "") -> None:
        self.table, self.answer = table, answer
        self.units: dict[str, str] = {}
        """What a row of units says, by header."""
        self.units_row = 0
        self.left_out: list[tuple[int, str]] = []
        named = {column.name: column for column in plan.columns}
        columns = [
            (place, column)
            for place, header in enumerate(table.headers)
            for target in plan.targets.get(header, ())
            if (column := named.get(target, kind.further))
        ]
        self.read = {place for place, _column in columns}
        self.numeric = {place for place, column in columns if column.type in _NUMERIC}
        self.required = {place for place, column in columns if column.required}
        self.worded = {place for place, column in columns if column.holds_any_words}
        ignored = [place for place, header in enumerate(table.headers) if plan.targets.get(header) == []]
        self.numbering = [place for place, column in columns if column.numbers_units]
        self.labelling = [*self.numbering, *ignored] if self.numeric and answer != "keep" else []
        """The columns in which an instrument may put `Mean` below the numbers of its units."""
        self.dated = {place for place, column in columns if column.type in (Type.DATE, Type.TIME)}
        key = [column for column in kind.columns if column.required][-1:]
        self.key = next((place for place, column in columns if column in key), None)
        """The column that says what a row is about, such as its batch or its time."""

    def records(self, refuse: Refuse) -> Iterator[Line]:
        """Yield each record with its row's number, and with as many cells as there are headers."""
        rows = self.table.rows()
        first = [(line, row) for line, row in islice(rows, 1) if not self._take_units(line, row)]
        closing: list[tuple[int, str]] = []
        last: Line = (0, [])
        before: list[Cell] = []
        width, key = self.table.width, self.key or 0
        for last in chain(first, rows):
            row = last[1]
            is_whole = (
                len(row) == width > 1
                and row[-1]
                and (str(row[0])[:1].isdigit() or _is_ordinary(row[0]))
                and (not key or str(row[key])[:1].isdigit() or _is_ordinary(row[key]))
            )
            if is_whole and not closing and not self.labelling:
                yield last
                continue
            label = "" if is_whole else self._closing_label(row)
            if self.labelling and not label and self._is_among_units(*last, before, refuse):
                continue
            if label and self.answer == "leave_out" and _SUMMARY.fullmatch(label):
                self.left_out.append((last[0], label))
                continue
            if closing and (not label or len(closing) == MAX_CLOSING_ROWS):
                for line, text in closing:  # It may be a heading that changes what the next rows mean.
                    cause = _(
                        "“%(text)s” is no record, and more rows follow it. Remove this row or, if it is a total, "
                        "set the option “summary_rows” to leave_out."
                    )
                    refuse(line, "", cause % quoted(text))
                closing = []
            if label:
                closing.append((last[0], label))
            elif fitted := self.table.fitted(*last, refuse):
                before = fitted
                yield last[0], fitted
        self.left_out += closing
        is_initials = len(closing) == 1 and len(closing[0][1]) <= 2  # N or SD without a mean may be a sample.
        if is_initials or (not closing and self._may_be_closing(_filled(last[1]))):
            refuse(last[0], "", _("The last row may be a summary or a footer. Remove it, or complete it."))

    def notes(self) -> list[str]:
        note = _("Row %(row)d (“%(text)s”) is a summary or a footer, and was left out.")
        notes = [note % (quoted(text) | {"row": line}) for line, text in self.left_out[:MAX_NAMED]]
        if more := self.left_out[MAX_NAMED:]:
            labels = ", ".join(list(dict.fromkeys(quoted(text)["text"] for _line, text in more))[:MAX_NAMED])
            notes.append(_("So were %(count)d more: %(labels)s.") % {"count": len(more), "labels": labels})
        if self.units_row:
            notes.insert(0, _("Row %(row)d was taken as the columns' units.") % {"row": self.units_row})
        return notes

    def _is_among_units(self, line: int, row: list[Cell], before: list[Cell], refuse: Refuse) -> bool:
        """Whether `Mean` or `Min` stands where the rows above number their units. Max may also be a name.

        No list has every word for a statistic, so any other word below a plain number is a question.
        """
        for place in self.labelling:
            if place >= len(row) or not (label := trimmed(row[place])) or label[0].isdigit():
                continue
            above = trimmed(before[place]) if before else ""
            if not _is_ordinary(label) and _SUMMARY.fullmatch(label):
                is_numbered = any(map(str.isdigit, above))
                follows = bool(self.left_out) and self.left_out[-1][0] == line - 1
                is_sure = follows or (is_numbered and len(label) > 2)
                is_usual = place not in self.read and (above == label or not before)  # A file of means only.
                is_doubtful = is_numbered or bool(_SURE_SUMMARY.fullmatch(label) and not is_usual)
                is_sure = is_sure or self.answer == "leave_out"
            else:
                is_doubtful = above.isdigit() and place in self.numbering and not any(map(str.isdigit, label))
                is_sure = is_doubtful and self.answer == "leave_out"
            if is_sure:
                self.left_out.append((line, label))
            elif is_doubtful:
                cause = _(
                    "“%(text)s” may sum up other rows, and is then no measurement. "
                    "Set the option “summary_rows” to leave_out or keep."
                )
                refuse(line, self.table.headers[place], cause % quoted(label))
            if is_sure or is_doubtful:
                return True
        return False

    def _take_units(self, line: int, row: list[Cell]) -> bool:
        """A row of units has no batch, time or the like, and no figure."""
        cells = {place: text.strip("()[]: ") for place, text in _filled(row).items() if place in self.read}
        units = {
            place: text
            for place, text in cells.items()
            if text.strip(DASHES).lower() not in NO_MEASUREMENT and not _UNIT_LABEL.fullmatch(text)
        }
        notations = {
            place: text
            for place, text in cells.items()
            if place in self.dated
            and not text[:1].isdigit()
            and not without_notation(f"({text})").strip("() ")
        }
        units = {place: text for place, text in units.items() if place not in notations}
        if not units.keys() <= self.numeric or any(map(_FIGURE.match, units.values())) or not self.required:
            return False
        if not (notations or any(_UNIT_LABEL.fullmatch(text) or is_unit(text) for text in cells.values())):
            return False
        self.units = {self.table.headers[place]: unit for place, unit in (units | notations).items()}
        self.units_row = line
        return True

    def _closing_label(self, row: list[Cell]) -> str:
        """Return the words that make this row a summary or a footer, if it is one."""
        key = trimmed(row[self.key]) if self.key is not None and self.key < len(row) else ""
        if self.key in self.worded:
            key = "" if key.isdigit() else key  # The count beside “Total”.
        elif _SUMMARY.fullmatch(key):
            return key
        place, label = next((place, text) for place, text in enumerate(map(trimmed, row)) if text)
        if place in self.numeric or place in self.worded:
            return ""
        if not key and _SUMMARY.fullmatch(label):
            rest = [text for other, text in _filled(row).items() if other != place and other in self.read]
            return label if all(_FIGURE.match(text) or text[0] in "#-" for text in rest) else ""
        if _FOOTER.match(label) and (place in self.required or not key):
            # A sample may be called “End of run”, and its value may be a word.
            is_record = place not in self.required and self.numeric & _filled(row).keys()
            return "" if is_record or self._has_values(_filled(row)) else label
        is_alone = place <= min(self.read, default=0) and not any(row[place + 1 :])
        return label if is_alone and label.count(" ") > 1 and not label[0].isdigit() else ""

    def _may_be_closing(self, cells: dict[int, str]) -> bool:
        """Whether such words stand where they could also be a record's, as in a description."""
        label = next(iter(cells.values()), "")
        is_summary = _SUMMARY.fullmatch(label) and all(map(_FIGURE.match, list(cells.values())[1:]))
        is_footer = _FOOTER.match(label) and len(cells) == 1 < self.table.width
        return bool(is_summary or is_footer) and min(cells) in self.worded and not self._has_values(cells)

    def _has_values(self, cells: dict[int, str]) -> bool:
        return any(_VALUE.fullmatch(cells[place]) for place in cells.keys() & self.numeric)


@lru_cache(maxsize=4096)
def _is_ordinary(cell: Cell) -> bool:
    text = trimmed(cell)
    return bool(text) and (text[0].isdigit() or not (_SUMMARY.fullmatch(text) or _FOOTER.match(text)))


def _filled(row: list[Cell]) -> dict[int, str]:
    return {place: text for place, text in enumerate(map(trimmed, row)) if text}
