from datetime import date

import pytest
from django.utils import timezone
from django.utils.html import strip_tags

from apps.capa.models import ListEntry, Nonconformance
from apps.capa.services import closing, flow
from apps.capa.services.batches import link_batches
from apps.products.models import Batch, Hold
from apps.products.services.batches import register_batches
from frame.audit.verification import verify
from frame.records.acting import acting
from frame.records.models import Event, Notice
from frame.records.refusals import Refused
from frame.site.models import Area
from harness.fixtures.cases import in_queue
from harness.fixtures.people import proof


def test_history_keeps_its_identifier_dates_and_labels_and_triggers_nothing(load, plant, people):
    batch, _owner = plant.batch(plant.product()), people.reporter
    record = load(
        "event_id,date,description,product,batch,defect_category,risk_class,firm,status,owner\n"
        "007,2012-06-11,Specks in vials,Eye drops,Z9,Particulate matter,Class II,F1,Closed,\n"
        "008,2012-06-12,Specks again,PARA-500,B001,PARTICULATE MATTER,Class I,,open,reporter\n"
    )
    assert record.problems == []
    closed, still_open = Nonconformance.objects.order_by("pk")
    assert (closed.number, closed.title, closed.risk, closed.status) == (
        "007",
        "Specks in vials",
        "major",
        "closed",
    )
    assert closed.reported_at.date() == date(2012, 6, 11)
    assert closed.imported_details == {"firm": "F1", "product": "Eye drops", "batch": "Z9"}
    assert closed.category == still_open.category == ListEntry.objects.get(label="Particulate matter")
    assert (still_open.risk, still_open.batches) == ("critical", [batch])
    assert not (
        Hold.objects.exists() or Event.objects.exists() or Notice.objects.filter(recipient=_owner).exists()
    )


def test_an_identifier_never_collides_with_a_number_or_another_systems(load, cases):
    upcoming = f"NC-{timezone.localdate().year}-9999"
    rows = f"id,date,description\n{upcoming},2020-01-01,One\nDEV/1,2020-01-01,Two\n"
    load(rows, "Old")
    load(rows.replace("One", "Eins").replace("Two", "Zwei") + "3,2020-01-01,Three\n", "Older")
    numbers = [f"Old:{upcoming}", "DEV~1", f"Older:{upcoming}", "Older:DEV~1", "3"]
    assert list(Nonconformance.objects.order_by("pk").values_list("number", flat=True)) == numbers
    assert Nonconformance.objects.filter(external_id="DEV/1").count() == 2


def test_an_identifier_is_shown_with_its_slashes(load, people, pages_as):
    load("id,date,description\nDEV/26/002,2020-01-01,One\n")
    case, pages = Nonconformance.objects.get(), pages_as(people.qa)
    for url in (case.get_absolute_url(), case.list_url()):
        shown = strip_tags(pages.get(url).text.partition("Timeline")[0])
        assert ("DEV/26/002" in shown, "DEV~26" in shown) == (True, False)


def test_a_case_is_imported_once_and_never_silently_changed(load):
    rows = "id,date,description\n1,2020-01-01,One\n"
    load(rows)
    assert load(rows + "2,2020-01-02,Two\n").worded_counts["already there, and left as they are"] == 1
    assert "another description" in load(rows.replace("One", "Uno")).problems[0]["cause"]
    assert Nonconformance.objects.count() == 2


