import numpy as np
import pytest
from pytest import approx

from analytics.spc.capability import capability
from analytics.spc.counts import CChart, NPChart, PChart, UChart
from analytics.spc.cusum import CUSUMChart
from analytics.spc.ewma import EWMAChart
from analytics.spc.measurements import IndividualsChart, MeanDeviationChart, MeanRangeChart
from tests.analytics.charts import Fitted


def assert_limits(chart, values, answer, within=1e-5):
    run = chart(values)
    found = chart.figures["Centre"].value, run.lower[-1], run.upper[-1]
    assert found == approx((answer["center"], answer["LCL"], answer["UCL"]), abs=within)


def test_the_mean_chart_of_piston_rings_has_the_published_limits(textbook, published):
    rings, answer = textbook("pistonrings", "diameter"), published["qcc"]["pistonrings_samples_1_25"]["xbar"]
    chart = Fitted(MeanRangeChart, rings)
    assert_limits(chart, rings, answer)
    assert chart.figures["Sigma"].value == approx(answer["sigma"])


@pytest.mark.parametrize(("plugin", "name"), [(MeanRangeChart, "R"), (MeanDeviationChart, "S")])
def test_the_spread_charts_of_piston_rings_have_the_published_limits(textbook, published, plugin, name):
    rings, answer = textbook("pistonrings", "diameter"), published["qcc"]["pistonrings_samples_1_25"][name]
    spread = Fitted(plugin, rings)(rings).companion
    found = np.nanmean(spread.statistic), spread.lower[-1], spread.upper[-1]
    assert found == approx((answer["center"], answer["LCL"], answer["UCL"]), rel=1e-5)


def test_the_ewma_of_piston_rings_has_the_published_widening_limits(textbook, published):
    rings = textbook("pistonrings", "diameter")
    run = Fitted(EWMAChart, rings, subgroup_size=5)(rings)
    for sample, limits in published["qcc"]["pistonrings_samples_1_25"]["ewma_lambda_0.2_L_3_limits"].items():
        last = 5 * int(sample) - 1
        assert [run.lower[last], run.upper[last]] == approx(limits, abs=1e-5)


def test_piston_rings_have_the_published_capability(textbook, published):
    answer = published["qcc"]["pistonrings_samples_1_25"]["capability"]
    rings = textbook("pistonrings", "diameter")[:, 0]
    found = capability(rings, answer["LSL"], answer["USL"], subgroup_size=5, target=answer["target"])
    within = found.within
    indices = [found.cp, within.lower, within.upper, found.cpk, found.cpm]
    assert indices == approx([answer[name] for name in ("Cp", "Cpl", "Cpu", "Cpk", "Cpm")], abs=0.005)
    assert within.potential_interval == approx(answer["Cp_95"], abs=0.005)
    assert within.actual_interval == approx(answer["Cpk_95"], abs=0.005)


@pytest.mark.parametrize(
    ("plugin", "data", "columns", "without", "answer"),
    [
        (PChart, "orangejuice", ["D", "size"], (), ("orangejuice_trial", "p")),
        (NPChart, "orangejuice", ["D", "size"], (), ("orangejuice_trial", "np")),
        (PChart, "orangejuice", ["D", "size"], (15, 23), ("orangejuice_trial", "p_without_15_23")),
        (CChart, "circuit", ["x"], (), ("circuit_trial", "c")),
        (CChart, "circuit", ["x"], (6, 20), ("circuit_trial", "c_without_6_20")),
        (UChart, "pcmanufact", ["x", "size"], (), ("pcmanufact", "u")),
        (IndividualsChart, "viscosity", ["viscosity"], (), ("viscosity_trial", "individuals")),
    ],
)
def test_a_textbook_chart_has_its_published_limits(
    textbook, published, plugin, data, columns, without, answer
):
    values = textbook(data, *columns, without=without)
    assert_limits(Fitted(plugin, values), values, published["qcc"][answer[0]][answer[1]])


def test_the_p_chart_of_orange_juice_alarms_on_the_samples_that_the_textbook_removes(textbook):
    cans = textbook("orangejuice", "D")
    assert list(np.flatnonzero(Fitted(PChart, cans, sample_size=50)(cans).alarm) + 1) == [15, 23]


def test_nists_individuals_chart_has_its_published_limits(published):
    answer = published["nist"]["6.3.2.2_individuals"]
    assert_limits(Fitted(IndividualsChart, answer["x"]), answer["x"], answer, within=1e-4)


def test_nists_cusum_has_its_published_sums_and_first_signal(published):
    answer = published["nist"]["6.3.2.3_cusum"]
    settings = {"centre": answer["target"], "sigma": 1, "slack": answer["k"], "width": answer["h"]}
    run = Fitted(CUSUMChart, answer["x"], **settings)(answer["x"])
    assert np.maximum(run.statistic, 0) == approx(answer["S_hi"], abs=0.0051)
    assert np.maximum(-run.statistic, 0) == approx(answer["S_lo"], abs=0.0051)
    assert run.alarm.argmax() + 1 == answer["first_signal"]
    assert run.run_length[run.alarm.argmax()] == 2


def test_nists_ewma_has_its_published_averages_and_limits(published):
    answer = published["nist"]["6.3.2.4_ewma"]
    settings = {"centre": answer["center"], "sigma": answer["sigma"], "smoothing": answer["lambda"]}
    chart = Fitted(EWMAChart, answer["x"], narrow_start=False, **settings)
    assert_limits(chart, answer["x"], answer, within=1e-3)
    assert chart(answer["x"]).statistic == approx(answer["ewma"], abs=0.0051)
    assert not chart(answer["x"]).alarm.any()


def test_nists_process_has_its_published_capability(published):
    answer = published["nist"]["6.1.6_capability"]
    found = capability(answer["mean"] + answer["s"] * np.array([-1, 0, 1]), answer["LSL"], answer["USL"])
    assert (found.pp, found.ppk) == approx((answer["Cp"], answer["Cpk"]), abs=1e-4)
