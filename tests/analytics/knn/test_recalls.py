import pytest

from analytics import IterativeKNN
from analytics.knn.evaluation import Outcome
from harness.advisor_cases import read_recalls


@pytest.fixture(scope="module")
def outcomes(reference_data):
    train, test = (read_recalls(reference_data, name) for name in ("drug-train", "drug-test"))
    targets = ["defect_category", "risk_class"]
    knn = IterativeKNN(["description", "product"], ["firm", "country"], ["quantity"], targets).fit(train)
    suggestions = knn.suggest(test)
    return [Outcome.of([each[target] for each in suggestions], test, target) for target in targets]


def test_the_category_of_later_drug_recalls_is_mostly_right(outcomes):
    category, _ = outcomes
    assert category.right.mean() >= 0.645
    assert category.among_three.mean() >= 0.89
    assert category.confident_half() >= 0.82


def test_rare_risk_classes_are_found(outcomes):
    _, risk = outcomes
    assert risk.macro_f1() >= 0.63


def test_calibration_is_within_two_points_of_what_chance_alone_gives_on_so_few_cases(outcomes):
    for outcome in outcomes:
        assert outcome.calibration_error() <= outcome.chance_calibration_error() + 0.02
