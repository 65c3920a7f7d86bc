"""Fetching the related rows that a set of columns shows, in a constant number of queries."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from django.core.exceptions import FieldDoesNotExist
from django.db import models

MOST_JOINED = 7
"""Of a record's own relations. Postgres takes far longer to plan a query with twice as many than to run it."""


def with_relations(rows: models.QuerySet[Any], paths: Iterable[str]) -> models.QuerySet[Any]:
    model: Any = rows.model
    joined, prefetched = _relations(model, tuple(paths))
    rows = rows.select_related(*joined) if joined else rows
    return rows.prefetch_related(*prefetched) if prefetched else rows


@lru_cache(maxsize=2000)
def _relations(start: Any, paths: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """Return the relations to join, and those to fetch apart."""
    joined: list[str] = []
    prefetched: list[str] = []
    for path in (*paths, *getattr(start, "named_with", ())):
        model, followed, is_many = start, [], False
        for name in path.split("__"):
            try:
                field = model._meta.get_field(name)
            except FieldDoesNotExist:
                break
            if not field.is_relation:
                break
            model = field.related_model
            followed.append(name)
            is_many = is_many or field.many_to_many or field.one_to_many
        if followed:
            relation = "__".join(followed)
            relations = [relation, *(f"{relation}__{name}" for name in getattr(model, "named_with", ()))]
            (prefetched if is_many else joined).extend(relations)
    near = list(dict.fromkeys(path.partition("__")[0] for path in joined))[:MOST_JOINED]
    far = [path for path in joined if path.partition("__")[0] not in near]
    return [path for path in joined if path not in far], [*far, *prefetched]


def deciding_column(model: Any, path: str) -> str | None:
    """Return the stored column whose value alone decides what `path` shows, if there is one."""
    name = path.partition("__")[0]
    # Not decimals, which can be equal and yet be written differently, as 1.0 and 1.00 are.
    kinds = (
        models.ForeignKey,
        models.CharField,
        models.TextField,
        models.IntegerField,
        models.BooleanField,
        models.DateField,
    )
    fields = model._meta.concrete_fields
    return next((field.attname for field in fields if field.name == name and isinstance(field, kinds)), None)
