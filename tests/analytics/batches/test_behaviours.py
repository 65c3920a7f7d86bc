from functools import cache
from itertools import pairwise

import numpy as np
import pytest

from analytics import RTCMonitor
from analytics.contract import State, UnusableData
from analytics.monitoring.calibration import mean_run_length
from harness.monitor_references import read_dupont
from tests.analytics.batches import plants
from tests.analytics.batches.plants import labelled

OWN_REFERENCE = ["set_points", "machine", "course"]


def made(behaviour, count, seed):
    rng = np.random.default_rng(seed)
    return [getattr(plants, behaviour)(rng) for _ in range(count)]


@cache
def fitted(behaviour):
    return RTCMonitor(arl0=10_000, random_state=0).fit(**labelled(made(behaviour, 12, 0)))


def alarms(chart, batch):
    return chart.monitor(**labelled([batch])).alarm


@pytest.mark.parametrize("behaviour", ["steady", *OWN_REFERENCE])
def test_the_monitor_finds_out_how_batches_behave_and_good_ones_are_quiet(behaviour):
    assert fitted(behaviour).behaviour_ == behaviour
    assert sum(alarms(fitted(behaviour), batch).any() for batch in made(behaviour, 40, 1)) <= 3


@pytest.mark.parametrize("behaviour", OWN_REFERENCE)
@pytest.mark.parametrize("size", [8, -8])
def test_a_step_is_caught_named_and_sized_despite_gaps(behaviour, size):
    (batch,) = made(behaviour, 1, 2)
    batch[60:, 0] += size
    batch[::7, 0] = batch[30] = np.nan
    run = fitted(behaviour).monitor(**labelled([batch]))
    at = run.alarm.argmax()
    assert 60 <= at < 80
    assert (run.contributions[at] * size).argmax() == 0
    assert at - run.run_length[at] < 62
    assert np.nanmean((batch - run.band.centre)[60 : at + 2, 0]) == pytest.approx(size, abs=3)


@pytest.mark.parametrize("behaviour", OWN_REFERENCE)
@pytest.mark.parametrize("fault", ["ramp", "spread", "glitch"])
def test_a_slow_ramp_a_wider_spread_and_a_wild_value_are_caught(behaviour, fault):
    (batch,) = made(behaviour, 1, 3)
    added = {"ramp": np.linspace(0, 12, 50), "spread": np.tile([6, -6], 25), "glitch": np.inf * np.ones(1)}[
        fault
    ]
    batch[50 : 50 + len(added), 0] += added
    assert 50 <= alarms(fitted(behaviour), batch).argmax() < 100


@pytest.mark.parametrize("behaviour", OWN_REFERENCE)
@pytest.mark.parametrize("cuts", [range(301), [0, 0, 1, 39, 41, 119, 120, 121, 250, 300, 300]])
def test_any_split_gives_the_same_bits(behaviour, cuts):
    given = labelled(made(behaviour, 3, 4))
    values, labels = given["X"][:300], given["batches"][:300]
    values[70:100, 0] += 9
    values[np.random.default_rng(0).random(values.shape) < 0.05] = values[:45, 1] = np.nan
    chart, memory, parts = fitted(behaviour), None, []
    whole = chart.monitor(values, batches=labels)
    for start, stop in pairwise(cuts):
        parts.append(chart.monitor(values[start:stop], memory, batches=labels[start:stop]))
        memory = State.from_bytes(parts[-1].memory.to_bytes())
    assert whole.alarm.any()
    for field in ("statistic", "alarm", "contributions", "run_length", "causes"):
        joined = [row for part in parts for row in getattr(part, field)]
        np.testing.assert_array_equal(joined, getattr(whole, field), err_msg=field)
    np.testing.assert_array_equal(np.vstack([part.band.centre for part in parts]), whole.band.centre)


@pytest.mark.parametrize("behaviour", OWN_REFERENCE)
def test_without_labels_each_restart_begins_a_batch(behaviour):
    given = labelled(made(behaviour, 12, 0))
    restarts = np.array(given["batches"]) != np.roll(given["batches"], 1)
    chart = RTCMonitor(arl0=10_000, random_state=0).fit(given["X"], restarts=restarts)
    expected = fitted(behaviour).monitor(**given).statistic
    np.testing.assert_array_equal(chart.monitor(given["X"], restarts=restarts).statistic, expected)


