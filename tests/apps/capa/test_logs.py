"""Deviation logs as sites keep them, and as they save them again."""

from datetime import date

import pytest

from apps.capa.models import Nonconformance
from apps.capa.services.closing import reopen_nonconformance
from frame.audit.verification import verify
from frame.imports.models import Import
from frame.records.refusals import Refused
from frame.setup.fields import add_field
from frame.site.fields import texts_for
from harness.fixtures.people import proof

LOG = "id,opened,description,status,closed,severity,action\n7,2026-03-02,Wrong label,{},critical,Retrain\n"
OPEN, CLOSED = LOG.format("Open,"), LOG.format("Closed,2026-04-01")


def causes(record):
    return " ".join(problem["cause"] for problem in record.problems)


def test_a_sites_own_words_are_understood_or_translated(load):
    words = ["Closed – effective", "Awaiting approval", "Voided", "Closed pending EC", "Geparkt"]
    log = "id,opened,description,status,severity\n" + "".join(
        f"{number},2026-03-02,Case {number},{word},Gering\n" for number, word in enumerate(words)
    )
    refused = load(log)
    assert refused.preview["words"] == {"status": words, "severity": ["Gering"]}
    assert {problem["row"] for problem in refused.preview["foreseen"] if problem["column"] == "status"} == {
        5,
        6,
    }
    meant = {"status": {"closed pending ec": "closed", "Geparkt": "open"}, "severity": {"Gering": "minor"}}
    assert load(log, translations=meant).problems == []
    assert list(Nonconformance.objects.order_by("pk").values_list("status", "risk")) == [
        (status, "minor") for status in ("closed", "reported", "cancelled", "closed", "reported")
    ]


def test_the_rows_of_one_case_give_it_their_actions(load):
    head = "id,opened,description,status,action,action due,action done\n"
    rows = (
        "A,2026-03-02,Leak,open,New seal,2026-04-01,2026-03-20\nB,2026-03-03,Dent,open,,,\n"
        "A,,,,Revise the plan,2026-05-01,\n,,,,Train,2026-06-01,\n"
    )
    assert "Row 2 says “Leak”" in causes(load(head + rows + "A,2026-03-02,Spill,open,Mop,,\n"))
    assert load(head + rows).problems == []
    actions = Nonconformance.objects.get(number="A").actions.order_by("number")
    assert list(actions.values_list("description", "due_on", "status")) == [
        ("New seal", date(2026, 4, 1), "done"),
        ("Revise the plan", date(2026, 5, 1), "open"),
        ("Train", date(2026, 6, 1), "open"),
    ]


@pytest.mark.parametrize("log", [OPEN, OPEN.replace("id,", "").replace("7,", "")])
@pytest.mark.parametrize("system", ["The old one", ""])
def test_a_log_does_not_come_in_again_under_another_name_or_as_live_data(load, log, system):
    load(log, "Paper log")
    assert "history from “Paper log”" in causes(load(log + "\n", system))
    assert Nonconformance.objects.count() == 1


def test_a_changed_row_is_named_and_can_be_taken_over(load):
    load(OPEN)
    assert "differs in: status, closed, action." in causes(load(CLOSED))
    kept = load(CLOSED + "\n", values={"changed_rows": "keep"})
    assert "7 (status, closed, action)" in kept.notes[-1] and Nonconformance.objects.get().is_open
    assert load(CLOSED, values={"changed_rows": "take"}).counts["nonconformances.taken_over"] == 1
    case = Nonconformance.objects.get()
    assert (case.status, case.ended_on, case.actions.get().status) == ("closed", date(2026, 4, 1), "done")
    assert verify() == []


def test_no_file_changes_a_case_that_was_worked_on_here(load, people):
    load(CLOSED)
    reopen_nonconformance(
        people.qa, Nonconformance.objects.get(), reason="It recurred", proof=proof(people.qa)
    )
    assert "left as they are here: 7" in load(CLOSED + "\n", values={"changed_rows": "take"}).notes[-1]
    assert Nonconformance.objects.get().is_open


def test_a_column_fills_the_sites_own_field(load, people):
    add_field(people.qa, record_type="capa.nonconformance", label="Shift", kind="choice", choices=["Early"])
    assert "valid choice" in causes(load("opened,description,shift\n2026-03-02,Leak,Night\n"))
    assert load("opened,description,shift\n2026-03-02,Leak,EARLY\n").problems == []
    case = Nonconformance.objects.get()
    assert (texts_for(case), case.imported_details) == ({"shift": "Early"}, {})


def test_a_candidate_that_learned_from_a_withdrawn_log_is_discarded(candidate, withdraw):
    withdraw(Import.objects.get())
    candidate.refresh_from_db()
    assert candidate.status == "discarded" and not Nonconformance.objects.exists()


def test_a_log_stays_while_a_model_that_learned_from_it_is_in_use(advisor, withdraw):
    with pytest.raises(Refused, match="learned from it and is in use"):
        withdraw(Import.objects.get())
