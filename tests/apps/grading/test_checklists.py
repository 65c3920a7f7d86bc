import pytest
from django.db import DatabaseError

from apps.grading.models import ChecklistDesign
from apps.grading.services.checklists import create_design, score_card, score_checklist
from frame.audit.verification import verify
from frame.records.acting import acting
from harness.fixtures.people import take_step

DESIGNS = "/api/v1/card-designs/"
EVEN = {"name": "Line clearance", "checks": [25, 25, 25, 25], "difficulties": [2, 3, 4, 5.0]}


@pytest.mark.parametrize(
    ("checks", "correlations", "weights", "pass_mark"),
    [
        ([25, 25, 25, 25], [], [0.42, 0.62, 1.19, 1.76], 34),
        ([2, 25, 25, 2], ["2-3: 0.2"], [1.0, 1.1, 2.5, 4.1], 41.5),
    ],
)
def test_a_design_gives_the_published_weights(people, api_as, checks, correlations, weights, pass_mark):
    design = api_as(people.qa).post(DESIGNS, EVEN | {"checks": checks, "correlations": correlations}).json()
    assert design["weights"] == pytest.approx(weights, abs=0.05)
    assert design["pass_mark"] == pytest.approx(pass_mark, abs=0.15)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"checks": [25, 25]}, "each with a number of checks and a difficulty"),
        ({"checks": [25, 25, 25, 2.5]}, "whole number"),
        ({"difficulties": [2, 3, 4, "nan"]}, "Enter a number"),
        ({"checks": [1] * 101}, "at most 100 levels"),
        ({"correlations": ["second and third"]}, "Write it as 2-3: 0.2"),
        ({"correlations": ["2-5: 0.2"]}, "two different levels"),
        ({"correlations": ["2-3: 0.2", "3-2: 0.4"]}, "repeats a pair"),
        ({"good_quality": 2}, "must be above"),
    ],
)
def test_a_design_that_makes_no_sense_is_refused(people, api_as, change, cause):
    response = api_as(people.qa).post(DESIGNS, EVEN | change)
    assert response.status_code == 400
    assert cause in response.json()["errors"][0]["detail"]


def test_a_checklist_is_scored_shown_on_its_batch_and_fixes_its_design(people, plant, pages_as, api_as):
    batch, qa, pages, api = (
        plant.batch(plant.product()),
        people.qa,
        pages_as(people.analyst),
        api_as(people.analyst),
    )
    fields = {"checks": "25, 25, 25, 25", "difficulties": "2 3 4 5", "good_quality": 4, "bad_quality": 3}
    assert "Pass mark" in pages.post("/admin/grading/checklistdesign/add/", EVEN | fields, follow=True).text
    design = ChecklistDesign.objects.get()
    assert api.post(f"{DESIGNS}{design.pk}/edit/", {"name": "Clearance"}).json()["weights"] == design.weights

    perfect = api.post(f"{DESIGNS}{design.pk}/score/", {"passed": [25, 25, 25, 25]}).json()
    assert (perfect["score"], perfect["passes"]) == (pytest.approx(100), True)
    assert "26 cannot have passed" in take_step(pages, design, "score", passed="26, 0, 0, 0").text
    take_step(pages, design, "score", passed="21, 12, 4, 1", batch=batch.number)
    assert batch.checklist_scores.get().score == pytest.approx(
        21 * 0.42 + 12 * 0.62 + 4 * 1.19 + 1.76, abs=0.2
    )
    assert "Misses the pass mark" in pages.get(batch.get_absolute_url()).text
    assert "missed the pass mark" in qa.notices.latest("pk").text

    assert api.post(f"{DESIGNS}{design.pk}/edit/", {"good_quality": 5}).status_code == 400
    with pytest.raises(DatabaseError, match="cannot change"), acting(qa):
        ChecklistDesign.objects.update(pass_mark=1)


def test_a_cards_recorded_checks_fill_the_levels_in_the_order_of_the_specification(
    people, plant, lab, api_as, pages_as
):
    check = {"kind": "choice", "options": ["Yes", "No"], "accepted": ["Yes"]}
    limits = [{"code": "mass", "lower": "1"}, *({"code": code, **check} for code in "edcba")]
    batch, api = plant.batch(plant.product("KIT", limits)), api_as(people.analyst)
    design = api.post(DESIGNS, {"name": "Kit", "checks": [3, 2], "difficulties": [2, 4]}).json()

    def score(design):
        return api.post(f"/api/v1/cards/{card.pk}/score/", {"design": design["id"]})

    card = lab.fill(batch, a="No", b="Yes", c="Yes", d="Yes")
    assert "not complete" in score(design).text
    lab.fill(batch, e="Yes", mass="2")
    assert "100 checks, and the card has 5" in score(api.post(DESIGNS, EVEN).json()).text
    assert card.url("score") in pages_as(people.analyst).get(card.get_absolute_url()).text
    scored = score(design).json()
    assert (scored["passed"], scored["score"]) == ([3, 1], pytest.approx(100 - design["weights"][1]))


def test_a_cards_score_follows_its_corrections(people, plant, lab, pages_as):
    check = {"kind": "choice", "options": ["Yes", "No"], "accepted": ["Yes"]}
    batch = plant.batch(plant.product("KIT", [{"code": code, **check} for code in "abc"]))
    design = create_design(people.analyst, name="Kit", checks=[3], difficulties=[3.5])
    card, qa = lab.fill(batch, a="Yes", b="Yes", c="Yes"), people.qa
    first = score_card(people.analyst, card, design=design)
    assert score_card(people.analyst, card, design=design) == first
    for code in "ab":
        lab.correct(batch, code, card.results.get(characteristic__code=code), "No")
    scores = batch.checklist_scores.order_by("pk").values_list("passed", "passes", "status")
    assert list(scores) == [([3], True, "replaced"), ([2], True, "replaced"), ([1], False, "current")]
    page = pages_as(qa).get(batch.get_absolute_url()).text
    assert "Misses the pass mark" in page and "Above the pass mark" not in page
    assert qa.notices.filter(text__contains="missed the pass mark").count() == 1
    lab.invalidate(lab.failures(batch)[0])
    assert batch.checklist_scores.latest("pk").status == "outdated"
    lab.send(batch, "a", "Yes")
    assert (scores.last(), verify()) == (([2], True, "current"), [])


def test_a_mistyped_score_is_corrected_or_withdrawn_and_qa_hears_of_a_miss_that_goes(people, plant, pages_as):
    batch, pages, qa = plant.batch(plant.product()), pages_as(people.analyst), people.qa
    design = create_design(people.analyst, **EVEN)
    mistyped = score_checklist(people.analyst, design, passed=[2, 2, 2, 2], batch=batch)
    assert 'value="2, 2, 2, 2"' in pages.get(mistyped.url("correct")).text
    fields = {"batch": batch.code, "reason": "Mistyped"}
    assert "Nothing differs" in take_step(pages, mistyped, "correct", passed="2 2 2 2", **fields).text
    take_step(pages, mistyped, "correct", passed="22 22 22 22", **fields)
    right = batch.checklist_scores.get(status="current")
    assert (right.replaces, right.passes) == (mistyped, True)
    assert "no longer stands" in qa.notices.latest("pk").text
    assert right.get_absolute_url() in pages.get(mistyped.get_absolute_url()).text
    take_step(pages, right, "withdraw", reason="The wrong design")
    assert "Above the pass mark" not in pages.get(batch.get_absolute_url()).text
    with pytest.raises(DatabaseError, match="Cannot update"), acting(qa):
        batch.checklist_scores.update(score=1)
