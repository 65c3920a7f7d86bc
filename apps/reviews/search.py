"""Finding any record that a person may read, by its number, its batch or its words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet

from apps.capa.models import Action, Nonconformance
from apps.grading.models import Grade
from apps.inspections.models import InspectionCard
from apps.products.models import Batch, Product
from apps.streams.models import Alarm
from frame.pages.columns import with_relations
from frame.records import trigrams
from frame.records.models import Listed, Notice, User
from frame.records.newest import newest_ids

SHOWN = 8
LATEST = 300
"""A common word fills the page from so many of the newest records. The index would first find all that hold it."""
FIRST = [Nonconformance, Batch, Product, Action]
LEFT_OUT = (Notice, InspectionCard, Grade)
"""They would only repeat the record, or the batch, that they are about."""


@dataclass(frozen=True)
class Found:
    listing: Any
    records: list[Listed]
    has_more: bool


def readable_lists(user: User) -> list[Any]:
    """Return the `RecordAdmin` of each kind of record that `user` may read."""
    lists: dict[Any, Any] = dict.fromkeys(FIRST) | admin.site._registry
    return [listing for model, listing in lists.items() if user.has_role(*model.readers)]


def exact_matches(user: User, words: str) -> list[Listed]:
    """Return the records that have `words` as their number or code."""
    return [
        record
        for listing in readable_lists(user)
        if (named := _named(listing.model, words))
        for record in with_relations(listing.rows(user), []).filter(named)[: 5 * SHOWN]
    ]


def _named(model: Any, words: str) -> Q | None:
    if model is Batch:
        return Q(number__iexact=words) | Q(
            code__in=[words.upper(), Batch.code_for(*words.partition(" ")[::2])]
        )
    if model is Alarm:
        number = words.rpartition(" ")[2]
        is_alarm = number.isdecimal() and words.casefold() == str(Alarm(pk=int(number))).casefold()
        return Q(pk=int(number)) if is_alarm else None
    if model.code_field == "id":
        return None
    named = Q(**{f"{model.code_field}__in": [words, words.upper()]})
    return named | Q(external_id=words) if model is Nonconformance else named


def matches(user: User, words: str) -> Iterator[Found]:
    for listing in readable_lists(user):
        if not listing.search_fields or listing.model in LEFT_OUT:
            continue
        if records := newest_matches(listing, listing.rows(user), words, SHOWN + 1):
            yield Found(listing, records[:SHOWN], len(records) > SHOWN)


def newest_matches(listing: Any, rows: QuerySet[Any], words: str, count: int) -> list[Any]:
    """Return the start of what the list's own search finds among `rows`, without reading a large table through."""
    model, found = listing.model, listing.search(rows, words).order_by("-pk")
    if model is Nonconformance or trigrams.has_word_indexes(model):
        narrowing = () if model is Nonconformance else _narrowing(listing, words)  # It has its own index.
        ids = newest_ids(found, "-pk", count, LATEST, narrowing)
        found = rows.filter(pk__in=ids).order_by("-pk")
    return list(with_relations(found, [*listing.columns, *listing.related])[:count])


def _narrowing(listing: Any, words: str) -> Iterator[Q]:
    rows = listing.model.objects.order_by().values("pk")
    for word in re.split(r"""[\s"'\\]+""", words):  # The list's search reads quotes as marks of a phrase.
        if len(word) >= trigrams.LENGTH:
            # Across a join, no index would serve an OR.
            first, *others = (
                rows.filter(_may_hold(rows.model, path, word)) for path in listing.search_fields
            )
            yield Q(pk__in=first.union(*others, all=True))


def _may_hold(model: Any, path: str, word: str) -> Q:
    """Look in a related table once for each of its own rows, and not for each row that points to them."""
    name, _, rest = path.partition("__")
    if not rest:
        return trigrams.may_hold(name, word)
    related = model._meta.get_field(name).related_model
    return Q(**{f"{name}__in": related.objects.filter(_may_hold(related, rest, word))})
