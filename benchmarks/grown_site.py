"""A large site, made by copying one round of a small one's rows in SQL with the triggers off."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import psycopg
from django.apps import apps
from django.core.files.base import ContentFile
from django.db import models

from apps.capa.models import Advisor
from apps.streams.services.deliveries import store
from apps.streams.storage.copying import SECOND, as_micros
from apps.streams.storage.rows import Rows
from frame.imports.services.preparing import upload_file
from frame.imports.services.running import import_now
from frame.model_versions.services.fitting import fit_now
from frame.model_versions.services.versions import approve_version
from frame.records.acting import acting
from frame.records.models import Attached, AuditEntry
from harness.busy_site import FullSite
from harness.fixtures.people import People, proof
from harness.past_cases import PAST_CASES

GROWING = """
    products.Batch products.Hold capa.Nonconformance capa.Nonconformance_root_causes capa.Nonconformance_actions
    capa.Action capa.EffectivenessCheck assignments.Extension capa.AffectedBatch capa.RelatedCase capa.Suggestion
    capa.SuggestionOutcome inspections.InspectionCard inspections.Result inspections.ReportableResult
    inspections.LabInvestigation streams.Alarm streams.AffectedBatch streams.BatchSpan
    grading.Grade grading.ReviewerGrade files.Import documents.IssuedDocument
    records.Signature records.Notice records.SecurityEvent records.AuditEntry
"""
CASES_IN_A_ROUND, OBSERVATIONS_FOR_A_CASE, DELIVERED_AT_ONCE = 10, 100, 10_000
DAYS, DAYS_APART = 730, 451
"""Every size is spread evenly over the same two years, so a fixed period still holds ten times the rows."""
TABLE_OF = {"record_id": "record_table", "row_id": "table_name", "owner_id": "owner_table"}


class GrownSite:
    def __init__(self, people: People, most_cases: int) -> None:
        site = FullSite(people)
        _add_advisor(people)
        self.press, self.rounds = site.press, 1
        self.models = {model._meta.db_table: model for model in map(apps.get_model, GROWING.split())}
        self.before = self._last_ids()
        site.add_round()
        self.last = self._last_ids()
        self.most_rounds = most_cases // CASES_IN_A_ROUND

    def _last_ids(self) -> dict[str, int]:
        last = models.Max("pk", default=0)
        return {table: model.objects.aggregate(last=last)["last"] for table, model in self.models.items()}

    def grow_to(self, cases: int, superuser: psycopg.Connection[Any]) -> None:
        superuser.execute("SET session_replication_role = replica; SET maintenance_work_mem = '1GB'")
        if self.rounds == 1:
            for table, last in self.last.items():  # What is added in the usual way comes after all copies.
                beyond = last * self.most_rounds + 1
                superuser.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, beyond])
        with ThreadPoolExecutor(1) as beside:
            copying = beside.submit(self._copy_rounds, cases // CASES_IN_A_ROUND, superuser)
            self._observe(cases * OBSERVATIONS_FOR_A_CASE)
            copying.result()
        superuser.execute("VACUUM ANALYZE")

    def _copy_rounds(self, rounds: int, sql: psycopg.Connection[Any]) -> None:
        for table, model in self.models.items():
            fields = [field for field in model._meta.concrete_fields if not field.generated]
            about = "table_name" if model is AuditEntry else issubclass(model, Attached) and "record_table"
            with _without_indexes(table, sql):
                sql.execute(
                    f"""
                    WITH round AS MATERIALIZED (
                        SELECT * FROM {table} WHERE id > {self.before[table]} AND id <= {self.last[table]}
                        {f"AND {about} IN {tuple(self.models)}" if about else ""} ORDER BY id
                    )
                    INSERT INTO {table} ({", ".join(f'"{field.column}"' for field in fields)})
                    SELECT copied.* FROM generate_series({self.rounds}, {rounds - 1}) AS copy,
                        LATERAL (SELECT {", ".join(map(self._in_copy, fields))} FROM round OFFSET 0) AS copied
                    """
                )
        self.rounds = rounds

    def _in_copy(self, field: Any) -> str:
        """Return the SQL for a column's value in the round that is numbered `copy`."""
        column, table = f'"{field.column}"', field.model._meta.db_table
        target = field.related_model._meta.db_table if field.is_relation else field.primary_key and table
        if target in self.models:
            return self._moved(column, target)
        if kind := TABLE_OF.get(field.name):
            choices = " ".join(f"WHEN '{name}' THEN {self._moved(column, name)}" for name in self.models)
            return f"CASE {kind} {choices} ELSE {column} END"
        if field.name == "position":
            return self._moved("id", table)
        if isinstance(field, models.DateField):
            return f"{column} - mod(copy * {DAYS_APART}, {DAYS}) * interval '1 day'"
        if isinstance(field, models.CharField) and (field.unique or field.name == "number"):
            return f"{column} || '-' || copy"
        return column

    def _moved(self, column: str, table: str) -> str:
        return f"{column} + copy * {self.last[table]} * ({column} > {self.before[table]})::int"

    def _observe(self, total: int) -> None:
        """Deliver as a machine would, once a second, so that the summaries for long periods are kept too."""
        stream = self.press.stream
        stream.refresh_from_db()
        stream.watches.update(is_active=False)  # Judging them would take longer than all the rest.
        sender = self.press.people.lims
        while (count := min(total - stream.count, DELIVERED_AT_ONCE)) > 0:
            times = as_micros(stream.last_at) + SECOND * np.arange(1, count + 1)
            with acting(sender):
                store(sender, stream, Rows.of(times, self.press.values(count), is_history=True))
        stream.watches.update(is_active=True)


def _add_advisor(people: People) -> None:
    file = ContentFile(PAST_CASES.encode(), "cases.csv")
    import_now(
        people.analyst, upload_file(people.analyst, kind="nonconformances", file=file, history_from="old")
    )
    version = fit_now(people.analyst, Advisor.current(), plugin="iterative_knn")
    approve_version(people.qa, version, proof=proof(people.qa))


@contextmanager
def _without_indexes(table: str, sql: psycopg.Connection[Any]) -> Iterator[None]:
    """Building an index anew is quicker than adding millions of rows to it."""
    indexes = sql.execute(
        "SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index "
        "WHERE indrelid = %s::regclass AND NOT indisunique",
        [table],
    ).fetchall()
    for name, _definition in indexes:
        sql.execute(f"DROP INDEX {name}")
    yield
    for _name, definition in indexes:
        sql.execute(definition)
