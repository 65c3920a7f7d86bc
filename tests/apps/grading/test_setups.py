from datetime import timedelta

import pytest

from apps.grading.services import setups
from frame.model_versions.models import FitRun, ModelVersion
from frame.model_versions.services.fitting import fit_now
from frame.records.refusals import Refused
from harness.graded_works import EARLY_WARNING


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"inputs": ["release:dissolution"]}, "defines the classes"),
        ({"inputs": ["release:look"]}, "belongs to a later stage"),
        ({"inputs": ["in_process:colour"]}, "has no input “in_process:colour”"),
        ({"outcome": "in_process:hardness"}, "at a later stage"),
        ({"stage": "release"}, "at a later stage"),
        ({"stage": "incoming"}, "Nothing is measured"),
        ({"lower": ""}, "Give the value below which"),
        ({"upper": "80"}, "cannot be below"),
        ({"lower": "8,5"}, "plain number"),
        ({"classes": "verdict"}, "no meaning for these classes"),
        ({"classes": "choice", "lower": ""}, "choice characteristics: release:look"),
        (
            {"classes": "choice", "lower": "", "outcome": "release:look", "good_answer": "Fine"},
            "Smooth, Chipped",
        ),
        ({"starts_on": "2025-02-01", "ends_on": "2025-01-01"}, "cannot end before"),
    ],
)
def test_a_set_up_that_leaks_its_answer_or_makes_no_sense_is_refused(works, change, cause):
    with pytest.raises(Refused, match=cause):
        works.setup(**EARLY_WARNING | change)


def test_by_default_the_inputs_are_all_that_is_known_at_the_stage(works):
    assert works.setup().inputs == ["in_process:hardness", "in_process:weight"]


def test_editing_a_set_up_does_not_change_how_the_approved_model_grades(works, people, setup, version):
    setups.change_setup(
        people.qa,
        setup,
        outcome="release:dissolution",
        lower="99",
        inputs=["in_process:weight"],
        reason="Trial",
    )
    grade = works.grade(works.card("B1", "100"))
    assert (grade.label, grade.inputs) == ("Dissolution below 85", {"Hardness (N)": 100, "Weight": 203})


@pytest.mark.parametrize("plugin", ["fisher_discriminant", "quadratic_discriminant"])
def test_a_selection_leads_to_a_classifier_on_its_inputs_alone(people, setup, workers, plugin):
    selection = fit_now(people.analyst, setup, plugin="divergence_selector")
    with workers():
        run = setups.fit_on_selection(people.analyst, selection, plugin=plugin)
    run.refresh_from_db()
    assert (run.version.plugin, run.version.settings["inputs"]) == (plugin, ["Hardness (N)"])
    assert "had seen the held-out cards" in run.version.report["warnings"][-1]
    with pytest.raises(Refused, match="not a selector's result"):
        setups.fit_on_selection(people.analyst, run.version, plugin=plugin)


def test_a_selection_cannot_bring_back_an_input_that_the_set_up_has_dropped(people, setup, workers):
    selection = fit_now(people.analyst, setup, plugin="divergence_selector")
    setups.change_setup(
        people.qa, setup, outcome=setup.outcome_key, inputs=["in_process:weight"], reason="Trial"
    )
    with workers():
        run = setups.fit_on_selection(people.analyst, selection, plugin="fisher_discriminant")
    run.refresh_from_db()
    assert "Run the selector again" in run.error


def test_new_cards_lead_to_a_candidate_after_a_week_and_the_model_in_use_stays(
    works, setup, version, workers
):
    def versions_after_a_look():
        with workers():
            setups.refit_stale_models()
        return list(ModelVersion.of(setup).values_list("status", flat=True))

    works.card("B1", "60")
    assert versions_after_a_look() == ["approved"]
    FitRun.objects.update(requested_at=version.approved_at - timedelta(days=8))
    assert versions_after_a_look() == versions_after_a_look() == ["approved", "candidate"]
