"""Out-of-specification results, from the failure to its end."""

import pytest
from django.core.exceptions import PermissionDenied
from django.db import DatabaseError, transaction

from apps.capa.services.cancelling import cancel_nonconformance
from apps.inspections.models import LabInvestigation, Result
from apps.inspections.services import cards
from apps.inspections.services import investigations as steps
from frame.audit.chain import seal
from frame.audit.verification import verify
from frame.records.refusals import Refused
from harness.fixtures.cases import in_queue
from harness.fixtures.people import proof, take
from tests.apps.inspections.test_cards import DISSOLUTION, IMPURITIES, MEAN, pin_new_version


@pytest.fixture
def failure(lab, batch):
    lab.fill(batch, assay="94.0", impurity_total="0.1")
    return lab.failures(batch)[0]


def correct(lab, batch, value, test="assay"):
    latest = Result.objects.filter(card__batch=batch, characteristic__code=test).latest("pk")
    lab.correct(batch, test, latest, value)


def accept(lab, failure):
    return lab.sign(steps.accept_typing_mistake, failure, evidence="Chromatogram 17 shows it.")


def test_a_laboratory_cause_invalidates_the_result_and_the_test_is_repeated(lab, batch, failure):
    lab.invalidate(failure)
    case, card = failure.nonconformance, batch.cards.get()
    assert (case.closure, batch.standing_holds.count(), card.verdict) == ("invalidated", 0, "incomplete")
    assert (failure.invalidated.get().value, lab.reportable(batch, "assay")) == ("94.0", None)
    with pytest.raises(Refused, match="was invalidated"):
        correct(lab, batch, "99")
    lab.send(batch, "assay", "99.0", retest_of=failure.invalidated.get().pk)
    lab.review(batch)
    assert (lab.release(batch).status, verify()) == ("released", [])


def test_a_repeat_that_fails_opens_a_new_nonconformance(lab, batch, failure):
    lab.invalidate(failure)
    assert lab.send(batch, "assay", "93.0")[0].nonconformance not in (None, failure.nonconformance.number)
    assert batch.standing_holds.count() == 1


def test_only_a_documented_cause_signed_by_a_second_person_in_qa_invalidates(lab, people, failure):
    lab.check(failure)
    with pytest.raises(Refused, match="documented laboratory cause"):
        lab.sign(steps.invalidate_result, failure, reason="Probably the lab")
    assert people.qa2
    steps.record_findings(people.qa, failure, findings="Checked", laboratory_cause="Old standard")
    with pytest.raises(Refused, match="own work"):
        lab.sign(steps.invalidate_result, failure, reason="Agreed")
    with pytest.raises(PermissionDenied):
        steps.invalidate_result(people.analyst, failure, reason="Agreed", proof=proof(people.analyst))
    assert steps.invalidate_result(people.qa2, failure, reason="Agreed", proof=proof(people.qa2)).is_locked


def test_the_analyst_named_on_the_result_signs_no_step_of_its_investigation(lab, batch):
    lab.send(batch, "assay", "94", analyst="Test qa")
    with pytest.raises(Refused, match="own work"):
        lab.phase_two(lab.failures(batch)[0])


def test_an_open_failure_cannot_be_cancelled_or_decided_away(lab, people, failure):
    with pytest.raises(Refused, match="cannot be cancelled"):
        cancel_nonconformance(people.qa, failure.nonconformance, reason="Mistake")
    with pytest.raises(Refused, match="Record the laboratory checks"):
        lab.free(failure)


def test_a_correction_does_not_clear_a_failure_until_qa_signs_the_evidence(lab, batch, failure):
    with pytest.raises(Refused, match="first correct"):
        accept(lab, failure)
    correct(lab, batch, "94.4")
    with pytest.raises(Refused, match="fails too"):
        accept(lab, failure)
    correct(lab, batch, "99.4")
    assert (lab.reportable(batch, "assay").verdict, len(lab.failures(batch))) == ("fail", 1)
    with pytest.raises(Refused, match="filled in"):
        lab.sign(steps.accept_typing_mistake, failure, evidence=" ")
    accept(lab, failure)
    lab.review(batch)
    assert (lab.blockers(batch), lab.reportable(batch, "assay").text, verify()) == ([], "99.4", [])
    correct(lab, batch, "90")
    assert [found.status for found in lab.failures(batch)] == ["invalidated", "phase_1"]


