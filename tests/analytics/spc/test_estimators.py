"""The charts of one variable, used from Python alone."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone

import analytics

COUNTS = np.array([[4], [6]] * 30)


def test_the_limits_of_an_individuals_chart_are_the_textbook_ones():
    chart = analytics.IMR(random_state=0).fit(COUNTS)

    run = chart.monitor([[5], [10.2], [10.4]])

    # The mean is 5 and every moving range 2, so the upper limit is 5 + 3 × 2 / 1.128.
    assert run.upper == pytest.approx([10.32] * 3, abs=0.01)
    assert run.alarm.tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        *((name, {}) for name in ("IMR", "XbarR", "XbarS", "EWMA", "CUSUM", "CChart")),
        *((name, {"sample_size": 100}) for name in ("PChart", "NPChart", "UChart")),
    ],
)
def test_a_chart_can_be_cloned_and_pickled_and_sees_a_jump(name, parameters):
    chart = clone(getattr(analytics, name)(**parameters)).set_params(width=4).fit(COUNTS)

    again = pickle.loads(pickle.dumps(chart))

    assert again.limit_ == 4
    assert not again.monitor(COUNTS[:10]).alarm.any()
    assert again.monitor(COUNTS[:10] + 30).alarm.any()
