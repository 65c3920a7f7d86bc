"""Telling whether a row is a stored record where one of the two has no id, as when exports overlap."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import chain
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from apps.files.kinds import Job
from apps.records.forms import StepForm

IN_DOUBT = _(
    "%(stored)s is stored already, and nothing shows whether this row repeats it or is new. "
    "Set the option “look_alikes” to same or new, or remove the row."
)


class OverlapOptions(StepForm):
    look_alikes = forms.ChoiceField(
        label=_("Look-alikes"),
        required=False,
        choices=[
            ("", _("Stop and list them")),
            ("same", _("Same: leave them out")),
            ("new", _("New: add them")),
        ],
        help_text=_("Rows that may be the same as a stored record, or new, with no id or time to tell."),
    )


@dataclass(eq=False, slots=True)
class Traits:
    """What is known of a row or of a stored record. None or "" is unknown, and agrees with anything."""

    subject: Hashable
    """Only records of one subject are compared, such as one test of one batch."""
    external_id: str
    day: date | None
    time: Any
    """Exactly when it happened. Only this can show that two are the same."""
    facts: dict[str, Any]
    """Two that differ in one of these are not the same."""
    remarks: dict[str, Any] = field(default_factory=dict)
    """Two that differ in one of these are in doubt, as a name can be written in two ways."""
    value: Hashable = None
    name: str = ""
    """Of a stored record, for the message."""
    is_foreign: bool = False
    """Of a stored record: its id is another sender's, so the loader will not find it by that."""


class Overlap:
    """Pairs rows with stored records. Each record stands for one row, as equal rows may be separate units."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.by_id: dict[tuple[Hashable, str], list[Traits]] = defaultdict(list)
        self.unpaired: dict[Hashable, dict[date | None, dict[Traits, None]]] = {}

    def add(self, stored: Iterable[Traits]) -> None:
        for record in stored:
            self.unpaired.setdefault(record.subject, {}).setdefault(record.day, {})[record] = None
            if record.external_id and not record.is_foreign:
                self.by_id[record.subject, record.external_id].append(record)

    def repeats(self, rows: Sequence[Traits], places: Sequence[tuple[int, str]]) -> set[int]:
        """Return the indexes of the rows to leave out. One in doubt is refused, unless the options settle it."""
        unknown = []
        for index, row in enumerate(rows):
            for record in (named := self.by_id.get((row.subject, row.external_id), ())):
                self._pair(record)
            if not named and row.subject in self.unpaired:
                unknown.append(index)
        same = self._paired(rows, unknown, surely=True)
        alike = self._paired(rows, [index for index in unknown if index not in same], surely=False)
        # Six more units of one day may share some values with the first six. A longer export has them all.
        alike |= {
            index: record
            for index, record in same.items()
            if any(_is_surely(rows[index], other) for other in self._comparable(rows[index]))
        }
        answer = self.job.options["look_alikes"]
        for index, record in sorted(alike.items()) if not answer else ():
            self.job.refuse(*places[index], IN_DOUBT % {"stored": record.name})
        return same.keys() - alike.keys() if answer == "new" else same.keys() | alike.keys()

    def _paired(self, rows: Sequence[Traits], indexes: list[int], *, surely: bool) -> dict[int, Traits]:
        pairs = {}
        for index in indexes:
            row = rows[index]
            for record in self._comparable(row):
                if row.value == record.value and (not surely or _is_surely(row, record)):
                    pairs[index] = self._pair(record)
                    break
        return pairs

    def _pair(self, record: Traits) -> Traits:
        self.unpaired[record.subject][record.day].pop(record, None)
        return record

    def _comparable(self, row: Traits) -> Iterator[Traits]:
        days = self.unpaired[row.subject]
        records = chain(days.get(row.day, ()), days.get(None, ())) if row.day else chain(*days.values())
        return (
            record
            for record in records
            if (not row.external_id or record.external_id in ("", row.external_id))
            and _agree(row.facts, record.facts)
        )


def _is_surely(row: Traits, record: Traits) -> bool:
    # A new id may have been given just to say that this is another record.
    is_timed = bool(row.time) and row.time == record.time
    return is_timed and row.external_id in ("", record.external_id) and _agree(row.remarks, record.remarks)


def _agree(some: dict[str, Any], others: dict[str, Any]) -> bool:
    return all(value in (None, "") or others.get(name) in (None, "", value) for name, value in some.items())
