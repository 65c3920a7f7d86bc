"""What a card makes of its results over time, and what that means for release."""

import random
from datetime import UTC, date, datetime

import pytest
from django.core.exceptions import PermissionDenied
from django.db import DatabaseError, transaction

from apps.capa.evidence import EvidenceSource, Period
from apps.capa.models import Nonconformance
from apps.inspections.models import InspectionCard, Result
from apps.inspections.services import cards
from apps.inspections.worksheets import storing
from apps.products import trends
from apps.products.services import batches, specifications
from frame.audit.verification import verify
from frame.records.models import Notice, User
from frame.records.refusals import Refused
from harness.fixtures.people import proof

MEAN = {"code": "assay", "lower": "95.0", "upper": "105.0", "rule": "mean", "replicates": 2}
DISSOLUTION = {"code": "dissolution", "rule": "dissolution", "q": "80"}
IMPURITIES = [
    {"code": "total", "kind": "calculated", "formula": "a + b", "upper": "0.50", "below_limit": "half"},
    {"code": "a", "upper": "0.30"},
    {"code": "b", "upper": "0.30"},
]


def pin_new_version(plant, lab, batch, **changes):
    analyst = plant.people.analyst
    draft = specifications.draft_specification(analyst, batch.product)
    for code, fields in changes.items():
        limit = draft.limits.get(characteristic__code=code)
        if fields is None:
            specifications.remove_limit(analyst, limit, reason="Dropped")
        else:
            specifications.change_limit(analyst, limit, reason="Revised", **fields)
    plant.approve(draft)
    lab.sign(batches.pin_specification, batch, reason="New version")


def test_release_needs_a_complete_reviewed_card_for_each_stage(lab, batch_with):
    batch = batch_with(MEAN, {"code": "water", "upper": "3.0", "stage": "in_process"})
    assert lab.blockers(batch) == ["In-process: no results yet.", "Release: no results yet."]
    lab.fill(batch, water="2.0")
    card = lab.fill(batch, assay="99.0")
    with pytest.raises(Refused, match="still needs: Assay"):
        lab.sign(cards.review_card, card)
    lab.fill(batch, assay="100.0")
    with pytest.raises(Refused, match="Not yet reviewed"):
        lab.release(batch)
    lab.review(batch)
    assert lab.release(batch).status == "released"
    assert verify() == []


@pytest.mark.parametrize("name", ["qa", "TEST QA", "qa, Test", "qa@plant.example"])
def test_nobody_reviews_what_they_entered_or_what_names_them(lab, people, batch, name):
    lab.send(batch, "assay", "99", analyst=name)
    card = lab.fill(batch, impurity_total="0.1")
    for user in (people.analyst, people.qa):
        with pytest.raises(Refused, match="own work"):
            cards.review_card(user, card, proof=proof(user))
    assert cards.review_card(people.qa2, card, proof=proof(people.qa2)).reviewed_by == people.qa2


def test_two_people_can_review_each_others_work_in_turn(lab, people, batch):
    User.objects.filter(pk=people.qa.pk).update(roles=["qa", "analyst"])
    people.qa.refresh_from_db()
    card = lab.fill(batch)
    lab.review(batch)
    lab.send(batch, "assay", "98", by=people.qa, corrects=card.results.first().pk, reason="Mistyped")
    with pytest.raises(Refused, match="own work"):
        lab.review(batch)
    assert cards.review_card(people.analyst, card, proof=proof(people.analyst)).is_locked


@pytest.mark.parametrize("role", ["reporter", "qa", "auditor", "admin"])
def test_only_analysts_and_lab_systems_enter_results(lab, people, batch, role):
    with pytest.raises(PermissionDenied):
        lab.send(batch, "assay", "99", by=getattr(people, role))


