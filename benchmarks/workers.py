"""How monitoring's throughput grows with workers, and what 1,000 streams would need, on the compose topology."""

import statistics
import time
from typing import Any

import psutil

from benchmarks.tables import print_heading, print_row
from harness.compose_system import ComposeSystem
from harness.running_system import cpu_seconds
from harness.stream_client import APPROVE, StreamClient, seconds_until

STREAMS = [f"S{index}" for index in range(8)]
VARIABLES, BACKLOG, REPEATS, ROUNDS = 20, 10_000, 3, 20
WORKERS = (1, 2, 4)
PLANT = 1000
PARTS = {"Web": "web", "Workers": "worker", "Postgres": "postgres", "Broker": "valkey"}
BEHIND = "SELECT FROM streams_watch, streams_stream s WHERE s.id = stream_id AND position < s.count"


class MonitoredPlant:
    def __init__(self, system: ComposeSystem, sql: Any) -> None:
        self.system, self.sql, self.client = system, sql, StreamClient(system)
        for code in STREAMS:
            self.client.add_stream(code, VARIABLES)
        self.deliver(1000)
        fits = [self.client.start_fit(code) for code in STREAMS]
        seconds_until(
            lambda: time.sleep(1) or all(self.client.call(fit)["version"] for fit in fits[::-1]), 900
        )
        system.python("".join(APPROVE.format(version=self.client.call(fit)["version"]) for fit in fits))

    def deliver(self, rows: int) -> None:
        for code in STREAMS:
            self.client.send(code, rows)

    def deliver_and_wait(self, rows: int, rounds: int = 1) -> None:
        for _ in range(rounds):
            self.deliver(rows)
            seconds_until(lambda: not self.sql.execute(BEHIND).rowcount)

    def cpu(self, part: str) -> float:
        """Leave out the connection on which this benchmark watches."""
        processes = self.system.processes_of(part)
        return cpu_seconds(each for each in processes if each.pid != self.sql.info.backend_pid)

    def bytes_stored(self) -> int:
        return self.sql.execute("SELECT pg_database_size(current_database())").fetchone()[0]

    def use_workers(self, count: int) -> None:
        self.system.kill("worker")
        self.system.overrides["QMS_WORKER_PROCESSES"] = str(count)
        self.system.start_part("worker")
        self.deliver_and_wait(10, rounds=3 * count)  # So that each process has loaded the models.

    def clear_backlog(self) -> tuple[float, float]:
        """Return the observations judged a second, and per second of the workers' and Postgres's CPU."""
        with self.sql.transaction():
            self.sql.execute(
                "SELECT FROM streams_watch FOR NO KEY UPDATE"
            )  # Workers pass over a locked watch.
            self.deliver(BACKLOG)
            before = self.cpu("worker") + self.cpu("postgres")
        start = time.perf_counter()
        self.deliver_and_wait(1)  # A delivery wakes them.
        seconds, cpu = time.perf_counter() - start, self.cpu("worker") + self.cpu("postgres") - before
        return BACKLOG * len(STREAMS) / seconds, BACKLOG * len(STREAMS) / cpu

    def estimate(self, rows: int) -> list[str]:
        """Measure deliveries of `rows`, and scale them to a plant whose streams each observe once a second."""
        before, size = {part: self.cpu(part) for part in PARTS.values()}, self.bytes_stored()
        self.deliver_and_wait(rows, ROUNDS)
        deliveries = ROUNDS * len(STREAMS)
        each = [(self.cpu(part) - used) / deliveries for part, used in before.items()]
        growth, pace = (self.bytes_stored() - size) / deliveries, PLANT / rows
        costs = [f"{seconds * 1000:.0f} ms" for seconds in each]
        return [*costs, f"{sum(each) * pace:.1f}", f"{growth * pace * 86_400 / 1e9:.0f} GB"]


def main() -> None:
    with ComposeSystem(parts=("web", "worker", "fits", "scheduler")) as system, system.sql() as sql:
        plant, rates = MonitoredPlant(system, sql), []
        print_heading(
            f"A backlog in {len(STREAMS)} streams of {VARIABLES} variables under RTC-LR, "
            f"on {psutil.cpu_count()} cores, median of {REPEATS}",
            *("Worker processes", "Observations judged a second", "Against one", "Per second of CPU"),
        )
        for count in WORKERS:
            plant.use_workers(count)
            runs = [plant.clear_backlog() for _ in range(REPEATS)]
            rate, per_cpu = map(statistics.median, zip(*runs, strict=True))
            rates.append(rate)
            print_row(count, f"{rate:,.0f}", f"{rate / rates[0]:.2f}×", f"{per_cpu:,.0f}")
        plant.use_workers(1)
        print_heading(
            f"CPU for one delivery, and an estimate for {PLANT:,} streams",
            *("A delivery every", *PARTS, "Busy cores, estimated", "Disk a day, estimated"),
        )
        for rows in (10, 60):
            print_row(f"{rows} s", *plant.estimate(rows))


if __name__ == "__main__":
    main()
