"""The rules that every monitor plugin keeps."""

import subprocess
import sys
import tomllib
from functools import cache
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest

from analytics.contract import Series, State, UnusableData
from tests.analytics.charts import Fitted

ROOT = Path(__file__).parents[3]
ENTRY_POINTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]["qms.plugins"]
ALL_RULES = {f"rule_{rule}": True for rule in range(1, 9)}
MANY = {
    "adaptive": ("rtc_lr", {}),
    "classic": ("rtc_lr", {"design": "classic"}),
    "t2": ("hotelling_t2", {}),
    "t2 by theory": ("hotelling_t2", {"limit_from": "theory"}),
    "mewma": ("mewma", {}),
}
CHARTS = MANY | {
    "i_mr": ("i_mr", ALL_RULES),
    "xbar_r": ("xbar_r", ALL_RULES),
    "xbar_s": ("xbar_s", {"subgroup_size": 11}),
    "ewma": ("ewma", {"subgroup_size": 2}),
    "cusum": ("cusum", {}),
    "p": ("p_chart", {"sample_size": 200} | ALL_RULES),
    "np": ("np_chart", {"sample_size": 200}),
    "c": ("c_chart", {}),
    "u": ("u_chart", {"sample_size": 2.5}),
}
every_chart = pytest.mark.parametrize("name", CHARTS)
charts_of_many = pytest.mark.parametrize("name", MANY)


def process(name, points, seed):
    """Counts, or nine correlated, autocorrelated variables and a constant. Each has a σ of about 5."""
    rng = np.random.default_rng(seed)
    if name not in MANY:
        return rng.poisson(25, (points, 1)).astype(float)
    noise = rng.normal(size=(points + 1, 9)) + rng.normal(size=(points + 1, 1))
    varying = noise[1:] + (0.5 * np.roll(noise[:-1], 1, axis=1) if name == "adaptive" else 0)
    return np.column_stack([25 + 3.3 * varying, np.full(points, 7.1)])


def fit(name, history):
    key, settings = CHARTS[name]
    return Fitted(resolve_name(ENTRY_POINTS[key]), history, **settings)


@cache
def fitted(name):
    return fit(name, process(name, 600, 0))


def with_gaps(values, share):
    return np.where(np.random.default_rng(5).random(values.shape) < share, np.nan, values)


@every_chart
def test_a_plugin_is_registered_under_its_own_key(name):
    assert fitted(name).plugin.key == CHARTS[name][0]


@every_chart
@pytest.mark.parametrize("cuts", [range(161), [0, 0, 1, 7, 39, 40, 41, 42, 71, 100, 159, 160, 160]])
def test_any_split_gives_the_same_bits(name, cuts):
    values = process(name, 160, 1)
    values[60:120, 0] += 15
    values[:100] = with_gaps(values[:100], 0.05)
    values[[20, 39]], values[130, -1] = np.nan, 180
    restarts = np.isin(np.arange(160), [40, 41, 110])
    whole, memory, parts = fitted(name)(values, restarts), None, []
    for start, stop in pairwise(cuts):
        parts.append(fitted(name)(values[start:stop], restarts[start:stop], memory))
        memory = State.from_bytes(parts[-1].memory.to_bytes())
    assert whole.alarm.any()
    for field in ("statistic", "upper", "lower", "alarm", "contributions", "run_length", "causes"):
        joined = [row for part in parts for row in getattr(part, field)]
        np.testing.assert_array_equal(joined, getattr(whole, field), err_msg=field)
    assert memory.to_bytes() == whole.memory.to_bytes()


@every_chart
def test_monitoring_changes_neither_the_values_nor_the_memory_given(name):
    values = with_gaps(process(name, 33, 1), 0.1)
    memory = fitted(name)(values).memory
    before = values.tobytes(), memory.to_bytes()
    fitted(name)(values, memory=memory)
    assert (values.tobytes(), memory.to_bytes()) == before


@every_chart
def test_a_restart_forgets_what_came_before(name):
    faulty, after = process(name, 43, 1) + 30, process(name, 44, 2)
    run = fitted(name)(np.vstack([faulty, after]), np.arange(87) == 43)
    np.testing.assert_array_equal(run.statistic[43:], fitted(name)(after).statistic)


