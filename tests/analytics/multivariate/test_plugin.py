import json

import numpy as np
import pytest
from pytest import approx

from analytics.contract import UnusableData
from analytics.monitoring.calibration import mean_run_length
from analytics.multivariate.plugin import HotellingMonitor, MEWMAMonitor
from harness.monitor_processes import PROCESSES
from tests.analytics.charts import Fitted


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_boiler_has_its_published_limits_and_mahalanobis_distances(reference_data):
    answers = json.loads((reference_data / "spc" / "published-answers.json").read_text())
    answer = answers["qcc"]["boiler_T2_individuals"]
    boiler = np.loadtxt(reference_data / "spc" / "boiler.csv", delimiter=",", skiprows=1)
    chart = Fitted(HotellingMonitor, boiler, limit_from="theory", arl0=1 / (1 - answer["confidence"]))
    assert chart.figures["Limit"].value == approx(answer["UPL_phase2"])
    assert chart.figures["Limit for the history"].value == approx(answer["UCL_phase1"])
    centred = boiler - answer["center"]
    assert chart(boiler).statistic == approx(np.diag(centred @ np.linalg.solve(np.cov(boiler.T), centred.T)))


def test_mewma_follows_lowrys_recursion_with_the_exact_covariance(rng):
    history, values = rng.normal(5, 2, size=(300, 1)), rng.normal(6, 2, size=30)
    average, expected = 0, []
    for t, value in enumerate(values, 1):
        average = 0.1 * (value - history.mean()) + 0.9 * average
        expected.append(average**2 / (history.var(ddof=1) * 0.1 / 1.9 * (1 - 0.9 ** (2 * t))))
    assert Fitted(MEWMAMonitor, history)(values).statistic == approx(expected)


@pytest.mark.parametrize("plugin", [HotellingMonitor, MEWMAMonitor])
def test_false_alarms_come_at_about_the_rate_asked_for(plugin, rng):
    process = PROCESSES["Correlated"]
    chart = Fitted(plugin, process(rng, 3000, 6))
    assert 140 < mean_run_length(chart(process(rng, 30_000, 6)).alarm) < 320


def test_t2_honours_a_run_length_far_longer_than_the_history(rng):
    chart = Fitted(HotellingMonitor, rng.normal(size=(100, 4)), arl0=100_000)
    assert chart(rng.normal(size=(20_000, 4))).alarm.sum() <= 5


def test_a_point_that_breaks_a_correlation_alarms_though_each_value_is_ordinary(rng):
    history = rng.normal(size=(500, 1)) + 0.1 * rng.normal(size=(500, 3))
    run = Fitted(HotellingMonitor, history)([[1, 1, 1], [1, -1, 1]])
    assert list(run.alarm) == [False, True]
    assert run.contributions[1].argmin() == np.abs(run.contributions[1]).argmax() == 1


def test_theory_refuses_a_copied_variable_and_the_history_takes_it(rng):
    history = np.tile(rng.normal(size=(200, 2)), 2)
    with pytest.raises(UnusableData, match="exact combinations"):
        Fitted(HotellingMonitor, history, limit_from="theory")
    assert list(Fitted(HotellingMonitor, history)([[1, 0, 1, 0], [1, 0, 0, 0]]).alarm) == [False, True]