def test_qa_carries_on_with_an_open_case_and_closes_it(load, people, cases):
    owner, qa = people.reporter, people.qa
    load(
        "id,date,description,status,owner,due,category,risk,root_cause,actions\n"
        "A,2020-01-01,Leak,Actions under way,Test reporter,2020-02-01,Leaks,major,Seal,New seal\n"
        "B,2020-01-01,Smudge,open,someone gone,2020-02-01,Print,minor,,\n"
        "C,2020-01-01,Dent,closed,,,Print,minor,,\n"
    )
    leak, smudge, dent = Nonconformance.objects.order_by("pk")
    action = leak.actions.get()
    assert {(work.owner, work.due_on) for work in (leak, action)} == {(owner, date(2020, 2, 1))}
    assert in_queue(people.qa, "nonconformances_to_reassign") == [smudge]
    cases.complete(action)
    with pytest.raises(Refused, match="Record the evidence"):
        cases.close(leak)
    flow.send_back(qa, leak, reason="The evidence is on paper")
    flow.investigate(
        owner, leak, root_causes=leak.root_causes.all(), evidence="File 12", other_batches="None"
    )
    cases.close(flow.conclude_investigation(owner, leak))
    cases.close(smudge, justification="Cosmetic")
    assert closing.reopen_nonconformance(qa, dent, reason="Again", proof=proof(qa)).status == "assessed"
    assert verify() == []


def test_live_rows_are_reported_anew_and_hold_their_batches(load, plant):
    batch = plant.batch(plant.product())
    assert (
        load("id,description,batch,type,risk,status\nX1,Spill,b001,detected,minor,closed\n", "").problems
        == []
    )
    case = Nonconformance.objects.get()
    assert (case.number[:3], case.status, case.risk, case.type.label) == ("NC-", "reported", "", "Detected")
    assert case.imported_details == {"risk": "minor", "status": "closed"}
    assert batch.standing_holds.get().record == case