@every_chart
@pytest.mark.parametrize("direction", [1, -1])
def test_a_shift_is_named_with_its_direction_despite_missing_values(name, direction):
    values = process(name, 110, 3)
    values[55:, 0] += direction * 22
    run = fitted(name)(with_gaps(values, 0.15))
    first = 55 + np.flatnonzero(run.alarm[55:])[0]
    assert first < 80
    assert run.causes[first]
    assert run.run_length[first] >= 1
    named = run.contributions[55:][run.alarm[55:]].sum(axis=0)
    assert np.abs(named).argmax() == 0
    assert np.sign(named[0]) == direction


@charts_of_many
def test_missing_values_raise_no_false_alarms(name):
    values = process(name, 1500, 4)
    gapped = with_gaps(values, 0.2)
    gapped[300:900, 2] = np.nan
    run = fitted(name)(gapped)
    assert np.isfinite(run.statistic).all()
    assert run.alarm.mean() <= fitted(name)(values).alarm.mean() + 0.01


@charts_of_many
def test_a_history_with_gaps_gives_a_quiet_chart(name):
    assert fit(name, with_gaps(process(name, 600, 0), 0.05))(process(name, 2000, 1)).alarm.mean() < 0.03


@charts_of_many
def test_a_constant_is_reported_and_its_jump_alarms_at_once(name):
    values = process(name, 30, 6)
    values[10, -1] += 1e-14
    values[20, -1] = 7.09
    run = fitted(name)(values)
    assert any("Constant" in warning and "v9" in warning for warning in fitted(name).report.warnings)
    assert list(np.flatnonzero(run.contributions[:, -1])) == [20]
    assert run.alarm[20]
    assert run.statistic[20] > run.upper[20]
    assert run.contributions[20].argmin() == np.abs(run.contributions[20]).argmax() == 9


@every_chart
@pytest.mark.parametrize("value", [1e300, np.inf])
def test_an_absurd_value_does_not_break_the_chart(name, value):
    values = process(name, 33, 7)
    values[11:22, 0] = value
    run = fitted(name)(values)
    assert run.alarm[11:22].any()
    assert np.isfinite(run.contributions).all()
    assert not np.isinf(run.statistic).any()


@every_chart
def test_a_short_history_is_refused_with_what_is_needed(name):
    with pytest.raises(UnusableData, match=r"too short: it has 8 points.*at least \d+"):
        fit(name, process(name, 8, 0))


@every_chart
def test_a_history_that_never_varies_is_refused(name):
    with pytest.raises(UnusableData, match="constant"):
        fit(name, np.zeros_like(process(name, 200, 0)))


@charts_of_many
@pytest.mark.parametrize(("value", "message"), [(np.nan, "missing in v3"), (np.inf, "infinite values in v3")])
def test_an_unusable_variable_is_named(name, value, message):
    history = process(name, 200, 0)
    history[5:, 3] = value
    with pytest.raises(UnusableData, match=message):
        fit(name, history)


@every_chart
def test_other_variables_than_those_fitted_are_refused(name):
    values = process(name, 5, 0)
    with pytest.raises(UnusableData, match="out of place: v0"):
        fitted(name).plugin.monitor(Series([f"w{j}" for j in range(values.shape[1])], values), None)


@pytest.mark.parametrize("name", ["adaptive", "classic", "mewma", "cusum"])
def test_the_same_history_and_seed_give_the_same_state(name):
    assert fit(name, process(name, 600, 0)).plugin.state.to_bytes() == fitted(name).plugin.state.to_bytes()


@pytest.mark.parametrize("name", [name for name in CHARTS if name != "t2 by theory"])
def test_the_report_gives_a_range_for_the_true_run_length(name):
    figure = fitted(name).figures["Points between false alarms"]
    assert 1 < figure.interval[0] <= figure.value <= figure.interval[1]
    assert figure.interval[0] < figure.interval[1]


def test_reading_the_plugins_parameters_loads_no_slow_library():
    modules = {ENTRY_POINTS[key].partition(":")[0] for key, _ in CHARTS.values()} | {
        "analytics.spc.capability"
    }
    slow = "{'numba', 'sklearn', 'scipy.stats', 'scipy.signal'}"
    code = f"import sys, {', '.join(modules)}; print(*{slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == ""