def test_moving_set_points_keep_the_rate_of_false_alarms_asked_for():
    chart = RTCMonitor(arl0=200, random_state=0).fit(**labelled(made("set_points", 12, 0)))
    assert 120 < mean_run_length(chart.monitor(**labelled(made("set_points", 150, 1))).alarm) < 340


def test_a_machine_that_is_noisier_in_a_later_campaign_does_not_alarm_with_each_batch():
    assert not any(alarms(fitted("machine"), batch * [6, 1, 1]).any() for batch in made("machine", 10, 5))


def test_a_batch_that_stalls_on_its_course_alarms():
    batch = plants.course(rng := np.random.default_rng(6), 120)
    stalled = np.vstack([batch[:60], batch[58:62].mean(axis=0) + rng.normal(size=(90, 3))])
    assert alarms(fitted("course"), stalled)[60:].any()


def test_a_small_offset_that_lasts_a_whole_batch_alarms():
    assert all(
        alarms(fitted("course"), batch + np.array([0, 0, 1.5])).any() for batch in made("course", 5, 7)
    )


def test_points_between_batches_are_not_held_against_the_course():
    run = fitted("course").monitor(np.zeros((20, 3)), batches=[None] * 20)
    assert np.isnan(run.statistic).all()
    assert not run.alarm.any()


@pytest.mark.parametrize("behaviour", ["steady", *OWN_REFERENCE])
def test_a_change_smaller_than_what_matters_is_ignored_and_one_of_that_size_is_not(behaviour):
    chart = RTCMonitor(arl0=10_000, random_state=0)
    chart.fit(**labelled(made(behaviour, 12, 0)), smallest_change={0: 20})
    (batch,) = made(behaviour, 1, 2)
    step = np.outer(np.arange(len(batch)) >= 60, [1, 0, 0])
    assert alarms(fitted(behaviour), batch + 8 * step).any()
    assert not alarms(chart, batch + 8 * step).any()
    assert alarms(chart, batch + 20 * step)[60:80].any()


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"batches": ["B1"]}, "one batch for each of 360"),
        ({"smallest_change": {"force": 1}}, "force"),
        ({"smallest_change": {0: -1}}, "0 or more"),
    ],
)
def test_wrong_labels_and_sizes_are_refused(wrong, message):
    with pytest.raises(UnusableData, match=message):
        RTCMonitor().fit(**labelled(made("machine", 3, 0)) | wrong)


def test_duponts_abnormal_batches_alarm_as_published_and_few_good_ones_do(reference_data):
    batches = read_dupont(reference_data)
    chart = RTCMonitor().fit(**labelled(batches[:36]))
    assert all(alarms(chart, batch).any() for batch in batches[49:])
    assert 57 <= alarms(chart, batches[48]).argmax() + 1 <= 63
    others = [RTCMonitor().fit(**labelled(batches[:out] + batches[out + 1 : 36])) for out in range(36)]
    assert sum(alarms(*pair).any() for pair in zip(others, batches, strict=False)) <= 3


def test_the_design_recent_follows_an_endless_drift_and_tells_a_step_once():
    values = plants.steady(np.random.default_rng(0), 3000) + np.linspace(0, 30, 3000)[:, None]
    values[2000:, 0] += 10
    alarm = RTCMonitor("recent").fit(values[:600]).monitor(values[600:]).alarm
    assert alarm[1400:1420].any()
    assert alarm.sum() == alarm[1400:1470].sum()


def test_in_a_machine_a_constant_may_flicker_but_not_step():
    good = [np.column_stack([batch, np.zeros(120)]) for batch in made("machine", 13, 0)]
    chart, batch = RTCMonitor().fit(**labelled(good[1:])), good[0]
    batch[40:60:3, 3] = 0.1
    assert not alarms(chart, batch).any()
    batch[90:, 3] = 0.1
    assert alarms(chart, batch)[90:110].any()
