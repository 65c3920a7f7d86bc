"""Finding any record that a person may read, by its number, its batch or its words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet

from frame.pages.columns import with_relations
from frame.records import trigrams
from frame.records.models import Attachment, Comment, Listed, User
from frame.records.newest import newest_ids
from frame.site.fields import fields_of

SHOWN = 8
LATEST = 300
"""A common word fills the page from so many of the newest records. The index would first find all that hold it."""
MOST_REMARKS = 200
"""How many of the newest matching comments, and attachments, are looked through for readable ones."""


@dataclass(frozen=True)
class Found:
    listing: Any
    records: list[Listed]
    has_more: bool


def readable_lists(user: User) -> list[Any]:
    """Return the `RecordAdmin` of each kind of record that `user` may read."""
    lists: Any = admin.site._registry.values()
    readable = [listing for listing in lists if user.has_role(*listing.model.readers)]
    return sorted(readable, key=lambda listing: listing.search_rank or 100)


def exact_matches(user: User, words: str) -> list[Listed]:
    """Return the records that have `words` as their number or code."""
    return [
        record
        for listing in readable_lists(user)
        if (named := listing.named(words))
        for record in with_relations(listing.rows(user), []).filter(named)[: 5 * SHOWN]
    ]


def matches(user: User, words: str) -> Iterator[Found]:
    for listing in readable_lists(user):
        if not listing.search_fields or listing.search_rank is None:
            continue
        if records := newest_matches(listing, listing.rows(user), words, SHOWN + 1):
            yield Found(listing, records[:SHOWN], len(records) > SHOWN)


def newest_matches(listing: Any, rows: QuerySet[Any], words: str, count: int) -> list[Any]:
    """Return the start of what the list's own search finds among `rows`, without reading a large table through."""
    model, found = listing.model, listing.found_by(rows, words).order_by("-pk")
    if listing.has_own_index or trigrams.has_word_indexes(model):
        narrowing = (
            ()
            if listing.has_own_index or fields_of(model)
            else _narrowing(model, listing.search_fields, words)
        )
        ids = newest_ids(found, "-pk", count, LATEST, narrowing)
        found = rows.filter(pk__in=ids).order_by("-pk")
    return list(with_relations(found, [*listing.columns, *listing.related])[:count])


def remarks(user: User, words: str) -> list[tuple[Listed, Any]]:
    """Return, each after its record, the newest comments and attachments' names that hold the words."""
    lists = {listing.model._meta.db_table: listing for listing in readable_lists(user)}
    found: list[Any] = []
    for model, field in ((Comment, "text"), (Attachment, "name")):
        each_word = (Q(**{f"{field}__icontains": word}) for word in words.split())
        rows = model.objects.filter(*each_word, record_table__in=lists)
        ids = newest_ids(rows, "-pk", MOST_REMARKS, LATEST, _narrowing(model, [field], words))
        found += model.objects.filter(pk__in=ids).select_related("user")
    records: dict[tuple[str, int], Listed] = {}
    for table in {row.record_table for row in found}:
        readable = (
            lists[table]
            .rows(user)
            .filter(pk__in=[row.record_id for row in found if row.record_table == table])
        )
        records |= {(table, record.pk): record for record in with_relations(readable, [])}
    shown = [(records[key], row) for row in found if (key := (row.record_table, row.record_id)) in records]
    return sorted(shown, key=lambda pair: pair[1].at, reverse=True)


def _narrowing(model: Any, paths: Sequence[str], words: str) -> Iterator[Q]:
    rows = model.objects.order_by().values("pk")
    for word in re.split(r"""[\s"'\\]+""", words):  # The list's search reads quotes as marks of a phrase.
        if len(word) >= trigrams.LENGTH:
            # Across a join, no index would serve an OR.
            first, *others = (rows.filter(_may_hold(rows.model, path, word)) for path in paths)
            yield Q(pk__in=first.union(*others, all=True))


def _may_hold(model: Any, path: str, word: str) -> Q:
    """Look in a related table once for each of its own rows, and not for each row that points to them."""
    name, _, rest = path.partition("__")
    if not rest:
        return trigrams.may_hold(name, word)
    related = model._meta.get_field(name).related_model
    return Q(**{f"{name}__in": related.objects.filter(_may_hold(related, rest, word))})
