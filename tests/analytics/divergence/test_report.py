import numpy as np
import pytest

from analytics.discriminant.sample import Sample
from analytics.divergence.normality import normality
from analytics.divergence.plugin import DivergenceSelection
from tests.analytics.cards import FittedOnCards, normal_cards


def test_the_report_names_the_inputs_that_tell_the_classes_apart():
    fitted = FittedOnCards(DivergenceSelection, *normal_cards(1000, [0, 8, 0, 7]))
    assert sorted(fitted.model.selected()) == ["x1", "x3"]
    assert fitted.report.summary.startswith("The classes are told apart by")
    assert [fitted.table("Each input alone")[rank]["Input"] for rank in (1, 2)] == ["x1", "x3"]
    assert [row["Outcome"] for row in fitted.table("Sets tried").values()] == [None, "chosen", None, None]
    curve = fitted.charts["Divergence against the number of inputs"]["Divergence"]
    assert curve.y == pytest.approx([64, 113, 113, 113], rel=0.12)


def test_where_no_set_reaches_the_gate_it_says_so_and_gives_the_best():
    fitted = FittedOnCards(DivergenceSelection, *normal_cards(4000, [0, 1.6, 0, 1.2]))
    assert fitted.report.summary.startswith(
        "No set reached the error gate of 1%. The best one found is: x1, x3."
    )
    assert "does not reach the threshold of 90" in fitted.report.summary
    curve = fitted.charts["Held-out error (%) against the number of inputs"]["Held-out error (%)"]
    assert curve.y == pytest.approx([21.2, 15.9, 15.9, 15.9], abs=1.5)


def test_a_gate_met_on_few_cards_comes_with_a_doubt():
    assert "Too few cards to be sure" in FittedOnCards(DivergenceSelection, *normal_cards(30, [30])).warnings


def test_the_boundary_is_drawn_where_the_classes_meet_in_their_own_units():
    values, labels = normal_cards(8000, [2, 2])
    fitted = FittedOnCards(DivergenceSelection, values * 10 + 100, labels, n_features=2)
    line = fitted.charts["The boundary"]["Boundary"]
    assert np.median(np.add(line.x, line.y)) == pytest.approx(220, abs=1)


def test_the_boundary_of_one_input_is_where_the_probabilities_cross():
    good = FittedOnCards(DivergenceSelection, *normal_cards(2000, [4])).charts["The boundary"]["good"]
    assert good.x[np.argmax(np.array(good.y) > 50)] == pytest.approx(2, abs=0.2)


def test_a_skewed_input_is_reported_as_not_normal():
    values, labels = normal_cards(600, [3, 0])
    values[:, 0] = np.exp(values[:, 0])
    labels[:8] = "rare"
    fitted = FittedOnCards(DivergenceSelection, values, labels)
    findings = fitted.table("Normality")
    assert findings["x0"]["“good”"].startswith("not normal")
    assert findings["x1"]["“good”"].startswith("may be normal")
    assert findings["x1"]["“rare”"] == "too few values"
    assert "Not normally distributed in every class: x0" in fitted.warnings


def test_the_normality_test_rejects_normal_values_at_its_stated_rate():
    values = np.random.default_rng(0).normal(size=(400, 1000))
    assert (normality(Sample.of(values, np.arange(400) % 2)) < 0.05).mean() == pytest.approx(0.05, abs=0.015)
