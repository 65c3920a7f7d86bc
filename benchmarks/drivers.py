"""`find_drivers` on made-up outcomes over the real inputs of tablet batches, and on their real outcomes."""

import sys

import numpy as np
from scipy import stats

from analytics import find_drivers
from benchmarks.processor import cpu_seconds
from benchmarks.tables import print_heading, print_row
from harness.reference_data import FOLDER, skip_without_them
from harness.tablets import LOTS, drifting, lot_effects, read_tablets, standardised

PRODUCTS = ["17", "23", "13"]
EFFECT = 0.7


def plain_tests_name_one(outcome: np.ndarray, numeric: dict, categorical: dict) -> bool:
    """ANOVA and Spearman's correlation, with Bonferroni's correction."""
    varying = [values for values in numeric.values() if np.nanmin(values) < np.nanmax(values)]
    chances = [
        stats.spearmanr(values[known := np.isfinite(values)], outcome[known]).pvalue for values in varying
    ]
    for labels in (np.array(categorical[name]) for name in LOTS):
        chances.append(stats.f_oneway(*(outcome[labels == level] for level in set(labels))).pvalue)
    return bool(np.nanmin(chances) < 0.05 / len(chances))


def trial(product: str, runs: int) -> list[float]:
    _, numeric, categorical = read_tablets(FOLDER, product)
    count, random = len(categorical["code"]), np.random.default_rng(int(product))
    numbers = [name for name, values in numeric.items() if np.nanmin(values) < np.nanmax(values)]
    rows = []
    for _ in range(runs):
        alone = drifting(count, random)
        found = find_drivers(alone, numeric, categorical)
        row = [
            plain_tests_name_one(alone, numeric, categorical),
            bool(found.drivers),
            bool(found.change_points),
        ]
        number, lot = random.choice(numbers), random.choice(LOTS)
        for name, effect in (
            (number, standardised(numeric[number])),
            (lot, lot_effects(categorical[lot], random)),
        ):
            drivers = find_drivers(drifting(count, random) + EFFECT * effect, numeric, categorical).drivers
            row += [drivers[:1] == [name], name in drivers]
        rows.append(row)
    return list(100 * np.mean(rows, axis=0))


def main(runs: int = 100) -> None:
    skip_without_them()
    columns = [
        "Drift alone: plain tests name a driver",
        "we do",
        "we find a step",
        "A number: first",
        "named",
    ]
    print_heading(f"Of {runs} runs, %", "Product", *columns, "Lots: first", "named")
    shares = {product: trial(product, runs) for product in PRODUCTS}
    for title, row in (shares | {"All three": np.mean(list(shares.values()), axis=0)}).items():
        print_row(title, *(f"{share:.1f}" for share in row))

    for products in (*([product] for product in PRODUCTS), PRODUCTS):
        outcomes, numeric, categorical = read_tablets(FOLDER, *products)
        codes = categorical.pop("code")
        for name in ("dissolution_av", "impurities_total"):
            found = find_drivers(outcomes[name], numeric, categorical, products=codes)
            print(f"\n### {name}, product {' and '.join(products)}\n\n{found.summary}")

    random = np.random.default_rng(0)
    numeric = {f"number {n}": random.standard_normal(1000) for n in range(90)}
    lots = {f"lot {n}": np.sort(random.integers(0, 20 * (n + 1), 1000)) for n in range(10)}
    outcome = drifting(1000, random) + EFFECT * (numeric["number 0"] + lot_effects(lots["lot 4"], random))
    print(
        f"\n1,000 batches by 100 factors: {cpu_seconds(find_drivers, outcome, numeric, lots):.1f} s of CPU time."
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