def test_wider_limits_do_not_make_a_failure_a_typing_mistake(plant, lab, batch, failure):
    pin_new_version(plant, lab, batch, assay={"lower": "90.0"})
    correct(lab, batch, "94.1")
    with pytest.raises(Refused, match="fails too"):
        accept(lab, failure)


def test_one_invalidated_failure_leaves_the_cards_other_failure_standing(lab, batch):
    lab.fill(batch, assay="9.9", impurity_total="0.9")
    assay, impurity = lab.failures(batch)
    correct(lab, batch, "99")
    accept(lab, assay)
    impurity.nonconformance.refresh_from_db()
    assert (impurity.nonconformance.is_open, batch.standing_holds.count()) == (True, 1)
    assert batch.cards.get().verdict == "fail"


def test_phases_come_in_order(lab, failure):
    plan = {"retests_planned": 2, "retest_plan": "Second analyst"}
    with pytest.raises(Refused, match="cannot be skipped"):
        lab.sign(steps.begin_phase_two, failure)
    with pytest.raises(Refused, match="taken at: “Phase II"):
        lab.sign(steps.plan_retests, failure, **plan)
    with pytest.raises(Refused, match="taken at: “Phase II"):
        lab.conclude(failure, "confirmed")
    lab.phase_two(failure, retests=2)
    with pytest.raises(Refused, match="fixed the number"):
        lab.sign(steps.plan_retests, failure, **plan)
    with pytest.raises(Refused, match="confirmed or as inconclusive"):
        lab.conclude(failure, "invalidated")
    for change in ({"retests_planned": 5}, {"reported": "95.0"}, {"status": "invalidated"}):
        with pytest.raises(DatabaseError), transaction.atomic():
            LabInvestigation.objects.update(**change)
    lab.conclude(failure, "confirmed")
    with pytest.raises(Refused, match="stands at “Confirmed”"):
        lab.check(failure)
    with pytest.raises(DatabaseError), transaction.atomic():
        LabInvestigation.objects.update(status="inconclusive")


def test_only_as_many_results_as_were_planned_after_the_plan_are_retests(lab, batch, failure):
    lab.send(batch, "assay", "99.1", retest_of=failure.latest_result_id)
    lab.phase_two(failure, retests=2)
    lab.send(batch, "assay", "99.2")
    with pytest.raises(Refused, match="1 of 2"):
        lab.conclude(failure, "inconclusive")
    lab.send(batch, "assay", "99.3", "99.4")
    results = Result.objects.filter(characteristic__code="assay").order_by("pk")
    assert [result.purpose for result in results] == ["planned", "extra", "retest", "retest", "extra"]
    assert lab.reportable(batch, "assay").text == "94.0"
    with pytest.raises(Refused, match="Only a planned retest"):
        lab.conclude(failure, "inconclusive", designated=results[1])


def test_an_inconclusive_failure_needs_a_justified_release_and_reports_what_qa_designated(
    lab, batch, failure, people
):
    lab.phase_two(failure, retests=2)
    _first, second = lab.send(batch, "assay", "99.2", "99.6")
    lab.conclude(failure, "inconclusive", designated=Result.objects.get(pk=second.id))
    reportable = lab.reportable(batch, "assay")
    assert (reportable.text, reportable.note) == ("99.6", f"{failure}, inconclusive: 94.0")
    lab.review(batch)
    with pytest.raises(Refused, match="investigation of production"):
        lab.free(failure)
    with pytest.raises(Refused, match="investigation of production"):
        lab.release(batch, "ok", by=people.qa2)
    lab.investigate_production(failure)
    lab.free(failure)
    with pytest.raises(Refused, match="second person"):
        lab.release(batch, "Both retests pass.")
    with pytest.raises(Refused, match="Justify"):
        lab.release(batch, by=people.qa2)
    assert (lab.release(batch, "Both retests pass.", by=people.qa2).status, verify()) == ("released", [])


def test_an_inconclusive_failure_without_retests_is_not_released_and_can_be_reopened(
    lab, batch, failure, people
):
    lab.conclude(lab.phase_two(failure), "inconclusive")
    lab.review(batch)
    lab.investigate_production(failure)
    with pytest.raises(Refused, match="needs a retest plan"):
        lab.free(failure)
    with pytest.raises(Refused, match="needs a retest plan"):
        lab.release(batch, "ok", by=people.qa2)
    lab.sign(steps.reopen, failure, reason="Concluded too early.")
    lab.sign(steps.plan_retests, failure, retests_planned=1, retest_plan="Second analyst")
    lab.send(batch, "assay", "99.2")
    lab.conclude(failure, "inconclusive")
    lab.free(failure)
    lab.review(batch)
    assert (lab.release(batch, "The retest passes.", by=people.qa2).status, verify()) == ("released", [])


