"""Values and times that cannot be true, results out of trend, and corrections."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.inspections.models import Result
from apps.inspections.services import cards
from apps.inspections.services.results import correct_result
from apps.products.services.batches import change_batch
from frame.audit.verification import verify
from frame.records.models import Notice
from frame.records.refusals import Refused
from harness.fixtures.people import proof, take_step
from tests.apps.inspections.test_cards import DISSOLUTION, IMPURITIES

COUNT = {"code": "count", "unit": "CFU/mL", "upper": "100", "alert_upper": "50"}


def days_ago(days):
    return timezone.now() - timedelta(days=days)


@pytest.mark.parametrize(
    ("limit", "value", "verdict"),
    [
        ({"unit": "%", "upper": "0.50"}, "-0.35", "undetermined"),
        ({"unit": "%", "upper": "0.50"}, "0", "pass"),
        ({"unit": "CFU/g"}, "-1", "undetermined"),
        ({"unit": "%", "lower": "80"}, "150", "pass"),
        ({"unit": "%", "lower": "80"}, "720", "undetermined"),
        ({"unit": "%", "lower": "80"}, ">720", "undetermined"),
        ({"unit": "%", "lower": "95.0", "upper": "105.0"}, "995", "fail"),
        ({"unit": "N", "lower": "80"}, "720", "pass"),
        ({"unit": "N", "lower": "80", "possible_upper": "400"}, "720", "undetermined"),
        ({"unit": "°C", "upper": "8"}, "-5", "pass"),
        ({"unit": "%", "lower": "-1.0", "upper": "1.0"}, "-0.5", "pass"),
        ({"unit": "%", "upper": "1.0", "possible_lower": "-1"}, "-0.5", "pass"),
    ],
)
def test_a_value_that_would_pass_but_cannot_be_true_is_undetermined(lab, batch_with, limit, value, verdict):
    batch = batch_with({"code": "x"} | limit)
    assert lab.send(batch, "x", value)[0].verdict == batch.cards.get().verdict == verdict


def test_a_mistyped_unit_does_not_pass_a_dissolution_and_its_correction_asks_for_the_next_stage(
    lab, batch_with
):
    batch = batch_with(DISSOLUTION)
    *_others, mistyped = lab.send(batch, "dissolution", *["71"] * 11, "720")
    lab.review(batch)
    assert lab.reportable(batch, "dissolution").number is None
    with pytest.raises(Refused, match="720 is above the highest possible value, 150"):
        lab.release(batch, "ok")
    lab.correct(batch, "dissolution", mistyped, "72")
    assert "12 of 24 units" in lab.reportable(batch, "dissolution").note
    assert not batch.cards.get().needs_confirmation


def test_a_second_person_confirms_a_queried_value_and_what_is_calculated_from_it(
    lab, batch_with, people, pages_as
):
    batch = batch_with(*IMPURITIES)
    card = lab.fill(batch, a="-0.01", b="0.2")
    value = card.results.get(value="-0.01")
    assert (lab.reportable(batch, "total").verdict, card.needs_confirmation) == ("undetermined", True)
    with pytest.raises(Refused, match="own work"):
        cards.confirm_values(
            people.analyst, card, results=[value], reason="Baseline", proof=proof(people.analyst)
        )
    assert (
        take_step(
            pages_as(people.qa), card, "confirm-values", results=[value.pk], reason="Baseline"
        ).status_code
        == 302
    )
    lab.review(batch)
    assert (lab.release(batch).status, lab.reportable(batch, "total").verdict, verify()) == (
        "released",
        "pass",
        [],
    )


def test_a_measurement_in_the_future_is_refused(lab, batch):
    with pytest.raises(Refused, match="in the future"):
        lab.send(batch, "assay", "99", measured_at=days_ago(-1))
    assert (
        lab.send(batch, "assay", "99", measured_at=timezone.now() + timedelta(minutes=2))[0].verdict == "pass"
    )


def test_times_before_manufacture_are_queried_and_corrected_together_in_the_pages(
    plant, lab, people, pages_as
):
    batch = plant.batch(plant.product(limits=IMPURITIES), manufactured_on=days_ago(3).date())
    wrong = days_ago(1461)
    answers = [lab.send(batch, test, "0.1", measured_at=wrong)[0] for test in "ab"]
    assert [answer.verdict for answer in answers] == ["undetermined"] * 2
    assert "before the batch was made" in " ".join(lab.blockers(batch))
    right = {"measured_at": f"{days_ago(1):%Y-%m-%dT%H:%M}", "with_the_others": "on"}
    take_step(
        pages_as(people.analyst),
        Result.objects.get(pk=answers[0].id),
        "correct",
        value="0.1",
        reason="Year",
        **right,
    )
    assert batch.cards.get().verdict == "pass"
    assert lab.reportable(batch, "total").measured_at > days_ago(2)


def test_changing_the_date_of_manufacture_judges_the_times_again(lab, batch, people):
    card = lab.fill(batch)
    lab.review(batch)
    change_batch(people.analyst, batch, lots=[], manufactured_on=days_ago(-300).date(), reason="Slip")
    card.refresh_from_db()
    assert (card.verdict, card.status) == ("undetermined", "changed")
    assert "is in the future" in lab.blockers(batch)[0]
    change_batch(people.analyst, batch, lots=[], manufactured_on=days_ago(3).date(), reason="Slip")
    lab.review(batch)
    assert (lab.blockers(batch), verify()) == ([], [])


def test_an_out_of_trend_result_is_announced_and_assessed_before_release(lab, batch_with, people):
    batch, qa = batch_with(COUNT), people.qa
    (answer,) = lab.send(batch, "count", "70")
    card = batch.cards.get()
    assert "Count 70 is out of trend" in str(Notice.objects.get(recipient=qa))
    lab.review(batch)
    with pytest.raises(Refused, match="out of trend"):
        lab.release(batch, "ok")
    lab.sign(cards.assess_results, card, reason="The loop was sanitised.")
    assert (card.status, card.needs_assessment, lab.blockers(batch), verify()) == ("reviewed", False, [], [])
    lab.correct(batch, "count", answer, "90")
    assert batch.cards.get().needs_assessment


@pytest.mark.parametrize("same", ["99.5", "99.50", "99.5 %"])
def test_a_correction_that_changes_nothing_is_refused(lab, batch, people, same):
    card = lab.fill(batch)
    lab.review(batch)
    with pytest.raises(Refused, match="must change something"):
        correct_result(people.analyst, card.results.get(value="99.5"), value=same, reason="Again")
    assert batch.cards.get().status == "reviewed"


def test_a_card_says_who_corrected_a_value(lab, batch, people, pages_as):
    (answer,) = lab.send(batch, "assay", "99.5", by=people.lims, analyst="Night shift")
    lab.correct(batch, "assay", answer, "99.4")
    page = pages_as(people.qa).get(batch.cards.get().get_absolute_url()).text
    assert "Corrected by Test analyst" in page.partition("Every value")[2].partition("</table>")[0]


def test_correcting_the_time_of_a_confirmed_failure_opens_no_second_investigation(lab, batch, people):
    (answer,) = lab.send(batch, "assay", "80")
    lab.conclude(lab.phase_two(lab.failures(batch)[0]), "confirmed")
    correct_result(
        people.analyst, Result.objects.get(pk=answer.id), value="80", measured_at=days_ago(1), reason="Day"
    )
    assert len(lab.failures(batch)) == 1
