"""A wrong import of each kind is taken back, unless something signed rests on it."""

import pytest
from django.db import DatabaseError, connection, transaction

from apps.capa.models import Action, Nonconformance
from apps.inspections.models import InspectionCard, ReportableResult, Result
from apps.products.models import Batch, Hold, ProcessSummary, Product
from apps.streams.models import Block, Observation, Stream, Watch
from apps.streams.services.watching import catch_up
from frame.audit.verification import verify
from frame.imports.models import Import
from frame.imports.services.running import run_pending
from frame.imports.services.withdrawing import withdraw_import
from frame.records.models import AuditEntry
from frame.records.refusals import Refused
from frame.workflow.steps import step_named
from harness.fixtures.cases import in_queue
from harness.fixtures.people import proof


@pytest.fixture
def batch(plant):
    return plant.batch(plant.product())


def test_history_leaves_with_all_that_it_added_and_can_come_again(load, withdraw, people, pages_as):
    text = "product,batch,result id,disposition,lot:API,lot:API:water,assay,summary:speed\n"
    text += "T,1,R1,released,L1,1.5,99,80\n"
    record = withdraw(load("results", text, "Old", propose_tests="true"))
    assert not [
        model
        for model in (Product, Batch, Result, ReportableResult, ProcessSummary)
        if model.objects.exists()
    ]
    removed = AuditEntry.objects.filter(
        operation="DELETE", table_name="inspections_result", reason="Wrong file"
    )
    assert sorted(entry.old["value"] for entry in removed) == ["1.5", "99"]
    page = pages_as(people.auditor).get(record.get_absolute_url()).content.decode()
    assert "Left the lists" in page and "Entered: 99" in page
    load("results", text, "Old", propose_tests="true")
    assert verify() == []


def test_a_card_is_judged_again_from_what_stays_and_a_filled_date_is_put_back(load, withdraw, batch, lab):
    Batch.objects.update(expires_on=None)
    record = load("results", "product,batch,expiry,assay\nPARA-500,B001,2040-01-31,99\n")
    lab.send(batch, "impurity_total", "0.2")
    assert withdraw(record).withdrawal["stayed"] == {"inspections_inspectioncard": 1}
    assert (InspectionCard.objects.get().verdict, Batch.objects.get().expires_on) == ("incomplete", None)
    assert ReportableResult.objects.get().text == "0.20"
    assert lab.send(batch, "assay", "98")[0].verdict == InspectionCard.objects.get().verdict == "pass"


def test_nothing_leaves_from_under_a_signature_or_a_later_result(load, withdraw, batch, lab):
    record = load("results", "product,batch,assay,impurity_total\nPARA-500,B001,99,0.2\n")
    with transaction.atomic():
        lab.send(batch, "assay", "98")
        with pytest.raises(Refused, match="came later and builds on it"):
            withdraw(record)
        transaction.set_rollback(True)
    lab.review(batch)
    with pytest.raises(Refused, match="was signed since"):
        withdraw(record)
    assert (Result.objects.count(), Import.objects.get().status) == (2, "imported")


def test_no_batch_is_released_on_results_whose_withdrawal_awaits_the_worker(
    load, batch, lab, people, pages_as
):
    record = load("results", "product,batch,assay,impurity_total\nPARA-500,B001,99,0.2\n")
    withdraw_import(people.qa, record, reason="Wrong file", proof=proof(people.qa))
    lab.review(batch)
    with pytest.raises(Refused, match="import that is being withdrawn"):
        lab.release(batch)
    run_pending(record.pk)
    page = pages_as(people.qa).get(record.get_absolute_url()).content.decode()
    assert "Why it was not withdrawn" in page and "was signed since" in page
    assert people.qa.notices.filter(code="import.stays").exists() and verify() == []


