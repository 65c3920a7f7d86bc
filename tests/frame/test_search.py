from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.products.services.holds import hold_batch
from frame.assignments.due_dates import request_extension
from frame.evidence.services import add_comment, attach_file
from harness.fixtures.people import proof


@pytest.fixture
def search(pages_as):
    return lambda user, words: pages_as(user).get("/admin/search/", {"q": words})


def test_a_number_leads_straight_to_its_record(search, people, plant, cases):
    batch, case = plant.batch(plant.product(), "b/001"), cases.under_way()
    action = cases.action(case)
    names = {f" {case.number.lower()} ": case, action.number: action, "para-500": batch.product}
    for words, record in (names | {"B/001": batch, str(batch): batch}).items():
        assert search(people.qa, words).url == record.get_absolute_url()


def test_a_number_that_two_products_share_offers_both_batches(search, people, plant):
    batches = [plant.batch(plant.product(code)) for code in ("ONE", "TWO")]
    rows = search(people.qa, "B001").context["panels"][0].context["rows"]
    assert {row[0] for row in rows} == set(batches)


def test_words_find_records_of_several_kinds_and_stay_text(search, people, cases):
    case, other = cases.under_way(title="<b>Punches</b> worn"), cases.reported("Torn foil", "It tore.")
    action = cases.action(case)
    text = search(people.qa, "<b>punches").text + search(people.qa, "punches").text
    assert case.number in text and action.number in text
    assert other.number not in text and "<b>" not in text


def test_the_audit_trail_is_not_searched(search, people, plant):
    """No index serves its reasons, so every search would read all of it."""
    hold_batch(people.qa, plant.batch(plant.product()), reason="A pallet fell", proof=proof(people.qa))
    with CaptureQueriesContext(connection) as made:
        assert "A pallet fell" in search(people.qa, "pallet").text
    assert not any('UPPER("records_auditentry"."reason"' in each["sql"] for each in made)


def test_nothing_is_found_that_the_role_may_not_read(search, people, plant, cases):
    batch, case = plant.batch(plant.product()), cases.reported()
    for user, words in [
        (people.reporter, batch.number),
        (people.admin, case.number),
        (people.admin, "chipped"),
    ]:
        assert search(user, words).context["panels"] == []


@pytest.mark.parametrize("words", ["a\0b", "x" * 201, "'\"&|:*\\%", "Alarm " + "9" * 30, ""])
def test_odd_input_gets_a_page(search, people, words):
    assert search(people.qa, words).context["panels"] == []


@pytest.mark.parametrize(
    "words", ["unche", "STRAßE öl", "更换冲头", "冲头", '"worn punches"', "o'ring 5%_\\x"]
)
def test_words_find_a_record_however_old_it_is(search, people, cases, monkeypatch, words):
    monkeypatch.setattr("frame.search.finding.LATEST", 1)
    case = cases.under_way()
    old = cases.action(case, description="Öl, Straße: worn punches. 请更换冲头。The O'ring, 5%_\\x")
    other = cases.action(case, description="Retrain the packers.")
    text = search(people.qa, words).text
    assert old.number in text and other.number not in text


@pytest.mark.parametrize("latest", [1, 4, 100])
def test_a_common_word_shows_its_newest_cases(search, people, cases, monkeypatch, latest):
    monkeypatch.setattr("frame.search.finding.LATEST", latest)
    monkeypatch.setattr("frame.search.finding.SHOWN", 2)
    numbers = [cases.reported(description=f"A {word} in the hopper").number for word in ["moth", "bolt"] * 4]
    text = search(people.qa, "moth").text
    assert [number for number in numbers if number in text] == [numbers[4], numbers[6]]


def test_words_find_a_hold_an_extension_and_an_effectiveness_check(search, people, plant, cases):
    qa, batch = people.qa, plant.batch(plant.product())
    hold_batch(qa, batch, reason="The dryer flooded", proof=proof(qa))
    action = cases.action(cases.under_way(), criterion="Nothing flooded again")
    extension = request_extension(qa, action, new_due_on=action.due_on + timedelta(9), reason="Flooded store")
    text = search(qa, "flooded").text
    for record in (batch.holds.get(), extension, action.effectiveness):
        assert f'"{record.get_absolute_url()}"' in text


def test_part_of_a_batch_number_finds_an_old_batch_and_its_failure(search, people, plant, lab, monkeypatch):
    monkeypatch.setattr("frame.search.finding.LATEST", 0)
    batch = plant.batch(plant.product(), "24X1077")
    lab.send(batch, "assay", "90.0")
    text = search(people.qa, "x107").text
    assert batch.get_absolute_url() in text and lab.failures(batch)[0].number in text


def test_a_case_is_found_by_its_root_cause(search, people, cases):
    case, other = cases.investigating(cause="Inadequate training"), cases.investigating(title="Training room")
    assert [each.number in search(people.qa, "inadequate train").text for each in (case, other)] == [
        True,
        False,
    ]
    assert all(each.number in search(people.qa, "training").text for each in (case, other))


def test_comments_and_names_of_attachments_are_found_by_those_who_may_read_their_record(
    search, people, cases, monkeypatch
):
    monkeypatch.setattr("frame.search.finding.LATEST", 0)
    commented, attached = cases.reported(), cases.reported()
    add_comment(people.analyst, commented, text="The night shift saw a moth.")
    attach_file(people.analyst, attached, file=ContentFile(b"x", name="moth-photo.txt"))
    (panel,) = search(people.qa, "MOTH").context["panels"]
    assert [row[:2] for row in panel.context["rows"]] == [
        [attached, "moth-photo.txt"],
        [commented, "The night shift saw a moth."],
    ]
    assert search(people.admin, "moth").context["panels"] == []
