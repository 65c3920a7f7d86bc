"""How soon each chart finds a shift, with every limit set for a true ARL0 of 200 on fresh points."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np

from analytics.multivariate.plugin import HotellingMonitor, MEWMAMonitor
from analytics.rtc.plugin import RTCPlugin
from benchmarks.monitor_peers import (
    IN_CONTROL,
    LONGEST_DELAY,
    Peer,
    contrasts_by_forest,
    contrasts_by_svm,
    delays,
    maximum_of_cusums,
    mean_and_error,
    plugin_peer,
)
from benchmarks.processor import on_all_cores
from benchmarks.tables import print_heading, print_row
from harness.monitor_processes import PROCESSES

rtc = partial(plugin_peer, RTCPlugin)
# Each chart's maker, the fresh points that fix its limit, and its runs for each shift and history.
Budgeted = tuple[Callable[[np.ndarray], Peer], int, int]
CHARTS: dict[str, Budgeted] = {
    "adaptive": (rtc, 40_000, 150),
    "classic": (partial(rtc, design="classic"), 20_000, 100),
    "T²": (partial(plugin_peer, HotellingMonitor), 40_000, 100),
    "MEWMA": (partial(plugin_peer, MEWMAMonitor), 40_000, 100),
    "Maximum of CUSUMs": (maximum_of_cusums, 40_000, 150),
}
SLOW_CHARTS: dict[str, Budgeted] = {
    "RTC, SVM": (contrasts_by_svm, 4_000, 15),
    "RTC, random forest": (contrasts_by_forest, 2_000, 8),
}
SHIFTS = {"1σ": (1, 1), "2σ": (2, 1), "3σ": (3, 1), "0.5σ in 20": (0.5, 20)}
"""The size of each shift, and the number of variables that it moves."""
SETTINGS: dict[str, list[dict[str, float]]] = {
    "adaptive": [{}, {"penalty": 1}, {"penalty": 3}, {"window": 20}, {"window": 150}],
    "classic": [{}, {"penalty": 0.3}, {"penalty": 3}, {"window": 5}, {"window": 20}],
}


def _on_one_history(kind: str, variables: int, chart: Budgeted, seed: int) -> list[np.ndarray]:
    rng, process, (make, points, count) = np.random.default_rng([2, seed]), PROCESSES[kind], chart
    history, in_control = process(rng, 1000, variables), process(rng, 40_000, variables)
    runs = [process(rng, IN_CONTROL + LONGEST_DELAY, variables) for _ in range(count)]
    peer = make(history)
    limit = peer.limit_on(in_control[:points])
    return [
        delays(peer, limit, runs, size * (np.arange(variables) < moved)) for size, moved in SHIFTS.values()
    ]


def measure(
    kind: str, variables: int, charts: dict[str, Budgeted], histories: int
) -> dict[str, list[np.ndarray]]:
    """Each chart's `delays` for each shift. All the charts see the same points."""
    cases = [
        (name, seed) for seed in range(histories) for name in charts if not (seed and name in SLOW_CHARTS)
    ]
    results = on_all_cores(
        partial(_on_one_history, kind, variables, charts[name], seed) for name, seed in cases
    )
    found = defaultdict(list)
    for (name, _seed), result in zip(cases, results, strict=True):
        found[name].append(result)
    return {name: [np.vstack(parts) for parts in zip(*each, strict=True)] for name, each in found.items()}


def main() -> None:
    title = "Mean delay in points ± its standard error; 100 variables"
    print_heading(title, "Process", "Chart", *SHIFTS, "Named first at 2σ")
    for kind, histories in (("Normal", 2), ("Correlated", 1), ("Autocorrelated", 1)):
        found = measure(kind, 100, CHARTS | (SLOW_CHARTS if kind == "Normal" else {}), histories)
        for name, shifts in found.items():
            named = "" if name in SLOW_CHARTS else f"{shifts[1][:, 1].mean():.0%}"
            print_row(kind, name, *(mean_and_error(each[:, 0]) for each in shifts), named)
        pairs = zip(found["adaptive"], found["classic"], strict=True)
        print_row(
            kind, "adaptive / classic", *(f"{a[:, 0].mean() / c[:, 0].mean():.2f}" for a, c in pairs), ""
        )

    print_heading(
        "The effect of the penalty and the window; 20 normal variables", "Design", "Setting", *SHIFTS
    )
    for design, choices in SETTINGS.items():
        charts: dict[str, Budgeted] = {
            ", ".join(f"{key} {value}" for key, value in settings.items()) or "default": (
                partial(rtc, design=design, **settings),
                20_000,
                150,
            )
            for settings in choices
        }
        for name, shifts in measure("Normal", 20, charts, 1).items():
            print_row(design, name, *(mean_and_error(each[:, 0]) for each in shifts))


if __name__ == "__main__":
    main()
