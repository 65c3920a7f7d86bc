import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import analytics
from analytics import RTCMonitor

HISTORY = np.random.default_rng(0).normal(size=(200, 3))


def test_a_clone_fits_the_same_chart_and_memory_carries_a_run_on():
    chart = RTCMonitor(arl0=100, random_state=0).fit(HISTORY)
    twin = clone(chart).fit(HISTORY.tolist())
    rest = twin.monitor(HISTORY[50:], twin.monitor(HISTORY[:50]).memory)
    assert twin.limit_ == chart.limit_
    assert chart.arl0_range_[0] < 100 < chart.arl0_range_[1]
    np.testing.assert_array_equal(rest.statistic, chart.monitor(HISTORY).statistic[50:])
    with pytest.raises(ValueError, match="2 features"):
        chart.monitor(HISTORY[:, :2])


def test_monitoring_before_a_fit_is_refused():
    with pytest.raises(NotFittedError):
        RTCMonitor().monitor(HISTORY)


@pytest.mark.parametrize("setting", [{"design": "modern"}, {"arl0": 0}, {"window": 1}, {"penalty": np.nan}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        RTCMonitor(**setting).fit(HISTORY)


def test_text_among_the_numbers_is_named():
    with pytest.raises(ValueError, match="off"):
        RTCMonitor().fit([[1.0, "off"]] * 200)


def test_the_kernels_load_where_no_cache_can_be_written(tmp_path):
    shutil.copytree(
        Path(analytics.__file__).parent, tmp_path / "analytics", ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file where a folder is wanted stops even root, which permissions do not.
    blocked = tmp_path / "analytics" / "rtc" / "__pycache__"
    blocked.touch()
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked), "PYTHONPATH": str(tmp_path)}
    code = "from analytics.rtc.kernels import adaptive_contrasts as k; print(k.stats.cache_path)"
    shown = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
    assert shown.strip() == "None"
