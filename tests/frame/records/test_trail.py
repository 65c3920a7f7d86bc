from datetime import date

import psycopg
import pytest
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection, transaction

from apps.reviews.services import NUMBERS
from frame.accounts import services as accounts
from frame.audit.chain import seal
from frame.audit.timeline import timeline
from frame.audit.verification import verify
from frame.records.acting import acting
from frame.records.models import AuditEntry, StoredFile, User
from harness.fixtures.threads import at_once
from qms.runtime.folder import RECORDS_DATABASE


def rename(people, name="Night shift lead"):
    return accounts.change_account(
        people.admin, people.reporter, full_name=name, email="", roles=["reporter", "qa"], reason="Promoted"
    )


def test_a_change_is_recorded_with_who_old_new_and_why(people):
    latest = timeline(rename(people))[0]
    assert (latest.who, latest.reason) == ("Test admin (admin)", "Promoted")
    assert [str(change) for change in latest.changes] == [
        "Full name: Test reporter → Night shift lead",
        "E-mail: reporter@plant.example → (empty)",
        "Roles: Reporter → QA, Reporter",
    ]


def test_raw_sql_is_recorded_too_and_not_under_the_previous_actor(people):
    rename(people)
    with connection.cursor() as cursor:
        cursor.execute("UPDATE records_user SET full_name = 'x' WHERE username = 'reporter'")
    entry = AuditEntry.objects.latest("id")
    assert entry.actor.startswith("database:")
    assert (entry.old, entry.new, entry.reason) == ({"full_name": "Night shift lead"}, {"full_name": "x"}, "")


def test_an_inner_actor_does_not_outlive_its_block(people):
    reporter = User.objects.filter(pk=people.reporter.pk)
    with acting(people.admin, "outer"):
        with acting(people.qa):
            reporter.update(full_name="a")
        reporter.update(full_name="b")
    assert list(AuditEntry.objects.order_by("-id").values_list("actor", flat=True)[:2]) == ["admin", "qa"]


def test_the_trail_holds_no_password_hash(people):
    assert people.qa.password not in str(list(AuditEntry.objects.values()))


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE records_auditentry SET actor = 'x'",
        "UPDATE records_auditentry SET digest = 'x'",
        "DELETE FROM records_auditentry",
        "TRUNCATE records_auditentry",
        "INSERT INTO records_auditentry SELECT * FROM records_auditentry",
        "ALTER TABLE records_user DISABLE TRIGGER ALL",
        "SET session_replication_role = replica",
        "DELETE FROM records_user",
        "UPDATE records_user SET id = id + 1000",
        "UPDATE records_signature SET meaning = 'x'",
    ],
)
def test_the_application_cannot_edit_the_trail_or_delete_records(people, statement):
    rename(people)
    seal()
    with pytest.raises(DatabaseError, match=r"refused|permission denied|must be owner"), transaction.atomic():
        connection.cursor().execute(statement)


@pytest.mark.parametrize("statement", ["UPDATE {} SET reason = 'x'", "DELETE FROM {}", "TRUNCATE {}"])
def test_a_superuser_is_refused_by_the_triggers(db, postgres, statement):
    with postgres.connect(RECORDS_DATABASE) as superuser, pytest.raises(psycopg.errors.RestrictViolation):
        superuser.execute(statement.format("records_auditentry"))


@pytest.mark.parametrize(
    ("statement", "finding"),
    [
        ("UPDATE records_auditentry SET actor = 'x' WHERE position = 2", "position 2 was changed"),
        ("DELETE FROM records_auditentry WHERE position = 2", "position 2 was removed"),
        ("DELETE FROM records_auditentry WHERE position > 3", "cut from the end"),
        (
            "UPDATE records_user SET roles = '{qa}' WHERE username = 'admin'",
            "(Test admin) had its roles changed",
        ),
        ("DELETE FROM records_user WHERE username = 'reporter'", "was removed without an audit entry"),
        ("UPDATE records_chunk SET content = 'swapped'", "no longer matches its hash"),
    ],
)
def test_verify_finds_a_change_made_around_the_product(superuser_sql, people, statement, finding):
    rename(people)
    StoredFile.store(b"evidence")
    assert verify() == []
    superuser_sql.execute(statement)
    assert any(finding in found for found in verify())
    with pytest.raises(CommandError):
        call_command("verify")


def test_verify_finds_what_a_change_of_type_has_rounded_away(superuser_sql, people):
    people.token(people.qa)
    superuser_sql.execute("ALTER TABLE records_token ALTER expires_at TYPE date")
    assert any("had its expires_at changed" in found for found in verify())


def test_verify_reports_an_entry_whose_value_does_not_fit_its_column(superuser_sql, people):
    rename(people)
    superuser_sql.execute(
        """UPDATE records_auditentry SET new = new || '{"is_active": "perhaps"}' WHERE table_name = 'records_user'"""
    )
    assert any("had its is_active changed" in found for found in verify())


def test_later_sealing_does_not_cover_up_a_cut(superuser_sql, people):
    rename(people)
    seal()
    superuser_sql.execute("DELETE FROM records_auditentry WHERE position > 3")
    for name in "abcdef":
        rename(people, name)
    assert any("were removed" in found for found in verify())


def test_a_lost_head_is_reported_and_not_replaced(people, settings):
    rename(people)
    seal()
    (settings.DATA_DIR / "chain-head.json").unlink()
    assert "chain-head.json is missing" in verify()[0]


def test_a_damaged_head_is_reported(people, settings):
    seal()
    (settings.DATA_DIR / "chain-head.json").write_text("")
    assert "chain-head.json is damaged" in verify()[0]


def test_numbers_never_repeat_under_concurrent_writes(transactional_db):
    draw = transaction.atomic(lambda: NUMBERS.draw(20, on=date(2031, 5, 1)))
    drawn = [number for numbers in at_once(*[draw] * 8) for number in numbers]
    assert sorted(drawn) == [f"PQR-2031-{number:04}" for number in range(1, 161)]
