import numpy as np
import pytest
from pytest import approx

from analytics import RTCMonitor
from harness.monitor_processes import PROCESSES
from harness.monitor_references import classic_problems, solve_independently


@pytest.mark.parametrize(
    ("kind", "variables", "penalty"), [("Normal", 5, 1), ("Correlated", 20, 1), ("Heavy-tailed", 8, 2.5)]
)
def test_the_statistic_and_coefficients_are_those_of_an_independent_solver(kind, variables, penalty):
    rng = np.random.default_rng(0)
    history, values = PROCESSES[kind](rng, 200, variables), PROCESSES[kind](rng, 50, variables)
    values[20:, 1] -= 2
    values[35:40, 2] += 40
    run = RTCMonitor("classic", random_state=0, penalty=penalty).fit(history).monitor(values)
    solved = [solve_independently(points, penalty) for points in classic_problems(history, values)]
    assert run.statistic[9:] == approx([statistic for statistic, _ in solved], abs=1e-4)
    assert run.contributions[9:] == approx(np.array([coefficients for _, coefficients in solved]), abs=1e-3)


def test_the_limit_allows_for_autocorrelation():
    rng, process = np.random.default_rng(0), PROCESSES["Autocorrelated"]
    chart = RTCMonitor("classic", random_state=0).fit(process(rng, 1000, 5))
    assert 0.002 < chart.monitor(process(rng, 10_000, 5)).alarm.mean() < 0.05
