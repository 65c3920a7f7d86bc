"""The kinds of import. An app registers its own in its `hooks` module.

ADDED = Count("audits.added", _("audits added"))

def load(job: Job, chunks: Iterator[list[Row]]) -> None:
    for rows in chunks:
        for row in rows:
            if row.values["code"] not in known:
                job.refuse(row.line, "code", _("There is no such supplier."))
        job.count(ADDED, add_audits(job.user, rows))

register(Kind("audits", _("Audits"), (Role.QA,), [Column("code", required=True)], load))
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

from django.core.exceptions import NON_FIELD_ERRORS
from django.db import models
from django.utils.translation import gettext_lazy as _

from frame.phrases import Phrase
from frame.records.forms import StepForm
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.roles import Roles
from frame.registry import Hook

MAX_PROBLEMS = 1000


class Type(models.TextChoices):
    """What a loader gets for a cell. A cell with no value is None, whatever the type."""

    TEXT = "text", _("text")
    """`str`, as written but for outer spaces: `007` stays `007`."""
    DATE = "date", _("date")
    """`date`."""
    TIME = "time", _("date and time")
    """An aware `datetime`. A date alone is the start of that day."""
    NUMBER = "number", _("number")
    """A finite `float`."""
    INTEGER = "integer", _("whole number")
    """`int`."""
    DECIMAL_TEXT = "decimal_text", _("value as written")
    """`str` with its digits as written and a decimal point: `98.0`, `<0.05`. Words such as `ND` pass unchanged."""


@dataclass(frozen=True)
class Column:
    name: str
    type: Type = Type.TEXT
    aliases: Sequence[str] = ()
    """Other headers that mean this column. Case, spaces and punctuation never matter."""
    required: bool = False
    """Whether every row must have a value, from the file or from a constant."""
    help: Any = ""
    holds_any_words: bool = False
    """Whether `Total` or `Printed on…` may be its value. Elsewhere such words mark a row that is no record."""
    may_be_blank: bool = False
    """Of a required one: the loader says which rows need a value."""
    is_from_list: bool = False
    """Whether it holds a few recurring words, such as statuses. The preview offers them to be translated."""
    numbers_units: bool = False
    """Whether it numbers the units of a test. A row that says `Mean` or `Min` here sums up others."""
    month_means: str = ""
    """For a date, `first` or `last`: the day that a month alone stands for. By default that is a question."""
    only_with: Sequence[str] = ()
    """Columns without which this is none, so that its header is free to name a further column."""


class Row(NamedTuple):
    line: int
    """The row's number as a spreadsheet shows it."""
    values: dict[str, Any]
    """Every fixed column of the kind, by name. One that the file lacks is None."""
    further: Sequence[Any] = ()
    """The values of the further columns, in the order of `Job.further`."""


class Chunk(NamedTuple):
    """Some rows, held by column."""

    lines: Sequence[int]
    own: dict[str, Sequence[Any]]
    """The fixed columns in which each row has its own value."""
    shared: dict[str, Any]
    """The value of each other fixed column: a constant, or None."""
    further: Sequence[Sequence[Any]]

    def column(self, name: str) -> Sequence[Any]:
        return self.own[name] if name in self.own else [self.shared[name]] * len(self.lines)

    def rows(self) -> list[Row]:
        own, further = (
            zip(*part, strict=True) if part else repeat(()) for part in (self.own.values(), self.further)
        )
        return [
            Row(line, self.shared | dict(zip(self.own, values, strict=True)), rest)
            for line, values, rest in zip(self.lines, own, further, strict=False)
        ]


@dataclass
class Chunks(Iterator[list[Row]]):
    """A file's rows, some thousands at a time. A loader of millions is quicker to take them `by_column`."""

    by_column: Iterator[Chunk]

    def __next__(self) -> list[Row]:
        return next(self.by_column).rows()


class Problem(NamedTuple):
    row: int | None
    column: str
    cause: str


class Count(Phrase):
    """Something that an import counts, and QA reconciles: `Count("audits.added", _("audits added"))`."""


class GraveCount(Count):
    """Of failures, or the like. No one person can withdraw a live import that brought any."""


class TooManyProblems(Exception):
    """Ends an import whose list of problems is full. A loader lets it pass."""


