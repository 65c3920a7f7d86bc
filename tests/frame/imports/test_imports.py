"""An import's life: on a worker, all or nothing, once only, reconciled."""

import hashlib
import threading
from dataclasses import replace

import pytest
from django.core.exceptions import PermissionDenied
from django.db import DatabaseError, connection, transaction

from frame.audit.verification import verify
from frame.imports import progress, tasks
from frame.imports.kinds import kinds
from frame.imports.models import Import
from frame.imports.reading import reader
from frame.imports.services import preparing, running
from frame.imports.services.reconciling import reconcile_import
from frame.records.acting import acting
from frame.records.models import AuditEntry, Comment, Notice, Signature, User
from frame.records.refusals import Refused
from frame.workflow.steps import step_named
from harness.fixtures.people import proof


def imported(record, **more):
    return running.import_now(record.uploaded_by, record, **more)


def causes(record):
    return " ".join(problem["cause"] for problem in record.problems)


def test_the_original_is_kept_under_its_hash(upload):
    record = upload("batch,text\r\n1,é\r\n")
    assert record.file.read() == "batch,text\r\n1,é\r\n".encode()
    assert record.file_id == hashlib.sha256(record.file.read()).hexdigest()


@pytest.mark.parametrize(
    ("last", "cause"), [("forbidden", "may not be said"), ("crash", "failed unexpectedly")]
)
def test_a_fault_in_the_last_chunk_takes_back_the_earlier_ones(upload, remarks, monkeypatch, last, cause):
    monkeypatch.setattr(reader, "CHUNK_ROWS", 2)
    record = imported(upload("batch,text\n" + "1,fine\n" * 5 + f"2,{last}\n"))
    assert (record.status, record.counts, remarks()) == ("refused", {}, [])
    assert cause in causes(record)


def test_a_loader_that_leaves_rows_unread_imports_nothing(upload, monkeypatch):
    monkeypatch.setitem(kinds, "remarks", replace(kinds["remarks"], load=lambda job, chunks: None))
    assert imported(upload()).status == "refused"


def test_the_list_of_problems_has_an_end(upload):
    record = imported(upload("batch,text\n" + "1,\n" * 1500))
    assert len(record.problems) == 1001
    assert "stopped after 1000" in causes(record)


def test_a_dry_run_does_not_count_as_having_imported_the_file(upload, remarks):
    record = imported(upload(), dry_run=True)
    assert (record.status, record.counts, remarks()) == ("checked", {"remarks.added": 2}, [])
    assert imported(record).status == "imported"
    assert remarks() == ["007: fine", "008: good"]


def test_the_same_file_adds_nothing_even_as_history_or_mapped_otherwise(upload, remarks):
    first = imported(upload())
    again = imported(upload(history_from="LIMS", columns={"text": ["batch"], "batch": ["text"]}))
    assert (again.status, again.repeats, len(remarks())) == ("repeat", first, 2)


def test_the_same_file_for_another_required_option_is_another_import(upload):
    assert [imported(upload(values={"room": room})).status for room in "ABA"] == [
        "imported",
        "imported",
        "repeat",
    ]


def test_the_same_values_for_another_batch_are_another_import(upload, remarks):
    for batch in "121":
        imported(upload("text\nfine\n", values={"batch": batch}))
    assert remarks() == ["1: fine", "2: fine"]


def test_a_file_past_the_size_limit_is_not_even_kept(upload, monkeypatch):
    monkeypatch.setattr(preparing, "MAX_FILE_MB", 1)
    with pytest.raises(Refused, match="at most 1 MB"):
        upload("x" * (2**20 + 1))
    assert not Import.objects.exists()


def test_only_the_kinds_own_roles_upload_change_or_start(upload, people):
    record = upload()
    for attempt in (
        lambda: upload(user=people.analyst),
        lambda: running.start_import(people.analyst, record),
        lambda: step_named(Import, "cancel").take(people.analyst, record, {"reason": "no"}),
        lambda: preparing.save_mapping(people.analyst, record, name="mine"),
    ):
        with pytest.raises((PermissionDenied, Refused), match="roles"):
            attempt()


def test_the_sweep_runs_a_lost_import_once_and_in_the_users_name(upload, remarks, people):
    record = running.start_import(people.qa2, upload())  # Nothing commits here, so the message is lost.
    tasks.sweep_imports()
    tasks.run_import(record.pk)
    assert len(remarks()) == 2
    assert set(AuditEntry.objects.filter(table_name=Comment._meta.db_table).values_list("actor")) == {
        ("qa2",)
    }


