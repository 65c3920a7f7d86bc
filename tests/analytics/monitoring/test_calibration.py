import numpy as np
from pytest import approx

from analytics.monitoring.calibration import calibrate, mean_run_length


def calibration_of(statistic):
    rng = np.random.default_rng(0)
    return calibrate(
        statistic.__getitem__, statistic, arl0=200, block=10, rng=rng, progress=lambda done: None
    )


def test_a_long_excursion_counts_as_one_alarm():
    alarm = np.tile(np.repeat([False, True], [99, 50]), 3)
    assert mean_run_length(alarm) == 50  # The mean of the waits 99, 98, …, 1.


def test_the_limit_for_independent_points_is_their_quantile():
    calibration = calibration_of(np.random.default_rng(1).exponential(size=200_000))
    assert calibration.limit == approx(np.log(200), abs=0.15)
    assert not calibration.drifting
