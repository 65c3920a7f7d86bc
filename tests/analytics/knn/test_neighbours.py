import numpy as np
import pytest

from analytics.knn.neighbours import Neighbours, Tally, choose_k

LABELS = np.eye(2, dtype=bool)[[0, 0, 0, 1, 1]]
FIRST_CLASS = np.array([[True, False]] * 2)


def near(*rows):
    return Neighbours(np.array(rows), np.ones(np.shape(rows)) - 0.01 * np.arange(len(rows[0])))


@pytest.mark.parametrize(("max_k", "threshold", "k"), [(4, None, 3), (4, 0.5, 1), (4, 0.1, 3), (2, 0, 1)])
def test_k_is_the_least_within_the_threshold_or_else_the_best(max_k, threshold, k):
    chosen, errors = choose_k(near([3, 0, 1, 2], [0, 1, 2, 3]), LABELS, FIRST_CLASS, max_k, threshold)
    assert chosen == k
    assert errors.tolist() == [0.5, 0.5, 0, 0][:max_k]


def test_a_case_gains_when_right_loses_when_wrong_and_is_neutral_when_never_a_neighbour():
    weights = Tally.count(near([0, 3], [0, 3]), LABELS, FIRST_CLASS).weights()
    assert weights[0] > 1
    assert weights[3] == 0.5  # No credit in two times, beside the two neutral times that it starts with.
    assert weights[[1, 2, 4]].tolist() == [1, 1, 1]


def test_a_control_case_does_not_sway_the_weights_of_its_own_vote():
    tally = Tally.count(near([3, 0], [4, 1]), LABELS, FIRST_CLASS)
    assert tally.weights_without_own(np.array([[3, 4], [3, 4]])) == pytest.approx(
        np.array([[1, 2 / 3], [2 / 3, 1]])
    )


def test_of_equally_similar_cases_the_latest_are_shortlisted():
    assert Neighbours.shortlist(np.full((1, 5000), 0.5, np.float32)).rows.min() > 4800
