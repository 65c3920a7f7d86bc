"""Fetching the related rows that a set of columns shows, in a constant number of queries."""

from collections.abc import Iterable
from typing import Any

from django.core.exceptions import FieldDoesNotExist
from django.db import models


def with_relations(rows: models.QuerySet[Any], paths: Iterable[str]) -> models.QuerySet[Any]:
    for path in (*paths, *getattr(rows.model, "named_with", ())):
        model, followed, is_many = rows.model, [], False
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
            rows = rows.prefetch_related(*relations) if is_many else rows.select_related(*relations)
    return rows
