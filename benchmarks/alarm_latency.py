"""From the POST of an observation until the API lists its alarm, on an idle system and while long fits run."""

import statistics
import time

from benchmarks.tables import print_heading, print_row
from harness.running_system import RunningSystem
from harness.stream_client import StreamClient, seconds_until

TRIALS, VARIABLES, LONG_FITS = 7, 50, 6


def latency(client: StreamClient) -> float:
    before, body = len(client.alarms("LIVE")), client.body("LIVE", 1, shift=30)
    start = time.perf_counter()
    client.call("streams/LIVE/observations/", body)
    seconds_until(lambda: len(client.alarms("LIVE")) > before)
    seconds = time.perf_counter() - start
    assert client.alarms("LIVE")[0]["variables"][0] == {"name": "v1", "direction": "up"}
    client.send("LIVE", 150)  # The excursion ends.
    client.wait_until_judged()
    return seconds


def main() -> None:
    with RunningSystem() as system:
        client = StreamClient(system)
        client.add_stream("LIVE", VARIABLES)
        client.add_stream("WIDE", 400)
        client.send("LIVE", 1000)
        client.send("WIDE", 5000)
        client.watch("LIVE")
        client.wait_until_judged()
        system.stop()
        system.start()
        timed = {
            "The first after a restart": [latency(client)],
            "Idle": [latency(client) for _ in range(TRIALS)],
        }
        fits = [client.start_fit("WIDE") for _ in range(LONG_FITS)]
        seconds_until(lambda: client.call(fits[0])["progress"] > 0)
        timed["While a long fit runs"] = [latency(client) for _ in range(TRIALS)]
        assert client.call(fits[-1])["status"] in ("pending", "running"), "The fits ended too soon."
        for fit in reversed(fits):
            client.session.post(f"{system.url}/api/v1/{fit}stop/", json={})

    print_heading(f"POST to alarm, RTC-LR on {VARIABLES} variables", "When", "Trials", "Median", "Slowest")
    for name, seconds in timed.items():
        print_row(name, len(seconds), f"{statistics.median(seconds):.2f} s", f"{max(seconds):.2f} s")


if __name__ == "__main__":
    main()
