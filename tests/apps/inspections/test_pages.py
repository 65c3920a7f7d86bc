"""Entering a card, and the pages around it."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from apps.inspections.models import InspectionCard, Result
from apps.inspections.services.cards import reviews_of
from frame.conformance import check_record_type
from frame.records.refusals import Refused
from frame.workflow.revisions import revision
from harness.fixtures.cases import in_queue
from harness.fixtures.documents import text_of
from harness.fixtures.people import take, take_step
from tests.apps.inspections.test_cards import DISSOLUTION, IMPURITIES, MEAN

LOOK = {"code": "look", "kind": "choice", "options": ["White", "Mottled"], "accepted": ["White"]}


@pytest.fixture
def analyst(people, pages_as):
    return pages_as(people.analyst)


@pytest.fixture
def qa(people, pages_as):
    return pages_as(people.qa)


def entry_url(batch):
    return reverse("admin:enter_results", args=[batch.pk, "release"])


def enter(client, batch, typed, seen=None):
    seen = seen or client.get(entry_url(batch)).context["seen"]
    return client.post(entry_url(batch), typed | {"seen": seen}, follow=True)


def test_an_analyst_enters_a_whole_card_with_its_limits_in_view_and_qa_signs_it(analyst, qa, batch_with):
    batch = batch_with(MEAN, DISSOLUTION, LOOK, *IMPURITIES)
    assert entry_url(batch) in analyst.get(batch.get_absolute_url()).text
    page = analyst.get(entry_url(batch)).text
    assert all(limit in page for limit in ("95.0–105.0", "Q = 80 %", "≤ 0.50", "a + b", "&lt;LOQ"))
    typed = {
        "assay-1": "99.1",
        "assay-2": "99.4",
        "look-1": "White",
        "a-1": "<0.1",
        "b-1": "0.2",
        "sample": "S1",
    }
    page = enter(analyst, batch, typed | {f"dissolution-{n}": "84" for n in range(1, 7)}).text
    assert "next stage needed" in page
    enter(analyst, batch, {f"dissolution-{n}": "84" for n in range(7, 13)})
    card = batch.cards.get()
    assert card.verdict == "pass"
    assert card.url("review") not in analyst.get(card.get_absolute_url()).text
    assert take_step(qa, card, "review").status_code == 302
    assert "Results reviewed" in qa.get(card.get_absolute_url()).text


def test_a_refused_card_keeps_what_was_typed_and_marks_the_box(analyst, batch):
    response = enter(analyst, batch, {"assay-1": "99,5", "impurity_total-1": "0.123"})
    assert list(response.context["form"].errors) == ["assay-1"]
    assert 'value="0.123"' in response.text
    assert not Result.objects.exists()


def test_a_card_that_changed_while_it_was_being_typed_is_refused(analyst, lab, batch):
    seen = analyst.get(entry_url(batch)).context["seen"]
    lab.send(batch, "assay", "99")
    assert "assay-1: 94" in enter(analyst, batch, {"assay-1": "94"}, seen).text
    assert "changed after you opened" in enter(analyst, batch, {"impurity_total-1": "0.1"}, seen).text
    assert Result.objects.count() == 1


def test_a_review_or_a_decision_is_refused_if_a_result_came_after_its_page_opened(qa, lab, batch):
    card = lab.fill(batch, assay="9.9", impurity_total="0.1")
    (failure,) = lab.failures(batch)
    corrected = lab.correct(batch, "assay", card.results.get(value="9.9"), "99")
    seen = {record: revision(record) for record in (card, failure)}
    lab.correct(batch, "assay", corrected, "100")
    for record, step in ((card, "review"), (failure, "accept-typing-mistake")):
        response = take_step(qa, record, step, revision=seen[record], evidence="Printout")
        assert "changed after you opened" in response.text


def test_a_typing_mistake_is_put_right_on_the_pages_and_stays_visible(analyst, qa, lab, batch):
    enter(analyst, batch, {"assay-1": "9.95", "impurity_total-1": "0.1"})
    (failure,) = lab.failures(batch)
    wrong = Result.objects.get(value="9.95")
    assert "not a number" in take_step(analyst, wrong, "correct", value="high", reason="Slip").text
    take_step(analyst, wrong, "correct", value="99.5", reason="<b>Point</b> slipped")
    assert take_step(qa, failure, "accept-typing-mistake", evidence="Chromatogram 17").status_code == 302
    page = qa.get(batch.get_absolute_url()).text
    changes = page[page.index("Values changed after first entry") :]
    assert all(text in changes for text in (">9.95<", ">99.5<", "&lt;b&gt;Point"))
    log = qa.get(reverse("admin:inspections_labinvestigation_changelist")).text
    assert all(text in log for text in (failure.number, "Invalidated", "Chromatogram 17"))


def test_both_phases_can_be_taken_on_the_pages(analyst, qa, lab, batch_with):
    batch = batch_with(MEAN)
    enter(analyst, batch, {"assay-1": "94", "assay-2": "97"})
    (failure,) = lab.failures(batch)
    take_step(analyst, failure, "record-findings", findings="Nothing found")
    take_step(qa, failure, "begin-phase-two")
    take_step(qa, failure, "plan-retests", retests_planned=2, retest_plan="Second analyst")
    for number in (1, 2):
        assert f"Retest {number} of 2" in analyst.get(entry_url(batch)).text
        enter(analyst, batch, {"assay-1": "99", "assay-2": f"10{number}"})
    designated = failure.retests.get(determination=3, replicate=1)
    take_step(
        qa, failure, "conclude", outcome="inconclusive", reason="Not repeated", designated=designated.pk
    )
    assert lab.reportable(batch, "assay").text == "100.5"
    enter(analyst, batch, {"extra_test": "assay", "extra_value": "98"})
    card = batch.cards.get()
    assert take_step(qa, card, "assess", reason="Entered for training").status_code == 302
    assert "Entered for training" in qa.get(card.get_absolute_url()).text
    assert all(qa.get(record.get_absolute_url()).status_code == 200 for record in (failure, designated))


def test_lists_take_as_many_queries_for_many_records_as_for_one(qa, people, api_as, plant, lab, batch):
    models = ("result", "inspectioncard", "labinvestigation", "reportableresult")
    lists = [(qa, reverse(f"admin:inspections_{model}_changelist")) for model in models]
    api = api_as(people.lims)
    lists += [
        (api, f"/api/v1/{name}/") for name in ("results", "cards", "oos-investigations", "reportable-results")
    ]

    def queries():
        with CaptureQueriesContext(connection) as made:
            assert {client.get(url).status_code for client, url in lists} == {200}
        return len(made)

    lab.fill(batch, assay="90")
    for_one = queries()
    for number in range(3):
        lab.fill(plant.batch(batch.product, f"N{number}"), assay="90", impurity_total="0.1")
    assert queries() == for_one


def test_a_card_that_everyone_had_a_hand_in_says_who_can_free_it(people, plant, lab, pages_as):
    batch = plant.batch(plant.product())
    lab.send(batch, "assay", "99.5", analyst=people.qa.email or people.qa.username)
    lab.send(batch, "impurity_total", "0.20", analyst=", ".join(people.qa.full_name.rsplit(" ", 1)[::-1]))
    assert in_queue(people.qa, "cards_without_a_reviewer") == [batch.cards.get()]
    assert in_queue(people.qa, "cards_to_review") == []
    url, words = batch.cards.get().get_absolute_url(), "Everyone who may review it has entered"
    assert words in pages_as(people.qa).get(url).text
    assert words not in pages_as(people.qa2).get(url).text
    assert in_queue(people.qa, "cards_without_a_reviewer") == []


def test_those_who_all_entered_values_review_each_others(people, plant, lab, qa):
    batch = plant.batch(plant.product())
    [theirs] = lab.send(batch, "assay", "99.5")
    [own] = lab.send(batch, "impurity_total", "0.20", by=people.lims, analyst=people.qa.full_name)
    card = batch.cards.get()
    assert in_queue(people.qa, "cards_to_review") == in_queue(people.analyst, "cards_to_review") == [card]
    check_record_type(InspectionCard, [people.qa, people.analyst])
    assert take_step(qa, card, "review-in-part").status_code == 302
    assert (in_queue(people.qa, "cards_to_review"), in_queue(people.analyst, "cards_to_review")) == (
        [],
        [card],
    )
    for user, step, why in (
        (people.qa, "review", "your own work"),
        (people.analyst, "review-in-part", "had a hand"),
    ):
        with pytest.raises(Refused, match=why):
            take(user, card, step)
    take(people.analyst, card, "review")
    covered = {signature.user: ids for signature, ids in reviews_of(card).items()}
    assert covered == {people.qa: {theirs.id}, people.analyst: {own.id}}
    assert lab.release(batch).status == "released"
    text = text_of(take(people.qa, batch, "issue-certificate").file.read())
    assert "Values reviewed: Assay 99.5." in text and "Values reviewed: Impurity_total 0.20." in text
