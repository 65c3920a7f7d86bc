"""Finding any record that a person may read, by its number, its batch or its words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.contrib import admin
from django.db.models import Q

from apps.capa.models import Action, Nonconformance
from apps.grading.models import Grade
from apps.inspections.models import InspectionCard, Result
from apps.products.models import Batch, Product
from apps.records.models import Listed, Notice, User
from apps.records.ui.columns import with_relations
from apps.streams.models import Alarm

SHOWN = 8
LATEST = 2000
"""Where no index serves a list's search, this many of its newest records are read. The list searches them all."""
FIRST = [Nonconformance, Batch, Product, Action]
INDEXED = (Nonconformance, Result)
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
        rows = listing.rows(user)
        if listing.model not in INDEXED:
            rows = rows.filter(pk__in=listing.model.objects.order_by("-pk").values("pk")[:LATEST])
        rows = with_relations(listing.search(rows, words), [*listing.columns, *listing.related])
        if records := list(rows.order_by("-pk")[: SHOWN + 1]):
            yield Found(listing, records[:SHOWN], len(records) > SHOWN)