def test_postgres_keeps_results_and_signed_cards_as_they_are(lab, batch):
    card = lab.fill(batch)
    lab.review(batch)
    copy = card.results.first()
    copy.pk = None
    for write in (
        lambda: Result.objects.update(value="100"),
        lambda: Result.objects.all()._raw_delete("default"),
        lambda: InspectionCard.objects.update(verdict="fail"),
        lambda: InspectionCard.objects.update(status="open"),
        copy.save,
    ):
        with pytest.raises(DatabaseError), transaction.atomic():
            write()
    with pytest.raises(Refused, match="stands at “Reviewed”"):
        lab.sign(cards.review_card, card)


def test_verify_finds_a_reportable_result_changed_under_a_signature(lab, batch):
    card = lab.fill(batch)
    lab.review(batch)
    card.reportables.update(text="100.0")
    assert verify() == [f"{card} was changed after Test qa signed it."]


def test_a_correction_on_a_signed_card_needs_a_new_review_and_a_repeat_does_not(lab, batch, monkeypatch):
    told = []
    monkeypatch.setattr(storing.LateChange, "tell", lambda user, changed: told.extend(changed))
    (first,) = lab.send(batch, "assay", "99.5", external_id="R1")
    card = lab.fill(batch, impurity_total="0.1")
    lab.review(batch)
    lab.send(batch, "assay", "99.5", external_id="R1")
    lab.send(batch, "assay", "")
    assert (lab.blockers(batch), told) == ([], [])
    lab.correct(batch, "assay", first, "99.54")
    assert (lab.blockers(batch), told) == ([f"{card}: Changed since its review"], [card])
    lab.review(batch)
    assert lab.blockers(batch) == verify() == []


def test_a_late_result_on_a_released_lot_tells_qa_and_a_failing_one_holds_what_it_went_into(
    plant, lab, batch
):
    lab.fill(batch)
    lab.review(batch)
    lab.release(batch)
    later = plant.batch(batch.product, "B002", lots=[batch])
    lab.send(batch, "assay", "99.0")
    assert "after the batch was released" in Notice.objects.filter(recipient=lab.people.qa).latest("pk").text
    assert not later.holds.exists()
    lab.send(batch, "assay", "90.0")
    assert (batch.standing_holds.count(), later.standing_holds.get().lot) == (1, batch)
    assert lab.reportable(batch, "assay").verdict == "fail"


def test_an_extra_result_blocks_release_until_qa_assesses_it_and_is_not_averaged(lab, batch):
    card = lab.fill(batch)
    lab.send(batch, "assay", "101.5")
    lab.review(batch)
    assert lab.blockers(batch) == [f"{card}: Assay has an extra result for QA to assess."]
    lab.sign(cards.assess_results, card, reason="Run for training")
    assert (lab.blockers(batch), lab.reportable(batch, "assay").text) == ([], "99.5")
    with pytest.raises(Refused, match="no extra or out-of-trend"):
        lab.sign(cards.assess_results, card, reason="Again")
    lab.send(batch, "assay", "102.0")
    assert len(lab.blockers(batch)) == 2
    assert verify() == []


def test_a_failing_extra_is_not_cleared_by_an_assessment(lab, batch):
    card = lab.fill(batch)
    lab.send(batch, "assay", "90")
    lab.sign(cards.assess_results, card, reason="Unplanned", designated=card.results.order_by("pk").first())
    reportable = lab.reportable(batch, "assay")
    assert (reportable.text, reportable.verdict, card.verdict) == ("90.0", "fail", "fail")


def test_an_undetermined_result_blocks_release_until_qa_designates_a_determined_one(lab, batch):
    card = lab.fill(batch, assay="99", impurity_total="<1.0")
    lab.review(batch)
    assert lab.blockers(batch) == [
        f"{card}: Impurity_total is undetermined: <1.0 (<1.0 could lie on either side of the limit)."
    ]
    assert not Nonconformance.objects.exists()
    (better,) = lab.send(batch, "impurity_total", "0.31")
    with pytest.raises(Refused, match="passing determination"):
        lab.sign(cards.assess_results, card, reason="?", designated=card.results.get(value="<1.0"))
    lab.sign(cards.assess_results, card, reason="More sensitive", designated=Result.objects.get(pk=better.id))
    lab.review(batch)
    assert (lab.blockers(batch), lab.reportable(batch, "impurity_total").text) == ([], "0.31")


