"""Every page, step, endpoint, document, file, command and periodic task on a large site, and on a tenth of it.

The time is the processor's, in Django and Postgres together, which other work on the machine hardly changes.
It is read from /proc, so this needs Linux.
"""

import argparse
import os
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import django
import psutil
from django.conf import settings
from django.db import connection, connections

from benchmarks.tables import print_heading, print_row
from frame.records import apart
from harness.running_system import cpu_seconds
from qms.runtime.folder import OWNER_ROLE, RECORDS_DATABASE, DataFolder
from qms.runtime.postgres import Postgres
from qms.runtime.schema import migrate

GUIDE_MS = 300
DOUBLE, LINEAR = 2, 12
"""The most that a time may grow. Sorting ten times the rows takes a little over ten times as long."""
MOST_TRIES, LONG_MS, NEAR = 3, 1000, 0.8
TENTH = "tenth"
CASES_FOR_A_PLANT, CASES_FOR_AN_OPERATOR = 300, 30
GROUPS = {
    "pages": ("Pages and list endpoints", DOUBLE),
    "steps": ("Steps, posted from their pages", DOUBLE),
    "api": ("Writes through the API", DOUBLE),
    "files": ("Imports", DOUBLE),
    "commands": ("Commands", DOUBLE),
    "documents": ("Documents of one record", DOUBLE),
    "reviews": ("Reviews and metrics", LINEAR),
    "exports": ("Exports", LINEAR),
    "tasks": ("Periodic tasks", LINEAR),
}
"""Each is a function in `jobs`."""
Work = Callable[[], Any]
Job = Callable[[], AbstractContextManager[Work]]
"""Only the work that it yields is timed, and not what it does before and after."""


class Timing(NamedTuple):
    name: str
    small: float
    large: float
    queries: float = 0
    """On the large site."""

    @property
    def growth(self) -> float:
        return self.large / self.small


@contextmanager
def running_postgres(folder: Path | None = None) -> Iterator[Postgres]:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    settings.ALLOWED_HOSTS = ["testserver"]
    server = Postgres(DataFolder(folder or settings.DATA_DIR))
    server.folder.path.mkdir(exist_ok=True)
    connection.settings_dict["HOST"] = settings.DATABASE_OWNER["HOST"] = str(server.folder.socket_dir)
    # Parallel workers would use time that is not counted. The rest only hurries the filling.
    server.settings |= {"max_parallel_workers_per_gather": 0, "autovacuum": "off", "max_wal_size": "4GB"}
    server.settings |= {"fsync": "off", "full_page_writes": "off"}
    try:
        server.start()
        yield server
    finally:
        connections.close_all()
        server.stop()


