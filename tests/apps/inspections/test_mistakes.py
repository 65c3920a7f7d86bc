"""Every honest mistake has a recorded way back, and none of those ways buries a failure."""

import pytest
from django.urls import reverse

from apps.inspections.models import Result
from apps.inspections.services import cards
from apps.inspections.worksheets.loading import read_sheet
from apps.products.services import batches, holds, release, specifications
from frame.audit.verification import verify
from frame.records.models import Notice
from frame.records.refusals import Refused
from harness.fixtures.cases import in_queue
from harness.fixtures.people import proof, take_step
from tests.apps.inspections.test_cards import DISSOLUTION, IMPURITIES


def entry_page(batch):
    return reverse("admin:enter_results", args=[batch.pk, "release"])


def test_a_passing_result_on_the_wrong_batch_is_withdrawn_and_sent_again(plant, lab, batch, people, pages_as):
    right = plant.batch(batch.product, "B002")
    (answer,) = lab.send(batch, "assay", "99.5", by=people.lims, external_id="L-1")
    card = lab.fill(batch, impurity_total="0.1")
    lab.review(batch)
    take_step(pages_as(people.qa), card, "withdraw-results", results=[answer.id], reason="It is of B002.")
    assert (lab.reportable(batch, "assay"), lab.blockers(batch)) == (None, [f"{card}: Still needs: Assay."])
    assert lab.send(right, "assay", "99.5", by=people.lims, external_id="L-1")[0].is_new
    assert not lab.send(right, "assay", "99.5", by=people.lims, external_id="L-1")[0].is_new
    lab.send(batch, "assay", "98.0")
    lab.review(batch)
    assert "It is of B002." in pages_as(people.qa).get(batch.get_absolute_url()).text
    assert (lab.release(batch).status, lab.reportable(batch, "assay").text, verify()) == (
        "released",
        "98.0",
        [],
    )


def test_neither_a_failure_nor_its_input_nor_ones_own_result_is_withdrawn(lab, batch_with):
    batch = batch_with(*IMPURITIES, {"code": "water", "upper": "3"})
    card = lab.fill(batch, a="0.29", b="0.29")
    for result in card.results.all():
        with pytest.raises(Refused):
            lab.sign(cards.withdraw_results, card, results=[result], reason="Wrong batch")
    lab.send(batch, "water", "1", analyst="qa")
    with pytest.raises(Refused, match="ends only by its investigation"):
        lab.sign(
            cards.withdraw_results, card, results=card.results.filter(value="0.29"), reason="Wrong batch"
        )
    with pytest.raises(Refused, match="own work"):
        lab.sign(cards.withdraw_results, card, results=card.results.filter(value="1"), reason="Wrong batch")


def test_a_mistyped_batch_number_is_corrected_and_its_card_reviewed_again(plant, lab, batch):
    plant.batch(batch.product, "B002")
    lab.fill(batch)
    lab.review(batch)
    with pytest.raises(Refused, match="exists already"):
        lab.sign(batches.renumber_batch, batch, number="b002", reason="Slip")
    lab.sign(batches.renumber_batch, batch, number="26/003", reason="Slip")
    assert (batch.cards.get().status, batches.find_batches([batch.full_number])) == ("changed", [batch])
    lab.review(batch)
    lab.sign(release.withdraw_release, lab.release(batch), reason="Doubt")
    with pytest.raises(Refused, match="may have shipped"):
        lab.sign(batches.renumber_batch, batch, number="B004", reason="Slip")
    assert verify() == []


def test_a_batch_under_the_wrong_product_is_cancelled_and_its_results_count_no_more(
    plant, lab, batch, people
):
    lab.fill(batch)
    lab.review(batch)
    qa, qa2 = people.qa, people.qa2
    batches.cancel_batch(qa, batch, reason="It is of IBU-200.", proof=proof(qa))
    assert (lab.reportable(batch, "assay"), Result.objects.count(), verify()) == (None, 2, [])
    assert in_queue(people.analyst, "cards_to_complete") == []
    assert str(qa2.notices.get(code="step.announced")).endswith("It is of IBU-200.")
    with pytest.raises(Refused, match="Register it first"):
        lab.send(batch, "assay", "99")
    real = plant.batch(batch.product, "B001")
    assert batches.find_batches(["B001"]) == [real]


