"""Conditions that pick audit entries: a record's whole story, one person's entries, corrections."""

from collections import defaultdict
from collections.abc import Collection

from django.db.models import Q

from frame.audit.guards import audited_models
from frame.audit.stories import select_for, story_sql
from frame.records.models import AuditEntry, Record, User

CORRECTS = ("corrects_id", "replaces_id")
"""A record that never changes is corrected by a new row, which names the old one in one of these columns."""


def is_correction(entry: AuditEntry) -> bool:
    return entry.operation == AuditEntry.Operation.INSERT and any(map((entry.new or {}).get, CORRECTS))


def story_of(table: str, ids: Collection[int]) -> Q:
    """Pick the entries of these records, and of all that `story_sql` counts to them."""
    story: dict[str, set[int]] = defaultdict(set, {table: set(ids)})
    for pk in ids:
        for part_table, part in select_for(pk, story_sql(table)):
            story[part_table].add(part)
    return Q(*(Q(table_name=name, row_id__in=rows) for name, rows in story.items()), _connector=Q.OR)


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
