import json
from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.streams.judging.episodes import Episodes, Signals
from apps.streams.judging.preparing import prepare
from apps.streams.judging.recipe import Recipe
from apps.streams.storage.rows import Rows

NAN = np.nan


def rows_of(readings, seconds=None, batches=0):
    readings = np.array(readings, float).reshape(len(readings), -1)
    return Rows.of(np.array(seconds or range(0, 10 * len(readings), 10)) * 10**6, readings, batches)


def prepared(rows, codes=None, **recipe):
    series = prepare(rows, Recipe(**{"variables": ["x"]} | recipe), codes or {}, {}).series
    return series.values.tolist(), series.restarts.tolist()


def test_standstill_and_settling_are_left_out_and_each_start_restarts_the_chart():
    speeds = [0, 5, 5, 5, 5, 0, 5, 5, NAN, 5]
    rows = rows_of(list(zip(range(10), speeds, strict=True)))
    assert prepared(rows, running_variable="speed", settling_seconds=20) == (
        [[3], [4], [8], [9]],
        [True, False, True, False],
    )


def test_a_pause_in_the_data_is_a_start():
    assert prepared(rows_of([1, 2, 3], [0, 10, 500]), gap_seconds=200)[1] == [True, False, True]


def test_a_mean_skips_missing_values_never_spans_batches_and_waits_until_its_interval_is_over():
    rows = rows_of([1, NAN, 5, 10, 20, 40, 7], batches=[1, 1, 1, 1, 1, 2, 2])
    assert prepared(rows, averaging_seconds=30)[0] == [[3], [15], [40]]


def test_each_batch_is_centred_on_its_own_first_values():
    rows = rows_of(
        [[10, 1], [12, NAN], [14, 3], [15, 9], [50, 0], [52, 0], [50, 1]], batches=[1] * 4 + [2] * 3
    )
    values, restarts = prepared(rows, variables=["x", "y"], centring_points=2, restart_with_each_batch=True)
    np.testing.assert_array_equal(values, [[3, NAN], [4, 7], [-1, 1]])
    assert restarts == [True, False, True]


def test_a_category_that_the_good_period_lacked_has_a_column_of_its_own():
    values, _ = prepared(rows_of([2, 0, 1, NAN]), {"x": ["A", "B", "C"]}, categories={"x": ["C", "A"]})
    np.testing.assert_array_equal(values, [[1, 0, 0], [0, 1, 0], [0, 0, 1], [NAN] * 3])


@settings(max_examples=60, deadline=None)
@given(
    st.integers(0, 10**6),
    st.lists(st.integers(0, 200), max_size=12),
    st.sampled_from([0, 35]),
    st.integers(0, 3),
)
def test_any_split_gives_the_same_points_bit_for_bit(seed, cuts, averaging, centring):
    chance = np.random.default_rng(seed)
    readings = np.column_stack([chance.normal(size=(200, 2)), chance.random(200) > 0.05])
    readings[chance.random(readings.shape) < 0.1] = NAN
    seconds = np.cumsum(chance.choice([0, 10, 10, 10, 10, 10, 10, 13, 300], 200)).tolist()
    rows = rows_of(readings, seconds, np.cumsum(chance.random(200) < 0.03))
    recipe = Recipe(
        variables=["x", "y"],
        running_variable="on",
        settling_seconds=10,
        gap_seconds=400,
        restart_with_each_batch=bool(centring),
        averaging_seconds=averaging,
        centring_points=centring,
    )
    whole, parts, memory = prepare(rows, recipe, {}, {}), [], {}
    for part in np.split(np.arange(200), sorted(cuts)):
        parts.append(prepare(rows[part], recipe, {}, memory))
        memory = json.loads(json.dumps(memory))
    for column in (
        lambda each: each.series.values,
        lambda each: each.series.restarts,
        lambda each: each.points.at,
    ):
        np.testing.assert_array_equal(np.concatenate([column(part) for part in parts]), column(whole))


@given(st.lists(st.integers(0, 16), max_size=6))
def test_alarms_closer_than_the_calm_are_one_episode_under_any_split(cuts):
    alarm = np.array([each == "x" for each in "...x..x...xx...."])
    rows = rows_of(range(16), batches=[1, 1, 2, 3, 3, 3, 4, 5, 5, 5, 5, 5, 6, 6, 6, 6])
    rows = replace(rows, readings=np.zeros((16, 3)))
    contributions = np.tile([1.0, -3.0, 0.1], (16, 1))
    found, batches, memory = {}, {1: set(), 2: set()}, {}
    for part in np.split(np.arange(16), sorted(cuts)):
        signals = Signals(alarm[part], contributions[part], ["why"] * len(part), np.full(len(part), 2))
        for episode in Episodes("excursion", "abc", 3, 0.2).follow(rows[part], signals, memory):
            found[episode.ordinal] = episode
            batches[episode.ordinal] |= {*episode.batch_ids}
    times = [
        [time // 10**7 for time in (e.changed_at, e.started_at, e.last_at, e.ended_at)]
        for e in found.values()
    ]
    assert times == [[2, 3, 6, 9], [9, 10, 11, 14]]
    assert batches == {1: {2, 3, 4}, 2: {5}}
    assert found[1].variables == [{"name": "b", "direction": "down"}, {"name": "a", "direction": "up"}]
