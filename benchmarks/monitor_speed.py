"""The RTC-LR solver's accuracy, and its time for a point beside a scikit-learn refit."""

from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from analytics.rtc.estimator import RTCMonitor
from benchmarks.processor import cpu_seconds
from benchmarks.tables import print_heading, print_row
from harness.monitor_references import LABELS, classic_problems, solve_independently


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
