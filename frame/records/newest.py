"""The newest matches of a search, in a time that does not grow with the number of matches."""

from collections.abc import Iterable
from typing import Any

from django.db import models


def newest_ids(
    found: models.QuerySet[Any], order: str, count: int, latest: int, narrowing: Iterable[models.Q] = ()
) -> list[int]:
    """Return the first ids that a search for words finds, in a descending `order`.

    An index of words gathers every match before it can order them. So the `latest` rows are tried first, and
    for a common word they are enough. `narrowing` only hurries the search of the rest.
    """
    recent = found.model.objects.order_by(order).values_list(order[1:], flat=True)[latest : latest + 1]
    ids = found.order_by(order).values_list("pk", flat=True)
    if recent and len(first := ids.filter(**{f"{order[1:]}__gt": recent[0]})[:count]) == count:
        return list(first)
    return list(ids.filter(*narrowing)[:count])