@dataclass
class Job:
    """What a loader knows of its import, and how it reports back."""

    user: User
    options: dict[str, Any] = field(default_factory=dict)
    """The cleaned data of the kind's options form."""
    history_from: str = ""
    """The other system's name if the file is history; empty for live data."""
    dry_run: bool = False
    """Everything is rolled back afterwards, so a loader need not look at this."""
    number: str = ""
    """The import's record number."""
    sha256: str = ""
    zone: tzinfo | None = None
    """The zone in which times without an offset were read."""
    headers: dict[str, str] = field(default_factory=dict)
    """Each fixed column that the file or a constant gives, with its header in the file."""
    constants: dict[str, str] = field(default_factory=dict)
    """The fixed columns that are given once for the whole file, as they were typed."""
    further: list[str] = field(default_factory=list)
    """The names of the further columns. The loader must take or refuse each: none may be dropped."""
    sources: dict[str, str] = field(default_factory=dict)
    """Each further column's header in the file."""
    units: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """For a column of values, each unit that a row of units or its cells state. Check them, and its header's."""
    counts: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    """What the person should know of how the rows were taken."""
    problems: list[Problem] = field(default_factory=list)

    @property
    def is_history(self) -> bool:
        return bool(self.history_from)

    def header_of(self, column: str) -> str:
        return self.headers.get(column) or self.sources.get(column, column)

    def refuse(self, line: int | None, column: str, cause: Any) -> None:
        """Report a bad cell, a bad row (no column) or a bad column (no line). Nothing will be imported."""
        self.problems.append(Problem(line, self.header_of(column), str(cause)))
        if len(self.problems) >= MAX_PROBLEMS:
            raise TooManyProblems

    @contextmanager
    def refusing(self, line: int | None, column: str = "") -> Iterator[None]:
        """Report a `Refused` from the block, under the fields that it names or else under `column`."""
        try:
            yield
        except Refused as refusal:
            for name, errors in refusal.update_error_dict({}).items():
                self.refuse(
                    line, column if name == NON_FIELD_ERRORS else name, " ".join(Refused(errors).messages)
                )

    def count(self, what: Count, number: int = 1) -> None:
        self.counts[what.key] += number


@dataclass(frozen=True)
class Kind(Hook):
    key: str
    label: Any
    roles: Roles
    columns: Sequence[Column]
    load: Callable[[Job, Chunks], None]
    """Called once, in one transaction and acting as the user, after every cell has been read without fault.

    The transaction is rolled back if it calls `job.refuse` or raises `Refused`, and after a dry run.
    """
    options: type[StepForm] = StepForm
    """What to ask besides the file. No field may share its name with a column."""
    further: Column | None = None
    """If set, other columns are data of this type, each named by its header. Otherwise they are refused."""
    help: Any = ""
    further_type: Callable[[Job, str], Type] | None = None
    """Tells a further column's type from its name, where they are not all of one."""
    check: Callable[[Job, list[Row]], None] | None = None
    """For the preview: report what `load` would refuse in the headers, from the first rows. It writes nothing."""
    confidants: Callable[[User], bool] | None = None
    """For files that hold personal details: who, beside the person who uploaded one, may see it and its import."""

    def install(self) -> None:
        kinds[self.key] = self


kinds: dict[str, Kind] = {}


@lru_cache(maxsize=8192)
def header_key(header: str) -> str:
    """Return a name without case, spaces and punctuation, except what tells `1.0 um` from `10 um` or `<5` from `>5`."""
    text = (
        unicodedata.normalize("NFKC", header)
        .casefold()
        .replace("μ", "u")
        .replace("<=", "≤")
        .replace(">=", "≥")
    )
    text = re.sub(r"(?<![\w.])[.,](?=\d)", "0.", text)
    text = re.sub(r"(?<![^\s(\[])[-−](?=\d)", "−", text)
    return re.sub(r"(?<=\d)([^\w<>≤≥+−]|_)+(?=\d)|[^\w<>≤≥+−]|_", lambda found: "." * bool(found[1]), text)


def choice_named(choices: type[models.TextChoices], text: str, column: str) -> str:
    """Return the choice that `text` names by its value or its label, such as `In-process`."""
    for choice in choices:
        if header_key(text) in (header_key(choice.value), header_key(str(choice.label))):
            return str(choice.value)
    message = _("“%(text)s” is not one of: %(choices)s. Translate it in the mapping.") % {
        "text": text,
        "choices": ", ".join(choices.values),
    }
    raise Refused({column: message})
