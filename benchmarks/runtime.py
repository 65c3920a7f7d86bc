"""What the running system costs: starting, idling, handing a task to a worker, and copying it."""

import statistics
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

import psutil

from tests.qms.probe.watching import WITH_PROBE
from tests.running_system import RunningSystem

IDLE_SECONDS = 20
ROUND_TRIPS = """
import time
from django.conf import settings
from tests.qms.probe.tasks import mark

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


def total(system: RunningSystem, measure: Callable[[psutil.Process], float]) -> float:
    amounts = []
    for process in (psutil.Process(system.process.pid), *system.processes()):
        with suppress(psutil.NoSuchProcess):
            amounts.append(measure(process))
    return sum(amounts)


def idle_cpu(system: RunningSystem) -> str:
    def used(process: psutil.Process) -> float:
        return sum(process.cpu_times()[:4])  # Its own, and that of its children that have ended.

    time.sleep(10)  # Every periodic task runs once at the start.
    before = total(system, used)
    time.sleep(IDLE_SECONDS)
    return f"{(total(system, used) - before) / IDLE_SECONDS:.1%} of one core"


def main() -> None:
    with closing(RunningSystem(env=WITH_PROBE)) as system, closing(RunningSystem()) as copy:
        backup = system.scratch / "backup.zip"
        rows = {"First start": seconds(system.start), "CPU when idle": idle_cpu(system)}
        memory = total(system, lambda process: process.memory_full_info().pss)
        rows["Memory when idle, Postgres included (PSS)"] = f"{memory / 2**20:.0f} MiB"
        round_trip = statistics.median(map(float, system.python(ROUND_TRIPS).split()))
        rows["From enqueueing a task to its result, median of 100"] = f"{round_trip * 1000:.0f} ms"
        rows["Backup"] = seconds(partial(system.run, "backup", backup))
        rows["Stop"] = seconds(system.stop)
        rows["Later start"] = seconds(system.start)
        rows["Restore and verify"] = seconds(partial(copy.run, "restore", backup))
    print("| `qms serve`, empty | |\n|---|---|")
    for name, figure in rows.items():
        print(f"| {name} | {figure} |")


if __name__ == "__main__":
    main()
