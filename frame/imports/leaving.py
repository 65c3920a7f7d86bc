"""Undoing an import from its own entries in the audit trail, whatever kind of file it was.

The rows that it added leave their tables, and the trail keeps each one whole. So no list, trend or model needs to
know of withdrawn rows, and the corrected file can use the same identifiers.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.db import DatabaseError, connection, transaction
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from django.utils.translation import gettext as _
from pydantic_core import to_json

from frame.audit.guards import audited_models, owner_of
from frame.imports import progress
from frame.imports.models import Import
from frame.records.models import Attached, AuditEntry, Notice, Record, Signature, User
from frame.records.models.base import models_by_table
from frame.records.refusals import Refused
from frame.records.tables import select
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
    busy: Callable[[], Iterable[QuerySet[Any]]] = lambda: ()
    """The records that `prepare` would lock and others want. All the above is done once more, last, for those."""


def being_withdrawn(records: Collection[Record]) -> list[Import]:
    """Return the imports that added to these records, and whose signed withdrawal a worker has yet to carry out."""
    return [
        Import.objects.get(number=number)
        for (number,) in select("SELECT number FROM files_import WHERE status = 'undoing'")
        if any(AuditEntry.of(each._meta.db_table, each.pk).filter(reason=number).exists() for each in records)
    ]


def _pointers(target: Any, models: Iterable[Any]) -> Iterator[tuple[QuerySet[Any], str]]:
    """Yield, for each way in which one of `models` can point at `target`, its rows and their column."""
    for model in models:
        for field in model._meta.concrete_fields:
            if field.related_model is target:
                yield model._base_manager.all(), field.attname
        if issubclass(model, Attached) and model is not Notice:
            yield model._base_manager.filter(record_table=target._meta.db_table), "record_id"


class Leaving:
    """The rows of one import. Use it in one transaction, after the withdrawal has been signed."""

    def __init__(self, user: User, record: Import) -> None:
        self.user, self.record = user, record
        self.window = {"first": record.first_entry, "last": record.last_entry, "number": record.number}
        self.endings: list[Callable[[], None]] = []
        """Called after all else. For brief work under a lock that others need all the time."""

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
        self._mark(rows.model, rows.values_list("pk", flat=True), "leaves = false")

    def _mark(self, model: Any, ids: Iterable[int], change: str) -> None:
        statement = f"UPDATE leaving SET {change} WHERE tab = %(table)s AND id = ANY (%(ids)s::bigint[])"
        self._run(statement, table=model._meta.db_table, ids=list(ids))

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
        added, changes = self._counts(), self._postpone_the_busy()
        progress.report(self.record.pk, "read", 0, 1)
        left = self._undo_rows([pk for pk, is_last in changes if not is_last])
        if self._run("TRUNCATE leaving; INSERT INTO leaving TABLE postponed"):
            self._run("ANALYZE leaving")
            left += self._undo_rows([pk for pk, is_last in changes if is_last])
        for ending in self.endings:
            ending()
        self._run("DROP TABLE leaving, postponed; SELECT set_config('qms.withdrawing', '', true)")
        return {"left": dict(left), "stayed": dict(added - left)}

    def _undo_rows(self, changes: list[int]) -> Counter[str]:
        hooks = OnWithdrawal.all()
        for hook in hooks:
            hook.prepare(self)
        self._put_back(changes)
        self._keep_what_is_used()
        self._take_parts_along()
        found = [*self._signatures(), *(each for hook in hooks for each in hook.obstacles(self))]
        if obstacles := found or list(self._users()):
            raise Refused([_("This import can no longer be withdrawn."), *map(str, obstacles[:MOST_NAMED])])
        for hook in hooks:
            hook.before_removal(self)
        left = self._counts()
        progress.report(self.record.pk, "load", 1, 3)
        self._remove(left)
        for hook in hooks:
            hook.finish(self)
        connection.check_constraints()  # At the commit, they would be checked under the last locks.
        return left

    def _among(self, model: Any, condition: str) -> QuerySet[Any]:
        ids = RawSQL(f"SELECT id FROM leaving WHERE tab = %s AND {condition}", [model._meta.db_table])
        return model._base_manager.filter(pk__in=ids)

    def _run(self, statement: str, **values: Any) -> Any:
        with connection.cursor() as cursor:
            for part in statement.split(";"):
                cursor.execute(part, self.window | values)
            return cursor.fetchall() if cursor.description else cursor.rowcount

    def _counts(self) -> Counter[str]:
        return Counter(
            dict(self._run("SELECT tab, count(*) FROM leaving WHERE leaves GROUP BY tab ORDER BY tab"))
        )

    def _gather(self) -> None:
        self._run(
            "SELECT set_config('qms.withdrawing', %(number)s, true);"
            "CREATE TEMPORARY TABLE leaving "
            '(tab text COLLATE "C", id bigint, leaves bool, is_last bool, PRIMARY KEY (tab, id)) ON COMMIT DROP;'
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

    def _postpone_the_busy(self) -> list[tuple[int, bool]]:
        """Move the busy records to `postponed`, with their parts and the leaving rows that any of these point at.

        Return the entries that changed records which were there before the import, and whether each is postponed.
        """

        def postpone(rows: QuerySet[Any]) -> None:
            self._mark(rows.model, rows.values_list("pk", flat=True), "is_last = true")

        for rows in (rows for hook in OnWithdrawal.all() for rows in hook.busy()):
            postpone(rows)
        models, before = self._models(), 0
        while (count := self._run("SELECT count(*) FROM leaving WHERE is_last")[0][0]) > before:
            before = count
            for target in models:
                for rows, column in _pointers(target, models):
                    last = rows & self._among(rows.model, "is_last")
                    postpone(self.rows(target).filter(pk__in=last.values(column)))
                    if owner_of(rows.model)[1] == column:
                        postpone(
                            rows.filter(**{f"{column}__in": self._among(target, "is_last").values("pk")})
                        )
        changes = self._run(
            f"SELECT entry.id, is_last IS TRUE FROM (SELECT * FROM {_OWN_ENTRIES}) AS entry "
            "JOIN leaving ON (tab, leaving.id) = (table_name, row_id) "
            "WHERE operation <> 'INSERT' AND NOT leaves AND tab <> ALL (%(derived)s::text[])",
            derived=[shared.model._meta.db_table for shared in Shared.all() if shared.is_derived],
        )
        self._run(
            "CREATE TEMPORARY TABLE postponed ON COMMIT DROP AS SELECT * FROM leaving WHERE is_last;"
            "DELETE FROM leaving WHERE is_last"
        )
        return list(changes)

    def _put_back(self, entries: list[int]) -> None:
        """Undo what the import changed in, or took from, records that were there before it."""
        for entry in AuditEntry.objects.filter(pk__in=entries).order_by("-pk").iterator():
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
        for others, column in _pointers(target, apps.get_models(include_auto_created=True)):
            if others.model._meta.pk.name == "id":
                others = others.exclude(pk__in=self.rows(others.model).values("pk"))
            yield others.filter(**{f"{column}__in": ids}), column

    def _keep_what_is_used(self) -> None:
        shared, has_kept = {each.model for each in Shared.all()}, True
        while has_kept:
            has_kept = False
            for model in shared.intersection(self._models("leaves")):
                for others, column in self._references(model):
                    if ids := list(others.order_by().values_list(column, flat=True).distinct()):
                        self._mark(model, ids, "leaves = false")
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
