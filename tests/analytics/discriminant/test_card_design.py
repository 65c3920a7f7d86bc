import pytest

from analytics.contract import UnusableData
from analytics.discriminant.card_design import design_card

DIFFICULTIES = [2, 3, 4, 5]
CORRELATED = {(1, 2): 0.2}


@pytest.mark.parametrize(
    ("checks", "correlations", "weights", "pass_mark"),
    [
        ([25, 25, 25, 25], None, [0.42, 0.62, 1.19, 1.76], 34),
        ([25, 25, 25, 25], CORRELATED, [0.45, 0.51, 1.14, 1.9], 32.5),
        ([2, 25, 25, 2], None, [0.85, 1.25, 2.4, 3.5], 43),
        ([2, 25, 25, 2], CORRELATED, [1.0, 1.1, 2.5, 4.1], 41.5),
    ],
)
def test_the_published_cards_come_out(checks, correlations, weights, pass_mark):
    design = design_card(checks, DIFFICULTIES, correlations=correlations)
    assert design.weights == pytest.approx(weights, abs=0.05)
    assert design.pass_mark == pytest.approx(pass_mark, abs=0.15)
    assert design.score(checks) == pytest.approx(100)


def test_a_card_passes_above_the_mark():
    design = design_card([25] * 4, DIFFICULTIES)
    assert design.passes([24, 21, 12, 4])
    assert not design.passes([21, 12, 4, 1])


def test_one_level_gives_the_binomial_distance():
    # At the bad quality half of 100 checks pass, with σ = 5; one unit higher, 84.55 do.
    assert design_card([100], [3]).distance == pytest.approx(34.55 / 5, abs=0.01)


def test_a_level_that_would_lose_points_is_named():
    [warning] = design_card([25, 2], [3, 3], correlations={(0, 1): 0.8}).warnings
    assert warning.startswith("Level 2")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"checks": [5, 5]}, "each with a number of checks and a difficulty"),
        ({"checks": [5, 0, 5]}, "whole number"),
        ({"difficulties": [3, float("nan"), 3]}, "within 20"),
        ({"good_quality": 3}, "must be above"),
        ({"correlations": {(0, 3): 0.2}}, "two different levels"),
        ({"correlations": {(0, 1): 1}}, "below 1"),
        ({"correlations": {(0, 1): 0.9, (1, 2): 0.9, (0, 2): -0.9}}, "contradict"),
    ],
)
def test_an_impossible_design_is_refused(change, message):
    with pytest.raises(UnusableData, match=message):
        design_card(**{"checks": [5, 5, 5], "difficulties": [2, 3, 4]} | change)


def test_more_checks_cannot_pass_than_there_are():
    with pytest.raises(UnusableData, match="Level 2 has 5 checks"):
        design_card([5, 5], [3, 4]).score([5, 6])
