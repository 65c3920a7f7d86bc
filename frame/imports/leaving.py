"""Undoing an import from its own entries in the audit trail, whatever kind of file it was.

The rows that it added leave their tables, and the trail keeps each one whole. So no list, trend or model needs to
know of withdrawn rows, and the corrected file can use the same identifiers.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.db import DatabaseError, connection, transaction
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from django.utils.translation import gettext as _
from pydantic_core import to_json

from frame.audit.guards import audited_models
from frame.imports.models import Import
from frame.records.models import Attached, AuditEntry, Notice, Signature, User
from frame.records.models.base import models_by_table
from frame.records.refusals import Refused
from frame.registry import Hook

MOST_NAMED = 10
_OWN_ENTRIES = "records_auditentry WHERE id BETWEEN %(first)s AND %(last)s AND reason = %(number)s"


@dataclass(frozen=True)
class Shared(Hook):
    """A kind of record that stays when other records have come to use it, such as an entry of a pick list."""

    model: Any
    is_derived: bool = False
    """Whether its values follow from other records, so that what the import changed in it is not put back."""


@dataclass(frozen=True)
class OnWithdrawal(Hook):
    """An app's part in a withdrawal. Each function takes the `Leaving`."""

    prepare: Callable[["Leaving"], None] = lambda leaving: None
    """Delete what was derived from the rows and is not on the trail, and `reach` what else rests on them."""
    obstacles: Callable[["Leaving"], Iterable[Any]] = lambda leaving: ()
    before_removal: Callable[["Leaving"], None] = lambda leaving: None
    finish: Callable[["Leaving"], None] = lambda leaving: None
    """Work out again what follows from the records that remain."""


