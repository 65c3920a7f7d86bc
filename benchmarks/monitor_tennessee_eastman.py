"""The monitors, with their default settings, on the Tennessee Eastman plant."""

import numpy as np

from analytics.multivariate.plugin import HotellingMonitor, MEWMAMonitor
from analytics.rtc.plugin import RTCPlugin
from benchmarks.monitor_peers import Peer, plugin_peer
from benchmarks.tables import print_heading, print_row
from harness.monitor_references import FAULT_STARTS, FAULTS, read_tep
from harness.reference_data import FOLDER, skip_without_them


def _percent_in_alarm(peer: Peer, values: np.ndarray, start: int = 0) -> float:
    return float(100 * np.mean(np.array(list(peer.points(values)))[start:, 0] > peer.own_limit))


def main() -> None:
    skip_without_them()
    history, normal = read_tep(FOLDER, "normal-train"), read_tep(FOLDER, "normal-test")
    faults = [read_tep(FOLDER, f"fault-{fault:02}") for fault in FAULTS]
    columns = (
        "Chart",
        "Rows learned from",
        "Normal in alarm",
        "Missed, mean",
        *(f"F{fault}" for fault in FAULTS),
    )
    print_heading("Percent of normal points in alarm, and of faulty points missed", *columns)
    for name, plugin, settings, start, stop in (
        ("adaptive", RTCPlugin, {}, 0, 500),
        ("adaptive", RTCPlugin, {}, 0, 250),
        ("adaptive", RTCPlugin, {}, 250, 500),
        ("adaptive", RTCPlugin, {}, 125, 375),
        ("classic", RTCPlugin, {"design": "classic"}, 0, 500),
        ("T²", HotellingMonitor, {}, 0, 500),
        ("MEWMA", MEWMAMonitor, {}, 0, 500),
    ):
        peer = plugin_peer(plugin, history[start:stop], **settings)
        missed = [100 - _percent_in_alarm(peer, fault, FAULT_STARTS) for fault in faults]
        figures = _percent_in_alarm(peer, normal), np.mean(missed), *missed
        print_row(name, f"{start + 1}–{stop}", *(f"{each:.1f}" for each in figures))
    published = 100 * read_tep(FOLDER, "published-pca")[np.array(FAULTS) - 1, 2]
    print_row("PCA's Q, published", "1–500", "", *(f"{each:.1f}" for each in (published.mean(), *published)))


if __name__ == "__main__":
    main()
