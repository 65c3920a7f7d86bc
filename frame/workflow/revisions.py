"""A record's revision, by which a step notices that its page has gone stale."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any
from zlib import crc32

from django.db.models import QuerySet

from frame.records.models import Listed, Record, User
from frame.records.tables import select
from frame.registry import Hook
from frame.site.statements import ANY_ID, count_each, statement

OWN_PART = 10**6
"""A revision's last digits are those of the record itself, so that a step can compare just these."""


@dataclass(frozen=True)
class Shows(Hook):
    """What a record's page shows of other records, so that a change to any of it makes the page stale."""

    model: Any
    what: Callable[[int], Iterable[Any]]
    """From the record's id: querysets of records, whose trails count, and plain values."""


def records_naming(model: Any, pk: int) -> Iterator[QuerySet[Any]]:
    """Yield the records of every app that point at this one, and are not on its trail as its parts."""
    links = [
        relation.field
        for relation in model._meta.related_objects
        if issubclass(relation.related_model, Record)
        and relation.related_model.part_of != relation.field.name
    ]

    def rows(link: Any, pk: int) -> QuerySet[Any]:
        return link.model._default_manager.filter(**{link.name: pk})

    statements = [statement(link, User(), partial(rows, link, ANY_ID)) for link in links]
    return (
        rows(link, pk) for link, any_row in zip(links, count_each(statements, 1, pk), strict=True) if any_row
    )


def _state_of(shown: Any) -> str:
    if not isinstance(shown, QuerySet):
        return str(shown)
    table, ids = shown.model._meta.db_table, list(shown.order_by("pk").values_list("pk", flat=True))
    return f"{table} {ids} {_entries(table, ids)}" if ids else ""


def _entries(table: str, ids: list[int]) -> int:
    """Count what the trail holds of these rows and of their parts."""
    of_rows = "(table_name = %s AND row_id = ANY (%s)) OR (owner_table = %s AND owner_id = ANY (%s))"
    return select(f"SELECT count(*) FROM records_auditentry WHERE {of_rows}", table, ids, table, ids)[0][0]


def own_revision(record: Listed) -> int:
    return sum(_entries(each._meta.db_table, [each.pk]) for each in (record, *record.rests_on())) % OWN_PART


def revision(record: Listed) -> int:
    """Return a number that changes with the record, its parts, what it rests on and what it shows."""
    own = own_revision(record)
    hooks = [hook for hook in Shows.all() if hook.model is type(record)]
    shown = "\n".join(_state_of(each) for hook in hooks for each in hook.what(record.pk))
    return crc32(f"{record.gathered()} {shown}".encode()) * OWN_PART + own
