"""What an app declares: a type of document, or a section of another app's."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any, Self

from django.db.models import Q

from frame.printing.blocks import Block, Document
from frame.printing.pdf import Printing
from frame.printing.progress import through
from frame.records.models import Record
from frame.records.roles import QUALITY_STAFF, Roles
from frame.registry import Hook
from frame.site.numbers import Series


@dataclass(frozen=True, eq=False)
class DocumentType(Hook):
    """Gives each record of `model` a download, on its page and in the API, and a list of the copies issued."""

    key: str
    """Stored with each issued copy, and part of the download's address."""
    label: Any
    model: Any
    write: Callable[[Any, Printing], Document | IO[bytes]]
    """Returns the blocks of a PDF, or for another `suffix` the open file."""
    link: Any
    """The text of the download's link."""
    file_name: Callable[[Any], str] = str
    """For a download that was not issued, without its suffix."""
    suffix: str = "pdf"
    readers: Roles = QUALITY_STAFF
    endpoint: str = ""
    """The last part of its address in the API, if it has one."""
    prefix: str = ""
    """Of the numbers of issued copies. Without one it can only be downloaded."""
    step: str = ""
    """The name of the step that issues it, which the panel of documents then offers."""
    sources: Callable[[Any], Iterable[Record]] = lambda record: ()
    """The records whose next change puts an issued copy out of date."""
    stands: Callable[[Any, Any], bool] = lambda record, issued: False
    """Whether a download gives the latest issued copy. Otherwise one is made on the spot."""
    featured: Q | None = None
    """Which records the page of all documents shows until someone searches. By default, any."""
    order: int = 90
    """The place of the panel on the record's page."""
    is_for_customers: bool = False
    """True leaves out the site's own fields, which are for its own use."""
    has_own_page: bool = False
    """True if its app links to it and serves it, by `file_or_progress`, at a route named as `key`."""

    def install(self) -> None:
        if self.prefix:
            Series(self.prefix, self.label)

    @property
    def series(self) -> Any:
        return Series.find(self.prefix)

    @classmethod
    def choices(cls) -> list[tuple[str, Any]]:
        return [(kind.key, kind.label) for kind in cls.all() if kind.prefix]

    @classmethod
    def by_model(cls) -> dict[Any, list["DocumentType"]]:
        found: dict[Any, list[DocumentType]] = {}
        for kind in sorted(cls.all(), key=lambda kind: kind.order):
            if not kind.has_own_page:
                found.setdefault(kind.model, []).append(kind)
        return found


@dataclass(frozen=True)
class UnauditedRows(Hook):
    """Rows in a type of document that have no audit entries. It is out of date once their number has changed."""

    key: str
    """Stored with each such document, so it never changes."""
    kind: DocumentType
    count: Callable[[Any], Any]
    """Given the id of the document's record, returns a query whose only value is that number."""


@dataclass(frozen=True)
class Section(Hook):
    """A part of a document that other apps add to. That document's app declares a subclass."""

    order: int
    blocks: Callable[[Any], Iterable[Block | None]]
    """Called with what the document is about, as are the other functions."""
    records: Callable[[Any], Iterable[Record]] = lambda subject: ()
    """The records whose signatures, comments and trail belong to the document."""

    @classmethod
    def in_order(cls) -> Sequence[Self]:
        return sorted(cls.all(), key=lambda section: section.order)

    @classmethod
    def blocks_of(cls, subject: Any) -> Iterator[Block | None]:
        for section in through(cls.in_order()):
            yield from section.blocks(subject)

    @classmethod
    def records_of(cls, subject: Any) -> Iterator[Record]:
        for section in cls.in_order():
            yield from section.records(subject)
