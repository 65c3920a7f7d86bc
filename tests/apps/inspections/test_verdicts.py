"""The verdict function, with no database. Expected values come from the rules, USP, or exact fractions."""

import math
import random
import statistics
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.inspections.judging.criteria import NOT_CALCULABLE, Criteria
from apps.products.models import Characteristic, Limit
from frame.records.refusals import Refused

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def criteria(lower="", upper="", options=(), unit="%", **rules):
    characteristic = Characteristic(kind="choice" if options else "numeric", unit=unit, options=list(options))
    return Criteria(characteristic, Limit(lower=lower, upper=upper, **rules))


def judged(test, *texts):
    return test.judge({number: test.read(str(text)) for number, text in enumerate(texts, 1)})


ASSAY, TRACE = criteria("95.0", "105.0"), criteria(upper="0.02")
IMPURITY, KNOWN_LIMITS = criteria(upper="0.50"), criteria(upper="0.50", lod="0.02", loq="0.05")


@pytest.mark.parametrize(
    ("test", "entered", "reported", "verdict"),
    [
        (ASSAY, "105.04", "105.0", "pass"),
        (ASSAY, "105.05", "105.1", "fail"),
        (ASSAY, "94.95", "95.0", "pass"),
        (ASSAY, "94.949", "94.9", "fail"),
        (ASSAY, "9.95E+01", "99.5", "pass"),
        (TRACE, "0.015", "0.02", "pass"),
        (TRACE, "0.025", "0.03", "fail"),
        (IMPURITY, "<0.05", "<0.05", "pass"),
        (KNOWN_LIMITS, "ND", "ND", "pass"),
        (KNOWN_LIMITS, "<LOQ", "<LOQ", "pass"),
        (IMPURITY, "ND", "ND", "undetermined"),
        (IMPURITY, "<LOQ", "<LOQ", "undetermined"),
        (IMPURITY, "<1.0", "<1.0", "undetermined"),
        (IMPURITY, ">2.0", ">2.0", "fail"),
        (ASSAY, "ND", "ND", "fail"),
        # USP General Notices 7.20
        (criteria("98.0"), "97.96", "98.0", "pass"),
        (criteria("98.0"), "97.92", "97.9", "fail"),
        (criteria("98.0"), "97.95", "98.0", "pass"),
        (criteria(upper="101.5"), "101.55", "101.6", "fail"),
        (criteria(upper="101.5"), "101.46", "101.5", "pass"),
        (criteria(upper="101.5"), "101.45", "101.5", "pass"),
        (TRACE, "0.027", "0.03", "fail"),
        (criteria(upper="3"), "3.5", "4", "fail"),
        (criteria(upper="3"), "3.4", "3", "pass"),
        # 98 and 98.0 are different limits, and each of a pair keeps its own decimals
        (criteria("98"), "97.5", "98", "pass"),
        (criteria("98.0"), "97.5", "97.5", "fail"),
        (criteria("95", "105.0"), "94.6", "95", "pass"),
        (criteria("95", "105.0"), "105.3", "105.3", "fail"),
        # Signs, bounds and spellings
        (criteria("-1.0", "1.0"), "-0.04", "0.0", "pass"),
        (criteria("-1.0", "1.0"), "−1.05", "-1.1", "fail"),
        (criteria("-1.0", "1.0"), "<0.5", "<0.5", "undetermined"),
        (criteria("0.0", "0.5"), "<0.05", "<0.05", "pass"),
        (criteria(upper="0.03", lod="0.02", loq="0.05"), "<LOQ", "<LOQ", "undetermined"),
        (criteria(upper="0.50", lod="0.02"), "<LOQ", "<LOQ", "undetermined"),
        (criteria(upper="0.50", loq="0.05"), "n.d.", "n.d.", "pass"),
        (IMPURITY, "< 0.50", "< 0.50", "pass"),
        (IMPURITY, ">0.50", ">0.50", "fail"),
        (IMPURITY, "≥0.50", "≥0.50", "undetermined"),
        (IMPURITY, ">0.1", ">0.1", "undetermined"),
        (ASSAY, "<95.0", "<95.0", "fail"),
        (ASSAY, "<100", "<100", "undetermined"),
        (criteria("80"), ">90", ">90", "pass"),
        (criteria("80"), ">70", ">70", "undetermined"),
        (ASSAY, "99.5 %", "99.5", "pass"),
        (ASSAY, "105.0499999999999999999999999999", "105.0", "pass"),
        (criteria(), "12.345", "12.345", "pass"),
    ],
)
def test_a_value_is_rounded_once_half_up_and_compared_inclusively(test, entered, reported, verdict):
    assert test.judge_value(test.read(entered)) == (reported, verdict)
    assert judged(test, entered)[:2] == (verdict, reported)