@pytest.mark.parametrize(
    "against",
    [
        lambda plant, lab, batch: lab.send(batch, "assay", "80"),
        lambda plant, lab, batch: lab.sign(holds.hold_batch, batch, reason="Wet"),
        lambda plant, lab, batch: plant.batch(batch.product, "B002", lots=[batch]),
    ],
    ids=["failure", "hold", "consumed"],
)
def test_a_batch_with_something_against_it_is_not_cancelled(plant, lab, batch, against):
    against(plant, lab, batch)
    with pytest.raises(Refused, match="cannot be done yet"):
        lab.sign(batches.cancel_batch, batch, reason="In error")


def test_a_rejected_batch_warns_of_new_results_and_waits_for_no_review(lab, batch, people, pages_as):
    card = lab.fill(batch)
    assert in_queue(people.qa, "cards_to_review") == [card]
    lab.sign(release.reject_batch, batch, reason="Dropped")
    pages = pages_as(people.analyst)
    assert f"{batch} is rejected" in pages.get(entry_page(batch)).text
    assert in_queue(people.qa, "cards_to_review") == []
    assert card.get_absolute_url() not in pages.get(card.list_url(awaits_review="true")).text


def test_the_api_warns_of_a_rejected_batch_and_nobody_is_asked_to_assess_it(lab, batch, people, api_as):
    def send(external_id):
        result = {
            "product": batch.product.code,
            "batch": batch.number,
            "characteristic": "assay",
            "value": "99",
        }
        result |= {"external_id": external_id, "measured_at": "2026-01-05T10:00:00Z"}
        return api_as(people.lims).post("/api/v1/results/", {"results": [result]}, "json").json()

    assert "warnings" not in send("first")
    lab.sign(release.reject_batch, batch, reason="Dropped")
    (warning,) = send("extra")["warnings"]
    assert warning.startswith(f"{batch} is rejected")
    assert not Notice.objects.filter(code="card.to_assess").exists()


def test_whoever_withdraws_what_may_have_been_a_failure_does_not_review_its_repeat(lab, batch_with, people):
    batch, qa, qa2 = batch_with(DISSOLUTION), people.qa, people.qa2
    lab.send(batch, "dissolution", *["71"] * 11, "720")
    card = batch.cards.get()
    cards.withdraw_results(qa, card, results=card.results.all(), reason="Wrong batch", proof=proof(qa))
    assert str(qa2.notices.last()) == f"{card}: Results withdrawn, by {qa}. Wrong batch"
    lab.send(batch, "dissolution", *["90"] * 6)
    assert (in_queue(qa, "cards_to_review"), in_queue(people.qa2, "cards_to_review")) == ([], [card])
    with pytest.raises(Refused, match="own work"):
        cards.review_card(qa, card, proof=proof(qa))
    assert cards.review_card(people.qa2, card, proof=proof(people.qa2)).status == "reviewed"


def test_an_undetermined_value_says_why(lab, batch, people):
    card = lab.fill(batch, assay="99", impurity_total="ND")
    assert "no limit of detection" in " ".join(lab.blockers(batch))
    assert in_queue(people.analyst, "cards_undetermined") == [card]


def test_a_passing_retest_is_number_one_and_is_no_error(lab, batch, people, pages_as):
    card = lab.fill(batch, assay="80", impurity_total="0.1")
    lab.phase_two(lab.failures(batch)[0], retests=3)
    typed = {"assay-1": "99", "seen": read_sheet(card).state}
    page = pages_as(people.analyst).post(entry_page(batch), typed, follow=True).text
    assert ("Retest, no. 1" in page, "is out of specification" in page) == (True, False)


@pytest.mark.parametrize(("units", "boxes"), [(["40", "90"], 4), (["40", *["90"] * 5], 0), (["80"] * 6, 6)])
def test_a_dissolution_that_failed_outright_asks_for_no_further_stage(
    lab, batch_with, people, pages_as, units, boxes
):
    batch = batch_with(DISSOLUTION)
    lab.send(batch, "dissolution", *units)
    assert pages_as(people.analyst).get(entry_page(batch)).text.count('name="dissolution-') == boxes


def test_a_choice_is_corrected_from_its_list(lab, batch_with, people, pages_as):
    batch = batch_with(
        {"code": "look", "kind": "choice", "options": ["White", "Grey"], "accepted": ["White"]}
    )
    result = lab.fill(batch, look="white").results.get()
    assert '<option value="Grey">' in pages_as(people.analyst).get(result.url("correct")).text


def test_a_replaced_specification_says_so(plant, batch, people, pages_as):
    pages, first = pages_as(people.qa), batch.specification
    assert "Replaced" not in pages.get(first.get_absolute_url()).text
    plant.approve(specifications.draft_specification(people.analyst, batch.product))
    for url in (first.get_absolute_url(), first.list_url(), batch.product.get_absolute_url()):
        assert pages.get(url).text.count("Replaced") == 1
