import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import binomtest, norm

from analytics.contract import LabelledCards, UnusableData
from analytics.discriminant.parameters import GradingParameters
from analytics.discriminant.plugin import FisherClassifier, QuadraticClassifier
from analytics.divergence.plugin import DivergenceSelection
from tests.analytics.cards import FittedOnCards, normal_cards

both_boundaries = pytest.mark.parametrize("plugin", [FisherClassifier, QuadraticClassifier])


@both_boundaries
@pytest.mark.parametrize("cost", [1, 5])
def test_both_errors_agree_with_theory_on_normal_cards(plugin, cost):
    fitted = FittedOnCards(plugin, *normal_cards(12_000, [1.2, 1.6]), cost=cost)
    errors, distance = fitted.table("Error probabilities"), fitted.figures["Mahalanobis distance"].value
    assert distance == pytest.approx(2, abs=0.06)
    for name, side in (("Bad cards passed", -1), ("Good cards failed", 1)):
        expected = 100 * norm.cdf(side * np.log(cost) / distance - distance / 2)
        assert errors[name]["In theory (%)"] == pytest.approx(expected, abs=0.7)
        assert errors[name]["On later cards (%)"] == pytest.approx(expected, abs=3)
    assert not fitted.warnings


def test_the_held_out_figures_come_from_the_latest_cards():
    values, labels = normal_cards(400, [12])
    values[301:321:2] += 12  # Ten of the last fifty bad cards look good.
    fitted = FittedOnCards(FisherClassifier, values, labels)
    passed, interval = fitted.figures["Bad cards passed"], binomtest(10, 50).proportion_ci(method="wilson")
    assert (passed.value, fitted.figures["Good cards failed"].value) == (20, 0)
    assert passed.interval == pytest.approx(100 * np.array(interval), abs=0.01)
    assert fitted.figures["Balanced accuracy"].value == 90
    assert "erred more on later cards" in fitted.warnings
    assert "flag 40 of those cards as not good: 100% of them were bad, against 50%" in fitted.report.summary
    bad = fitted.charts["Scores of the held-out cards"]["bad"]
    assert sum(share for score, share in zip(bad.x, bad.y, strict=True) if score > 0) == pytest.approx(20)


def test_a_class_that_ended_early_is_still_judged():
    values, labels = normal_cards(200, [6])
    order = np.argsort(labels, kind="stable")
    fitted = FittedOnCards(FisherClassifier, values[order], labels[order])
    assert fitted.table("Error probabilities")["Bad cards passed"]["Later cards"] == 25
    assert "latest cards of each class" in fitted.warnings


def test_a_card_far_outside_all_that_was_learned_may_be_called_bad_but_never_good():
    values, labels = normal_cards(400, [6])
    good, bad = (values[np.array(labels) == name].mean() for name in ("good", "bad"))
    fit = FisherClassifier.fit(
        LabelledCards(values=values, labels=list(labels), features=["x"], good="good"),
        GradingParameters(),
        0,
        lambda share: None,
    )
    cards = np.array([[good], [good + 10 * (good - bad)], [bad - 10 * (good - bad)]])
    grades = FisherClassifier(GradingParameters(), fit.state).grade(cards)
    assert [grade.label for grade in grades] == ["good", None, "bad"]
    assert [list(grade.notes) for grade in grades] == [[], ["x"], []]
    del fit.state.values["reach"]  # As 0.1.0 stored it. What QA approved then answers as it did.
    assert FisherClassifier(GradingParameters(), fit.state).grade(cards)[1].label == "good"


def test_noise_is_not_reported_as_a_model():
    fitted = FittedOnCards(FisherClassifier, *normal_cards(80, np.zeros(100)))
    assert "better than guessing" in fitted.warnings
    assert "outnumber" in fitted.warnings