@pytest.mark.parametrize(
    ("entered", "cause"),
    [
        *[
            (text, "not a number")
            for text in ("NaN", "Infinity", "1.412.698", "99,5", "1 234", "٩٩", "<", "pass")
        ],
        *[(text, "unit") for text in ("99.5 mg", "1_000", "95-105")],
        *[(text, "digits") for text in ("1e999", "1e-999", "9" * 31)],
    ],
)
def test_what_is_not_a_number_in_the_right_unit_is_refused_with_the_reason(entered, cause):
    with pytest.raises(Refused, match=cause):
        ASSAY.read(entered)


@pytest.mark.parametrize(("counts", "number"), [("bound", "0.05"), ("half", "0.025"), ("zero", "0")])
def test_a_below_limit_value_counts_in_trends_as_its_limit_says(counts, number):
    judgement = judged(criteria(upper="0.50", below_limit=counts), "<0.05")
    assert (judgement.text, str(judgement.number)) == ("<0.05", number)


def test_a_choice_is_matched_in_any_case_and_an_unknown_one_is_refused():
    look = criteria(options=["Conforms", "Mottled"], accepted=["conforms"])
    assert judged(look, "CONFORMS")[:2] == ("pass", "Conforms")
    assert judged(look, "mottled")[:2] == ("fail", "Mottled")
    with pytest.raises(Refused, match="Conforms, Mottled"):
        look.read("Fine")


def test_alert_limits_flag_a_passing_result_and_change_no_verdict():
    test = criteria("95.0", "105.0", alert_lower="97.0")
    flags = {
        text: (judged(test, text).verdict, judged(test, text).is_out_of_trend)
        for text in ("96.95", "96.9", "90")
    }
    assert flags == {"96.95": ("pass", False), "96.9": ("pass", True), "90": ("fail", False)}


def test_a_mean_within_limits_does_not_save_a_preparation_outside_them():
    test = criteria("95.0", "105.0", rule="mean", replicates=2)
    assert judged(test, "94.0", "97.0")[:3] == ("fail", "95.5", "94.0, 97.0")
    assert judged(test, "99.44", "99.54")[:2] == ("pass", "99.5")
    assert judged(test, "99.45", "99.44").text == "99.4"  # From the rounded 99.5 and 99.4 it would be 99.5.
    assert (judged(test, "99.0").verdict, judged(test, "99.0").is_complete) == ("undetermined", False)
    assert judged(test, "94.0").verdict == "fail"


def test_each_replicate_must_pass():
    test = criteria("95.0", "105.0", replicates=3)
    assert [judged(test, 99, 100, last).verdict for last in (101, 106, "<100")] == [
        "pass",
        "fail",
        "undetermined",
    ]


DISSOLUTION, UNIFORMITY = criteria(rule="dissolution", q="80"), criteria(rule="uniformity")


