"""The columns of a list: its own, or those that its reader chose."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from django.db.models import QuerySet

from frame.pages.any_field import is_field_path, stored_fields
from frame.pages.columns import with_relations
from frame.site.fields import fields_of, shown_of

if TYPE_CHECKING:
    from frame.pages.record_admin import RecordAdmin


class Columns:
    def __init__(self, admin: "RecordAdmin", chosen: Sequence[str], *, is_export: bool) -> None:
        self.admin = admin
        self.own = {field.form_name: field for field in fields_of(admin.model)}
        facts = [name for name in admin.facts if is_field_path(admin.model, name)]
        exported = [*admin.columns, *facts, *admin.exported]
        self.labels = {name: admin.label(name) for name in (*exported, *stored_fields(admin.model))}
        self.labels |= {name: field.label for name, field in self.own.items()}
        # The form starts with the usual columns ticked, so just those are no choice of the reader's.
        is_usual = set(chosen) == set(admin.columns)
        self.chosen = [] if is_usual else [name for name in self.labels if name in chosen]
        usual = [*exported, *self.own] if is_export else admin.columns
        self.names = list(dict.fromkeys([admin.columns[0], *(self.chosen or usual)]))
        self.headings = [self.labels[name] for name in self.names]

    def fetched(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        followed = [self.admin.followed.get(name, name) for name in self.names]
        return with_relations(rows, [*self.admin.columns, *self.admin.related, *followed])

    def cells(self, records: Sequence[Any]) -> list[list[Any]]:
        admin, has_own = self.admin, self.own.keys() & set(self.names)
        own = shown_of(admin.model, [record.pk for record in records] if has_own else [])
        known = dict(zip(admin.columns, zip(*admin.cells(records), strict=True), strict=False))
        known |= {name: tuple(own[record.pk].get(self.own[name]) for record in records) for name in has_own}
        columns = [known.get(name) or admin.values(records, name) for name in self.names]
        return list(map(list, zip(*columns, strict=True)))