def build(server: Postgres, size: int) -> None:
    """Fill the site, and keep a copy of it at a tenth of its size."""
    from benchmarks.grown_site import GrownSite, Round
    from benchmarks.whole_plant import add_operators, add_plant
    from harness.fixtures.people import People

    migrate()
    people = People()
    site = GrownSite(people, size, Round(partial(add_plant, people), CASES_FOR_A_PLANT, size))
    for cases in (size // 10, size):
        add_operators(max(5, cases // CASES_FOR_AN_OPERATOR))
        with server.connect(RECORDS_DATABASE) as superuser:
            site.grow_to(cases, superuser)
        if cases < size:
            connections.close_all()
            with server.connect() as superuser:
                superuser.execute(f"CREATE DATABASE {TENTH} TEMPLATE {RECORDS_DATABASE} OWNER {OWNER_ROLE}")


def both_sites(server: Postgres) -> list[Any]:
    """Return a connection to each, the smaller first. A site that was kept is brought up to date."""
    from frame.metrics.tasks import refresh_figures

    small = connections["default"].copy()
    small.settings_dict["NAME"] = TENTH
    sites = [small, connections["default"]]
    for site in sites:
        connections["default"], settings.DATABASE_OWNER["NAME"] = site, site.settings_dict["NAME"]
        migrate()
        refresh_figures()
        with server.connect(site.settings_dict["NAME"]) as superuser:
            superuser.execute("GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO PUBLIC")  # For `rewind_ids`.
            superuser.execute("VACUUM")  # Clears away the rows that an earlier run rolled back.
    return sites


def cost(site: Any, job: Job) -> tuple[float, int]:
    """Return the milliseconds, and the number of queries."""
    connections["default"] = site
    site.ensure_connection()
    backend, queries = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat"), count()

    def used() -> int:
        waited_for = os.times()  # Such as the process that typesets a PDF.
        kept = cpu_seconds(psutil.Process(each.pid) for each in apart._idle)  # It stays after a short one.
        children = int((waited_for.children_user + waited_for.children_system + kept) * 1e9)
        return time.process_time_ns() + children + int(backend.read_text().split()[0])

    def counted(execute: Any, *arguments: Any) -> Any:
        next(queries)
        return execute(*arguments)

    with job() as work, site.execute_wrapper(counted):
        start = used()
        work()
        return (used() - start) / 1e6, next(queries)


def measure(sites: list[Any], name: str, job: Job, most_growth: float) -> Timing:
    """Warm up on the small site, then time both.

    Noise only adds, and so does the large site's first try. So a miss or a near one is tried further, and the
    best of each is kept.
    """
    cost(sites[0], job)
    best = Timing(name, float("inf"), float("inf"))
    for _try in range(MOST_TRIES):
        (small, _), (large, queries) = (cost(site, job) for site in sites)
        best = Timing(name, min(small, best.small), min(large, best.large), queries)
        if best.large > LONG_MS or best.growth <= NEAR * most_growth:
            break
    return best


def fetch(client: Any, url: str) -> None:
    response = client.get(url, follow=True)
    assert response.status_code == 200, url
    for _piece in response:
        pass


def report(title: str, timings: list[Timing], most_growth: float, shown: int) -> None:
    missed = [each for each in timings if each.growth > most_growth]
    slowest = sorted(timings, key=lambda each: -each.large)
    picked = {*missed, *slowest[:shown], max(timings, key=lambda each: each.growth)}
    print_heading(title, "The slowest, and the most grown", "A tenth", "Full size", "Ratio", "Queries")
    middle = (statistics.median(times) for times in list(zip(*timings, strict=True))[1:])
    for each in [*filter(picked.__contains__, slowest), Timing(f"Median of {len(timings)}", *middle)]:
        times = f"{each.small:,.0f} ms", f"{each.large:,.0f} ms", f"{each.growth:.1f}×"
        print_row(each.name, *times, f"{each.queries:,.0f}")
    over = sum(each.large > GUIDE_MS for each in timings)
    print(
        f"\nOf {len(timings)}, {over} take over {GUIDE_MS} ms, and {len(missed)} grow more than {most_growth}×."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "groups", nargs="*", metavar="GROUP", help=f"Any of {', '.join(GROUPS)}. By default, all."
    )
    parser.add_argument(
        "--size", type=int, default=30_000, help="Batches, before the example plant's are added."
    )
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="Keep the site there for the next run.")
    parser.add_argument("--only", default="", metavar="PATTERN", help="Time only what has this in its name.")
    parser.add_argument("--shown", type=int, default=8, help="How many of the slowest are listed.")
    options, failures = parser.parse_args(), []
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"There is no group {min(unknown)}.")
    with running_postgres(options.keep and options.keep.resolve()) as server:
        from benchmarks import jobs

        built = server.folder.path / f"built-{options.size}"
        if not built.exists():
            build(server, options.size)
            built.touch()
        sites = both_sites(server)
        clients, wanted = jobs.Clients(sites), re.compile(options.only).search
        for group in (name for name in GROUPS if name in (options.groups or GROUPS)):
            (title, most_growth), began = GROUPS[group], time.monotonic()
            connections["default"] = sites[0]  # What the small site has, the large one has too.
            timings = []
            for name, job in getattr(jobs, group)(clients, wanted).items():
                try:
                    timings.append(measure(sites, name, job, most_growth))
                except Exception as error:  # One fault must not cost the rest of the run.
                    failures.append(f"{group}, {name}: {error!r}")
            if timings:
                report(title, timings, most_growth, options.shown)
                print(f"The group took {time.monotonic() - began:.0f} s.", flush=True)
    if failures:
        sys.exit("\n".join(["These failed, and are in no table:", *failures]))


if __name__ == "__main__":
    main()
