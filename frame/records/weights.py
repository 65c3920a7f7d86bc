"""How much text rows hold, asked before they are read. A thousand records with full texts would fill the memory."""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any

from django.db import models

BYTES_AT_ONCE = 8 << 20
"""Of text. On its way to a client it is copied about ten times."""


class _Bytes(models.Func):
    """Postgres knows a value's size without reading it, unless it has compressed it."""

    template = (
        "coalesce(CASE WHEN pg_column_compression(%(expressions)s) IS NULL THEN pg_column_size(%(expressions)s) "
        "ELSE octet_length(%(expressions)s::text) END, 0)"
    )
    output_field = models.IntegerField()


def weight_of(model: Any) -> Any:
    """Return an expression for the bytes in a row's columns of no fixed length."""
    long = [
        field
        for field in model._meta.concrete_fields
        if isinstance(field, models.TextField | models.JSONField)
    ]
    return sum((_Bytes(field.name) for field in long), models.Value(0))


def fitting(weights: Iterable[int]) -> int:
    """Return how many rows from the start may be read at once. The first always may."""
    return max(sum(total <= BYTES_AT_ONCE for total in accumulate(weights)), 1)


def rows_at_once(rows: models.QuerySet[Any], most: int) -> int:
    """Return how many of these to read at a time, going by the heaviest."""
    heaviest = rows.aggregate(heaviest=models.Max(weight_of(rows.model)))["heaviest"] or 1
    return max(min(BYTES_AT_ONCE // heaviest, most), 1)
