import numpy as np
import pytest
from pytest import approx

from analytics.contract import UnusableData
from analytics.monitoring.calibration import mean_run_length
from analytics.spc.counts import CChart, PChart
from analytics.spc.cusum import CUSUMChart
from analytics.spc.ewma import EWMAChart
from analytics.spc.measurements import IndividualsChart, MeanDeviationChart, MeanRangeChart
from tests.analytics.charts import Fitted

HISTORY = np.random.default_rng(0).normal(size=100)
KNOWN = {"centre": 0, "sigma": 1}


@pytest.mark.parametrize(
    ("rule", "pattern", "near_miss"),
    [
        (1, [0, -3.01], [0, -3]),
        (2, [0.1] * 9, [0.1] * 4 + [0] + [0.1] * 8),
        (3, [2, 1.5, 1, 0.5, 0.2, 0.1], [2, 1.5, 1, 1, 0.2, 0.1, 0]),
        (4, [0.5, -0.5] * 7, [-0.5] + [-0.5, 0.5] * 6 + [-0.5]),
        (5, [2.1, 0, 2.1], [2.1, -2.1, 0, 2.1]),
        (6, [-1.1, -1.1, 0, -1.1, -1.1], [-1.1, -1.1, 0, 1.1, -1.1, -1.1]),
        (7, [0.9, -0.9, 0] * 5, [0.9] * 14 + [1.1]),
        (8, [1.1] * 7 + [-1.1], [1.1] * 8),
    ],
)
def test_a_nelson_rule_fires_on_its_patterns_last_point_and_not_on_a_near_miss(rule, pattern, near_miss):
    rules = {"rule_1": False, f"rule_{rule}": True}
    chart = Fitted(IndividualsChart, HISTORY, watch_spread=False, **KNOWN, **rules)
    run = chart(pattern)
    assert list(np.flatnonzero(run.alarm)) == [len(pattern) - 1]
    assert f"Nelson rule {rule}" in run.causes[-1]
    assert not chart(near_miss).alarm.any()


def test_a_falling_trend_above_the_centre_points_down():
    run = Fitted(IndividualsChart, HISTORY, rule_3=True, **KNOWN)([2, 1.5, 1, 0.5, 0.2, 0.1])
    assert run.contributions[-1, 0] < 0


def test_a_chart_with_no_rule_is_refused():
    with pytest.raises(ValueError, match="at least one Nelson rule"):
        IndividualsChart.parameters_model(rule_1=False)


def test_a_moving_range_alarms_but_not_on_the_return_from_a_spike():
    run = Fitted(IndividualsChart, HISTORY, **KNOWN)([0, 9, 0, 2, -2])
    assert list(run.alarm) == [False, True, False, False, True]
    assert run.causes[-1] == "Moving range above its upper limit"


def test_a_subgroup_waits_for_its_missing_values_and_alarms_on_its_range():
    run = Fitted(MeanRangeChart, HISTORY, subgroup_size=3, **KNOWN)([4, np.nan, -4, 0.3, 1])
    np.testing.assert_allclose(run.statistic, [np.nan, np.nan, np.nan, 0.1, np.nan])
    assert run.causes[3] == "Range above its upper limit"


@pytest.mark.parametrize(
    "plugin", [IndividualsChart, MeanRangeChart, MeanDeviationChart, EWMAChart, CUSUMChart]
)
def test_a_wanted_run_length_sets_the_width(plugin):
    chart = Fitted(plugin, HISTORY, arl0=300, **KNOWN)
    assert mean_run_length(chart(np.random.default_rng(1).normal(size=200_000)).alarm) == approx(
        300, rel=0.15
    )


def test_a_wanted_run_length_allows_for_the_skew_of_small_counts():
    chart = Fitted(CChart, [0, 1] * 10, arl0=300)
    # With a mean of 0.5, three or more come once in 70 samples, and four or more once in 571.
    assert list(chart([3, 4]).alarm) == [False, True]


def test_a_smaller_sample_has_wider_limits_and_an_empty_one_is_skipped():
    run = Fitted(PChart, [[10, 100]] * 20)([[5, 25], [80, 400], [0, 0]])
    assert run.upper[:2] == approx([0.1 + 3 * 0.3 / 5, 0.1 + 3 * 0.3 / 20])
    assert list(run.alarm) == [False, True, False]


@pytest.mark.parametrize(
    ("plugin", "history", "settings", "message"),
    [
        (PChart, [1, 2] * 10, {}, "needs the sample size"),
        (PChart, [[1, 9], [2, 9]] * 10, {"sample_size": 9}, "needs the sample size once"),
        (PChart, [1, 12] * 10, {"sample_size": 10}, "more defective units than its sample"),
        (CChart, [1, 2.5] * 10, {}, "whole numbers"),
        (CChart, [1, -2] * 10, {}, "whole numbers from 0"),
        (IndividualsChart, [[1, 2], [2, 1]] * 10, {}, "takes one variable"),
    ],
)
def test_a_history_of_the_wrong_kind_is_refused(plugin, history, settings, message):
    with pytest.raises(UnusableData, match=message):
        Fitted(plugin, history, **settings)


def test_a_step_between_batches_is_no_part_of_the_short_term_sigma():
    chart = Fitted(IndividualsChart, [0, 1] * 5 + [50, 51] * 5, np.arange(20) == 10)
    assert chart.figures["Sigma"].value == approx(1 / 1.128)