def test_units_come_to_the_same_verdict_one_at_a_time_in_any_order(plant, lab):
    product, units = plant.product(limits=[DISSOLUTION]), list(enumerate([84, *[90] * 10, 66], 1))
    for seed in range(3):
        batch = plant.batch(product, f"B{seed}")
        shuffled = random.Random(seed).sample(units, len(units))
        verdicts = [
            lab.send(batch, "dissolution", str(value), replicate=n)[0].verdict for n, value in shuffled
        ]
        assert verdicts == ["undetermined"] * 11 + ["pass"]
        reportable = lab.reportable(batch, "dissolution")
        assert (reportable.text, reportable.note, reportable.number) == ("88", "S2: 66–90", 87.5)
        lab.review(batch)
        assert lab.blockers(batch) == []
    assert not Nonconformance.objects.exists()


def test_a_fresh_first_stage_cannot_stand_in_for_the_next_stage(lab, batch_with):
    batch = batch_with(DISSOLUTION)
    assert {answer.verdict for answer in lab.send(batch, "dissolution", "84", *["90"] * 5)} == {
        "undetermined"
    }
    again = [lab.send(batch, "dissolution", "95", replicate=n)[0] for n in range(1, 7)]
    with pytest.raises(Refused, match="passing determination"):
        lab.sign(
            cards.assess_results, batch.cards.get(), reason="?", designated=Result.objects.get(pk=again[0].id)
        )
    assert any("next stage needed" in blocker for blocker in lab.blockers(batch))


def test_units_beyond_a_stage_that_was_met_are_extra(lab, batch_with):
    batch = batch_with(DISSOLUTION)
    for replicate in (7, 1, 2, 3, 4, 5, 6):
        lab.send(batch, "dissolution", "70" if replicate == 7 else "90", replicate=replicate)
    lab.review(batch)
    assert [blocker.endswith("extra result for QA to assess.") for blocker in lab.blockers(batch)] == [True]


def test_a_replicate_beyond_the_plan_is_extra_whenever_it_arrives(lab, batch_with):
    batch = batch_with(MEAN)
    for replicate, value in ((3, "104"), (2, "96"), (1, "97")):
        lab.send(batch, "assay", value, replicate=replicate)
    assert lab.reportable(batch, "assay").text == "96.5"
    assert Result.objects.get(purpose="extra").value == "104"


def test_a_calculated_result_follows_its_unrounded_inputs(lab, batch_with):
    batch = batch_with(*IMPURITIES)
    (a,) = lab.send(batch, "a", "<0.10")
    assert lab.reportable(batch, "total") is None
    with pytest.raises(Refused, match="calculated here"):
        lab.send(batch, "total", "0.1")
    assert lab.fill(batch, b="0.254").verdict == "pass"
    assert lab.reportable(batch, "total").text == "0.30"
    lab.correct(batch, "a", a, "0.254")  # Rounded first, the sum would be 0.50 and pass.
    (failure,) = lab.failures(batch)
    assert (failure.characteristic.code, failure.reported, batch.cards.get().verdict) == (
        "total",
        "0.51",
        "fail",
    )


def test_results_of_a_batch_with_no_specification_are_kept_and_judged_once_it_is_pinned(plant, lab):
    draft = plant.draft(limits=[MEAN, DISSOLUTION])
    batch = plant.batch(draft.product)
    answers = lab.send(batch, "assay", "94.0", "97.0") + lab.send(batch, "dissolution", *["90"] * 6)
    assert {answer.verdict for answer in answers} == {batch.cards.get().verdict} == {"undetermined"}
    plant.approve(draft)
    lab.sign(batches.pin_specification, batch, reason="First version")
    assert [failure.reported for failure in lab.failures(batch)] == ["95.5 (94.0, 97.0)"]
    assert (lab.reportable(batch, "dissolution").verdict, batch.standing_holds.count()) == ("pass", 1)


