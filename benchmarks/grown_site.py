"""A large site, made by copying one round of a small one's rows in SQL with the triggers off."""

from collections.abc import Callable, Iterator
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
from frame.records.tables import select
from harness.busy_site import FullSite
from harness.fixtures.people import People, proof
from harness.past_cases import PAST_CASES
from qms.runtime.schema import as_owner

GROWING = """
    products.Batch products.Hold products.Consumption products.ProcessSummary products.TrailReview
    capa.Nonconformance capa.Nonconformance_root_causes capa.Nonconformance_actions
    capa.Action capa.EffectivenessCheck assignments.Extension capa.AffectedBatch capa.RelatedCase capa.Suggestion
    capa.SuggestionOutcome capa.Hypothesis inspections.Sample inspections.InspectionCard inspections.Result
    inspections.ReportableResult inspections.TrendPoint inspections.LabInvestigation
    streams.Alarm streams.AffectedBatch streams.BatchSpan
    grading.Grade grading.ReviewerGrade files.Import documents.IssuedDocument site.FieldValue
    equipment.Equipment equipment.LogEntry equipment.Doubt
    suppliers.Supplier suppliers.Qualification suppliers.Receipt
    stability.Study stability.Pull stability.TrendWarning
    environment.SamplingPoint environment.SamplingPoint_products environment.MissedSample environment.Isolate
    changes.Change changes.Change_products changes.Change_actions changes.Answer changes.Approval changes.Task
    procedures.Procedure procedures.ProcedureVersion procedures.Training procedures.Involvement
    complaints.Complaint complaints.Complainant complaints.AuthorityReport complaints.Consignee complaints.Shipment
    complaints.Recall complaints.Recall_origins complaints.RecalledBatch complaints.RecallEntry
    drivers.Study
    records.Signature records.Notice records.SecurityEvent records.AuditEntry
"""
CASES_IN_A_ROUND, OBSERVATIONS_FOR_A_CASE, DELIVERED_AT_ONCE = 10, 100, 10_000
DAYS, DAYS_APART = 730, 451
"""Every size is spread evenly over the same two years, so a fixed period still holds ten times the rows."""
TABLE_OF = {"record_id": "record_table", "row_id": "table_name", "owner_id": "owner_table"}
NAMING = ("number", "external_id", "identity")
"""Columns that tell records apart, although they are unique only with another column or in some rows."""


def _growing() -> dict[str, Any]:
    return {model._meta.db_table: model for model in map(apps.get_model, GROWING.split())}


class Round:
    """The rows that `fill` adds. A site has one copy of them for every `cases` of its size."""

    def __init__(self, fill: Callable[[], object], cases: int, most_cases: int, days_apart: int = 0) -> None:
        self.models, self.cases, self.days_apart, self.copies = _growing(), cases, days_apart, 1
        self.before = self._reserve(dict.fromkeys(self.models, 1))
        fill()
        self.last = self._reserve(dict.fromkeys(self.models, 1))
        self.span = {table: self.last[table] - self.before[table] for table in self.models}
        self._reserve({table: span * (most_cases // cases) + 1 for table, span in self.span.items()})

    @staticmethod
    def _reserve(counts: dict[str, int]) -> dict[str, int]:
        """Take so many ids of each table, and return the last. What is added later comes after them."""
        take = "SELECT setval(ids, nextval(ids) + %s - 1) FROM pg_get_serial_sequence(%s, 'id') AS ids"
        with as_owner():
            return {table: select(take, count, table)[0][0] for table, count in counts.items()}

    def copying(self, table: str, cases: int) -> str:
        """Return the SQL that adds the table's copies, up to a site of this size."""
        model = self.models[table]
        fields = [field for field in model._meta.concrete_fields if not field.generated]
        about = "table_name" if model is AuditEntry else issubclass(model, Attached) and "record_table"
        return f"""
            WITH round AS MATERIALIZED (
                SELECT * FROM {table} WHERE id > {self.before[table]} AND id <= {self.last[table]}
                {f"AND {about} IN {tuple(self.models)}" if about else ""} ORDER BY id
            )
            INSERT INTO {table} ({", ".join(f'"{field.column}"' for field in fields)})
            SELECT copied.* FROM generate_series({self.copies}, {cases // self.cases - 1}) AS copy,
                LATERAL (SELECT {", ".join(map(self._in_copy, fields))} FROM round OFFSET 0) AS copied
        """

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
            # The trail is always spread out, since all of a round's entries were written today.
            apart = DAYS_APART if field.model is AuditEntry else self.days_apart
            return f"{column} - mod(copy * {apart}, {DAYS}) * interval '1 day'"
        if isinstance(field, models.CharField) and (field.unique or field.name in NAMING):
            return f"CASE {column} WHEN '' THEN '' ELSE left({column}, {field.max_length} - 7) || '-' || copy END"
        return column

    def _moved(self, column: str, table: str) -> str:
        return f"{column} + copy * {self.span[table]} * ({column} > {self.before[table]})::int"


class GrownSite:
    def __init__(self, people: People, most_cases: int, *earlier: Round) -> None:
        site = FullSite(people)
        _add_advisor(people)
        self.press = site.press
        self.rounds = [*earlier, Round(site.add_round, CASES_IN_A_ROUND, most_cases, DAYS_APART)]

    def grow_to(self, cases: int, superuser: psycopg.Connection[Any]) -> None:
        superuser.execute("SET session_replication_role = replica; SET maintenance_work_mem = '1GB'")
        with ThreadPoolExecutor(1) as beside:
            copying = beside.submit(self._copy_rounds, cases, superuser)
            self._observe(cases * OBSERVATIONS_FOR_A_CASE)
            copying.result()
        superuser.execute("VACUUM ANALYZE")

    def _copy_rounds(self, cases: int, sql: psycopg.Connection[Any]) -> None:
        for table in _growing():
            with _without_indexes(table, sql):
                for each in self.rounds:
                    sql.execute(each.copying(table, cases))
        for each in self.rounds:
            each.copies = max(1, cases // each.cases)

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