def test_a_failing_retest_confirms_and_a_confirmed_release_failure_is_never_released(lab, batch, failure):
    lab.phase_two(failure, retests=2)
    failed, _passed = lab.send(batch, "assay", "94.5", "99.6")
    assert failed.nonconformance == failure.nonconformance.number
    with pytest.raises(Refused, match="every planned retest"):
        lab.conclude(failure, "inconclusive")
    lab.conclude(failure, "confirmed")
    assert [found.status for found in lab.failures(batch)] == ["confirmed"] * 2
    with pytest.raises(Refused, match="confirmed that the batch fails"):
        lab.free(failure)
    lab.review(batch)
    with pytest.raises(Refused, match=r"Assay 94\.0: Confirmed"):
        lab.release(batch, "Urgent")


def test_qa_is_not_asked_to_conclude_while_a_retest_is_undetermined(lab, batch, failure, people):
    lab.phase_two(failure, retests=2)
    _passed, unclear = lab.send(batch, "assay", "99.2", "<100")
    assert in_queue(people.qa, "oos_to_decide") == []
    assert in_queue(people.analyst, "retests_to_enter") == [failure]
    lab.correct(batch, "assay", unclear, "99.4")
    assert in_queue(people.qa, "oos_to_decide") == [failure]
    assert lab.conclude(failure, "inconclusive").is_locked


def test_a_retest_calculated_from_a_value_that_cannot_be_true_has_not_passed(lab, batch_with, people):
    batch = batch_with(*IMPURITIES)
    lab.fill(batch, a="0.29", b="0.29")
    failure = lab.phase_two(lab.failures(batch)[0], retests=1)
    lab.fill(batch, a="-0.35", b="0.29")
    assert Result.objects.get(is_calculated=True, purpose="retest").verdict == "undetermined"
    with pytest.raises(Refused, match="0 of 1"):
        lab.conclude(failure, "inconclusive")
    queried = Result.objects.filter(value="-0.35")
    take(people.qa2, failure.card, "confirm-values", results=queried, reason="The blank is higher.")
    assert lab.conclude(failure, "inconclusive").is_locked


def test_a_retest_spoiled_in_the_laboratory_is_replaced(lab, batch, failure):
    lab.phase_two(failure, retests=1)
    lab.send(batch, "assay", "50")
    lab.invalidate(lab.failures(batch)[1])
    lab.send(batch, "assay", "99")
    assert lab.conclude(failure, "inconclusive").is_locked
    assert (lab.reportable(batch, "assay").verdict, batch.standing_holds.count()) == ("fail", 1)


def test_a_confirmed_in_process_excursion_can_be_justified_and_a_later_failure_holds_again(lab, batch_with):
    batch = batch_with({"code": "hardness", "lower": "40", "stage": "in_process"})
    lab.fill(batch, hardness="35")
    failure = lab.conclude(lab.phase_two(lab.failures(batch)[0]), "confirmed")
    lab.free(failure)
    lab.review(batch)
    lab.release(batch, "Those tablets were set aside.")
    assert lab.send(batch, "hardness", "30")[0].nonconformance == failure.nonconformance.number
    assert batch.standing_holds.count() == 1


def test_a_retest_is_never_averaged_with_the_failure_or_put_in_its_gaps(lab, batch_with):
    batch = batch_with(MEAN, DISSOLUTION)
    lab.send(batch, "assay", "94.0")
    lab.send(batch, "dissolution", "40", *["90"] * 5)
    for failure in lab.failures(batch):
        lab.phase_two(failure, retests=2)
    lab.send(batch, "assay", *["99"] * 4)
    lab.send(batch, "dissolution", *["90"] * 12)
    for failure in lab.failures(batch):
        assert set(failure.retests.values_list("determination", flat=True)) == {2, 3}
        assert lab.conclude(failure, "inconclusive").is_locked
    assert lab.reportable(batch, "assay").text == "94.0"


