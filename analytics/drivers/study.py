"""Find the factors that explain an outcome, one at a time, each beyond drift and those before it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from analytics.contract import UnusableData
from analytics.drivers.changes import find_change_points
from analytics.drivers.effects import effect_of
from analytics.drivers.evidence import Model
from analytics.drivers.findings import Findings, RankedFactor, TiedToProduct
from analytics.drivers.inputs import MIN_BATCHES, Batches, Columns, Factor, is_known, make_factors

FALSE_ALARMS = 0.07
"""At most this share of studies gives a driver to an outcome that only drifts."""
MOST_DRIVERS, MOST_RANKED = 5, 12
_IMITATIONS = 400
_SKIPPED = 0.15
_CLEARLY_BETTER = np.log(20)


def find_drivers(
    outcome: Iterable[Any],
    numeric: Columns | None = None,
    categorical: Columns | None = None,
    *,
    products: Iterable[Any] | None = None,
) -> Findings:
    """Say which factors go with an outcome more than its drift can account for.

    Every column has a value for each batch, in order of manufacture. None, NaN and "" mean "not known". Give
    `products` where the batches are of several: each is then compared only with others of its product.
    """
    given = Batches.read(
        outcome, {} if numeric is None else numeric, {} if categorical is None else categorical, products
    )
    batches = given.only(np.flatnonzero(is_known(given.outcome)))
    if len(batches.rows) - len(batches.runs) + 1 < MIN_BATCHES:
        raise UnusableData(
            f"It takes {MIN_BATCHES} batches with a result, and one more for each further product. "
            f"There are {len(batches.rows)}."
        )
    factors, left_out = make_factors(batches)
    ranked: list[RankedFactor] = []
    threshold = 0.0
    varies = batches.varies(batches.outcome)
    if factors and varies:
        ranked, threshold = _rank(batches, factors)
    return Findings.model_validate(
        {
            "batches": len(batches.rows),
            "factors": ranked,
            "tested": len(factors),
            "left_out": left_out,
            "threshold": threshold,
            "change_points": find_change_points(batches) if varies else [],
            "tied_to_product": _tied_to_product(batches, left_out),
        }
    )


def _rank(batches: Batches, factors: list[Factor]) -> tuple[list[RankedFactor], float]:
    scores, model = batches.scores(batches.outcome), Model.of(batches)
    # Lots are few and numbers many. Each kind gets half of the prior, or the numbers would crowd the lots out.
    is_numeric = np.array([factor.is_numeric for factor in factors])
    prior = -np.log(np.where(is_numeric, is_numeric.sum(), (~is_numeric).sum()) * len(set(is_numeric)))
    imitations = batches.scores(model.imitations(scores, _IMITATIONS)), _replays(batches, scores)
    everything = model.evidence(np.column_stack([scores, *imitations]), factors) + prior[:, None]
    by_chance = everything[:, 1:].max(axis=0).reshape(len(imitations), _IMITATIONS)
    threshold = float(np.quantile(by_chance, 1 - FALSE_ALARMS, axis=1).max())

    evidence, is_left = everything[:, 0], np.ones(len(factors), bool)
    found: list[tuple[Factor, float, list[str], Model]] = []
    while is_left.any() and len(found) < MOST_DRIVERS and evidence[is_left].max() > threshold:
        best = int(np.argmax(np.where(is_left, evidence, -np.inf)))
        is_left[best] = False
        wider, beyond = model.including(factors[best], scores), np.full(len(factors), -np.inf)
        others = np.flatnonzero(is_left)
        beyond[others] = wider.evidence(scores[:, None], [factors[at] for at in others])[:, 0] + prior[others]
        rivals = [
            at
            for at in sorted(others, key=lambda at: -evidence[at])
            # It was a good explanation, and the best one has taken its evidence away.
            if beyond[at] < min(threshold, evidence[at] - 1)
            and (
                evidence[at] > evidence[best] - _CLEARLY_BETTER
                or (evidence[at] > threshold and _is_nested(factors[best], factors[at], batches))
            )
        ]
        is_left[rivals] = False
        found.append((factors[best], evidence[best], [factors[at].name for at in rivals], model))
        model, evidence = wider, beyond

    rest = sorted(np.flatnonzero(is_left), key=lambda at: -evidence[at])[: MOST_RANKED - len(found)]
    listed = [*found, *((factors[at], evidence[at], [], model) for at in rest)]
    ranked = [
        RankedFactor(
            name=factor.name,
            evidence=odds,
            is_supported=odds > threshold,
            rivals=rivals,
            effect=effect_of(factor, batches, before),
        )
        for factor, odds, rivals, before in listed
    ]
    return ranked, threshold


def _replays(batches: Batches, scores: np.ndarray) -> np.ndarray:
    """Return the outcome played from other starts, half of them backwards: (batches, replays).

    They keep the jumps and floors that real results have and the drift model lacks, but no link to any factor.
    Each skips a batch now and then, or lots of equal size would line up with their effects again.
    """
    random, replays = np.random.default_rng(0), []
    for run in batches.runs:
        count = run.stop - run.start
        steps = 1 + (random.random((count, _IMITATIONS)) < _SKIPPED)
        places = random.integers(count, size=_IMITATIONS) + steps.cumsum(axis=0) * random.choice(
            [-1, 1], _IMITATIONS
        )
        replays.append(scores[run][places % count])
    return np.vstack(replays)


def _is_nested(best: Factor, other: Factor, batches: Batches) -> bool:
    """Say whether one is fixed by the other, as a lot fixes its water content, and a product its supplier."""
    columns = batches.numeric | batches.categorical
    pairs = [] if best.is_numeric else [(best, other)] if other.is_numeric else [(best, other), (other, best)]
    for one, fixed in pairs:
        known = is_known(columns[one.name]) & is_known(columns[fixed.name])
        levels, values = columns[one.name][known], columns[fixed.name][known]
        if known.any() and len(set(zip(levels, values, strict=True))) == len(set(levels)):
            return True
    return False


def _tied_to_product(batches: Batches, left_out: dict[str, str]) -> list[TiedToProduct]:
    """List a factor only where the middle halves of its highest and lowest levels do not overlap."""
    found = []
    for name, column in batches.categorical.items():
        if left_out.get(name) != "follows_product":
            continue
        outcomes = {level: batches.outcome[column == level] for level in set(column) - {""}}
        levels = sorted(
            (level for level in sorted(outcomes) if len(outcomes[level]) >= MIN_BATCHES // 2),
            key=lambda level: -np.mean(outcomes[level]),
        )
        if len(levels) > 1 and np.quantile(outcomes[levels[0]], 0.25) > np.quantile(
            outcomes[levels[-1]], 0.75
        ):
            found.append(
                TiedToProduct(name=name, means={level: np.mean(outcomes[level]) for level in levels})
            )
    return found
