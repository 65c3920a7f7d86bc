import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from analytics import DivergenceSelector
from analytics.contract import UnusableData
from analytics.discriminant.fitting import fit_quadratic
from analytics.discriminant.sample import Sample
from analytics.divergence.growing import GrowingModels
from harness.labelled_sets import steel_plates
from tests.analytics.cards import normal_cards


def divergence(one, other):
    first, second = (np.atleast_2d(np.cov(cards.T)) for cards in (one, other))
    inverses, gap = np.linalg.inv([first, second]), one.mean(axis=0) - other.mean(axis=0)
    return (np.trace((first - second) @ (inverses[1] - inverses[0])) + gap @ inverses.sum(axis=0) @ gap) / 2


def unlike_classes(count):
    values, labels = normal_cards(count, [1, 0.5, 0, 2])
    values[labels == "bad"] @= np.eye(4) + np.random.default_rng(3).normal(0, 0.3, (4, 4))
    return values, labels


def test_each_feature_and_each_set_has_the_divergence_of_the_formula():
    values, labels = unlike_classes(20_000)
    model, good, bad = DivergenceSelector(4).fit(values, labels), values[::2], values[1::2]
    sets = [model.selected_[:size] for size in range(1, 5)]
    assert model.divergences_ == pytest.approx([divergence(good[:, s], bad[:, s]) for s in sets], rel=0.01)
    alone = [divergence(good[:, [j]], bad[:, [j]]) for j in range(4)]
    assert model.feature_divergences_ == pytest.approx(alone, rel=0.01)


def test_a_model_grown_by_steps_is_the_one_fitted_at_once():
    sample, order, earlier = Sample.of(*unlike_classes(100)), [2, 0, 3], np.arange(100) < 70
    models = GrowingModels(sample, earlier[None], np.flatnonzero(~earlier)[None], 3)
    for feature in order:
        models.add(feature)
    rule = fit_quadratic(sample.rows(earlier).columns(order), np.zeros(2))
    expected = [
        multivariate_normal(mean, np.linalg.inv(precision)).logpdf(sample.values[70:, order])
        for mean, precision in zip(rule.means, rule.precisions, strict=True)
    ]
    np.testing.assert_allclose(models.log_scores[0] - 1.5 * np.log(2 * np.pi), expected)


def test_a_feature_is_chosen_for_what_it_adds_and_not_for_its_own_divergence():
    # The last two say nothing alone, but the first of them measures the noise in the first feature.
    covariance = [[1, 0.99, 0.9, 0], [0.99, 1, 0.89, 0], [0.9, 0.89, 1, 0], [0, 0, 0, 1]]
    model = DivergenceSelector(2).fit(*normal_cards(2000, [2, 2, 0, 0], covariance))
    assert model.feature_divergences_.argsort()[2:].tolist() in ([0, 1], [1, 0])
    assert model.selected_[0] in (0, 1)
    assert model.selected_[1] == 2


def test_one_easy_pair_of_classes_does_not_swamp_the_others():
    codes, values = np.arange(300) % 3, np.random.default_rng(0).normal(size=(300, 40))
    values[codes == 0, :39] += 50
    values[codes == 1, 39] += 8
    assert 39 in DivergenceSelector(2).fit(values, codes).selected_


def test_features_with_outliers_do_not_crowd_out_a_useful_one():
    values, labels = normal_cards(400, [0] * 30 + [2])
    values[2, :30] = 500
    assert list(DivergenceSelector(1).fit(values, labels).selected_) == [30]


def test_the_smallest_set_that_meets_both_conditions_is_kept():
    values, labels = normal_cards(1000, [0, 8, 0, 7, 0])
    model = DivergenceSelector().fit(values, labels)
    assert list(model.get_support(indices=True)) == [1, 3]  # J is 64 for one, and 113 for both.
    assert (model.threshold_met_, model.gate_met_) == (True, True)
    np.testing.assert_array_equal(model.transform(values), values[:, [1, 3]])


def test_a_divergence_above_90_does_not_pass_the_gate_by_itself():
    values, labels = normal_cards(20_000, [0])
    values[labels == "bad"] *= 14
    model = DivergenceSelector().fit(values, labels)
    assert (model.threshold_met_, model.gate_met_) == (True, False)
    assert model.errors_[0] == pytest.approx(0.076, abs=0.006)


def test_a_set_that_fails_the_gate_is_followed_by_the_next():
    values, labels = normal_cards(8000, [0] * 4)
    values[labels == "bad"] *= 20
    model = DivergenceSelector().fit(values, labels)
    assert model.divergences_[0] > 90
    assert model.errors_[0] > 0.01
    assert (len(model.selected_), model.gate_met_) == (2, True)


def test_choosing_among_much_noise_does_not_flatter_the_error():
    model = DivergenceSelector(max_features=5).fit(*normal_cards(80, np.zeros(300)))
    assert model.errors_.mean() > 0.42


def test_it_selects_for_another_model_in_a_pipeline():
    pipeline = make_pipeline(DivergenceSelector(1), LogisticRegression())
    assert cross_val_score(pipeline, *normal_cards(200, [0, 0, 5])).mean() > 0.97


def test_more_features_cannot_be_chosen_than_there_are():
    with pytest.raises(UnusableData, match="3 inputs cannot be chosen from 2"):
        DivergenceSelector(3).fit(*normal_cards(20, [1, 1]))


def test_eight_features_of_steel_plates_match_a_wrapper_search(reference_data):
    folds = StratifiedKFold(shuffle=True, random_state=0)
    scores = cross_val_score(DivergenceSelector(8), *steel_plates(), cv=folds, scoring="balanced_accuracy")
    assert scores.mean() > 0.72
