"""Installs the audit and no-delete triggers on every record's table, after each migration."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import connections, models, transaction
from django.dispatch import Signal

from frame.records.models import Attached, AuditEntry, Record

guards_installed = Signal()
"""Sent after each migration, once the trail would record the rows that an app starts with."""

TRANSITIONS = {
    "INSERT": "NEW TABLE AS new_rows",
    "UPDATE": "OLD TABLE AS old_rows NEW TABLE AS new_rows",
    "DELETE": "OLD TABLE AS old_rows",
}


def audited_models() -> list[Any]:
    """Return the records, and the link tables of their many-to-many fields."""
    return [
        model
        for model in apps.get_models(include_auto_created=True)
        if issubclass(model._meta.auto_created or model, Record)  # type: ignore[arg-type]
    ]


def install_guards(using: str, **kwargs: Any) -> None:
    connection = connections[using]
    tables = connection.introspection.table_names()
    if AuditEntry._meta.db_table not in tables:
        return
    statements = [Path(__file__).with_suffix(".sql").read_text()]
    audited = audited_models()
    for model in apps.get_models(include_auto_created=True):
        if model._meta.db_table in tables:
            if model in audited:
                statements += _audit_triggers(model)
            if model in audited or getattr(model, "append_only", False):
                statements.append(_keep_trigger(model))
    with transaction.atomic(using), connection.cursor() as cursor:
        cursor.execute("SELECT current_user")
        if settings.DATABASE_APP_ROLE not in ("", None, cursor.fetchone()[0]):
            statements.append(_grants(connection.ops.quote_name(str(settings.DATABASE_APP_ROLE))))
        cursor.execute(";\n".join(statements))
    guards_installed.send(None)


def _audit_triggers(model: Any) -> Iterator[str]:
    left_out = ",".join(model._meta.get_field(name).column for name in getattr(model, "unaudited", ()))
    owner_table, owner_column = owner_of(model)
    for operation, transition in TRANSITIONS.items():
        yield (
            f"CREATE OR REPLACE TRIGGER qms_audit_{operation} AFTER {operation} ON {model._meta.db_table} "
            f"REFERENCING {transition} FOR EACH STATEMENT "
            f"EXECUTE FUNCTION qms_audit('{{{left_out}}}', '{owner_table}', '{owner_column}')"
        )


def owner_of(model: Any) -> tuple[str, str]:
    """Return the table of the record that a row is part of, unless the row says so, and the column with its id."""
    if issubclass(model, Attached) and not getattr(model, "part_of", ""):
        return "", "record_id"
    if model._meta.auto_created:
        key = next(field for field in model._meta.fields if field.related_model is model._meta.auto_created)
    elif model.part_of:
        key = model._meta.get_field(model.part_of)
    else:
        return "", ""
    return key.related_model._meta.db_table, key.column


def _keep_trigger(model: type[models.Model]) -> str:
    # The trail follows a row by its id, so that never changes.
    refused = ["TRUNCATE", "UPDATE" if getattr(model, "append_only", False) else "UPDATE OF id"]
    table = model._meta.db_table
    keep = (
        f"CREATE OR REPLACE TRIGGER qms_keep BEFORE {' OR '.join(refused)} ON {table} "
        "FOR EACH STATEMENT EXECUTE FUNCTION qms_refuse()"
    )
    if model._meta.auto_created or getattr(model, "deletable", False):
        return keep
    withdrawing = "coalesce(current_setting('qms.withdrawing', true), '')"
    return (
        f"{keep}; CREATE OR REPLACE TRIGGER qms_keep_rows BEFORE DELETE ON {table} "
        f"FOR EACH STATEMENT WHEN ({withdrawing} = '') EXECUTE FUNCTION qms_refuse(); "
        f"CREATE OR REPLACE TRIGGER qms_keep_others AFTER DELETE ON {table} REFERENCING OLD TABLE AS old_rows "
        f"FOR EACH STATEMENT EXECUTE FUNCTION qms_only_withdrawn('{issubclass(model, Record)}')"
    )


def _grants(role: str) -> str:
    return f"""
        GRANT USAGE ON SCHEMA public TO {role};
        DO $$ DECLARE own record; BEGIN
            FOR own IN
                SELECT oid::regclass AS name, relkind FROM pg_class
                WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p', 'S')
                    AND relowner = (SELECT oid FROM pg_roles WHERE rolname = current_user)
            LOOP
                EXECUTE 'GRANT SELECT, ' || CASE own.relkind WHEN 'S' THEN 'USAGE' ELSE 'INSERT, UPDATE, DELETE' END
                    || ' ON ' || own.name || ' TO {role}';
            END LOOP;
        END $$;
        REVOKE INSERT, UPDATE, DELETE ON records_auditentry, django_migrations FROM {role};
        GRANT UPDATE (position, digest) ON records_auditentry TO {role};
        REVOKE EXECUTE ON FUNCTION qms_audit FROM PUBLIC
    """
