import numpy as np
import pytest

from analytics import BatchChart
from analytics.contract import UnusableData
from tests.analytics.batches.plants import labelled, steady


@pytest.fixture
def batches():
    rng = np.random.default_rng(0)
    return lambda count, shift=0: [steady(rng) + rng.normal(0, 0.5, 3) + shift for _ in range(count)]


@pytest.fixture
def chart(batches):
    return BatchChart().fit(**labelled(batches(12)))


def test_batches_like_the_good_ones_seldom_signal(chart, batches):
    assert chart.monitor(**labelled(batches(300))).signal.sum() <= 6


def test_a_lasting_change_signals_once_and_another_on_top_of_it_signals_again(chart, batches):
    run = chart.monitor(**labelled(batches(2) + batches(20, [8, 0, 0]) + batches(5, [8, 0, -8])))
    assert list(np.flatnonzero(run.signal)) == [2, 22]
    assert (run.statistic[2:] > 1).all()
    assert run.scores[22, 0, 2] < -1


def test_a_change_that_comes_back_after_three_like_batches_signals_again(chart, batches):
    run = chart.monitor(**labelled(batches(1, 8) + batches(2) + batches(1, 8) + batches(3) + batches(1, 8)))
    assert list(np.flatnonzero(run.signal)) == [0, 7]


def test_a_wider_spread_signals_and_a_narrower_one_does_not(chart, batches):
    (batch,) = batches(1)
    run = chart.monitor(
        **labelled([50 + (batch - 50) * [1, 0.1, 1], batch + np.outer([-1, 1] * 60, [0, 9, 0])])
    )
    assert list(run.signal) == [False, True]
    assert run.scores[1, 1, 1] > 1


def test_after_a_new_normal_its_like_are_quiet_and_the_old_level_signals(chart, batches):
    chart.accept(**labelled(batches(2, [8, 0, 0])))
    assert list(np.flatnonzero(chart.monitor(**labelled(batches(10, [8, 0, 0]) + batches(1))).signal)) == [10]


def test_a_difference_under_what_matters_does_not_signal(batches):
    chart = BatchChart().fit(**labelled(batches(12)), smallest_change={0: 20})
    assert list(chart.monitor(**labelled(batches(1, [8, 0, 0]) + batches(1, [20, 0, 0]))).signal) == [
        False,
        True,
    ]


def test_two_batches_are_too_few(batches):
    with pytest.raises(UnusableData, match="3 good ones or more, not 2"):
        BatchChart().fit(**labelled(batches(2)))
