import subprocess

import psycopg
import pytest
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.db import ProgrammingError, connection

from qms.runtime import binaries, system
from qms.runtime.folder import OWNER_ROLE, RECORDS_DATABASE, SUPERUSER, DataFolder
from qms.runtime.lanes import THREADS
from qms.runtime.schema import as_owner


def one(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchone()[0]


def test_the_application_cannot_switch_triggers_off(db):
    with pytest.raises(ProgrammingError) as refusal:
        one(f"ALTER TABLE {Session._meta.db_table} DISABLE TRIGGER USER")
    assert isinstance(refusal.value.__cause__, psycopg.errors.InsufficientPrivilege)


def test_case_is_ignored_beyond_ascii(db):
    assert one("SELECT 'PRÜFUNG' ILIKE 'prüfung'")


@pytest.mark.long
def test_the_quick_first_migration_makes_the_schema_that_django_makes(postgres, transactional_db):
    def schema():
        program = binaries.closest("pg_dump", connection.pg_version // 10_000)[1]
        place = ["--host", postgres.folder.socket_dir, "--port", str(postgres.settings["port"])]
        command = [program, "--schema-only", *place, "--username", SUPERUSER, RECORDS_DATABASE]
        lines = subprocess.check_output(command, text=True).splitlines()
        return [line for line in lines if not line.startswith("\\")]  # These hold a random key.

    quick = schema()
    connection.close()
    with postgres.connect() as superuser:
        superuser.execute(f"DROP DATABASE {RECORDS_DATABASE} WITH (FORCE)")
        superuser.execute(f"CREATE DATABASE {RECORDS_DATABASE} OWNER {OWNER_ROLE}")
    with as_owner():
        call_command("migrate", verbosity=0, skip_checks=True)
    assert any("FOREIGN KEY" in line for line in quick)
    assert schema() == quick


@pytest.mark.long
def test_the_embedded_database_has_a_connection_for_each_thread_of_many_web_processes(db, settings, tmp_path):
    settings.WEB_PROCESSES, lanes = 16, 4
    folder = DataFolder(tmp_path / "data")
    folder.create()
    with system._embedded(folder, to_serve=True) as server, server.connect() as superuser:
        (allowed,) = superuser.execute("SHOW max_connections").fetchone()
    assert int(allowed) > 16 * lanes * THREADS


def test_the_embedded_database_has_no_tcp_port(db):
    assert one("SHOW listen_addresses") == ""


@pytest.mark.parametrize("attempt", [1, 2])
def test_what_a_test_commits_does_not_reach_the_next(superuser_sql, attempt):
    assert one("SELECT to_regclass('leftover')") is None
    superuser_sql.execute("CREATE TABLE leftover ()")
    assert one("SELECT to_regclass('leftover')") == "leftover"
