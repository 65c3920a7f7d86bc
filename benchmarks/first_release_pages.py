"""Each kind of page that release 0.1.0 shows to QA, beside the same page today, on the same data.

The time is the processor's, in all of a system's processes. It is read from /proc, so this needs Linux.
"""

import argparse
import re
import statistics
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import requests

from benchmarks.side_by_side import both_sides, logged_in, make_site
from benchmarks.tables import print_heading, print_row
from harness.running_system import RunningSystem

LINK = re.compile(r'href="(/admin/[^"?#]*/)"')
MAIN = re.compile(r"/admin/(\w+/(batch|nonconformance|inspectioncard|labinvestigation)/(N/(release/)?)?)?")
VIEWS, SHOWN, NOISE = 9, 8, 1.1


class Timing(NamedTuple):
    kind: str
    then: float
    now: float

    @property
    def ratio(self) -> float:
        return self.then / self.now


class Reader:
    def __init__(self, system: RunningSystem) -> None:
        self.system, self.browser = system, logged_in(system)
        self.processes = system.processes()

    def get(self, address: str) -> requests.Response | None:
        answer = self.browser.get(self.system.url + address, allow_redirects=False)
        return answer if answer.status_code == 200 and "html" in answer.headers["Content-Type"] else None

    def _used(self) -> dict[Path, int]:
        used = {}
        for process in self.processes:
            for thread in Path(f"/proc/{process.pid}/task").glob("*/schedstat"):
                with suppress(OSError):  # It has just ended.
                    used[thread] = int(thread.read_text().split()[0])
        return used

    def milliseconds(self, address: str) -> float:
        before = self._used()
        assert self.get(address), address
        return sum(now - before.get(thread, 0) for thread, now in self._used().items()) / 1e6


def kinds_of_page(reader: Reader) -> dict[str, str]:
    """Follow the links from the home page, and return the first address of each kind."""
    found, waiting, tried = {}, ["/admin/", "/admin/products/batch/?status=in_progress"], set()
    for address in waiting:
        kind = re.sub(r"/\d+/", "/N/", address)
        if kind not in tried and "logout" not in kind:
            tried.add(kind)
            if answer := reader.get(address):
                found[kind] = address
                waiting += LINK.findall(answer.text)
    return found


def compare(first: Reader, today: Reader) -> list[Timing]:
    timings = []
    for kind, address in kinds_of_page(first).items():
        if not today.get(address):
            print(f"Left out, since today's code has no such page for QA: {address}")
            continue
        for reader in (first, today):  # Postgres starts a process for each new connection.
            reader.processes = reader.system.processes()
        views = [[reader.milliseconds(address) for reader in (first, today)] for _view in range(VIEWS)]
        timings.append(Timing(kind, *map(statistics.median, zip(*views, strict=True))))
    return timings


def report(timings: list[Timing], size: int) -> None:
    by_ratio = sorted(timings, key=lambda each: each.ratio)
    shown = dict.fromkeys([*(each for each in timings if MAIN.fullmatch(each.kind)), *by_ratio[:SHOWN]])
    total = Timing(
        f"All {len(timings)}", sum(each.then for each in timings), sum(each.now for each in timings)
    )
    columns = ["The main pages, and those that lost most", "0.1.0", "Today", "Times as fast"]
    print_heading(f"Pages beside release 0.1.0, with {size:,} results", *columns)
    for each in [*shown, total]:
        print_row(each.kind, f"{each.then:.0f} ms", f"{each.now:.0f} ms", f"{each.ratio:.2f}×")
    slower = sum(each.now > NOISE * each.then for each in timings)
    print(f"\nEach is the median of {VIEWS} views. {slower} take over a tenth longer than they did.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=20_000, help="The number of results.")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="Keep the site there for the next run.")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        first, today = both_sides((options.keep or Path(scratch)).resolve(), options.size)
        make_site(first, today)
        with first.serving() as then, today.serving() as now:
            report(compare(Reader(then), Reader(now)), options.size)


if __name__ == "__main__":
    main()
