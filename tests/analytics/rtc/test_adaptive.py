import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize

from analytics import RTCMonitor
from analytics.monitoring.calibration import mean_run_length
from analytics.rtc.adaptive import Contrast
from analytics.rtc.parameters import RTCParameters
from analytics.rtc.residuals import cross_fit
from harness.monitor_processes import PROCESSES
from harness.monitor_references import FAULT_STARTS, FAULTS, read_tep


def fit(history, **settings):
    return RTCMonitor(random_state=0, **settings).fit(history)


@pytest.fixture(scope="module")
def chart():
    return fit(np.random.default_rng(0).normal(size=(1000, 10)))


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_the_statistic_is_the_drop_in_a_lasso_logistic_loss(rng):
    contrast = Contrast.fit(
        rng.normal(size=(300, 4)).astype(np.float32), np.zeros(2, bool), RTCParameters(penalty=2), rng
    )
    recent = (rng.normal(size=(60, 4)) + np.array([1.5, 0, 0, 0])).astype(np.float32)
    statistic, windows, _, shares = contrast.run(recent, np.array([60]))
    decay = contrast.decays[windows[0]].astype(float)
    weights = decay * decay.sum() / (decay**2).sum()
    window, reference = recent[::-1, 0] * contrast.gains[windows[0], 0], contrast.reference[0]
    penalty = 2 * np.sqrt(weights.sum()) * 256 / (256 + weights.sum())

    def loss(intercept, slope):
        of_window = weights @ np.logaddexp(0, -intercept - slope * window)
        return np.logaddexp(0, intercept + slope * reference).sum() + of_window + penalty * abs(slope)

    null, best = minimize(lambda b: loss(b[0], 0), [0]), minimize(lambda b: loss(*b), [0, 1])
    assert np.count_nonzero(shares) == 1
    assert statistic[0] == approx(null.fun - best.fun, abs=1e-3)


@pytest.mark.parametrize("kind", PROCESSES)
def test_false_alarms_come_at_about_the_rate_asked_for(kind, rng):
    chart = fit(PROCESSES[kind](rng, 1000, 10))
    assert 120 < mean_run_length(chart.monitor(PROCESSES[kind](rng, 20_000, 10)).alarm) < 340
    assert not chart.report_.warnings


def test_a_run_length_too_long_to_simulate_is_extrapolated_and_said_to_be(rng):
    chart = fit(rng.normal(size=(1000, 3)), arl0=3000)
    assert 1500 < mean_run_length(chart.monitor(rng.normal(size=(150_000, 3))).alarm) < 9000
    assert "extrapolated" in chart.report_.warnings[0]


def test_a_shift_of_two_sigma_is_found_soon_named_and_dated(chart, rng):
    found = []
    for _ in range(60):
        values = rng.normal(size=(60, 10))
        values[30:, 4] -= 2
        run = chart.monitor(values)
        if (at := run.alarm.argmax()) >= 30:
            found.append((at - 29, run.contributions[at].argmin() == 4, abs(run.run_length[at] - (at - 29))))
    delay, named, misdated = np.transpose(found)
    assert delay.mean() < 5
    assert named.mean() >= 0.9
    assert np.median(misdated) <= 1


def test_a_fault_that_is_there_from_the_start_is_found_no_later_than_in_a_running_chart(chart, rng):
    runs = rng.normal(size=(80, 60, 10))
    runs[:, 30:, 0] += 1.5
    fresh = np.mean([chart.monitor(run[30:]).alarm.argmax() for run in runs])
    assert fresh <= np.mean([chart.monitor(run).alarm[30:].argmax() for run in runs]) + 0.25


def test_a_wider_spread_alarms_though_the_mean_stays(chart, rng):
    values = rng.normal(size=(60, 10))
    values[:, 7] = np.tile([2.5, -2.5], 30)
    run = chart.monitor(values)
    assert run.alarm[10:].all()
    assert np.abs(run.contributions[10:]).sum(axis=0).argmax() == 7