@pytest.mark.parametrize("good", ["good", "bad"])
def test_the_reported_weights_and_threshold_give_the_score(good):
    values, labels = normal_cards(200, [2, 1])
    values = values * [0.01, 30] + [100, 900]
    fitted = FittedOnCards(FisherClassifier, values, labels, good, cost=3, min_confidence=0)
    weights = [fitted.table("Weights")[name]["Weight per unit"] for name in ("x0", "x1")]
    scores = values @ weights - fitted.table("Threshold")[good]["Threshold"]
    grades = fitted.model.grade(values)
    assert [grade.score for grade in grades] == pytest.approx(scores, abs=0.01)
    assert all((grade.label == good) == (grade.score > 0) for grade in grades)


def test_the_report_says_how_correlation_changed_the_weights():
    covariance = [[1, 0.6, 0], [0.6, 1, 0], [0, 0, 1]]
    weights = FittedOnCards(FisherClassifier, *normal_cards(8000, [1, 1, 1], covariance)).table("Weights")
    assert weights["x0"]["Per standard deviation"] == pytest.approx(1 / 1.6, abs=0.06)
    assert weights["x0"]["The same without correlation"] == pytest.approx(1, abs=0.06)
    assert weights["x0"]["Most correlated with"].startswith("x1")
    assert [weights[name]["Correlation has"] for name in ("x0", "x2")] == ["lowered it", "changed it little"]


@both_boundaries
@pytest.mark.parametrize("good", ["good", None])
def test_contributions_add_up_to_the_score_and_a_gap_adds_nothing(plugin, good):
    values, labels = normal_cards(300, [3, 1, 0])
    values[::3], labels[::3] = values[::3] * 2 + [0, 0, 5], "odd"
    model = FittedOnCards(plugin, values, labels, good).model
    values[:, 1] = np.nan
    for grade in model.grade(values[:20]):
        assert sum(grade.contributions.values()) == pytest.approx(grade.score)
        assert grade.contributions["x1"] == 0


@both_boundaries
def test_a_poor_grade_names_its_cause_and_a_borderline_card_is_undecided(plugin):
    model = FittedOnCards(plugin, *normal_cards(4000, [2, 2])).model
    poor, borderline = model.grade(np.array([[2, -2], [1, 1]]))
    assert (poor.label, borderline.label) == ("bad", None)
    assert poor.contributions["x1"] < 0 < poor.contributions["x0"]


def test_priors_alone_grade_no_card():
    model = FittedOnCards(FisherClassifier, *normal_cards(40, [2]), cost=0.01).model
    assert model.grade(np.array([[np.nan]]))[0].label is None


@pytest.mark.parametrize("plugin", [FisherClassifier, QuadraticClassifier, DivergenceSelection])
@pytest.mark.parametrize(
    ("values", "labels", "message"),
    [
        (
            range(20),
            ["good"] * 20,
            "one class, “good”. At least two classes are needed, with 5 or more cards",
        ),
        (range(20), ["good"] * 17 + ["bad"] * 3, "too few cards: 3 “bad”, 17 “good”"),
        ([7] * 20, ["good", "bad"] * 10, "one input that varies"),
        ([np.inf, *range(19)], ["good", "bad"] * 10, "infinite"),
        (range(40), range(40), "Group them into 30"),
    ],
)
def test_unusable_cards_are_refused_with_what_is_needed(plugin, values, labels, message):
    with pytest.raises(UnusableData, match=message):
        FittedOnCards(plugin, np.array(values, dtype=float)[:, None], labels)


def test_a_good_class_that_no_card_has_is_refused():
    with pytest.raises(UnusableData, match="No card is in the class “pass”"):
        FittedOnCards(FisherClassifier, *normal_cards(40, [2]), good="pass")


def test_the_forms_and_card_design_load_no_slow_library():
    modules = "analytics.discriminant.plugin, analytics.discriminant.card_design, analytics.divergence.plugin"
    code = f"import sys, {modules}; print(*{{'sklearn', 'scipy'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
