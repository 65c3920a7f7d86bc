"""Every page, list endpoint, document and export on a large site, beside the same site at a tenth of its size.

The time is the processor's, in Django and Postgres together, which other work on the machine hardly changes.
It is read from /proc, so this needs Linux.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import django
from django.conf import settings
from django.db import connection, connections

from benchmarks.tables import print_heading, print_row
from qms.runtime.folder import RECORDS_DATABASE, DataFolder
from qms.runtime.postgres import Postgres
from qms.runtime.schema import migrate

GUIDE_MS, SHOWN = 300, 8
DOUBLE, LINEAR = 2, 12
"""The most that a time may grow. Sorting ten times the rows takes a little over ten times as long."""
TRIES, MOST_TRIES, LONG_MS = 2, 6, 2000
TENTH = "tenth"
Job = Callable[[], Any]


class Timing(NamedTuple):
    name: str
    small: float
    large: float

    @property
    def growth(self) -> float:
        return self.large / self.small


@contextmanager
def running_postgres() -> Iterator[Postgres]:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    settings.ALLOWED_HOSTS = ["testserver"]
    server = Postgres(DataFolder(settings.DATA_DIR))
    # Parallel workers would use time that is not counted. The rest only hurries the filling.
    server.settings |= {"max_parallel_workers_per_gather": 0, "autovacuum": "off", "max_wal_size": "4GB"}
    server.settings |= {"fsync": "off", "full_page_writes": "off"}
    try:
        server.start()
        yield server
    finally:
        connections.close_all()
        server.stop()


def build(server: Postgres, size: int) -> dict[str, Any]:
    """Fill the site, keep a copy of it at a tenth of its size, and return a logged-in client for each account."""
    from django.test import Client

    from benchmarks.grown_site import GrownSite
    from frame.accounts.tokens import issue_token
    from frame.metrics.tasks import refresh_figures
    from harness.every_page import PEOPLE
    from harness.fixtures.people import People

    migrate()
    people, clients = People(), {}
    for name in PEOPLE:
        user = getattr(people, name)
        token = issue_token(user, account=user, name="benchmark", scopes=["read"], days=1)
        clients[name] = Client(headers={"Authorization": f"Bearer {token.secret}"})
        clients[name].force_login(user, "django.contrib.auth.backends.ModelBackend")
    site = GrownSite(people, size)
    for cases in (size // 10, size):
        with server.connect(RECORDS_DATABASE) as superuser:
            site.grow_to(cases, superuser)
        refresh_figures()
        if cases < size:
            connections.close_all()
            with server.connect() as superuser:
                superuser.execute(f"CREATE DATABASE {TENTH} TEMPLATE {RECORDS_DATABASE}")
    return clients


def both_sites() -> list[Any]:
    small = connections["default"].copy()
    small.settings_dict["NAME"] = TENTH
    return [small, connections["default"]]


def milliseconds(site: Any, job: Job) -> float:
    connections["default"] = site
    site.ensure_connection()
    backend = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat")

    def used() -> int:
        return time.process_time_ns() + int(backend.read_text().split()[0])

    start = used()
    job()
    return (used() - start) / 1e6


def measure(sites: list[Any], name: str, job: Job, most_growth: float) -> Timing:
    """Take turns between the sites and keep the best of each. Noise only adds, so a miss is tried further."""
    best = Timing(name, float("inf"), float("inf"))
    for tried in range(1, MOST_TRIES + 1):
        small, large = (milliseconds(site, job) for site in sites)
        best = Timing(name, min(small, best.small), min(large, best.large))
        if best.growth <= most_growth and (tried >= TRIES or best.large > LONG_MS):
            break
    return best


def fetch(client: Any, url: str) -> None:
    response = client.get(url, follow=True)
    assert response.status_code == 200, url
    for _piece in response:
        pass


def report(title: str, timings: list[Timing], most_growth: float, size: int) -> None:
    missed = [each for each in timings if each.growth > most_growth]
    slowest = sorted(timings, key=lambda each: -each.large)
    shown = {*missed, *slowest[:SHOWN], max(timings, key=lambda each: each.growth)}
    print_heading(title, "The slowest, and the most grown", f"{size // 10:,}", f"{size:,}", "Ratio")
    middle = (statistics.median(times) for times in list(zip(*timings, strict=True))[1:])
    for each in [*filter(shown.__contains__, slowest), Timing(f"Median of {len(timings)}", *middle)]:
        print_row(each.name, f"{each.small:,.0f} ms", f"{each.large:,.0f} ms", f"{each.growth:.1f}×")
    names = ", ".join(each.name for each in missed) or "none"
    over = sum(each.large > GUIDE_MS for each in timings)
    print(f"\nOf {len(timings)}, {over} take over {GUIDE_MS} ms. More than {most_growth}× the time: {names}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = "Nonconformances. Each comes with 10 results and 100 observations."
    parser.add_argument("size", type=int, nargs="?", default=100_000, help=sizes)
    size = parser.parse_args().size
    with running_postgres() as server:
        from benchmarks.page_groups import exports, pages, printed, reviews

        clients, sites = build(server, size), both_sites()
        for title, group, most_growth in (
            ("Pages and list endpoints", pages, DOUBLE),
            ("Documents of one record", printed, DOUBLE),
            ("The review of a year", reviews, LINEAR),
            ("Exports", exports, LINEAR),
        ):
            timings = [
                measure(sites, name, partial(fetch, clients[user.username], url), most_growth)
                for name, (user, url) in group().items()
            ]
            report(title, timings, most_growth, size)


if __name__ == "__main__":
    main()
