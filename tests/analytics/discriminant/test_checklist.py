import numpy as np
import pytest

from analytics.contract import LabelledCards, Parameters, State
from analytics.discriminant.plugin import ChecklistClassifier
from analytics.divergence.plugin import DivergenceSelection, SelectionParameters


def cards(count=3000):
    """Bad cards have more water, a weight far off to either side, and mostly lack the seal."""
    chance = np.random.default_rng(0)
    bad = np.arange(count) % 2 == 0
    water, weight = (
        chance.normal(2 + bad, 0.25),
        chance.normal(200 + bad * chance.choice([-10, 10], count), 2),
    )
    seal = chance.random(count) < np.where(bad, 0.3, 0.9)
    values = np.column_stack([water, weight, seal, chance.normal(size=count)])
    return LabelledCards(
        ["water", "weight", "seal", "noise"], values, np.where(bad, "bad", "good").tolist(), "good"
    )


def checks(report):
    return {row[0]: row[1:3] for table in report.tables if table.key == "checklist" for row in table.rows}


def test_limits_are_found_in_the_inputs_own_units_and_the_points_make_a_hundred():
    found = checks(ChecklistClassifier.fit(cards(), Parameters(), 0, print).report)
    assert float(found["water"][0].removeprefix("at most ")) == pytest.approx(2.5, abs=0.1)
    assert [float(end) for end in found["weight"][0].split(" to ")] == pytest.approx([195, 205], abs=1)
    points = {name: row[1] for name, row in found.items()}
    assert (found["seal"][0], sum(points.values())) == ("yes", 100)
    assert min(points["water"], points["weight"]) > points["seal"] > points["noise"]


def test_a_card_is_scored_as_by_hand_and_is_undecided_only_if_a_missing_value_could_tip_it():
    fit = ChecklistClassifier.fit(cards(), Parameters(), 0, print)
    model = ChecklistClassifier(Parameters(), State.from_bytes(fit.state.to_bytes()))
    points = {name: row[1] for name, row in checks(fit.report).items()}
    rows = [[2, 200, 0, np.nan], [3, 210, 1, np.nan], [np.nan, 210, 1, 0]]
    good, bad, unknown = model.grade(np.array(rows))
    assert (good.label, bad.label) == ("good", "bad")
    assert good.statement.startswith(str(points["water"] + points["weight"]))
    assert (unknown.label is None) == (points["water"] + points["seal"] >= fit.state.values["pass_mark"])


def test_a_studys_checklist_is_not_flattered_by_choosing_among_many_inputs():
    values = np.random.default_rng(0).normal(size=(100, 300))
    noise = LabelledCards([f"x{n}" for n in range(300)], values, ["good", "bad"] * 50, "good")
    report = DivergenceSelection.fit(noise, SelectionParameters(n_features=5), 0, print).report
    (error,) = (figure for figure in report.figures if figure.key == "checklist_error")
    assert error.interval[0] < 50 < error.interval[1]
    assert not report.skill.beats_guessing
    assert not report.skill_with["points_checklist"].beats_guessing


def test_a_study_allows_for_having_picked_the_best_of_its_sets():
    report = DivergenceSelection.fit(cards(200), SelectionParameters(), 0, print).report
    assert report.skill.tries == 4
    assert report.skill.lowest < report.skill.model_copy(update={"tries": 1}).lowest