class Leaving:
    """The rows of one import. Use it in one transaction, after the withdrawal has been signed."""

    def __init__(self, user: User, record: Import) -> None:
        self.user, self.record = user, record
        self.window = {"first": record.first_entry, "last": record.last_entry, "number": record.number}

    def rows(self, model: Any) -> QuerySet[Any]:
        """Return those of a model that are to leave."""
        return self._among(model, "leaves")

    def reached(self, model: Any) -> QuerySet[Any]:
        """Return those that the import added, or added parts to."""
        return self._among(model, "true")

    def reach(self, rows: QuerySet[Any]) -> None:
        """Note records that rest on the rows although nothing links them. A later signature on one is an obstacle."""
        self._run(
            "INSERT INTO leaving SELECT %(table)s, unnest(%(ids)s::bigint[]), false ON CONFLICT DO NOTHING",
            table=rows.model._meta.db_table,
            ids=list(rows.values_list("pk", flat=True)),
        )

    def keep(self, rows: QuerySet[Any]) -> None:
        self._keep(rows.model, list(rows.values_list("pk", flat=True)))

    def _keep(self, model: Any, ids: list[int]) -> None:
        statement = "UPDATE leaving SET leaves = false WHERE tab = %(table)s AND id = ANY (%(ids)s::bigint[])"
        self._run(statement, table=model._meta.db_table, ids=ids)

    def signed_since(self, rows: QuerySet[Any]) -> Iterator[str]:
        signatures = Signature.objects.filter(
            record_table=rows.model._meta.db_table, record_id__in=rows.values("pk")
        )
        later = AuditEntry.objects.filter(
            table_name=Signature._meta.db_table,
            row_id__in=signatures.values("pk"),
            pk__gt=self.record.last_entry,
        )
        for signature in Signature.objects.filter(pk__in=later.values("row_id"))[:MOST_NAMED]:
            yield _("%(record)s was signed since: %(meaning)s.") % {
                "record": signature.record,
                "meaning": signature.meaning,
            }

    def undo(self) -> dict[str, dict[str, int]]:
        """Remove the rows, or refuse. Return how many of each table left, and how many stayed as others use them."""
        self._gather()
        added, hooks = self._counts(), OnWithdrawal.all()
        for hook in hooks:
            hook.prepare(self)
        self._put_back()
        self._keep_what_is_used()
        self._take_parts_along()
        found = [*self._signatures(), *(each for hook in hooks for each in hook.obstacles(self))]
        if obstacles := found or list(self._users()):
            raise Refused([_("This import can no longer be withdrawn."), *map(str, obstacles[:MOST_NAMED])])
        for hook in hooks:
            hook.before_removal(self)
        left = self._counts()
        self._remove(left)
        for hook in hooks:
            hook.finish(self)
        self._run("DROP TABLE leaving; SELECT set_config('qms.withdrawing', '', true)")
        stayed = {
            table: count - left.get(table, 0) for table, count in added.items() if count > left.get(table, 0)
        }
        return {"left": left, "stayed": stayed}

    def _among(self, model: Any, condition: str) -> QuerySet[Any]:
        ids = RawSQL(f"SELECT id FROM leaving WHERE tab = %s AND {condition}", [model._meta.db_table])
        return model._base_manager.filter(pk__in=ids)

    def _run(self, statement: str, **values: Any) -> Any:
        with connection.cursor() as cursor:
            for part in statement.split(";"):
                cursor.execute(part, self.window | values)
            return cursor.fetchall() if cursor.description else cursor.rowcount

    def _counts(self) -> dict[str, int]:
        return dict(self._run("SELECT tab, count(*) FROM leaving WHERE leaves GROUP BY tab ORDER BY tab"))

    def _gather(self) -> None:
        self._run(
            "SELECT set_config('qms.withdrawing', %(number)s, true);"
            "CREATE TEMPORARY TABLE leaving (tab text, id bigint, leaves bool, PRIMARY KEY (tab, id)) ON COMMIT DROP;"
            f"INSERT INTO leaving SELECT table_name, row_id, true FROM {_OWN_ENTRIES} AND operation = 'INSERT' "
            "ON CONFLICT DO NOTHING;"
            f"INSERT INTO leaving SELECT table_name, row_id, false FROM {_OWN_ENTRIES} ON CONFLICT DO NOTHING;"
            f"INSERT INTO leaving SELECT DISTINCT owner_table, owner_id, false FROM {_OWN_ENTRIES} "
            "AND owner_id IS NOT NULL ON CONFLICT DO NOTHING; ANALYZE leaving"
        )
        self.keep(self.rows(User))  # A background task's account, made on its first use.
        for model in self._models():  # The owners of those owners, such as the batch of a card.
            if part_of := getattr(model, "part_of", ""):
                owners = self.reached(model).values(part_of)
                self.reach(model._meta.get_field(part_of).related_model._base_manager.filter(pk__in=owners))

    def _models(self, condition: str = "true") -> list[Any]:
        tables = self._run(f"SELECT DISTINCT tab FROM leaving WHERE {condition}")
        return [models_by_table()[table] for (table,) in tables]

    def _put_back(self) -> None:
        """Undo what the import changed in, or took from, records that were there before it."""
        derived = [shared.model._meta.db_table for shared in Shared.all() if shared.is_derived]
        entries = self._run(
            f"SELECT id FROM {_OWN_ENTRIES} AND operation <> 'INSERT' AND table_name <> ALL (%(derived)s::text[]) "
            "AND (table_name, row_id) NOT IN (SELECT tab, id FROM leaving WHERE leaves)",
            derived=derived,
        )
        for entry in AuditEntry.objects.filter(pk__in=[pk for (pk,) in entries]).order_by("-pk").iterator():
            table, columns = entry.table_name, ", ".join(f'"{column}"' for column in entry.old or ())
            before = f"SELECT {columns} FROM jsonb_populate_record(NULL::{table}, %(old)s)"
            statement = (
                f"UPDATE {table} AS row SET ({columns}) = ({before}) WHERE id = %(id)s AND to_jsonb(row) @> %(new)s"
                if entry.new
                else f"INSERT INTO {table} ({columns}) {before}"
            )
            try:
                with transaction.atomic():
                    self._run("SET LOCAL timezone = 'UTC'")
                    old, new = (to_json(values).decode() for values in (entry.old, entry.new))
                    is_back = self._run(statement, id=entry.row_id, old=old, new=new)
            except DatabaseError:
                is_back = False
            if not is_back:
                changed = models_by_table()[table]._base_manager.filter(pk=entry.row_id).first()
                raise Refused(
                    _("The import changed %(record)s, which cannot be put back as it was.")
                    % {"record": changed}
                )

    def _references(self, target: Any) -> Iterator[tuple[Any, str]]:
        """Yield, for each way to point at `target`, the rows that stay and point at a leaving one, and their column."""
        ids = self.rows(target).values("pk")
        for model in apps.get_models(include_auto_created=True):
            others = model._base_manager.all()
            if model._meta.pk.name == "id":
                others = others.exclude(pk__in=self.rows(model).values("pk"))
            for field in model._meta.concrete_fields:
                if field.related_model is target:
                    yield others.filter(**{f"{field.attname}__in": ids}), field.attname
            if issubclass(model, Attached) and model is not Notice:
                yield others.filter(record_table=target._meta.db_table, record_id__in=ids), "record_id"

    def _keep_what_is_used(self) -> None:
        shared, has_kept = {each.model for each in Shared.all()}, True
        while has_kept:
            has_kept = False
            for model in shared.intersection(self._models("leaves")):
                for others, column in self._references(model):
                    if ids := list(others.order_by().values_list(column, flat=True).distinct()):
                        self._keep(model, ids)
                        has_kept = True

    def _take_parts_along(self) -> None:
        """What was added to a leaving record later, such as a comment, goes with it."""
        self._run(
            "INSERT INTO leaving SELECT table_name, row_id, true FROM records_auditentry AS part JOIN leaving "
            "ON (tab, leaving.id) = (owner_table, owner_id) AND leaves WHERE part.id > %(last)s "
            "AND operation = 'INSERT' AND table_name <> %(signatures)s ON CONFLICT DO NOTHING",
            signatures=Signature._meta.db_table,
        )

    def _signatures(self) -> Iterator[str]:
        for model in self._models():
            yield from self.signed_since(self.reached(model))

    def _users(self) -> Iterator[str]:
        for model in self._models("leaves"):
            for others, _column in self._references(model):
                if other := others.first():
                    cause = _("The %(kind)s “%(other)s” came later and uses it. Withdraw or undo that first.")
                    yield cause % {"kind": other._meta.verbose_name, "other": other}

    def _remove(self, tables: Iterable[str]) -> None:
        # Owners go first, as the lines of a locked record cannot be removed while it is there.
        audited = {model._meta.db_table: model for model in audited_models()}
        for table in sorted(tables, key=lambda table: bool(getattr(audited[table], "part_of", ""))):
            leaving = "(SELECT id FROM leaving WHERE tab = %(table)s AND leaves)"
            self._run(
                f"DELETE FROM {Notice._meta.db_table} WHERE record_table = %(table)s AND record_id IN {leaving};"
                f"DELETE FROM {table} WHERE id IN {leaving}",
                table=table,
            )
