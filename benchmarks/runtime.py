"""What the running system costs: starting, idling, handing a task to a worker, and copying it."""

import statistics
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

import psutil

from benchmarks.tables import print_heading, print_row
from harness.probe.watching import WITH_PROBE
from harness.running_system import RunningSystem, cpu_seconds, total

IDLE_SECONDS = 20
ROUND_TRIPS = """
import time
from django.conf import settings
from harness.probe.tasks import mark

for number in range(100):
    start = time.perf_counter()
    mark.delay(number)
    while not (settings.DATA_DIR / f"{number}.mark").exists():
        time.sleep(0.0005)
    print(time.perf_counter() - start)
"""


def seconds(job: Callable[[], object]) -> str:
    start = time.perf_counter()
    job()
    return f"{time.perf_counter() - start:.1f} s"


def processes(system: RunningSystem) -> list[psutil.Process]:
    return [psutil.Process(system.process.pid), *system.processes()]


def idle_cpu(system: RunningSystem) -> str:
    time.sleep(10)  # Every periodic task runs once at the start.
    before = cpu_seconds(processes(system))
    time.sleep(IDLE_SECONDS)
    return f"{(cpu_seconds(processes(system)) - before) / IDLE_SECONDS:.1%} of one core"


def main() -> None:
    with closing(RunningSystem(env=WITH_PROBE)) as system, closing(RunningSystem()) as copy:
        backup = system.scratch / "backup.zip"
        rows = {"First start": seconds(system.start), "CPU when idle": idle_cpu(system)}
        memory = total(processes(system), lambda process: process.memory_full_info().pss)
        rows["Memory when idle, Postgres included (PSS)"] = f"{memory / 2**20:.0f} MiB"
        round_trip = statistics.median(map(float, system.python(ROUND_TRIPS).split()))
        rows["From enqueueing a task to its result, median of 100"] = f"{round_trip * 1000:.0f} ms"
        rows["Backup"] = seconds(partial(system.run, "backup", backup))
        rows["Stop"] = seconds(system.stop)
        rows["Later start"] = seconds(system.start)
        rows["Restore and verify"] = seconds(partial(copy.run, "restore", backup))
    print_heading("`qms serve`, empty", "Measure", "Figure")
    for row in rows.items():
        print_row(*row)


if __name__ == "__main__":
    main()
