"""The RTC-LR solver's accuracy, and its time for a point beside a scikit-learn refit."""

from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from analytics.rtc.estimator import RTCMonitor
from benchmarks.processor import cpu_seconds
from benchmarks.tables import print_heading, print_row

LABELS = np.repeat([0, 1], [100, 10])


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


def _refit(problems: list[np.ndarray]) -> None:
    for points in problems:
        LogisticRegression(l1_ratio=1, solver="liblinear").fit(points, LABELS).decision_function(points[100:])


def main() -> None:
    threadpool_limits(1)
    rng, errors = np.random.default_rng(0), {}
    for design in ("classic", "adaptive"):  # Compile before anything is timed.
        RTCMonitor(design).fit(rng.normal(size=(150, 2)))
    columns = "Variables", "Design", "Fit, s", "µs a point", "liblinear, µs", "Times faster", "In alarm, µs"
    print_heading("CPU time (median of 5 alternating rounds; 1,000 points of history)", *columns)
    for variables, designs in (
        (5, ("classic", "adaptive")),
        (100, ("classic", "adaptive")),
        (430, ("adaptive",)),
    ):
        history, values = rng.normal(size=(1000, variables)), rng.normal(size=(2000, variables))
        shifted = values + 2 * (np.arange(variables) == 0)
        problems = classic_problems(history, values[:69])
        for design in designs:
            chart = RTCMonitor(design, random_state=0)
            fit = cpu_seconds(chart.fit, history)
            works = partial(chart.monitor, values), partial(_refit, problems), partial(chart.monitor, shifted)
            rounds = np.median([[cpu_seconds(work) for work in works] for _ in range(5)], axis=0)
            ours, theirs, alarmed = 1e6 * rounds / [len(values), len(problems), len(values)]
            cells = f"{fit:.1f}", f"{ours:.1f}", f"{theirs:,.0f}", f"{theirs / ours:.0f}", f"{alarmed:.1f}"
            print_row(variables, design, *cells)
            if design == "classic":
                both = np.vstack([values[:60], shifted[60:109]])
                exact = [solve_independently(points)[0] for points in classic_problems(history, both)]
                errors[variables] = np.abs(chart.monitor(both).statistic[9:] - exact).max()
    print_heading("The classic statistic against L-BFGS-B, 100 points", "Variables", "Largest difference")
    for variables, error in errors.items():
        print_row(variables, f"{error:.0e}")


if __name__ == "__main__":
    main()
