import csv
import json
import math

import numpy as np
import pytest
from scipy import stats

from analytics import mean_kinetic_temperature, shelf_life
from analytics.stability import trend

MONTHS = [0, 3, 6, 9, 12, 18, 24]


def test_all_ten_published_cases_agree_to_a_hundredth_of_a_month(reference_data):
    cases = json.loads((reference_data / "stability/answers.json").read_text())
    assert len(cases) == 10
    for case in cases:
        rows = list(csv.DictReader((reference_data / "stability" / case["file"]).read_text().splitlines()))
        rows = [row for row in rows if case["batches"] == "all" or row["batch"] in case["batches"]]
        months, values = ([float(row[name]) for row in rows] for name in ("month", "value"))
        found = shelf_life(months, values, [row["batch"] for row in rows], case["lower"], case["upper"])
        assert (found.model, found.months) == (case["model"], pytest.approx(case["months"], abs=0.01))
        if "F_interaction" in case["published"]:
            assert found.slopes.f == pytest.approx(case["published"]["F_interaction"], abs=0.001)


@pytest.mark.parametrize("slope", [-0.3, -0.02, 0, 0.02, 0.3])
def test_it_is_the_first_month_at_which_the_textbook_bound_leaves_the_limits(slope):
    values = 100 + slope * np.array(MONTHS) + np.random.default_rng(0).normal(0, 0.5, 7)
    line, grid = stats.linregress(MONTHS, values), np.arange(0, 1000, 0.005)
    error = line.stderr * np.sqrt(np.var(MONTHS) + (grid - np.mean(MONTHS)) ** 2)
    beyond = np.abs(line.intercept + line.slope * grid - 100) + stats.t.ppf(0.975, 5) * error > 5
    assert shelf_life(MONTHS, values, lower=95, upper=105).months == pytest.approx(grid[beyond][0], abs=0.01)


def test_exact_lines_and_the_ends_of_the_range():
    falling = shelf_life(MONTHS * 2, [100 - 0.1 * month for month in MONTHS * 2], "a" * 7 + "b" * 7, lower=95)
    assert (falling.model, falling.months) == ("pooled", pytest.approx(50))
    assert shelf_life(MONTHS, [100] * 7, lower=95).months == math.inf
    assert shelf_life(MONTHS, [94] * 7, lower=95).months == 0


@pytest.mark.parametrize(
    ("months", "values", "batches", "limits", "cause"),
    [
        ([0, 3], [100, 99], "aa", {"lower": 95}, "too few"),
        ([0, 3, 6, 0], [100, 99, 98, 100], "aaab", {"lower": 95}, "only one time point"),
        ([0, 3, 6], [100, math.nan, 98], "aaa", {"lower": 95}, "finite"),
        ([0, 3, 6], [100, 99], "aaa", {"lower": 95}, "for each result"),
        ([0, 3, 6], [100, 99, 98], "aaa", {}, "Give a lower limit"),
        ([0, 3, 6], [100, 99, 98], "aaa", {"lower": 105, "upper": 95}, "below the upper"),
    ],
)
def test_data_that_cannot_give_a_shelf_life_is_refused(months, values, batches, limits, cause):
    with pytest.raises(ValueError, match=cause):
        shelf_life(months, values, batches, **limits)


def test_few_sound_results_are_out_of_trend_and_most_with_a_jump_of_six_deviations():
    chance, flagged = np.random.default_rng(1), np.zeros(2)
    for _trial in range(1000):
        own, *others = (
            list(
                zip(
                    MONTHS,
                    chance.normal(100) - 0.1 * np.array(MONTHS) + chance.normal(0, 0.4, 7),
                    strict=True,
                )
            )
            for _batch in range(4)
        )
        month, value = own[4]
        ranges = [check(own[:4], month, others) for check in (trend.by_own_line, trend.by_earlier_batches)]
        flagged += [any(not low <= value - jump <= high for low, high in ranges) for jump in (0, 2.4)]
    assert flagged[0] <= 15 and flagged[1] >= 950, flagged


def test_a_line_crosses_only_if_its_slope_is_real():
    assert trend.crossing([(0, 100), (3, 99), (6, 98)], 95, 105) == pytest.approx(15)
    assert trend.crossing([(0, 100), (3, 98), (6, 99.5)], 95, 105) is None
    assert trend.crossing([(0, 100), (3, 99), (6, 98)], None, 105) is None


def test_mean_kinetic_temperature_weighs_warm_hours_more():
    by_hand = -10_000 / math.log((3 * math.exp(-10_000 / 293.15) + math.exp(-10_000 / 313.15)) / 4) - 273.15
    assert mean_kinetic_temperature([20, 40], [3, 1]) == pytest.approx(by_hand) and by_hand > 25
    assert mean_kinetic_temperature([25, 25]) == pytest.approx(25)
