"""What a model may claim, and how it explains itself."""

import numpy as np
import pytest

from analytics.contract import Report, Skill
from apps.grading.models import ChecklistDesign, ChecklistScore, Grade, GradingSetup
from apps.grading.services.checklists import create_design, score_checklist
from apps.grading.services.setups import create_setup, fit_on_selection
from frame.conformance import check_record_type
from frame.model_versions import evidence
from frame.model_versions.models import ModelVersion
from frame.model_versions.services.fitting import fit_now
from frame.model_versions.services.versions import approve_version
from frame.records.refusals import Refused
from harness.fixtures.cases import in_queue
from harness.fixtures.people import proof, take_step
from harness.graded_works import EARLY_WARNING

LOW = "Dissolution below 85"


def test_a_prediction_is_no_surer_than_its_held_out_record(works, people, pages_as, api_as):
    """Of the latest 16 cards, three hard ones dissolved well: 13 right, and 8 of the 11 that it calls low."""
    exceptions = (48, 52, 56)
    works.history(
        *(
            {"hardness": (100 if n % 2 or n in exceptions else 60) + n % 5, "dissolution": 95 - 15 * (n % 2)}
            for n in range(64)
        )
    )
    works.approve(works.setup())
    low, fine = (works.grade(works.card(*card)) for card in (("B1", "119"), ("B2", "41")))
    assert fine.confidence > 0.99
    assert (low.supported_confidence, fine.supported_confidence) == pytest.approx((9 / 13, 14 / 18))
    page = pages_as(people.qa).get(fine.get_absolute_url()).text
    assert "78 %" in page and "99 %" not in page
    assert api_as(people.qa).get(f"/api/v1/grades/{fine.pk}/").json()["confidence"] == pytest.approx(14 / 18)


def test_the_record_of_a_version_of_the_first_release_is_read_from_its_table(db, monkeypatch):
    table = {
        "title": "How the held-out cards were graded",
        "columns": ["True class", "Graded “bad”", "Graded “good”"],
        "rows": [["bad", 8, 0], ["good", 3, 5]],
    }
    monkeypatch.setattr("django.db.models.QuerySet.get", lambda *_, **__: {"summary": "", "tables": [table]})
    skill = evidence.skill_of(ModelVersion(pk=-1))
    assert skill == Skill(right=13 / 16, cases=16, guessing=0.5, by_answer={"bad": (8, 11), "good": (5, 5)})


def test_a_prediction_is_explained_in_the_tests_own_units_without_unused_inputs(works, people, pages_as):
    works.history(
        *({"hardness": 60 + 40 * (n % 2) + n % 5, "dissolution": 95 - 15 * (n % 2)} for n in range(40))
    )
    works.approve(works.setup())
    card, pages = works.card("B1", "107"), pages_as(people.qa)
    assert "Hardness (N): 107 (good cards: 60 to 64)" in pages.get(card.get_absolute_url()).text
    page = pages.get(works.grade(card).get_absolute_url()).text
    assert all(words in page for words in ("100 to 104", "100 % for it", "hardly any part in it: 1"))
    assert "+0.00" not in page and ">Weight<" not in page


@pytest.mark.parametrize("through_a_study", [False, True])
def test_a_model_of_noise_cannot_be_approved(works, people, pages_as, workers, through_a_study):
    noise = np.random.default_rng(0).integers(60, 100, (40, 2))
    works.history(
        *({"hardness": a, "weight": b, "dissolution": 95 - 15 * (n % 2)} for n, (a, b) in enumerate(noise))
    )
    version = fit_now(
        people.analyst,
        works.setup(),
        plugin="divergence_selector" if through_a_study else "fisher_discriminant",
    )
    if through_a_study:
        with workers():
            fit_on_selection(people.analyst, version, plugin="points_checklist")
        version = ModelVersion.objects.latest("pk")
    pages = pages_as(people.qa)
    assert "has not shown that it beats guessing" in pages.get(version.get_absolute_url()).text
    assert "Models to approve" not in pages.get("/admin/").text
    with pytest.raises(Refused, match="beats guessing"):
        approve_version(people.qa, version, proof=proof(people.qa))


def test_a_study_gives_a_checklist_which_scores_the_existing_cards(works, people, setup, pages_as, workers):
    waiting, pages = works.card("B1", "99"), pages_as(people.qa)
    study = fit_now(people.analyst, setup, plugin="divergence_selector")
    page = pages.get(study.get_absolute_url()).text
    assert all(words in page for words in ("The checklist", "at most 80", "checklist&#x27;s held-out error"))
    with workers():
        take_step(pages_as(people.analyst), study, "fit-classifier", plugin="points_checklist")
    checklist = ModelVersion.objects.latest("pk")
    with workers():
        take_step(pages, checklist, "approve")
    assert (Grade.objects.count(), works.grade(waiting).label) == (25, LOW)
    page = pages.get(waiting.get_absolute_url()).text
    assert "0 of 100 points. The pass mark is 51." in page
    assert "Hardness (N): 99 (Check “at most 80” missed: 0 of 100 points)" in page


def test_queues_buttons_and_services_agree(works, people, setup, version):
    works.card("B1", "100")
    for plugin in ("divergence_selector", "quadratic_discriminant"):
        fit_now(people.qa, setup, plugin=plugin)
    useless = create_setup(
        people.analyst, name="Weight", product=works.product, inputs=["in_process:weight"], **EARLY_WARNING
    )
    unfit = fit_now(people.analyst, useless, plugin="fisher_discriminant")
    assert in_queue(people.analyst, "models_to_discard") == [unfit]
    design = create_design(people.analyst, name="Kit", checks=[3], difficulties=[3.5])
    score_checklist(people.analyst, design, passed=[1])
    for model in (ModelVersion, Grade, GradingSetup, ChecklistDesign, ChecklistScore):
        check_record_type(model, [people.qa, people.qa2, people.analyst, people.auditor])


def test_a_checklist_goes_by_the_studys_own_trial_of_it(works, people, setup, workers, monkeypatch):
    """The inputs tell the classes apart, and only the study's trial speaks against the checklist."""
    failed = Report(summary="", skill_with={"points_checklist": Skill(right=0.6, cases=20, guessing=0.5)})
    monkeypatch.setattr("analytics.divergence.report._checklist", lambda *_: failed)
    study = fit_now(people.analyst, setup, plugin="divergence_selector")
    assert evidence.skill_of(study).beats_guessing
    with workers():
        fit_on_selection(people.analyst, study, plugin="points_checklist")
    with pytest.raises(Refused, match="right for 60 %"):
        approve_version(people.qa, ModelVersion.objects.latest("pk"), proof=proof(people.qa))
