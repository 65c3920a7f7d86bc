"""The public tablet batches as `find_drivers` takes them, and outcomes that are made up over their real inputs."""

import csv
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

LOTS = ["api_batch", "smcc_batch", "lactose_batch", "starch_batch"]
CATEGORICAL = ["code", "api_code", *LOTS, "weekend"]
MONTHS = ["jan", "feb", "mar", "apr", "maj", "jun", "jul", "avg", "sep", "okt", "nov", "dec"]


def read_tablets(folder: Path, *products: str):
    """Return the finished product's results, the numeric inputs and the categorical ones, in order of manufacture."""

    def read(name):
        with (folder / "tablets" / name).open(encoding="utf-8-sig", newline="") as file:
            return {row["batch"]: row for row in csv.DictReader(file, delimiter=";")}

    def numbers(name):
        return np.array([float(row[name].strip().replace("#N/A", "") or "nan") for row in rows])

    def between(row, first, last):
        names = list(row)
        return names[names.index(first) : names.index(last) + 1]

    laboratory, process = read("Laboratory.csv"), read("Process.csv")
    rows = [
        process[batch] | row for batch, row in laboratory.items() if not products or row["code"] in products
    ]
    rows.sort(key=lambda row: (row["start"][-2:], MONTHS.index(row["start"][:3]), int(row["batch"])))
    inputs = between(laboratory["1"], "api_water", "batch_yield")
    inputs += between(process["1"], "tbl_speed_mean", "Startup_tbl_fill_mean")
    return (
        {name: numbers(name) for name in between(laboratory["1"], "dissolution_av", "impurity_l")},
        {name: numbers(name) for name in inputs if name not in CATEGORICAL},
        {name: [row[name] for row in rows] for name in CATEGORICAL},
    )


def drifting(count: int, random, persistence: float = 0.95) -> np.ndarray:
    """Return slow drift plus equal noise, with a variance of 1 in all."""
    shocks = random.standard_normal(count + 500) * np.sqrt(1 - persistence**2)
    return (lfilter([1], [1, -persistence], shocks)[500:] + random.standard_normal(count)) / np.sqrt(2)


def standardised(values) -> np.ndarray:
    return np.nan_to_num((values - np.nanmean(values)) / np.nanstd(values))


def lot_effects(lots, random) -> np.ndarray:
    """Give each lot an effect of its own, with a standard deviation of 1 over the batches."""
    levels, places = np.unique(lots, return_inverse=True)
    return standardised(random.standard_normal(len(levels))[places])
