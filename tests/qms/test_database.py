import psycopg
import pytest
from django.contrib.sessions.models import Session
from django.db import ProgrammingError, connection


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


def test_the_embedded_database_has_no_tcp_port(db):
    assert one("SHOW listen_addresses") == ""


@pytest.mark.parametrize("attempt", [1, 2])
def test_what_a_test_commits_does_not_reach_the_next(superuser_sql, attempt):
    assert one("SELECT to_regclass('leftover')") is None
    superuser_sql.execute("CREATE TABLE leftover ()")
    assert one("SELECT to_regclass('leftover')") == "leftover"
