import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from analytics import DivergenceSelector, FisherDiscriminant, QuadraticDiscriminant
from analytics.contract import UnusableData
from harness.labelled_sets import steel_plates
from tests.analytics.cards import normal_cards

COVARIANCE = np.array([[1, 0.8, 0], [0.8, 1, 0.3], [0, 0.3, 1]])
every_estimator = pytest.mark.parametrize(
    "estimator", [FisherDiscriminant, QuadraticDiscriminant, DivergenceSelector]
)


@every_estimator
def test_scikit_learns_own_checks_pass(estimator):
    check_estimator(estimator(), on_skip=None)


def test_correlated_checks_share_weight():
    covariance = np.eye(4)
    covariance[1, 2] = covariance[2, 1] = 0.2
    model = FisherDiscriminant.from_moments([3, 3, 3, 3], [2, 2, 2, 2], covariance)
    assert model.weights_ == pytest.approx([1, 0.83, 0.83, 1], abs=0.005)
    assert model.threshold_ == pytest.approx(2.5 * 11 / 3)
    assert model.distance_**2 == pytest.approx(11 / 3)
    assert list(model.predict([[2.6] * 4, [2.4] * 4])) == ["good", "bad"]


@pytest.mark.parametrize("covariance", [[[1, 1], [1, 1]], [[1, 0.5], [0, 1]], [[0, 0], [0, 1]], [[1]]])
def test_an_impossible_covariance_is_refused(covariance):
    with pytest.raises(UnusableData, match="covariance"):
        FisherDiscriminant.from_moments([1, 1], [0, 0], covariance)


def test_the_weights_solve_the_equation_in_the_features_own_units():
    values, labels = normal_cards(20_000, [1, 0, 1], COVARIANCE)
    units = np.array([1e-4, 1, 1e5])
    values = values * units + 50
    model = FisherDiscriminant().fit(values, labels)
    assert model.weights_ * units == pytest.approx(np.linalg.solve(COVARIANCE, [1, 0, 1]), rel=0.05)
    assert ((values @ model.weights_ > model.threshold_) == (model.predict(values) == "good")).all()


@pytest.mark.parametrize("settings", [{"cost": 4, "good": "good"}, {"priors": [0.8, 0.2]}])
def test_cost_and_priors_raise_the_threshold_by_their_logarithm(settings):
    cards = normal_cards(100, [2, 1])
    plain, careful = FisherDiscriminant().fit(*cards), FisherDiscriminant(**settings).fit(*cards)
    assert careful.threshold_ - plain.threshold_ == pytest.approx(np.log(4))


def test_a_cost_needs_to_know_which_class_is_good():
    with pytest.raises(ValueError, match="needs `good`"):
        FisherDiscriminant(cost=4).fit(*normal_cards(20, [2]))


@pytest.mark.parametrize("estimator", [FisherDiscriminant, QuadraticDiscriminant])
@pytest.mark.parametrize("kept", [[0, 1, 2], [0, 2], [1]])
def test_a_card_with_gaps_gets_the_likelihood_ratio_of_the_values_it_has(estimator, kept):
    values, labels = normal_cards(300, [1, 0, 1], COVARIANCE)
    values[labels == "bad"] *= [1, 2, 3]
    model = estimator().fit(values, labels)
    rule, card = model.rule_, np.where(np.isin(range(3), kept), [0.3, -1, 2], np.nan)
    bad, good = (
        multivariate_normal(mean[kept], np.linalg.inv(precision)[np.ix_(kept, kept)]).logpdf(
            ((card - rule.centre) * rule.gain)[kept]
        )
        for mean, precision in zip(rule.means, rule.precisions[[0, -1]], strict=True)
    )
    assert model.decision_function([card])[0] == pytest.approx(good - bad)


def test_the_quadratic_boundary_fails_both_too_high_and_too_low():
    values, labels = normal_cards(400, [0])
    values[labels == "bad"] *= 10
    assert list(QuadraticDiscriminant().fit(values, labels).predict([[-8], [0], [8]])) == [
        "bad",
        "good",
        "bad",
    ]


@every_estimator
def test_constant_empty_and_repeated_features_do_no_harm(estimator):
    values, labels = normal_cards(400, [4, 0])
    values = np.column_stack([values, values[:, 0] * 3, np.full(400, 0.1), np.full(400, np.nan)])
    model = estimator().fit(values[:200], labels[:200])
    values[200:, 3:] = 1e6
    assert model.score(values[200:], labels[200:]) > 0.95


@every_estimator
def test_a_check_that_is_constant_within_each_class_decides(estimator):
    values, labels = normal_cards(60, [0, 0, 0])
    values[:, 1] = labels == "good"
    assert estimator().fit(values[:30], labels[:30]).score(values[30:], labels[30:]) == 1


@every_estimator
def test_cross_validation_works_with_gaps_and_a_rare_class(estimator):
    values, labels = normal_cards(400, [3, 3, 3])
    values[np.random.default_rng(1).random(values.shape) < 0.1] = np.nan
    rows = (labels == "good") | (np.arange(400) < 20)
    assert cross_val_score(estimator(), values[rows], labels[rows], scoring="balanced_accuracy").mean() > 0.9


def test_shrinking_wins_where_features_outnumber_the_cards_of_a_class():
    values, labels = normal_cards(1050, np.full(40, 0.6))
    ours, plain = (
        model.fit(values[:50], labels[:50]).score(values[50:], labels[50:])
        for model in (FisherDiscriminant(), LinearDiscriminantAnalysis())
    )
    assert ours > 0.9 > plain


def test_steel_plates_are_graded_as_well_as_by_scikit_learn(reference_data):
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    ours, peer = (
        cross_val_score(model, *steel_plates(), cv=folds, scoring="balanced_accuracy").mean()
        for model in (FisherDiscriminant(), LinearDiscriminantAnalysis(priors=np.full(7, 1 / 7)))
    )
    assert ours >= peer - 0.005


@pytest.mark.parametrize("estimator", [FisherDiscriminant, DivergenceSelector])
def test_a_card_without_a_class_is_refused_in_words(estimator):
    with pytest.raises(UnusableData, match="has no class"):
        estimator().fit(np.eye(5), ["good", "bad", None, "good", "bad"])
