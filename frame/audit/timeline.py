"""Audit entries in plain words."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import models
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from frame.audit.finding import is_correction
from frame.records.display import labelled, plain
from frame.records.models import AuditEntry, Listed, Record, Signature, StoredFile, User
from frame.records.models.base import models_by_table
from frame.site.kept_rows import Among, Kept

Names = dict[tuple[type[models.Model], Any], str]
BOOKKEEPING = {"id", "record_table", "record_id"}
BRIEF = 200
"""A timeline shows a change of more characters only when it is opened."""


@dataclass(frozen=True)
class Change:
    field: str
    old: str
    new: str
    is_replacement: bool

    def __str__(self) -> str:
        if self.is_replacement:
            return f"{self.field}: {self.old or _('(empty)')} → {self.new or _('(empty)')}"
        return f"{self.field}: {self.new or self.old}"


@dataclass(frozen=True)
class Moment:
    at: datetime
    who: str
    what: str
    changes: list[Change]
    reason: str
    is_change: bool

    @property
    def is_brief_change(self) -> bool:
        return self.is_change and all(len(str(change)) <= BRIEF for change in self.changes)


def timeline(record: Listed, limit: int | None = None) -> list[Moment]:
    """Tell what happened to `record` and its parts, newest first."""
    return tell(Kept(record.pk, _newest_first, (record._meta.db_table, limit)))


def _newest_first(pk: int, table: str, limit: int | None) -> models.QuerySet[AuditEntry]:
    # Sorted by the bare id, Postgres may walk back through the whole trail to find an old record's entries.
    return AuditEntry.of(table, pk).order_by((models.F("id") + 0).desc())[:limit]


def tell(entries: Iterable[AuditEntry], *, with_owners: bool = False) -> list[Moment]:
    """Put entries into words, with one query for each kind of record that they mention.

    `with_owners` also names the record that each is a part of, for a list that mixes many records.
    """
    entries = list(entries)
    fields = [_fields(entry) for entry in entries]
    mentioned = _mentioned(entries, fields, with_owners)
    people = _People({entry.actor for entry in entries}, mentioned[User] - {None})
    teller = _Teller(people, _names(mentioned), with_owners)
    return list(map(teller.moment, entries, fields))


class _People:
    """The full names that accounts had when each entry was made."""

    def __init__(self, usernames: set[str], ids: set[int]) -> None:
        self.ids: dict[str, int] = {}
        self.names: dict[int, list[tuple[int, str]]] = defaultdict(list)
        accounts = User.objects.filter(models.Q(pk__in=ids) | models.Q(username__in=usernames))
        namings = AuditEntry.objects.filter(
            table_name=User._meta.db_table, row_id__in=accounts.values("pk"), new__has_key="full_name"
        )
        for naming in namings.order_by("id").only("row_id", "new"):
            values = naming.new or {}
            self.ids[values.get("username", "")] = naming.row_id
            self.names[naming.row_id].append((naming.pk, values["full_name"]))

    def name(self, pk: Any, entry: AuditEntry) -> str:
        return next((name for since, name in reversed(self.names[pk]) if since <= entry.pk), "")


class _Teller:
    """Thousands of entries repeat the same few fields and values, so each is put into words once."""

    def __init__(self, people: _People, names: Names, with_owners: bool) -> None:
        self.people, self.names, self.with_owners = people, names, with_owners
        self.changes: dict[tuple[Any, ...], Change] = {}
        self.labels: dict[int, str] = {}

    def moment(self, entry: AuditEntry, fields: list[Any]) -> Moment:
        people, names, with_owners = self.people, self.names, self.with_owners
        for pk in _mentioned([entry], [fields], with_owners)[User]:
            names[User, pk] = people.name(pk, entry)
        old, new = entry.old or {}, entry.new or {}
        is_update = entry.operation == AuditEntry.Operation.UPDATE
        what, owner = _headline(entry, names), names.get((_model(entry.owner_table), entry.owner_id), "")
        return Moment(
            at=entry.at,
            who=actor_in_words(entry.actor, people.name(people.ids.get(entry.actor), entry)),
            what=f"{what} ({owner})" if with_owners and owner not in what else what,
            changes=[
                self._change(each, old.get(each.column), new.get(each.column), is_update) for each in fields
            ],
            reason=entry.reason or (new.get("reason", "") if is_correction(entry) else ""),
            is_change=is_update,
        )

    def _change(self, field: Any, old: Any, new: Any, is_update: bool) -> Change:
        # By id, as the fields that two models inherit from one base are equal.
        key = id(field), repr(old), repr(new), is_update
        if key not in self.changes or field.related_model is User:  # A person's name depends on the entry.
            if id(field) not in self.labels:
                self.labels[id(field)] = _label(field)
            words = _value(field, old, self.names), _value(field, new, self.names)
            self.changes[key] = Change(self.labels[id(field)], *words, is_update)
        return self.changes[key]


def _model(table: str) -> Any:
    return models_by_table().get(table)


def actor_in_words(actor: str, full_name: str) -> str:
    if actor.startswith("system:"):
        return _("System (%(task)s)") % {"task": actor.removeprefix("system:")}
    return f"{full_name} ({actor})" if full_name else actor


def _label(field: Any) -> str:
    """The columns of a link table have no names of their own."""
    named = field.related_model._meta if field.model._meta.auto_created else field
    return str(capfirst(named.verbose_name))


def _fields(entry: AuditEntry) -> list[Any]:
    """Return the fields worth telling: all that changed, and of a new or removed row those with a value."""
    model = models_by_table().get(entry.table_name)
    values = entry.new or entry.old or {}
    is_change = entry.operation == AuditEntry.Operation.UPDATE
    told = {column for column, value in values.items() if is_change or value or value == 0}
    fields = model._meta.concrete_fields if model else ()
    return [field for field in fields if field.column in told and field.name not in BOOKKEEPING]


def _mentioned(entries: list[AuditEntry], fields: list[list[Any]], with_owners: bool) -> dict[Any, set[Any]]:
    wanted: dict[Any, set[Any]] = defaultdict(set)
    for entry, its_fields in zip(entries, fields, strict=True):
        wanted[_model(entry.table_name)].add(entry.row_id)
        if with_owners:
            wanted[_model(entry.owner_table)].add(entry.owner_id)
        for field in its_fields:
            if field.is_relation:
                sides = (entry.old, entry.new)
                wanted[field.related_model].update(side[field.column] for side in sides if side)
    return wanted


def _names(mentioned: dict[Any, set[Any]]) -> Names:
    names: Names = {}
    for model, ids in mentioned.items():
        if model and model not in (StoredFile, User) and not model._meta.auto_created:
            for row in Kept(list(ids - {None}), _to_name, (model,)):
                names[model, row.pk] = str(row)
    return names


def _to_name(ids: Any, model: Any) -> models.QuerySet[Any]:
    rows = model._default_manager.filter(Among(models.F("pk"), ids))
    return rows.select_related(*getattr(model, "named_with", ()) or [None])


def _headline(entry: AuditEntry, names: Names) -> str:
    model = models_by_table().get(entry.table_name)
    if model is None:
        return f"{entry.get_operation_display()} {entry.table_name} {entry.row_id}"
    if model is Signature:
        return f"{_('Signed')}: {(entry.new or {}).get('meaning', '')}"
    if model._meta.auto_created:
        return _link_headline(entry, model, names)
    kind, name = str(model._meta.verbose_name), names.get((model, entry.row_id), "")[:80]
    verb = _("Corrected") if is_correction(entry) else entry.get_operation_display()
    # “Hold on P1” already says what it is.
    if name.lower().split()[:1] == kind.lower().split()[:1]:
        return f"{verb} {kind.split()[0]} {name.partition(' ')[2]}".strip()
    return f"{verb} {kind} {name}".strip()


def _link_headline(entry: AuditEntry, link: Any, names: Names) -> str:
    """Tell a row of a link table as a change to the list that it stands for."""
    field = next(
        each for each in link._meta.auto_created._meta.many_to_many if each.remote_field.through is link
    )
    item = names.get((field.related_model, (entry.new or entry.old or {}).get(field.m2m_reverse_name())), "")
    words = _("Added to %(list)s: %(item)s") if entry.new else _("Removed from %(list)s: %(item)s")
    return words % {"list": field.verbose_name, "item": item}


def _value(field: Any, value: Any, names: Names) -> str:
    if value is None:
        return ""
    if field.name == "password_mark":
        return _("(hidden)")
    if field.is_relation:
        return names.get((field.related_model, value), str(value))
    if isinstance(field, models.DateField):
        value = field.to_python(value)
    if issubclass(field.model, Record):
        value = field.model.in_words(field.name, value)
    return plain(labelled(field, value))