@pytest.mark.parametrize(
    ("units", "verdict", "size"),
    [
        ([85] * 6, "pass", 6),
        ([84.5] + [90] * 5, "pass", 6),
        ([90] * 5, "undetermined", 6),
        ([84.4] + [90] * 5, "undetermined", 12),
        ([65] + [82] * 11, "pass", 12),
        ([64] + [90] * 11, "undetermined", 24),
        ([79] * 12, "undetermined", 24),
        ([55, 64] + [90] * 22, "pass", 24),
        ([64, 64, 64] + [90] * 21, "fail", 24),
        ([54] + [90] * 23, "fail", 24),
        ([79] * 24, "fail", 24),
        ([54] + [90] * 5, "fail", 12),
        (["<10"] + [90] * 5, "fail", 6),
        (["<70"] + [90] * 5, "undetermined", 6),
        ([90] * 6 + [40], "fail", 12),
    ],
)
def test_dissolution_goes_by_the_stages_of_usp_711(units, verdict, size):
    judgement = judged(DISSOLUTION, *units)
    assert (judgement.verdict, judgement.size) == (verdict, size)


def test_usps_own_uniformity_example_gives_16_4_and_needs_the_next_stage():
    units = [105.9 + step for step in (7.5, -7.5, 7.5, -7.5, 0, 0, 0, 0, 0, 0)]
    assert statistics.stdev(units) == pytest.approx(5.0)
    judgement = judged(UNIFORMITY, *(f"{unit:.1f}" for unit in units))
    assert (judgement.text, judgement.verdict, judgement.size) == ("16.4", "undetermined", 30)


@pytest.mark.parametrize(
    ("units", "text", "verdict"),
    [
        ([116.5] * 10, "15.0", "pass"),
        ([116.55] * 10, "15.1", "fail"),
        ([77, 123] * 5, "58.2", "fail"),
        ([83.5] * 10, "15.0", "pass"),
        ([75, 125] + [100] * 28, "13.1", "pass"),
        ([74.9, 125.1] + [100] * 28, "13.2", "fail"),
        ([90, 110] * 15, "20.3", "fail"),
    ],
)
def test_uniformity_goes_by_the_stages_of_usp_905(units, text, verdict):
    assert judged(UNIFORMITY, *units)[:2] == (verdict, text)


def test_an_approved_target_above_101_5_is_the_highest_reference_value():
    units = [106 + step for step in (7.6, -7.6, 7.6, -7.6, 0, 0, 0, 0, 0, 0)]
    spread = 2.4 * statistics.stdev(units)
    for target, reference in (("", 101.5), ("101", 101.5), ("105", 105), ("110", 106)):
        judgement = judged(criteria(rule="uniformity", uniformity_target=target), *units)
        assert judgement.text == f"{106 - reference + spread:.1f}"


def test_uniformity_fails_at_ten_units_just_when_no_further_twenty_could_pass():
    draw, verdicts = random.Random(5), set()
    further = np.arange(60, 140, 0.02)[:, None].repeat(20, axis=1)
    for _case in range(150):
        mean, spread = draw.uniform(84, 116), draw.uniform(2, 13)
        units = [round(draw.gauss(mean, spread), 1) for _unit in range(10)]
        thirty = np.hstack([np.tile(units, (len(further), 1)), further])
        m = thirty.mean(axis=1).clip(98.5, 101.5)
        is_near = (thirty.min(axis=1) >= 0.75 * m) & (thirty.max(axis=1) <= 1.25 * m)
        best = (abs(m - thirty.mean(axis=1)) + 2 * thirty.std(axis=1, ddof=1))[is_near].min(initial=99)
        verdicts.add(verdict := judged(UNIFORMITY, *units).verdict)
        if verdict != "pass" and abs(best - 15.05) > 0.02:
            assert (verdict == "fail") == (best > 15.05), units
    assert verdicts == {"pass", "fail", "undetermined"}


def calculated(formula, counts="bound", **inputs):
    test = criteria(upper="0.50", formula=formula, below_limit=counts)
    return test.calculate({code: [IMPURITY.read(text)] for code, text in inputs.items()})


def test_a_formula_takes_unrounded_inputs_and_counts_below_limit_values_as_stated():
    assert calculated("a + b", a="0.254", b="0.254") == "0.508"
    assert [calculated("a + b", how, a="<0.05", b="0.4") for how in ("bound", "half", "zero")] == [
        "0.45",
        "0.425",
        "0.4",
    ]
    assert calculated("a / 3 * 3", a="0.505") == "0.505"
    assert calculated("a * 1000", a="1") == "1000"
    assert calculated("a + b", "zero", a="ND", b="0.4") == "0.4"