def test_a_waiting_import_stops_if_cancelled_or_if_its_user_is_deactivated(upload, remarks, people):
    step_named(Import, "cancel").take(
        people.qa, running.start_import(people.qa, upload()), {"reason": "Wrong"}
    )
    running.start_import(people.qa2, upload())
    with acting("tests"):
        User.objects.filter(username="qa2").update(is_active=False)
    tasks.sweep_imports()
    assert list(Import.objects.order_by("pk").values_list("status", flat=True)) == ["cancelled", "refused"]
    assert remarks() == []


def test_a_file_that_kills_its_worker_is_given_up_after_three_attempts(upload, people, monkeypatch):
    def die(job, chunks):
        raise SystemExit

    monkeypatch.setitem(kinds, "remarks", replace(kinds["remarks"], load=die))
    record = running.start_import(people.qa, upload())
    for _ in range(3):
        with pytest.raises(SystemExit):
            running.run_pending(record.pk)
    running.run_pending(record.pk)
    record.refresh_from_db()
    assert record.status == "refused"
    assert "worker stopped" in causes(record)


def test_workers_at_once_load_a_file_once_and_show_progress(
    transactional_db, upload, remarks, people, monkeypatch
):
    kind, halfway, go_on = kinds["remarks"], threading.Event(), threading.Event()

    def load_and_pause(job, chunks):
        kind.load(job, [next(chunks), next(chunks)])
        halfway.set()
        assert go_on.wait(60)

    def work(record):
        try:
            running.run_pending(record.pk)
        finally:
            connection.close()

    monkeypatch.setitem(kinds, "remarks", replace(kind, load=load_and_pause))
    monkeypatch.setattr(reader, "CHUNK_ROWS", 1)
    monkeypatch.setattr(running, "enqueue", lambda *task: None)
    first, twin = (running.start_import(people.qa, upload()) for _ in range(2))
    workers = [threading.Thread(target=work, args=[record]) for record in (first, twin)]
    workers[0].start()
    try:
        assert halfway.wait(60)
        workers[1].start()
        running.run_pending(first.pk)
        assert (progress.percent_done(first.pk), remarks()) == (65, [])
    finally:
        go_on.set()
    for worker in workers:
        worker.join()
    assert list(Import.objects.order_by("pk").values_list("status", "attempts")) == [
        ("imported", 1),
        ("repeat", 1),
    ]
    assert len(remarks()) == 2


def test_a_second_qa_signs_the_counts_of_history_and_explains_any_difference(upload, people):
    qa, qa2 = people.qa, people.qa2
    record = imported(upload(history_from="LIMS"))
    assert [notice.recipient for notice in Notice.objects.all()] == [qa2]
    with pytest.raises(Refused, match="your own work"):
        reconcile_import(qa, record, rows_in_source=2, proof=proof(qa))
    with pytest.raises(Refused, match="had 2 rows, and you counted 3"):
        reconcile_import(qa2, record, rows_in_source=3, proof=proof(qa2))
    reconcile_import(qa2, record, rows_in_source=3, explanation="One was a test entry.", proof=proof(qa2))
    assert '"remarks.added":2' in Signature.of(record).get().snapshot
    assert verify() == []
    with pytest.raises(Refused, match="stands at “Reconciled”"):
        reconcile_import(qa2, record, rows_in_source=2, proof=proof(qa2))


def test_live_data_and_dry_runs_are_not_reconciled(upload, people):
    for record in (imported(upload(history_from="LIMS"), dry_run=True), imported(upload())):
        with pytest.raises(Refused, match=r"Only imported history|stands at"):
            reconcile_import(people.qa2, record, rows_in_source=2, proof=proof(people.qa2))


@pytest.mark.parametrize("change", [{"status": "draft"}, {"rows": 9}, {"status": "reconciled", "counts": {}}])
def test_neither_a_service_nor_sql_changes_a_finished_import(upload, people, change):
    record = imported(upload())
    with pytest.raises(Refused, match="stands at “Imported”"):
        preparing.correct_mapping(people.qa, record, columns={}, values={}, history_from="")
    with pytest.raises(DatabaseError, match="Cannot update"), transaction.atomic(), acting(people.qa):
        Import.objects.update(**change)


def test_another_system_keeps_the_name_under_which_it_was_first_imported(upload):
    imported(upload(history_from="Old LIMS"))
    assert upload(history_from=" old lims").history_from == "Old LIMS"
