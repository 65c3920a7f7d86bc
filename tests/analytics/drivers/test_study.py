import numpy as np
import pytest
from scipy import stats

from analytics import compare_batch, find_drivers
from analytics.contract import UnusableData
from analytics.drivers.drift import Drift
from analytics.drivers.evidence import SIZES, Model
from analytics.drivers.inputs import Batches, make_factors
from harness.tablets import drifting, lot_effects, read_tablets, standardised

COUNT = 120
LOTS = [f"L{row // 8}" for row in range(COUNT)]


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.fixture
def numbers(random):
    return {name: drifting(COUNT, random) for name in ("force", "speed", "water", "size")}


def covariance(count, persistence, share):
    apart = np.abs(np.subtract.outer(np.arange(count), np.arange(count)))
    return share * persistence**apart + (1 - share) * np.eye(count)


def test_whitening_and_the_likelihood_agree_with_the_dense_formulas(random):
    outcome, lots = random.standard_normal(14), list("aabbbcccddeeee")
    batches = Batches.read(outcome, {}, {"lot": lots}, None)
    drift, dense = Drift.make(batches, 0.85, 0.7), covariance(14, 0.85, 0.7)
    drawn = drift.draw(np.eye(14))
    assert drawn @ drawn.T == pytest.approx(dense)
    assert drift.whiten(drawn) == pytest.approx(np.eye(14), abs=1e-9)

    def restricted(matrix):
        inverse = np.linalg.inv(matrix)
        squares = outcome @ inverse @ outcome - (inverse @ outcome).sum() ** 2 / inverse.sum()
        return -0.5 * (np.linalg.slogdet(matrix)[1] + np.log(inverse.sum()) + 13 * np.log(squares))

    [remainder] = Model([drift], np.ones((14, 1)), np.zeros(1)).remainders(outcome[:, None])
    [[lot], _] = make_factors(batches)
    expected = [restricted(dense + size**2 * np.equal.outer(lots, lots)) for size in SIZES]
    assert remainder.likelihood()[0] == pytest.approx(restricted(dense))
    assert remainder.together(lot.forms[0], SIZES)[0][:, 0] == pytest.approx(expected)


def test_two_drivers_come_strongest_first_with_their_effects_in_the_outcomes_units(numbers, random):
    outcome = 90 + drifting(COUNT, random) - 2 * numbers["force"] + 0.9 * numbers["water"]
    found = find_drivers(outcome, {name: 10 + 3 * values for name, values in numbers.items()}, {"lot": LOTS})
    assert found.drivers == ["force", "water"]
    effect = found.factors[0].effect
    assert effect.interval[0] < -2 * (effect.high - effect.low) / 3 < effect.interval[1] < 0
    assert not any(factor.is_supported for factor in found.factors[2:])


def test_without_drift_the_interval_is_that_of_a_plain_regression(random):
    force = random.standard_normal(300)
    outcome = force + random.standard_normal(300)
    effect, line = find_drivers(outcome, {"force": force}).factors[0].effect, stats.linregress(force, outcome)
    expected = (line.slope + np.array([-1.968, 1.968]) * line.stderr) * (effect.high - effect.low)
    assert effect.interval == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("levels", [LOTS, ["early", "late", "night"] * 40])
def test_a_bad_lot_or_shift_is_named(levels, numbers, random):
    outcome = drifting(COUNT, random) + 3 * (np.array(levels) == levels[50])
    found = find_drivers(outcome, numbers, {"which": levels})
    effect = found.factors[0].effect
    assert (found.drivers, effect.high) == (["which"], levels[50])
    assert 0 < effect.interval[0] < 3 < effect.interval[1] + 0.5


def test_twins_cannot_be_told_apart(numbers, random):
    numbers["force in other units"] = 9.81 * numbers["force"] + 0.01 * random.standard_normal(COUNT)
    found = find_drivers(drifting(COUNT, random) + numbers["force"], numbers)
    assert sorted(found.drivers) == ["force", "force in other units"]
    assert f"It cannot be told apart from {found.drivers[1]}." in found.summary


def test_a_step_is_placed_with_what_changed_there(numbers, random):
    is_later = np.arange(COUNT) >= 70
    numbers["speed"] = 50 + 10 * is_later + random.standard_normal(COUNT)
    outcome = 4 * is_later + random.standard_normal(COUNT)
    outcome[[3, 20]] = np.nan
    labels = {"press": np.where(is_later, "new", "old"), "shift": ["early", "late"] * 60}
    [point] = find_drivers(outcome, numbers, labels).change_points
    assert (point.row, point.after - point.before) == (70, pytest.approx(4, abs=0.6))
    assert [change.name for change in point.changes] == ["press", "speed"]
    assert (point.changes[0].before, point.changes[0].after) == ("old", "new")


