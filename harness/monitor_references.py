"""What the monitors are checked against, by tests and benchmarks alike."""

import csv
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

FAULTS = (1, 2, 4, 5, 6, 7, 8, 10, 11)
FAULT_STARTS = 160
LABELS = np.repeat([0, 1], [100, 10])
PRESS_VARIABLES = [
    "main_comp",
    "tbl_fill",
    "SREL",
    "pre_comp",
    "cyl_main",
    "cyl_pre",
    "stiffness",
    "ejection",
]


def read_tep(folder: Path, name: str) -> np.ndarray:
    return np.loadtxt(folder / "tep" / f"{name}.csv", delimiter=",", skiprows=1)


def read_dupont(folder: Path) -> list[np.ndarray]:
    table = np.loadtxt(folder / "batches" / "dupont.csv", delimiter=",", skiprows=1)
    return list(table[:, 2:].reshape(55, 100, 10))


def press_lines(folder: Path, press: int) -> list[dict[str, str]]:
    with (folder / "tablets" / f"press-{press}.csv").open() as file:
        return sorted(csv.DictReader(file, delimiter=";"), key=lambda line: line["timestamp"])


def classic_problems(history: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    """The standardised reference and window of each point from the tenth on."""
    mean, scale = history.mean(axis=0), history.std(axis=0, ddof=1)
    return [
        (np.vstack([history[:100], values[t - 10 : t]]) - mean) / scale for t in range(10, len(values) + 1)
    ]


def solve_independently(points: np.ndarray, penalty: float = 1.0) -> tuple[float, np.ndarray]:
    """The classic statistic and coefficients by L-BFGS-B, each coefficient split into two positive parts."""
    design = np.column_stack([np.ones(len(points)), points, -points])
    penalties = np.append(0, np.full(2 * points.shape[1], penalty))

    def objective(beta: np.ndarray) -> tuple[float, np.ndarray]:
        odds = design @ beta
        loss = np.logaddexp(0, odds).sum() - LABELS @ odds + penalties @ beta
        return loss, design.T @ (expit(odds) - LABELS) + penalties

    bounds = [(None, None)] + [(0, None)] * (len(penalties) - 1)
    options = {"ftol": 0, "gtol": 1e-10, "maxcor": 30}
    beta = np.zeros_like(penalties)
    for _ in range(3):  # It can stall short of the minimum, and a fresh start from there frees it.
        beta = minimize(objective, beta, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    return float((design[100:] @ beta).mean()), np.subtract(*np.split(beta[1:], 2))