@pytest.mark.parametrize(
    ("system", "columns", "cells", "column", "cause"),
    [
        ("Old", "title", "No date", "reported_at", "its own dates"),
        ("Old", "date", "2099-01-01", "date", "in the future"),
        ("Old", "date,risk", "2020-01-01,grave", "risk", "is not one of"),
        ("Old", "date,status", "2020-01-01,parked", "status", "is not one of"),
        ("Old", "date,status", "2020-01-01,", "status", "open or closed"),
        ("Old", "date,status,closed_on", "2020-01-01,open,2020-02-02", "closed_on", "An open case"),
        ("Old", "date,effectiveness", "2020-01-01,effective", "effectiveness", "once for all"),
        ("Old", "date,category", "2020-01-01," + "x" * 201, "category", "at most 200"),
        ("Old", "date,evidence", "2020-01-01," + "x" * 10_001, "evidence", "at most 10,000"),
        ("Old", "date,id", "2020-01-01,1\nAgain,2020-01-01,1", "id", "an earlier row"),
        ("", "product", "ASPIRIN", "product", "no product"),
        ("", "batch", "Z9", "batch", "no batch"),
        ("", "type", "Rumoured", "type", "pick list has no"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_row_is_named_and_nothing_is_imported(load, system, columns, cells, column, cause):
    [problem] = load(f"description,{columns}\nSpill,{cells}\n", system).problems
    assert (problem["column"], problem["row"] >= 2, cause in problem["cause"]) == (column, True, True)
    assert not Nonconformance.objects.exists()


def test_an_old_batch_needs_no_decision_unless_it_is_held_here(load, people, plant):
    old = Batch(product=plant.product(), number="OLD1", source_system="Legacy")
    [old] = register_batches(people.qa, batches=[old]).values()
    load("date,description,status,batch\n2020-01-01,Leak,open,OLD1\n")
    case = Nonconformance.objects.get()
    assert (case.batches, case.undecided.count()) == ([old], 0)
    link_batches(people.qa, case, batches=[old])
    assert case.undecided.count() == old.standing_holds.count() == 1


@pytest.mark.parametrize("system", ["", "Legacy"])
def test_a_case_without_an_id_is_known_by_its_description_and_time(load, system):
    rows = "date,description\n2020-01-01 08:15,Spill\n"
    load(rows, system)
    record = load(rows + "2020-01-01 08:15,Spill\n2020-01-02,Spill\nTotal,3\n", system)
    assert record.worded_counts["already there, and left as they are"] == 1
    assert Nonconformance.objects.count() == 3


@pytest.mark.parametrize("system", ["", "Legacy"])
@pytest.mark.parametrize(("answer", "rooms"), [("same", ["A", "B"]), ("new", ["A", "A", "B"])])
def test_a_case_of_the_same_day_is_asked_about_unless_its_file_is_the_same(load, system, answer, rooms):
    first = "date,description,room\n2020-01-01,Spill,A\n"
    second = "date,description,room\n2020-01-01,Spill,B\n2020-01-01,Spill,A\n"
    load(first, system)
    assert load(first, system).status == "repeat"
    [problem] = load(second, system).problems
    assert (problem["row"], "is stored already" in problem["cause"]) == (3, True)
    load(second, system, values={"look_alikes": answer})
    assert sorted(case.imported_details["room"] for case in Nonconformance.objects.all()) == rooms


def test_a_live_case_with_nothing_to_tell_it_from_a_stored_one_is_asked_about(load):
    load("description\nSpill\n", "")
    longer = "description\nSpill\nLeak\n"
    [problem] = load(longer, "").problems
    assert problem["cause"].startswith(f"{Nonconformance.objects.get()} is stored already")
    assert load(longer, "", values={"look_alikes": "same"}).worded_counts["nonconformances opened"] == 1


def test_a_last_description_that_may_be_a_footer_is_neither_dropped_nor_reported(load):
    [problem] = load("description,title\nSpill,Room 3\nPrinted on wrong foil,\n", "").problems
    assert (problem["row"], "may be a summary or a footer" in problem["cause"]) == (3, True)


def test_a_deviation_log_with_its_usual_headers_keeps_open_cases_open_and_names_nothing_n_a(load):
    record = load(
        "Deviation No.,Date Opened,Description,Batch No,Date Closed,Root Cause,Action,Severity\n"
        "D1,2020-01-01,Leak,N/A,,N/A,n/a,N/A\nD2,2020-01-02,Spill,,2020-02-01,,,\n"
    )
    assert record.problems == []
    cases = Nonconformance.objects.order_by("number")
    assert [(case.number, case.is_open, case.imported_details) for case in cases] == [
        ("D1", True, {}),
        ("D2", False, {}),
    ]
    assert not ListEntry.objects.filter(label__iexact="n/a").exists()


@pytest.mark.parametrize(
    ("system", "header"), [("Legacy", "Current Status"), ("Legacy", "QA_closed_by"), ("", "Affected lot(s)")]
)
def test_a_column_that_may_keep_a_case_open_or_hold_a_batch_is_not_taken_for_text(load, system, header):
    text = f"date,description,{header},Pilot plant\n2020-01-01,Leak,x,y\n"
    [problem] = load(text, system).problems
    assert (problem["column"], "Map it" in problem["cause"]) == (header, True)
    assert load(text, system, columns={header: ["note"]}).problems == []
    assert Nonconformance.objects.get().imported_details["note"] == "x"


def test_history_is_not_closed_before_it_was_reported(load):
    [problem] = load(
        "date,description,closed\n2020-03-01,Leak,2020-02-01\n2020-03-01 09:00,Spill,2020-03-01\n"
    ).problems
    assert (problem["row"], problem["column"]) == (2, "closed")


def test_the_usual_words_for_a_status_are_understood(load):
    words = ["Under Investigation", "Closed - Done", "Closed - Cancelled"]
    load("date,description,status\n" + "".join(f"2020-01-01,Leak,{each}\n" for each in words))
    assert [case.status for case in Nonconformance.objects.order_by("pk")] == [
        "reported",
        "closed",
        "cancelled",
    ]


@pytest.mark.parametrize("system", ["", "Old QMS"])
def test_an_area_is_known_by_its_code_or_name_and_any_other_is_kept_as_text(load, system, people):
    with acting(people.qa):
        area = Area.objects.create(code="GRAN", name="Granulation")
    rows = "Spill,2026-03-14,gran\nLeak,2026-03-14,Granulation\nDust,2026-03-14,Attic\n"
    assert load(f"description,date,Area\n{rows}", system).problems == []
    found = Nonconformance.objects.order_by("pk")
    assert [(case.area, case.imported_details.get("Area")) for case in found] == [
        (area, None),
        (area, None),
        (None, "Attic"),
    ]
