"""Has Postgres refuse a move that no workflow declares. Installed after each migration."""

from typing import Any

from django.db import connections, transaction

from frame.workflow.workflows import Workflow

FUNCTION = """
    CREATE OR REPLACE FUNCTION qms_flow() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF NOT (OLD.status || '>' || NEW.status) = ANY (coalesce(TG_ARGV, '{}')) THEN
            RAISE EXCEPTION 'Invalid transition of % from "%" to "%"', TG_TABLE_NAME, OLD.status, NEW.status;
        END IF;
        RETURN NEW;
    END $$
"""


def install_triggers(using: str, **kwargs: Any) -> None:
    connection = connections[using]
    tables = connection.introspection.table_names()
    statements = [FUNCTION]
    for workflow in Workflow.all():
        if (table := workflow.model._meta.db_table) in tables:
            moves = ", ".join(f"'{source}>{target}'" for source, target in sorted(workflow.moves()))
            statements.append(
                f"CREATE OR REPLACE TRIGGER qms_flow BEFORE UPDATE OF status ON {table} FOR EACH ROW "
                f"WHEN (OLD.status IS DISTINCT FROM NEW.status) EXECUTE FUNCTION qms_flow({moves})"
            )
    with transaction.atomic(using), connection.cursor() as cursor:
        cursor.execute(";\n".join(statements))
