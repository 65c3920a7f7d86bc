from datetime import timedelta

import pytest
from django.db import DatabaseError
from django.utils import timezone

from analytics.discriminant.plugin import FisherClassifier
from apps.grading import tasks
from apps.grading.models import Grade, GradingJob
from apps.grading.services import grading, queueing
from apps.grading.services.responses import respond_to_grade
from apps.products.models import Consumption
from apps.products.services.batches import cancel_batch, change_batch
from frame.audit.verification import verify
from frame.health import checks as health
from frame.model_versions.services.fitting import fit_now
from frame.model_versions.services.versions import approve_version, retire_version
from frame.records.acting import acting
from frame.records.refusals import Refused
from harness.fixtures.people import proof, take_step
from harness.graded_works import EARLY_WARNING

LOW, FINE = "Dissolution below 85", "Dissolution at least 85"


def waiting():
    return sorted(Grade.objects.filter(awaits_qa=True).values_list("card__batch__number", flat=True))


def notices(user, about):
    return user.notices.filter(text__contains=about).count()


def test_a_candidate_grades_nothing(works, people, setup):
    fit_now(people.analyst, setup, plugin="fisher_discriminant")
    works.card("B1", "100")
    assert not Grade.objects.exists()


def test_approval_grades_every_complete_card_and_history_stays_out_of_the_queue(works, setup, monkeypatch):
    monkeypatch.setattr(grading, "JOB_SIZE", 5)
    works.card("OPEN", "100")
    works.lab.fill(works.plant.batch(works.product, "HALF"), hardness="100")
    works.approve(setup)
    labels = dict(Grade.objects.values_list("card__batch__number", "label"))
    assert labels == {f"H{n}": LOW if n % 2 else FINE for n in range(24)} | {"OPEN": LOW}
    assert waiting() == ["OPEN"]


def test_a_card_is_graded_as_it_becomes_complete_with_each_inputs_part(works, version, workers):
    batch = works.plant.batch(works.product)
    with workers():
        card = works.lab.fill(batch, hardness="61")
    assert works.grade(card) is None
    with workers():
        works.lab.fill(batch, weight="201")
    grade = works.grade(card)
    assert (grade.label, grade.standing, grade.version, grade.awaits_qa) == (FINE, "good", version, False)
    assert [part[:2] for part in grade.contributions] == [("Hardness (N)", 61), ("Weight", 201)]
    assert 0 < grade.score == pytest.approx(sum(grade.parts))