def test_what_cannot_be_tested_is_listed_and_gaps_are_allowed(numbers, random):
    outcome = drifting(COUNT, random) + 1.5 * numbers["force"]
    numeric = {"force": [None if row % 9 == 0 else str(x) for row, x in enumerate(numbers["force"])]}
    numeric |= {"fixed": [5] * COUNT, "rare": [1, 2, 3] + [np.nan] * (COUNT - 3)}
    found = find_drivers(outcome, numeric, {"serial": range(COUNT), "lot": [None, *LOTS[1:]]})
    assert found.drivers == ["force"]
    assert found.left_out == {"fixed": "constant", "rare": "too_few", "serial": "never_repeated"}


@pytest.mark.parametrize("outcome", [[0.05] * COUNT, [0.05] * (COUNT - 1) + [0.3]])
def test_an_outcome_that_hardly_varies_has_no_driver(outcome, numbers):
    found = find_drivers(outcome, numbers, {"lot": LOTS})
    assert (found.drivers, found.change_points) == ([], [])
    assert found.summary.startswith("Nothing is supported")


def test_an_outcome_that_is_one_of_its_factors_has_only_that_driver(numbers):
    assert find_drivers(2 * numbers["force"], numbers, {"lot": LOTS}).drivers == ["force"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((range(11),), "It takes 12 batches"),
        (([],), "It takes 12 batches"),
        ((range(20), {"force": range(19)}), "“force” has 19 values, and the outcome 20"),
        ((range(20), {"force": ["high"] * 20}), "“force” must be a number"),
        (([np.inf] * 20,), "finite"),
        ((range(20), {"a": range(20)}, {"a": range(20)}), "both"),
        ((range(5001),), "The most is 5,000 batches"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, message):
    with pytest.raises(UnusableData, match=message):
        find_drivers(*arguments)


def test_on_real_inputs_drift_is_seldom_a_cause_and_a_planted_one_is_found(reference_data, random):
    _, numeric, categorical = read_tablets(reference_data, "23")

    def drivers(effect):
        return find_drivers(drifting(187, random) + 0.7 * effect, numeric, categorical).drivers[:1]

    assert sum(bool(drivers(0)) for _ in range(12)) <= 2
    assert (
        sum(
            drivers(standardised(numeric[name])) == [name]
            for name in ("api_water", "fom_mean", "ejection_min")
        )
        >= 2
    )
    assert (
        sum(
            drivers(lot_effects(categorical[name], random)) == [name]
            for name in ["api_batch", "smcc_batch"] * 2
        )
        >= 3
    )


def test_the_source_of_the_active_ingredient_cannot_be_told_from_the_product(reference_data):
    outcomes, _, labels = read_tablets(reference_data, "17", "23", "13")
    source, product = {"source": labels["api_code"]}, labels["code"]
    within = find_drivers(outcomes["impurities_total"], categorical=source, products=product)
    [tied] = within.tied_to_product
    assert (within.drivers, tied.means["5"] / tied.means["3"]) == ([], pytest.approx(3, abs=0.7))
    assert "source and the product cannot be told apart" in within.summary
    across = find_drivers(outcomes["impurities_total"], categorical=source | {"product": product})
    assert {across.factors[0].name, *across.factors[0].rivals} == {"source", "product"}


def test_a_failed_batch_is_set_against_the_nearest_good_ones_of_its_product(numbers):
    is_good, products = [row not in (60, 61) for row in range(COUNT)], ["A", "B"] * 60
    numbers["force"][60] = 9
    lots = ["odd" if row == 60 else "usual" for row in range(COUNT)]
    found = compare_batch(60, is_good, numbers, {"lot": lots, "serial": range(COUNT)}, products=products)
    assert found.peers == [row for row in range(40, 81, 2) if row != 60]
    assert [each.name for each in found.differences if each.stands_out] == ["force", "lot"]
    usual = numbers["force"][found.peers]
    assert found.differences[0].distance == pytest.approx((9 - usual.mean()) / usual.std(ddof=1))
    with pytest.raises(UnusableData, match="It takes 5 good batches"):
        compare_batch(0, [True] * 5, {"force": range(5)})


def test_a_supported_lot_whose_interval_holds_zero_is_explained(reference_data):
    outcomes, numeric, categorical = read_tablets(reference_data, "23")
    found = find_drivers(outcomes["dissolution_av"], numeric, categorical)
    least, most = found.factors[0].effect.interval
    assert least < 0 < most
    assert "from lactose_batch “21” to “16”. Together they differ more than chance allows" in found.summary