def test_a_gross_value_alarms_at_once_and_is_dated_from_the_first(chart):
    values = np.zeros((8, 10))
    values[5:7, 2] = -15
    run = chart.monitor(values)
    assert list(run.run_length[:7]) == [0, 0, 0, 0, 0, 1, 2]
    assert "far outside" in run.causes[5]
    assert run.contributions[5].argmin() == 2
    np.testing.assert_array_equal(run.alarm, run.statistic > chart.limit_)


def test_natural_outliers_of_heavy_tails_are_not_gross_values(rng):
    run = fit(rng.standard_t(3, (300, 40))).monitor(rng.standard_t(3, (6000, 40)))
    assert sum("far outside" in cause for cause in run.causes) <= 8


def test_a_glitch_in_the_history_does_not_blind_its_variable(rng):
    history, values = rng.normal(size=(500, 4)), rng.normal(size=(30, 4))
    history[200, 1] = 9999
    values[:, 1] += 2.5
    assert fit(history).monitor(values).alarm[8:].all()


def test_a_variable_that_is_mostly_missing_is_still_watched(chart, rng):
    values = rng.normal(size=(100, 10))
    values[:, 3] = np.where(np.arange(100) % 5, np.nan, 2.5)
    assert chart.monitor(values).alarm[30:].mean() > 0.8


def test_a_rare_category_that_becomes_common_alarms(rng):
    history, values = (np.column_stack([rng.normal(size=(n, 3)), rng.random(n) < 0.02]) for n in (600, 300))
    values[250:, 3] = 1
    run = fit(history).monitor(values)
    assert run.alarm[:250].mean() < 0.03
    assert run.alarm[255:].all()
    assert (run.contributions[255:].argmax(axis=1) == 3).all()


def test_independent_points_are_not_predicted_even_with_more_variables_than_points(rng):
    levels = rng.normal(size=(50, 200))
    predictor, _ = cross_fit(levels - levels.mean(axis=0), np.arange(50) == 0)
    assert not predictor.transition.any()


def test_tennessee_eastman_faults_are_found_without_crying_wolf(reference_data):
    chart = fit(read_tep(reference_data, "normal-train"))
    faulty = [chart.monitor(read_tep(reference_data, f"fault-{n:02}")).alarm[FAULT_STARTS:] for n in FAULTS]
    assert np.mean(faulty) >= 0.98
    assert chart.monitor(read_tep(reference_data, "normal-test")).alarm.mean() <= 0.02


@pytest.mark.parametrize("half", [slice(250), slice(250, None)])
def test_half_of_the_tennessee_eastman_history_gives_a_quiet_chart_and_a_warning(reference_data, half):
    chart = fit(read_tep(reference_data, "normal-train")[half])
    assert chart.monitor(read_tep(reference_data, "normal-test")).alarm.mean() <= 0.05
    assert "drifted slowly" in chart.report_.warnings[0]


def test_a_fault_is_named_among_hundreds_of_real_sensors_with_gaps(reference_data):
    sensors = np.loadtxt(
        reference_data / "secom.csv",
        delimiter=",",
        skiprows=1,
        usecols=range(3, 434),
        converters=lambda text: float(text or "nan"),
    )
    history, values = sensors[600:1000], sensors[1000:1030]
    values[15:, 1] += 4 * np.nanstd(history[:, 1])
    run = fit(history).monitor(values)
    assert run.alarm[:15].mean() <= 0.2
    assert run.alarm[20:].all()
    assert run.contributions[20:].sum(axis=0).argmax() == 1


def test_a_small_lasting_shift_in_an_autocorrelated_variable_keeps_the_chart_in_alarm(rng):
    chart = fit(PROCESSES["Autocorrelated"](rng, 1000, 10))
    shifted = PROCESSES["Autocorrelated"](rng, 3000, 10) + np.eye(10)[0]
    assert chart.monitor(shifted).alarm.mean() > 0.5
