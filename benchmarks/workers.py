"""How monitoring's throughput grows with workers, and what 1,000 streams would need, on the compose topology."""

import time
from contextlib import suppress

import psutil

from benchmarks.stream_client import APPROVE, StreamClient, seconds_until
from tests.compose_system import ComposeSystem

STREAMS = [f"S{index}" for index in range(8)]
VARIABLES, BACKLOG, ROUNDS = 20, 5000, 20
PLANT = 1000
PARTS = {"Web": "web", "Workers": "worker", "Postgres": "postgres", "Broker": "valkey"}


def cpu_seconds(system: ComposeSystem, part: str) -> float:
    used = 0.0
    for process in system.processes_of(part):
        with suppress(psutil.NoSuchProcess):
            used += sum(process.cpu_times()[:4])  # Its own, and that of its children that have ended.
    return used


def bytes_stored(system: ComposeSystem) -> int:
    with system.sql() as sql:
        return sql.execute("SELECT pg_database_size(current_database())").fetchone()[0]


def monitor_each_stream(client: StreamClient) -> None:
    for code in STREAMS:
        client.add_stream(code, VARIABLES)
        client.send(code, 1000)
    fits = [client.start_fit(code) for code in STREAMS]
    seconds_until(lambda: time.sleep(1) or client.call(fits[-1])["version"], patience=900)
    client.system.python("".join(APPROVE.format(version=client.call(fit)["version"]) for fit in fits))


def deliver_and_wait(client: StreamClient, rows: int, rounds: int) -> None:
    for _ in range(rounds):
        for code in STREAMS:
            client.send(code, rows)
        client.wait_until_judged()


def use_workers(system: ComposeSystem, client: StreamClient, count: int) -> None:
    system.kill("worker")
    system.overrides["QMS_WORKER_PROCESSES"] = str(count)
    system.start_part("worker")
    deliver_and_wait(client, 10, 4 * count)  # So that each process has loaded the models.


def clear_backlog(system: ComposeSystem, client: StreamClient) -> tuple[float, float]:
    """Return the seconds that the workers took, and the CPU seconds that they and Postgres used."""
    workers = system.processes_of("worker")
    for process in workers:
        process.suspend()
    try:
        for code in STREAMS:
            client.send(code, BACKLOG)
        before = cpu_seconds(system, "worker") + cpu_seconds(system, "postgres")
    finally:
        for process in workers:
            process.resume()
    start = time.perf_counter()
    client.wait_until_judged()
    seconds = time.perf_counter() - start
    return seconds, cpu_seconds(system, "worker") + cpu_seconds(system, "postgres") - before


def estimate(system: ComposeSystem, client: StreamClient, rows: int) -> str:
    """Measure deliveries of `rows`, and scale them to a plant whose streams each observe once a second."""
    before, size = {part: cpu_seconds(system, part) for part in PARTS.values()}, bytes_stored(system)
    deliver_and_wait(client, rows, ROUNDS)
    deliveries = ROUNDS * len(STREAMS)
    each = [(cpu_seconds(system, part) - used) / deliveries for part, used in before.items()]
    growth, pace = (bytes_stored(system) - size) / deliveries, PLANT / rows
    cells = " | ".join(f"{seconds * 1000:.1f} ms" for seconds in each)
    return f"| {rows} s | {cells} | {sum(each) * pace:.1f} | {growth * pace * 86_400 / 1e9:.0f} GB |"


def main() -> None:
    with ComposeSystem() as system:
        for spare in ("web 2", "worker 2"):
            system.kill(spare)
        client = StreamClient(system)
        monitor_each_stream(client)
        print(
            f"{len(STREAMS)} streams of {VARIABLES} variables under RTC-LR, on {psutil.cpu_count()} cores.\n"
        )
        print("| Worker processes | Observations judged a second | Per second of CPU | Cores used |")
        print("|---|---|---|---|")
        for count in (4, 2, 1):
            use_workers(system, client, count)
            (seconds, cpu), judged = clear_backlog(system, client), BACKLOG * len(STREAMS)
            print(
                f"| {count} | {judged / seconds:,.0f} | {judged / cpu:,.0f} | {cpu / seconds:.1f} |",
                flush=True,
            )
        print(f"\nCPU for one delivery, and an estimate for {PLANT:,} streams.\n")
        print(f"| A delivery every | {' | '.join(PARTS)} | Busy cores, estimated | Disk a day, estimated |")
        print("|---" * (len(PARTS) + 3) + "|")
        for rows in (10, 60):
            print(estimate(system, client, rows))


if __name__ == "__main__":
    main()
