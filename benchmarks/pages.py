"""Every page and list endpoint on a large site, beside the same site at a tenth of its size.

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
from typing import Any

import django
from django.conf import settings
from django.db import connection

from qms.runtime.folder import RECORDS_DATABASE, DataFolder
from qms.runtime.postgres import Postgres
from qms.runtime.schema import migrate

REPEATS, GUIDE_MS, MOST_GROWTH, SHOWN = 3, 300, 2, 10
LINEAR = "reviews_productreview_change"
"""A review counts all the records of its period, so it may grow with them."""
Times = dict[str, float]


@contextmanager
def database() -> Iterator[Any]:
    """Set Django up on a new embedded database, and yield a superuser's connection to it."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    settings.ALLOWED_HOSTS = ["testserver"]
    server = Postgres(DataFolder(settings.DATA_DIR))
    # Parallel workers would use time that is not counted. The rest only hurries the filling.
    server.settings |= {"max_parallel_workers_per_gather": 0, "fsync": "off", "max_wal_size": "4GB"}
    try:
        server.start()
        migrate()
        with server.connect(RECORDS_DATABASE) as sql:
            yield sql
    finally:
        connection.close()
        server.stop()


def milliseconds(job: Callable[[], Any]) -> float:
    backend = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat")

    def used() -> int:
        return time.process_time_ns() + int(backend.read_text().split()[0])

    start = used()
    job()
    return (used() - start) / 1e6


def openers(people: Any) -> dict[str, Callable[[], None]]:
    from django.test import Client

    from apps.records.services.tokens import issue_token
    from apps.reviews.dashboard.figures import current_figures
    from tests.every_page import every_page

    pages, year = every_page(people), current_figures()
    behind = {
        "month": year.by_month[5],
        "cause": year.by_cause[0],
        "closed": year.closed_by_month[5],
        "recurrence": year.recurrence.part,
        "effective": year.effective_actions.part,
        "right first time": year.right_first_time.part,
    }
    pages |= {f"figure {name}": (people.qa, tally.selection.url) for name, tally in behind.items()}
    clients = {}
    for user in {user for user, _url in pages.values()}:
        token = issue_token(user, account=user, name="benchmark", scopes=["read"], days=1)
        clients[user] = Client(headers={"Authorization": f"Bearer {token.secret}"})
        clients[user].force_login(user, "django.contrib.auth.backends.ModelBackend")

    def open_page(user: Any, url: str) -> None:
        assert clients[user].get(url, follow=True).status_code == 200, url

    return {name: partial(open_page, *page) for name, page in pages.items()}


def measure(pages: dict[str, Callable[[], None]]) -> Times:
    return {name: min(milliseconds(job) for _ in range(REPEATS)) for name, job in pages.items()}


def report(small: Times, large: Times, size: int) -> None:
    growth = {name: large[name] / small[name] for name in large}
    missed = {name for name in large if growth[name] > MOST_GROWTH or large[name] > GUIDE_MS}
    if growth[LINEAR] <= 10:
        missed.discard(LINEAR)
    worst = {name for by in (large, growth) for name in sorted(by, key=by.__getitem__)[-SHOWN:]}
    print(f"| Slowest, and most grown | {size // 10:,} | {size:,} | Ratio | |\n|---|---|---|---|---|")
    for name in sorted(missed | worst, key=large.__getitem__, reverse=True):
        times = f"{small[name]:.0f} ms | {large[name]:.0f} ms | {growth[name]:.1f}×"
        print(f"| {name} | {times} | {'missed' if name in missed else ''} |")
    medians = " | ".join(f"{statistics.median(times.values()):.0f} ms" for times in (small, large))
    print(
        f"| Median of {len(large)} | {medians} | {statistics.median(growth.values()):.1f}× | {len(missed)} missed |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = "Nonconformances. Each comes with 10 results and 100 observations."
    parser.add_argument("size", type=int, nargs="?", default=100_000, help=sizes)
    size = parser.parse_args().size
    with database() as sql:
        from apps.reviews.dashboard.figures import refresh_figures
        from benchmarks.grown_site import GrownSite

        site = GrownSite(sql)
        site.keep_ids_free(size)
        pages, times, counting = openers(site.people), [], []
        for cases in (size // 10, size):
            site.grow_to(cases)
            counting.append(milliseconds(refresh_figures))
            times.append(measure(pages))
    report(times[0], times[1], size)
    print(
        f"\nThe background count of the home page's trends took {counting[0]:.0f} and {counting[1]:.0f} ms."
    )


if __name__ == "__main__":
    main()
