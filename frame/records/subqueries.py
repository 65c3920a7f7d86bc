"""Subqueries whose cost follows the records that are asked about, and not the size of the tables."""

from typing import Any

from django.db.models import Q, QuerySet, Subquery
from django.db.models.lookups import IsNull


def has_any(rows: QuerySet[Any]) -> Q:
    """Like `Exists`, but always asked record by record, so an index must lead from the record to `rows`.

    For `Exists`, Postgres may read all of `rows` first, although a page needs only a few records' answers.
    """
    return Q(IsNull(Subquery(rows.order_by().values("pk")[:1]), False))
