"""The true in-control run length of RTC-LR, its limit set for 200 from the history alone."""

import argparse
from functools import partial
from itertools import product

import numpy as np

from analytics.monitoring.calibration import mean_run_length
from analytics.rtc.estimator import RTCMonitor
from benchmarks.processor import on_all_cores
from benchmarks.tables import print_heading, print_row
from harness.monitor_processes import PROCESSES

FRESH_POINTS = 12_000


def measure(design: str, variables: int, points: int, kind: int, history: int) -> tuple[float, bool]:
    """Return one fit's true ARL0, and whether its reported range holds that."""
    rng, process = np.random.default_rng([1, variables, points, kind, history]), [*PROCESSES.values()][kind]
    chart = RTCMonitor(design, random_state=history).fit(process(rng, points, variables))
    arl0 = mean_run_length(chart.monitor(process(rng, FRESH_POINTS, variables)).alarm)
    return arl0, chart.arl0_range_[0] <= arl0 <= chart.arl0_range_[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--design", choices=["adaptive", "classic"], default="adaptive")
    parser.add_argument("--histories", type=int, default=7, help="for each case")
    options = parser.parse_args()
    title = f"Median ARL0 of {options.design} ± its standard error, over {options.histories} histories"
    print_heading(title, "Variables", "History", *PROCESSES)
    covered = []
    for variables, points in product((10, 100), (200, 1000)):
        cases = product(range(len(PROCESSES)), range(options.histories))
        found = np.array(
            on_all_cores(partial(measure, options.design, variables, points, *case) for case in cases)
        )
        covered += found[:, 1].astype(bool).tolist()
        arl0s = found[:, 0].reshape(len(PROCESSES), -1)
        medians = np.median(arl0s, axis=1)
        errors = 1.25 * medians * np.log(arl0s).std(axis=1, ddof=1) / np.sqrt(options.histories)
        print_row(variables, points, *map("{:.0f} ± {:.0f}".format, medians, errors))
    print(f"\nThe reported range held the measured ARL0 in {sum(covered)} of {len(covered)} fits.")


if __name__ == "__main__":
    main()
