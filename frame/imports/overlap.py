"""Telling whether a row is a stored record where one of the two has no id, as when exports overlap."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, tzinfo
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from frame.imports.kinds import Job
from frame.imports.pool import Fields, Pool
from frame.records.forms import StepForm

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
        help_text=_(
            "Rows that may be the same as a stored record, or new, with no id or time of day to tell."
        ),
    )


@dataclass(eq=False, slots=True)
class Traits:
    """What is known of a row or of a stored record. None or "" is unknown, and agrees with anything."""

    subject: Hashable
    """Only records of one subject are compared, such as one test of one batch."""
    external_id: str
    day: date | None
    time: Any
    """When it happened, as exactly as is known."""
    facts: dict[str, Any]
    """Two that differ in one of these are not the same."""
    remarks: dict[str, Any] = field(default_factory=dict)
    """Two that differ in one of these are in doubt, as a name can be written in two ways."""
    value: Hashable = None
    has_time_of_day: bool = False
    """Of a row. Without an id, only this can show that it is a stored record."""
    name: str = ""
    """Of a stored record, for the message."""
    is_foreign: bool = False
    """Of a stored record: its id is another sender's, so the loader will not find it by that."""


class Overlap:
    """Pairs rows with stored records. Each record stands for one row, as equal rows may be separate units."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.by_id: dict[tuple[Hashable, str], list[Traits]] = defaultdict(list)
        self.unpaired: dict[Hashable, Pool[Traits]] = {}

    def add(self, stored: Iterable[Traits]) -> None:
        for record in stored:
            if record.subject not in self.unpaired:
                self.unpaired[record.subject] = Pool()
            self.unpaired[record.subject].add(record, _exactly(record) | {"the day": (record.day,)})
            if record.external_id and not record.is_foreign:
                self.by_id[record.subject, record.external_id].append(record)

    def repeats(self, rows: Sequence[Traits], places: Sequence[tuple[int, str]]) -> set[int]:
        """Return the indexes of the rows to leave out. One in doubt is refused, unless the options settle it."""
        unknown = {}
        for index, row in enumerate(rows):
            for record in (named := self.by_id.get((row.subject, row.external_id), ())):
                self.unpaired[row.subject].discard(record)
            if not named and row.subject in self.unpaired:
                unknown[index] = row
        # The closest pairs come first, or a new row could take the record that a later row repeats.
        exact = self._paired(unknown, _exactly)
        alike = self._paired(unknown, _closely) | self._paired(unknown, _loosely)
        alike |= {index: record for index, record in exact.items() if self._is_in_doubt(rows[index], record)}
        answer = self.job.options["look_alikes"]
        for index, record in sorted(alike.items()) if not answer else ():
            self.job.refuse(*places[index], IN_DOUBT % {"stored": record.name})
        return exact.keys() - alike.keys() if answer == "new" else exact.keys() | alike.keys()

    def _paired(self, rows: dict[int, Traits], wanted: Callable[[Traits], Fields]) -> dict[int, Traits]:
        """Take the rows that find a record out of `rows`, and those records out of their pools."""
        pairs = {}
        for index, row in list(rows.items()):
            if record := self.unpaired[row.subject].find(wanted(row)):
                self.unpaired[row.subject].discard(record)
                pairs[index] = record
                del rows[index]
        return pairs

    def _is_in_doubt(self, row: Traits, record: Traits) -> bool:
        """Of a row that equals a stored record in all that is known of both."""
        # A new id may have been given just to say that this is another record, and a day has room for two.
        is_same = (
            row.time and row.external_id == record.external_id if row.external_id else row.has_time_of_day
        )
        if not is_same:
            return True
        # Six more units of one run may share some values with the first six. A longer export has them all.
        any_value = {name: each for name, each in _exactly(row).items() if name != "value"}
        return self.unpaired[row.subject].find(any_value) is not None


def local_time(moment: datetime, zone: tzinfo | None) -> datetime:
    """A day without a time is stored as midnight, of the site's zone or of its file's. Show it as midnight."""
    at_site = timezone.localtime(moment)
    return at_site if at_site.time() == time() else timezone.localtime(moment, zone)


def _loosely(traits: Traits) -> Fields:
    """What a record must not contradict to look like the row. A value in a tuple is never unknown."""
    named = {"external_id": traits.external_id, "day": traits.day, **traits.facts}
    return {"value": (traits.value,)} | _known(named)


def _closely(traits: Traits) -> Fields:
    return _loosely(traits) | {"the day": (traits.day,)}


def _exactly(traits: Traits) -> Fields:
    remarks = {f"remark {name}": each for name, each in traits.remarks.items()}
    return _loosely(traits) | {"time": (traits.time,)} | _known(remarks)


def _known(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value not in (None, "")}