@pytest.mark.parametrize("change", [{"lower": "90.0"}, None])
def test_pinning_anew_never_clears_a_failure(plant, lab, batch, change):
    card = lab.fill(batch, assay="94.0", impurity_total="0.1")
    pin_new_version(plant, lab, batch, assay=change)
    card.refresh_from_db()
    reportable = lab.reportable(batch, "assay")
    assert (card.verdict, reportable.verdict, reportable.limit.lower) == ("fail", "fail", "95.0")
    assert any("Assay 94.0" in blocker for blocker in lab.blockers(batch))


def test_pinning_to_tighter_limits_judges_again_and_asks_for_a_new_review(plant, lab, batch):
    card = lab.fill(batch)
    lab.review(batch)
    pin_new_version(plant, lab, batch, impurity_total={"upper": "0.10"})
    card.refresh_from_db()
    assert (card.status, card.verdict, len(lab.failures(batch))) == ("changed", "fail", 1)
    assert set(card.results.values_list("verdict", "limit__specification__version")) == {("pass", 1)}
    assert verify() == []


def test_a_test_that_the_specification_dropped_is_no_longer_asked_for_and_a_new_value_is_extra(
    plant, lab, batch
):
    lab.fill(batch)
    pin_new_version(plant, lab, batch, assay=None)
    lab.review(batch)
    assert lab.blockers(batch) == []
    assert lab.send(batch, "assay", "50")[0].verdict == "undetermined"
    lab.review(batch)
    assert len(lab.blockers(batch)) == 1


def on(day):
    return datetime(2026, 3, day, tzinfo=UTC)


def test_monitors_follow_a_characteristic_by_a_cursor_and_flag_results(plant, lab, monkeypatch):
    told = []
    monkeypatch.setattr(trends.NewValues, "tell", told.append)
    product = plant.product()
    test = product.characteristics.get(code="impurity_total")
    one, two, late = (plant.batch(product, number) for number in "123")
    (first,) = lab.send(two, "impurity_total", "0.123", measured_at=on(9))
    lab.send(one, "impurity_total", "<0.05", measured_at=on(8))
    points = trends.source().points(test, "release")
    assert [point[:3] for point in points] == [(on(8), one.pk, 0.05), (on(9), two.pk, 0.123)]
    assert (told, trends.source().points(test, "in_process")) == ([{test.pk}] * 2, [])
    trends.source().flag([points[1].cursor])
    lab.send(two, "assay", "99")
    assert [lab.reportable(batch, "impurity_total").is_out_of_trend for batch in (one, two)] == [False, True]
    lab.send(late, "impurity_total", "0.3", measured_at=on(1))
    lab.correct(two, "impurity_total", first, "0.2")
    assert [point.value for point in trends.source().points(test, "release", after=points[-1].cursor)] == [
        0.3,
        0.2,
    ]
    assert not lab.reportable(two, "impurity_total").is_out_of_trend


def test_an_effectiveness_check_gets_a_characteristics_figures_for_its_period(plant, lab):
    product = plant.product()
    for day, value in ((1, "90"), (10, "94"), (11, "98"), (12, "102"), (20, "90")):
        lab.send(plant.batch(product, f"B{day}"), "assay", value, measured_at=on(day))
    figures = EvidenceSource.find("characteristic").figures
    found = figures(product.characteristics.get(code="assay"), Period.from_day(date(2026, 3, 10), 10))
    assert list(found.values()) == [3, 1, 0, 0, 0, 98, 4, 94, 102]


def test_a_calculated_value_cannot_be_sent_ahead_of_the_specification(plant, lab):
    batch = plant.batch(plant.draft(limits=IMPURITIES).product)
    with pytest.raises(Refused, match="calculated here"):
        lab.send(batch, "total", "0.1")
