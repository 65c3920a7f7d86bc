"""A large site, made by copying a small one's rows in SQL with the triggers off."""

from datetime import timedelta
from typing import Any

import psycopg
from django.apps import apps
from django.db import models

from apps.records.models import Attached, AuditEntry
from apps.streams.submissions import MAX_OBSERVATIONS
from tests.busy_site import BusySite
from tests.plugins.people import People

GROWING = """
    products.Batch products.Hold capa.Nonconformance capa.Nonconformance_root_causes capa.Nonconformance_actions
    capa.Action capa.EffectivenessCheck capa.Extension capa.AffectedBatch capa.RelatedCase
    inspections.InspectionCard inspections.Result inspections.ReportableResult inspections.LabInvestigation
    streams.Alarm streams.AffectedBatch records.Signature records.Notice records.SecurityEvent records.AuditEntry
"""
CASES_IN_A_ROUND, OBSERVATIONS_FOR_A_CASE = 10, 100
DAYS = 730
"""Every size spans the same two years, so a page that reads a fixed period still meets ten times the rows."""


class GrownSite:
    def __init__(self, sql: psycopg.Connection[Any]) -> None:
        self.sql, self.people, self.rounds = sql, People(), 1
        site = BusySite(self.people)
        site.add_round()
        self.press = site.press
        self.models = [apps.get_model(label) for label in GROWING.split()]
        self.last_ids = {
            model._meta.db_table: model.objects.aggregate(last=models.Max("pk", default=0))["last"]
            for model in self.models
        }
        sql.execute("SET session_replication_role = replica")

    def keep_ids_free(self, cases: int) -> None:
        """Move the sequences past the ids that the copies will take."""
        for table, last in self.last_ids.items():
            beyond = last * cases // CASES_IN_A_ROUND + 1
            self.sql.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, beyond])

    def grow_to(self, cases: int) -> None:
        rounds = cases // CASES_IN_A_ROUND
        for model in self.models:
            self._copy(model, self.rounds, rounds - 1)
        self.rounds = rounds
        self._observe(cases * OBSERVATIONS_FOR_A_CASE)
        self.sql.execute("VACUUM ANALYZE")

    def _copy(self, model: Any, first: int, last: int) -> None:
        table = model._meta.db_table
        fields = [field for field in model._meta.concrete_fields if not field.generated]
        about = (
            "table_name" if model is AuditEntry else "record_table" if issubclass(model, Attached) else None
        )
        self.sql.execute(
            f"""
            INSERT INTO {table} ({", ".join(f'"{field.column}"' for field in fields)})
            SELECT {", ".join(map(self._in_copy, fields))}
            FROM generate_series({first}, {last}) AS copy, {table}
            WHERE id <= {self.last_ids[table]} {f"AND {about} IN {tuple(self.last_ids)}" if about else ""}
            """
        )

    def _in_copy(self, field: Any) -> str:
        """Return the SQL for a column's value in the round that is numbered `copy`."""
        column, table = f'"{field.column}"', field.model._meta.db_table
        target = field.related_model._meta.db_table if field.is_relation else field.primary_key and table
        if target in self.last_ids:
            return f"{column} + copy * {self.last_ids[target]}"
        if kind := {"record_id": "record_table", "row_id": "table_name", "owner_id": "owner_table"}.get(
            field.name
        ):
            strides = " ".join(f"WHEN '{name}' THEN {last}" for name, last in self.last_ids.items())
            return f"{column} + copy * CASE {kind} {strides} ELSE 0 END"
        if field.name == "position":
            return f"id + copy * {self.last_ids[table]}"
        if isinstance(field, models.DateField):
            return f"{column} - mod(copy, {DAYS}) * interval '1 day'"
        if isinstance(field, models.CharField) and (field.unique or field.name == "number"):
            return f"{column} || '-' || copy"
        return column

    def _observe(self, total: int) -> None:
        """Deliver as a machine would, once a second, so that the summaries for long periods are kept too."""
        stream = self.press.stream
        stream.refresh_from_db()
        while (count := min(total - stream.count, MAX_OBSERVATIONS)) > 0:
            times = [stream.last_at + timedelta(0, second) for second in range(1, count + 1)]
            self.press.send(self.press.values(count), times=times, judged=False, is_history=True)
            stream.refresh_from_db()
