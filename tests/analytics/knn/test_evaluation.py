import pytest
from sklearn.metrics import f1_score

from analytics.contract import Suggestion
from analytics.knn.evaluation import Outcome


def test_the_figures_match_a_worked_example():
    said = [("abcd", 0.95), ("abcd", 0.95), ("bacd", 0.55), ("bacd", 0.55), ("abcd", 0.99)]
    suggestions = [
        Suggestion(
            ranked=[(label, confidence) for label in order], recommended=[], decided=True, neighbours=[]
        )
        for order, confidence in said
    ]
    outcome = Outcome.of(suggestions, [{"t": label} for label in ("a", "a", "c", "d", "")], "t")
    assert outcome.right.tolist() == [True, True, False, False]
    assert outcome.among_three.tolist() == [True, True, True, False]
    assert outcome.confident_half() == 1
    assert outcome.calibration_error() == pytest.approx((0.05 + 0.55) / 2)
    assert outcome.macro_f1() == pytest.approx(f1_score(list("aacd"), list("aabb"), average="macro"))
