"""Conditions that pick audit entries: a record's whole story, one person's entries, corrections."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from django.db.models import Q

from frame.audit.guards import audited_models
from frame.records.models import AuditEntry, Record, User
from frame.records.models.base import models_by_table

Rows = Mapping[str, Collection[int]]
"""Ids by table."""
CORRECTS = ("corrects_id", "replaces_id")
"""A record that never changes is corrected by a new row, which names the old one in one of these columns."""


def is_correction(entry: AuditEntry) -> bool:
    return entry.operation == AuditEntry.Operation.INSERT and any(map((entry.new or {}).get, CORRECTS))


def story_of(table: str, ids: Collection[int]) -> Q:
    """Pick the entries of these records, of their parts, of the parts of those, and so on.

    The trail itself says what is a part of what, so parts that were removed are found too. A model that sets
    `gathers_references` also counts every record that refers to it as a part.
    """
    story: dict[str, set[int]] = defaultdict(set, {table: set(ids)})
    newest: Rows = {table: ids}
    while newest:
        parts = AuditEntry.objects.filter(_among(newest, "owner_table", "owner_id"))
        found = {*parts.values_list("table_name", "row_id"), *_references(newest)}
        added = defaultdict(set)
        for part_table, pk in found:
            if pk not in story[part_table]:
                story[part_table].add(pk)
                added[part_table].add(pk)
        newest = added
    return _among(story, "table_name", "row_id")


def _among(rows: Rows, table_column: str, id_column: str) -> Q:
    return Q(
        *(Q(**{table_column: table, f"{id_column}__in": ids}) for table, ids in rows.items()), _connector=Q.OR
    )


def _references(rows: Rows) -> Iterator[tuple[str, int]]:
    for table, ids in rows.items():
        model: Any = models_by_table().get(table)
        if getattr(model, "gathers_references", False):
            for relation in model._meta.get_fields(include_hidden=True):
                other = relation.related_model
                if relation.auto_created and other and issubclass(other, Record):
                    referring = other._default_manager.filter(**{f"{relation.field.name}__in": ids})
                    yield from ((other._meta.db_table, pk) for pk in referring.values_list("pk", flat=True))


def stories_named(name: str) -> Q:
    """Pick the stories of the records with this code or number. A batch may have its product's code in front."""
    stories = Q()
    for model in audited_models():
        if getattr(model, "code_field", "id") != "id":
            named = Q(**{f"{model.code_field}__iexact": name})
            has_number = any(field.name == "number" for field in model._meta.fields)
            if has_number:
                named |= Q(number__iexact=name) | Q(number__iexact=name.partition(" ")[2])
            rows = model._default_manager.filter(named)
            ids = [row.pk for row in rows if name.casefold() in _names_of(row)]
            stories |= story_of(model._meta.db_table, ids) if ids else Q()
    return stories


def _names_of(row: Record) -> set[str]:
    return {str(name).casefold() for name in (row, getattr(row, row.code_field), getattr(row, "number", ""))}


def by(name: str) -> Q:
    """Pick the entries of everyone whose user name, or whose full name at any time, holds these letters."""
    named = AuditEntry.objects.filter(table_name=User._meta.db_table, new__full_name__icontains=name)
    usernames = User.objects.filter(pk__in=named.values("row_id")).values_list("username", flat=True)
    return Q(actor__icontains=name) | Q(actor__in=list(usernames))


def told_as(operation: str) -> Q:
    """Pick by what happened as a person sees it: a correction adds a row, and is a change."""
    names_another = (Q(new__has_key=column) & ~Q(**{f"new__{column}": None}) for column in CORRECTS)
    corrects = Q(*names_another, _connector=Q.OR) & Q(operation=AuditEntry.Operation.INSERT)
    if operation == AuditEntry.Operation.UPDATE:
        return Q(operation=operation) | corrects
    return Q(operation=operation) & ~corrects