def test_a_card_midway_between_the_classes_is_undecided(works):
    works.history(
        *(
            {"hardness": 70 + n % 2 * 20 + n // 2 % 2 * 10 - 5, "dissolution": 95 - n % 2 * 15}
            for n in range(24)
        )
    )
    works.approve(works.setup())
    grade = works.grade(works.card("B1", "80"))
    assert (grade.label, grade.standing, grade.awaits_qa) == ("", "undecided", False)


def test_a_poor_grade_goes_to_qa_and_changes_no_verdict_and_blocks_no_release(works, people, version):
    card = works.card("B1", "100")
    works.lab.fill(card.batch, dissolution="90", look="Smooth")
    works.lab.review(card.batch)
    card.refresh_from_db()
    assert (card.verdict, waiting(), notices(people.qa, "has a poor prediction")) == ("pass", ["B1"], 1)
    assert works.lab.release(card.batch).status == "released"


def test_a_good_grade_does_not_save_a_failed_card(works, version):
    card = works.card("B1", "30")
    card.refresh_from_db()
    assert (works.grade(card).standing, card.verdict, card.batch.standing_holds.count()) == (
        "good",
        "fail",
        1,
    )


def test_a_correction_gives_a_new_grade_and_keeps_the_old(works, people, version):
    card = works.card("B1", "100")
    old = works.grade(card)
    works.correct(card, "hardness", "60")
    assert list(card.grades.order_by("pk").values_list("label", "is_current")) == [(LOW, False), (FINE, True)]
    assert waiting() == []
    with pytest.raises(Refused, match="newer prediction"):
        respond_to_grade(people.qa, old, response="no_action", reason="Seen")


def test_a_failure_that_stands_after_its_correction_is_graded_as_it_is_reported(works, version):
    card = works.card("B1", "130")
    works.correct(card, "hardness", "60")
    assert works.lab.reportable(card.batch, "hardness").text == "130"
    assert works.grade(card).inputs["Hardness (N)"] == 130


def test_a_card_that_is_no_longer_complete_loses_its_grade(works, version, workers):
    card = works.card("B1", "130")
    with workers():
        works.lab.invalidate(*works.lab.failures(card.batch))
    assert (card.grades.count(), works.grade(card), waiting()) == (1, None, [])


def test_results_that_are_no_inputs_give_no_new_grade(works, version, workers):
    card = works.card("B1", "100")
    with workers():
        works.lab.fill(card.batch, dissolution="90")
    assert card.grades.count() == 1


def test_a_lots_result_and_a_change_of_lots_both_reach_the_grade(works, plant, people, workers):
    api = plant.product("API", [{"code": "water", "stage": "incoming"}])
    lots = works.history(*({"water": 1 + n % 2 + n / 100} for n in range(24)), product=api)
    with acting(people.analyst):
        Consumption.objects.bulk_create(
            Consumption(batch=b, lot=lot) for b, lot in zip(works.past(), lots, strict=True)
        )
    works.approve(works.setup(**EARLY_WARNING, inputs=["lot:API:incoming:water"]))
    lot = plant.batch(api, "L1")
    card = works.card("B1", "80", lots=[lot])
    assert works.grade(card).standing == "undecided"
    with workers():
        works.lab.fill(lot, water="2.1")
    assert works.grade(card).label == LOW
    with workers():
        change_batch(people.qa, card.batch, lots=[lots[0]], reason="The wrong lot was named.")
    assert works.grade(card).label == FINE


def test_a_streams_summary_is_an_input_and_data_that_comes_late_reaches_the_grade(works, press, workers):
    for n, batch in enumerate(works.past(16)):
        press.send([[10 + n % 2 * 20], [12 + n % 2 * 20 + n]], variables=["force"], batch=batch, judged=False)
    setup = works.setup(**EARLY_WARNING, inputs=["stream:PRESS-1:force:mean"])
    assert works.data(setup).values[:3].tolist() == [[11], [31.5], [12]]
    works.approve(setup)
    card = works.card("B1", "80")
    press.send([[30], [40]], variables=["force"], batch=card.batch, judged=False)
    with workers():
        tasks.recheck_grades()
    assert (works.grade(card).label, works.grade(card).inputs) == (LOW, {"PRESS-1 force, mean": 35})


def test_more_cards_than_one_job_takes_are_all_graded(works, version, workers, monkeypatch):
    monkeypatch.setattr(grading, "JOB_SIZE", 5)
    with workers():
        works.past(11)
    assert Grade.objects.count() == 24 + 11


def test_qa_records_once_what_was_done(works, people, version):
    grade = works.grade(works.card("B1", "100"))
    for claim, cause in (("held", "not on hold"), ("nonconformance", "Give its number")):
        with pytest.raises(Refused, match=cause):
            respond_to_grade(people.qa, grade, response=claim, reason="Seen")
    respond_to_grade(people.qa, grade, response="more_tests", reason="Dissolution is tested first.")
    assert (waiting(), grade.responded_by, verify()) == ([], people.qa, [])
    with pytest.raises(Refused, match="already recorded"):
        respond_to_grade(people.qa2, grade, response="no_action", reason="Seen")
    for change in ({"response": "no_action"}, {"score": 5}, {"label": FINE}):
        with pytest.raises(DatabaseError, match="Cannot update"), acting(people.qa):
            Grade.objects.filter(pk=grade.pk).update(**change)


def test_a_new_model_reopens_nothing_that_qa_answered_but_new_values_do(works, people, setup, version):
    answered, _open = works.card("B1", "100"), works.card("B2", "101")
    respond_to_grade(people.qa, works.grade(answered), response="no_action", reason="Seen")
    successor = works.approve(setup, "quadratic_discriminant")
    assert (works.grade(answered).version, waiting()) == (successor, ["B2"])
    assert notices(people.qa, "has a poor prediction") == 2
    works.correct(answered, "hardness", "110")
    assert waiting() == ["B1", "B2"]


def test_without_a_model_in_use_a_grade_stays_until_its_values_change(works, people, version, workers):
    kept, corrected = works.card("B1", "60"), works.card("B2", "60")
    retire_version(people.qa, version, reason="The press was replaced.", proof=proof(people.qa))
    with workers():
        works.lab.fill(kept.batch, dissolution="90")
    works.correct(corrected, "hardness", "100")
    assert (works.grade(kept).label, works.grade(corrected)) == (FINE, None)


def test_a_model_that_is_replaced_while_it_grades_stores_nothing(works, people, setup, version, monkeypatch):
    successor, load = fit_now(people.analyst, setup, plugin="quadratic_discriminant"), grading.load_model

    def replace_then_load(in_use):
        if in_use == version:
            approve_version(people.qa, successor, proof=proof(people.qa))
        return load(in_use)

    monkeypatch.setattr(grading, "load_model", replace_then_load)
    assert [grade.version for grade in works.card("B1", "100").grades.all()] == [successor]


def test_a_lost_message_shows_in_the_systems_health_and_is_swept_up(works, version, workers):
    def is_healthy():
        return next(check.is_ok for check in health.checks() if check.key == "grading")

    card = works.lab.fill(works.plant.batch(works.product), hardness="100", weight="200")
    long_ago = timezone.now() - timedelta(hours=1)
    GradingJob.objects.filter(status="pending").update(due_at=long_ago, requested_at=long_ago)
    assert not is_healthy()
    with workers():
        tasks.sweep_grading()
    assert (card.grades.count(), is_healthy()) == (1, True)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda grades: 1 / 0, "ZeroDivisionError"),
        (lambda grades: [], "one prediction for each card"),
        (lambda grades: [grades[0].model_copy(update={"score": float("nan")})], "not a number"),
        (lambda grades: [grades[0].model_copy(update={"label": "Blue"})], "never learned"),
    ],
)
def test_a_faulty_plugin_loses_no_result_and_its_cards_are_graded_once_it_is_repaired(
    works, people, setup, version, workers, pages_as, spoil, cause
):
    sound = FisherClassifier.grade
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FisherClassifier, "grade", lambda self, values: spoil(sound(self, values)))
        cards = [works.card("B1", "100"), works.card("B2", "60")]
    assert [(card.results.count(), works.grade(card)) for card in cards] == [(2, None)] * 2
    assert notices(people.qa, cause) == 1
    for record in (setup, cards[0], cards[0].batch):
        assert cause in pages_as(people.qa).get(record.get_absolute_url()).text
    with workers():
        queueing.grade_again(people.qa, setup)
    assert [works.grade(card).label for card in cards] == [LOW, FINE]


def test_an_answer_with_a_case_of_another_product_is_queried_and_an_answer_can_be_taken_back(
    works, people, plant, version, cases, pages_as
):
    grade, pages = works.grade(works.card("B1", "100")), pages_as(people.qa)
    answer = {"response": "nonconformance", "reason": "See there."}
    answer["nonconformance"] = cases.reported(product=plant.product("OTHER")).number
    assert "is about OTHER" in take_step(pages, grade, "respond", **answer).text
    assert waiting() == ["B1"]
    take_step(pages, grade, "respond", other_products="on", **answer)
    assert waiting() == []
    take_step(pages, grade, "take-back", reason="It was the wrong number after all.")
    assert (waiting(), works.grade(grade.card).nonconformance, verify()) == (["B1"], None, [])


def test_a_cancelled_batch_loses_its_prediction(works, people, version, workers):
    card = works.card("B1", "100")
    with workers():
        cancel_batch(people.qa, card.batch, reason="It was never made.", proof=proof(people.qa))
    assert (waiting(), works.grade(card)) == ([], None)