def test_a_calculated_failure_is_invalidated_only_with_the_input_that_caused_it(lab, batch_with):
    batch = batch_with(*IMPURITIES)
    lab.fill(batch, a="0.29", b="0.29")
    (failure,) = lab.failures(batch)
    with pytest.raises(Refused, match="Name the input"):
        lab.invalidate(failure)
    lab.invalidate(failure, also=batch.product.characteristics.filter(code="a"))
    assert (lab.reportable(batch, "total"), batch.cards.get().verdict) == (None, "incomplete")
    assert lab.fill(batch, a="0.1").verdict == "pass"
    assert (lab.reportable(batch, "total").text, len(lab.failures(batch))) == ("0.39", 1)


def test_a_mistyped_input_explains_a_calculated_failure(lab, batch_with):
    batch = batch_with(*IMPURITIES)
    lab.fill(batch, a="2.1", b="0.1")
    correct(lab, batch, "0.21", "a")
    for failure in lab.failures(batch):
        accept(lab, failure)
    lab.review(batch)
    assert (lab.blockers(batch), lab.reportable(batch, "total").text) == ([], "0.31")


def test_a_calculated_failure_is_retested_through_its_inputs(lab, batch_with):
    batch = batch_with(*IMPURITIES)
    lab.fill(batch, a="0.29", b="0.29")
    failure = lab.phase_two(lab.failures(batch)[0], retests=2)
    lab.fill(batch, a="0.2", b="0.2")
    lab.fill(batch, a="0.28", b="0.28")
    assert list(
        failure.retests.filter(is_calculated=True).order_by("pk").values_list("value", "verdict")
    ) == [
        ("0.4", "pass"),
        ("0.56", "fail"),
    ]
    with pytest.raises(Refused, match="1 of 2"):
        lab.conclude(failure, "inconclusive")


def test_an_unplanned_pass_is_never_reported_in_place_of_a_failure(lab, batch, failure):
    (extra,) = lab.send(batch, "assay", "99.0")
    lab.conclude(lab.phase_two(failure), "inconclusive")
    with pytest.raises(Refused, match="can be designated"):
        lab.sign(
            cards.assess_results, failure.card, reason="Passes", designated=Result.objects.get(pk=extra.id)
        )
    assert lab.reportable(batch, "assay").verdict == "fail"


def test_after_an_inconclusive_extra_qa_can_report_the_planned_result(lab, batch):
    card = lab.fill(batch)
    lab.send(batch, "assay", "90")
    lab.conclude(lab.phase_two(lab.failures(batch)[0]), "inconclusive")
    lab.sign(cards.assess_results, card, reason="Not repeated", designated=card.results.get(value="99.5"))
    assert (lab.reportable(batch, "assay").text, card.verdict) == ("99.5", "fail")


def test_a_client_that_follows_changes_learns_of_an_invalidation(lab, failure, people, api_as):
    api = api_as(people.lims)
    seal()
    position = api.get("/api/v1/results/?changed_since=0").json()["position"]
    lab.invalidate(failure)
    seal()
    changed = api.get(f"/api/v1/results/?changed_since={position}").json()["results"]
    assert [(result["value"], result["invalidated"]) for result in changed] == [("94.0", True)]


def test_a_client_that_follows_changes_learns_which_result_was_corrected(lab, batch, people, api_as):
    api = api_as(people.lims)
    lab.fill(batch, impurity_total="0.1", assay="99.0")
    seal()
    position = api.get("/api/v1/results/?changed_since=0").json()["position"]
    correct(lab, batch, "98.0")
    seal()
    changed = api.get(f"/api/v1/results/?changed_since={position}").json()["results"]
    assert {result["value"]: result["corrected"] for result in changed} == {"99.0": True, "98.0": False}
    [card] = api.get(f"/api/v1/cards/?changed_since={position}").json()["results"]
    assert [(test["characteristic"], test["text"]) for test in card["tests"]] == [
        ("assay", "98.0"),
        ("impurity_total", "0.10"),
    ]


def test_lists_are_filtered_by_a_batchs_code_and_a_tests_other_name(lab, plant, people, api_as):
    product = plant.product(limits=[{"code": "assay", "lower": "95.0", "aliases": ["Gehalt"]}])
    for number in ("007/a", "008"):
        lab.send(plant.batch(product, number), "assay", "90")

    def count(address):
        return len(api_as(people.qa).get(f"/api/v1/{address}").json()["results"])

    for name in ("nonconformances", "affected-batches", "holds", "results"):
        assert [count(f"{name}/?batch={text}") for text in ("PARA-500:007~A", "007/A", "009")] == [1, 1, 0]
    assert [count(f"results/?characteristic={text}") for text in ("GEHALT", "assay", "water")] == [2, 2, 0]
