"""`qms import` on CSV files of growing size: the time for a row should stay level, and so should memory."""

import argparse
import os
import random
import subprocess
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.tables import print_heading, print_row
from harness.running_system import QMS, RunningSystem, environment

START = datetime(2024, 1, 1)
TESTS = 20
VARIABLES = [{"name": name} for name in ("Speed", "Force", "Fill", "Thickness")]
AS_HISTORY = "--user", "qa", "--history", "LIMS"
SET_UP = """
from apps.streams.services.streams import create_stream
from harness.fixtures.people import People
people = People()
people.qa
for size in {sizes}:
    create_stream(people.analyst, code=f"S{{size}}", name="Press", variables={variables})
"""


def observations(size: int) -> Iterator[str]:
    yield "Time;Speed;Force;Fill;Thickness"
    for second in range(size):
        readings = ";".join(f"{random.gauss(100, 9):.2f}" for _ in range(4))
        yield f"{START + timedelta(seconds=second)};{readings.replace('.', ',')}"


def results(size: int, first: int = 0) -> Iterator[str]:
    yield "Product;Batch;Characteristic;Value;Measured at"
    for row in range(first, first + size):
        batch, test = divmod(row, TESTS)
        # About 2% lie outside the limits.
        value = f"{random.Random(row).gauss(100, 2.15):.2f}".replace(".", ",")
        yield f"P1;{size}-{batch};test_{test};{value};{START + timedelta(minutes=batch):%d.%m.%Y %H:%M}"


def overlapping(size: int) -> Iterator[str]:
    """The second half of `results`, and as many new rows. None has an id."""
    return results(size, size // 2)


def limits(size: int) -> Iterator[str]:
    yield "Product;Characteristic;Lower;Upper"
    yield from (f"P1;test_{test};95,0;105,0" for test in range(size))


def written(system: RunningSystem, lines: Iterator[str]) -> Path:
    path = Path(system.scratch, "import.csv")
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in lines)
    return path


def run_import(
    system: RunningSystem, kind: str, lines: Callable[[int], Iterator[str]], size: int, *options: str
) -> tuple[float, float, float]:
    """Return the command's seconds, its seconds of CPU and its peak memory in MiB."""
    path = written(system, lines(size))
    command = [*QMS, "import", kind, str(path), "--user", "qa", "--data-dir", str(system.data_dir), *options]
    start = time.perf_counter()
    process = subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, text=True)
    assert process.stdout
    printed = process.stdout.read()
    _pid, status, usage = os.wait4(process.pid, 0)
    new = size // 2 if lines is overlapping else size
    if status or f"added: {new}\n" not in printed:
        raise RuntimeError(f"The import of {size} {kind} did not add {new}:\n{printed}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--observations", type=int, nargs="*", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--results", type=int, nargs="*", default=[10_000, 100_000, 1_000_000])
    sizes = parser.parse_args()
    random.seed(0)
    with RunningSystem("serve") as system:
        system.python(SET_UP.format(sizes=sizes.observations, variables=VARIABLES))
        run_import(system, "specifications", limits, TESTS, "--history", "LIMS")
        print_heading("Importing a file", "Kind", "Rows", "Seconds", "CPU seconds", "Peak memory, MiB")
        cases = [("observations", observations, n, "--set", f"stream=S{n}") for n in sizes.observations]
        cases += [("results", results, n, "--history", "LIMS") for n in sizes.results]
        # A row at 00:00 reads as one with only a day, and is in doubt.
        midnights = "--set", "look_alikes=same"
        cases += [("results", overlapping, n, "--history", "LIMS", *midnights) for n in sizes.results[:2]]
        for kind, lines, size, *options in cases:
            seconds, cpu, memory = run_import(system, kind, lines, size, *options)
            print_row(lines.__name__, f"{size:,}", f"{seconds:.1f}", f"{cpu:.1f}", f"{memory:.0f}")


if __name__ == "__main__":
    main()
