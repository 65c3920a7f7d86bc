import csv

import pytest
from scipy import stats

from analytics import sampling_plan
from analytics.sampling.plans import LEVELS, SamplingPlan, plan_of_letter
from analytics.sampling.switching import switch


def table(folder, name):
    with (folder / "sampling" / name).open(newline="") as file:
        return list(csv.DictReader(file))


def test_every_plan_agrees_with_the_standard_for_every_lot_size_and_level(reference_data):
    plans = {
        (row["severity"], row["code_letter"], row["aql"]): tuple(int(row[name]) for name in ("n", "ac", "re"))
        for row in table(reference_data, "single-plans.csv")
    }
    assert len(plans) == 1248
    assert {key: plan_of_letter(key[1], key[2], key[0])[:3] for key in plans} == plans
    for row in table(reference_data, "code-letters.csv"):
        for size in (int(row["lot_min"]), int(row["lot_max"] or 10**9)):
            for (severity, letter, aql), (n, accept, reject) in plans.items():
                for level in (level for level in LEVELS if row[level] == letter):
                    assert sampling_plan(size, float(aql), level, severity)[:3] == (
                        min(n, size),
                        accept,
                        reject,
                    )


def test_the_operating_curve_agrees_with_published_points(reference_data):
    for row in table(reference_data, "oc-binomial.csv"):
        plan = SamplingPlan(int(row["n"]), int(row["ac"]), int(row["ac"]) + 1)
        assert plan.chance_of_acceptance(100 * float(row["p"])) == pytest.approx(
            float(row["p_accept"]), abs=1e-7
        )


def test_a_plan_for_defects_per_hundred_units_has_a_poisson_curve():
    plan = sampling_plan(60, 150)
    assert plan[:3] == (13, 30, 31)
    assert plan.chance_of_acceptance(250) == pytest.approx(stats.poisson.cdf(30, 13 * 2.5))


@pytest.mark.parametrize(
    "arguments",
    [(0, 1), (10.5, 1), (100, 2), (100, "x"), (100, float("nan")), (100, 1, "IV"), (100, 1, "II", "lax")],
)
def test_what_the_standard_lacks_is_refused(arguments):
    with pytest.raises(ValueError, match="must be"):
        sampling_plan(*arguments)


@pytest.mark.parametrize(
    ("start", "outcomes", "end"),
    [
        ("normal", "raaar", "tightened"),
        ("normal", "raaaar", "normal"),
        ("tightened", "aaaa", "tightened"),
        ("tightened", "aaaaraaaa", "tightened"),
        ("tightened", "raaaaa", "normal"),
        ("tightened", "rarararaaaar", "stopped"),
        ("normal", "rrrrrr", "tightened"),
        ("normal", "rrrrrrraaaaa", "stopped"),
        ("normal", "a" * 30, "normal"),
        ("reduced", "aaa", "reduced"),
        ("reduced", "am", "normal"),
        ("reduced", "ar", "normal"),
    ],
)
def test_switching(start, outcomes, end):
    words = {"a": "accepted", "r": "rejected", "m": "marginal"}
    assert switch(start, [(start, words[letter]) for letter in outcomes]).severity == end


def test_lots_that_passed_a_milder_plan_do_not_end_tightened_inspection():
    assert switch("tightened", [("normal", "accepted")] * 5) == ("tightened", 0)