@pytest.mark.parametrize(
    ("formula", "a"), [("a + 1", "ND"), ("a + 1", ">2"), ("1 / a", "0"), ("a ** 99", "10"), ("ln(a)", "-1")]
)
def test_what_cannot_be_calculated_is_undetermined(formula, a):
    assert calculated(formula, a=a) == NOT_CALCULABLE
    assert IMPURITY.judge_value(IMPURITY.reread(NOT_CALCULABLE, "%"))[1] == "undetermined"


def half_up(number, limit):
    scale = 10 ** len(limit.partition(".")[2])
    return Fraction(math.floor(abs(number) * scale + Fraction(1, 2)), scale) * (1 if number >= 0 else -1)


def written(places):
    return st.integers(-3 * 10**places, 3 * 10**places).map(lambda whole: f"{whole / 10**places:.{places}f}")


limits = st.lists(st.integers(0, 2).flatmap(written), min_size=2, max_size=2).map(
    lambda two: sorted(two, key=float)
)
offsets = st.sampled_from(
    [sign * step for sign in (1, -1) for step in (0, 49, 50, 499, 500, 4999, 5000, 5001)]
)


@seeded
@given(limits, st.booleans(), offsets)
def test_verdicts_near_a_limit_agree_with_exact_fractions(pair, at_upper, offset):
    lower, upper = pair
    text = f"{float(pair[at_upper]) + offset / 10_000:.4f}"
    passes = half_up(Fraction(text), lower) >= Fraction(lower) and half_up(Fraction(text), upper) <= Fraction(
        upper
    )
    judgement = judged(criteria(lower, upper), text)
    assert judgement.verdict == ("pass" if passes else "fail")
    assert judged(criteria(lower, upper), f"{text}000e0")[:2] == judgement[:2]
    if not passes:
        assert not Fraction(lower) <= Fraction(judgement.text) <= Fraction(upper)


@seeded
@given(st.integers(0, 2).flatmap(written), written(3), st.integers(1, 3000))
def test_a_bound_passes_only_if_every_value_that_it_allows_would(limit, bound, distance):
    for test, sign, direction in ((criteria(upper=limit), "<", -1), (criteria(limit), ">", 1)):
        if judged(test, sign + bound).verdict == "pass":
            assert judged(test, f"{float(bound) + direction * distance / 1000:.3f}").verdict == "pass"


@seeded
@given(
    st.integers(62, 92).flatmap(
        lambda mid: st.lists(st.integers(mid - 9, mid + 15), min_size=24, max_size=24)
    )
)
def test_dissolution_agrees_with_the_acceptance_table_read_literally(units):
    def mean(count):
        return half_up(Fraction(sum(units[:count]), count), "80")

    met = {
        6: min(units[:6]) >= 85,
        12: mean(12) >= 80 and min(units[:12]) >= 65,
        24: mean(24) >= 80 and sum(unit < 65 for unit in units) <= 2 and min(units) >= 55,
    }
    last = next((size for size in met if met[size]), 24)
    assert judged(DISSOLUTION, *units[:last]).verdict == ("pass" if met[last] else "fail")
    assert judged(DISSOLUTION, *units[: last - 1]).verdict in (
        ["undetermined"] if met[last] else ["undetermined", "fail"]
    )


@seeded
@given(st.lists(st.integers(850, 1150), min_size=10, max_size=10))
def test_the_acceptance_value_agrees_with_the_standard_library(tenths):
    units = [unit / 10 for unit in tenths]
    mean = statistics.mean(units)
    expected = abs(min(max(mean, 98.5), 101.5) - mean) + 2.4 * statistics.stdev(units)
    assert float(judged(UNIFORMITY, *units).text) == pytest.approx(expected, abs=0.0501)