def test_no_one_person_withdraws_a_failure(load, withdraw, batch, people):
    record, ask = (
        load("results", "product,batch,assay\nPARA-500,B001,9.9\n"),
        step_named(Import, "ask-withdrawal"),
    )
    for _attempt in ("unasked", "asked by the same person"):
        with pytest.raises(Refused, match="another person must first ask"):
            withdraw(record)
        ask.take(people.qa, record, {"reason": "Wrong column", "proof": proof(people.qa)})
    assert list(in_queue(people.qa2, "imports_to_withdraw")) == [record]
    withdraw(record, people.qa2)
    assert not (Nonconformance.objects.exists() or Hold.objects.exists())
    assert verify() == []


def test_a_declined_request_leaves_the_queue_and_allows_no_withdrawal(load, withdraw, batch, people):
    record = load("results", "product,batch,assay\nPARA-500,B001,9.9\n")

    def sign(user, name):
        step_named(Import, name).take(user, record, {"reason": "See the printout", "proof": proof(user)})

    sign(people.analyst, "ask-withdrawal")
    sign(people.qa, "decline-withdrawal")
    assert not in_queue(people.qa2, "imports_to_withdraw")
    assert "The import is to stay" in str(people.analyst.notices.get(code="step.announced"))
    with pytest.raises(Refused, match="another person must first ask"):
        withdraw(record, people.qa2)
    with pytest.raises(Refused, match="Nobody asks"):
        sign(people.qa, "decline-withdrawal")
    sign(people.qa, "ask-withdrawal")
    withdraw(record, people.qa2)
    assert people.qa.notices.filter(code="import.was_withdrawn").exists() and verify() == []


def test_postgres_lets_no_other_row_go(load, batch, lab):
    record = load("results", "product,batch,assay\nPARA-500,B001,99\n")
    for name in ("", record.number):
        with (
            pytest.raises(DatabaseError, match="is refused"),
            transaction.atomic(),
            connection.cursor() as cursor,
        ):
            cursor.execute("SELECT set_config('qms.withdrawing', %s, true)", [name])
            cursor.execute("DELETE FROM inspections_result")


def test_a_specification_leaves_only_after_the_history_that_it_judged(load, withdraw):
    limits = load("specifications", "product,test,upper\nP1,water,3.0\n", "Old")
    results = load("results", "product,batch,water\nP1,1,2\n", "Old")
    with pytest.raises(Refused, match="came later and uses it"):
        withdraw(limits)
    withdraw(results), withdraw(limits)
    assert not Product.objects.exists() and verify() == []


def test_cases_leave_with_their_actions_and_comments(load, withdraw, people):
    log = "id,date,description,status,category,action\n1,2026-01-05,Leak,open,Leaks,Seal\n2,2026-01-06,Dent,closed,,\n"
    record = load("nonconformances", log, "Old")
    step_named(Nonconformance, "comment").take(
        people.qa, Nonconformance.objects.first(), {"text": "Is this ours?"}
    )
    withdraw(record)
    assert not (Nonconformance.objects.exists() or Action.objects.exists())
    load("nonconformances", log, "Older")
    assert verify() == []


def test_observations_leave_from_among_others_and_from_the_chart(load, withdraw, people, api_as):
    def hour(number, value):
        rows = "".join(
            f"2026-03-01 0{number}:{second // 60:02}:{second % 60:02},{value}\n" for second in range(200)
        )
        return load("observations", f"time,force\n{rows}", stream="S", add_variables="true")

    withdraw(hour(1, 1))
    assert not Stream.objects.exists()
    _first, wrong, _third, last = hour(1, 1), hour(2, 999), hour(3, 3), hour(4, 888)
    withdraw(wrong), withdraw(last)
    assert "observations.late" not in hour(4, 4).counts
    catch_up(Watch.objects.all())
    assert not Watch.objects.exclude(error="").exists()
    api = api_as(people.analyst)
    assert {row.readings[0] for row in Observation.objects.all()} == {1, 3, 4}
    assert api.get("/api/v1/streams/S/observations/").json()["values"][-1] == [4]
    assert api.get("/api/v1/streams/S/").json()["count"] == 600
    assert max(max(block.highest) for block in Block.objects.all()) == 4
    assert verify() == []
