"""The true in-control run length of RTC-LR, its limit set for 200 from the history alone."""

import argparse
from itertools import product

import numpy as np

from analytics.monitoring.calibration import mean_run_length
from analytics.rtc.estimator import RTCMonitor
from benchmarks.monitor_processes import PROCESSES
from benchmarks.tables import print_heading, print_row

FRESH_POINTS = 12_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--design", choices=["adaptive", "classic"], default="adaptive")
    parser.add_argument("--histories", type=int, default=7, help="for each case")
    options = parser.parse_args()
    title = f"Median ARL0 of {options.design} ± its standard error, over {options.histories} histories"
    print_heading(title, "Variables", "History", *PROCESSES)
    covered = []
    for variables, points in product((10, 100), (200, 1000)):
        cells = []
        for kind, process in enumerate(PROCESSES.values()):
            found = []
            for history in range(options.histories):
                rng = np.random.default_rng([1, variables, points, kind, history])
                chart = RTCMonitor(options.design, random_state=history).fit(process(rng, points, variables))
                found.append(mean_run_length(chart.monitor(process(rng, FRESH_POINTS, variables)).alarm))
                covered.append(chart.arl0_range_[0] <= found[-1] <= chart.arl0_range_[1])
            error = 1.25 * np.median(found) * np.log(found).std(ddof=1) / np.sqrt(len(found))
            cells.append(f"{np.median(found):.0f} ± {error:.0f}")
        print_row(variables, points, *cells)
    print(f"\nThe reported range held the measured ARL0 in {sum(covered)} of {len(covered)} fits.")


if __name__ == "__main__":
    main()
