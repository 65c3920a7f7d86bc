"""How many times as fast as release 0.1.0 today's code is, on the same data and in one run.

The site is 0.1.0's example plant with SIZE more results. CPU is that of every process, Postgres included.
A job is a function in JOBS. It is called once for each version, and each `side.timed(…)` in it makes a line.
"""

import argparse
import random
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import file_import
from benchmarks.review_pdf import review_pdf
from benchmarks.side_by_side import Side, both_sides, logged_in, make_site
from benchmarks.tables import print_heading, print_row

OBSERVATIONS_FOR_A_RESULT = 5


def verify(side: Side) -> None:
    with side.stopped() as system, side.timed("`qms verify`"):
        system.run("verify")


def restore(side: Side) -> None:
    with side.stopped() as system, side.empty() as copy:
        system.run("backup", backup := system.scratch / "backup.zip")
        with side.timed("`qms restore`, which also verifies"):
            copy.run("restore", backup)


def csv(side: Side) -> None:
    with side.serving() as system:
        browser = logged_in(system)
        with side.timed("All results as CSV"):
            answer = browser.get(f"{system.url}/admin/inspections/result/?export=csv")
        assert answer.content.count(b"\n") > side.size, answer.status_code


def import_results(side: Side) -> None:
    with side.stopped() as system:
        file = file_import.written(system, file_import.results(side.size, first=side.size))
        with side.timed(f"Importing {side.size:,} results"):
            done = system.run("import", "results", file, *file_import.AS_HISTORY)
        assert f"added: {side.size}\n" in done.stdout, done.stdout


def import_observations(side: Side) -> None:
    size = side.size * OBSERVATIONS_FOR_A_RESULT
    random.seed(0)
    with side.stopped() as system:
        system.python(
            "from django.contrib.auth import get_user_model\n"
            "from apps.streams.services.streams import create_stream\n"
            "analyst = get_user_model().objects.get(username='analyst')\n"
            f"create_stream(analyst, code='S', name='Press', variables={file_import.VARIABLES})"
        )
        file = file_import.written(system, file_import.observations(size))
        with side.timed(f"Importing {size:,} observations"):
            done = system.run("import", "observations", file, "--user", "qa", "--set", "stream=S")
        assert f"added: {size}\n" in done.stdout, done.stdout


def demo(side: Side) -> None:
    """With nothing compiled by numba yet, as after an installation."""
    with (
        TemporaryDirectory() as cache,
        side.empty("demo", NUMBA_CACHE_DIR=cache) as system,
        side.timed("`qms demo` until ready"),
    ):
        system.start()


JOBS: list[Callable[[Side], None]] = [
    verify,
    restore,
    csv,
    import_results,
    import_observations,
    review_pdf,
    demo,
]


def compare(job: Callable[[Side], None], sides: tuple[Side, Side], tries: int) -> None:
    for side in sides:
        side.costs.clear()
    for side in sides * tries:
        job(side)
    for work in sides[1].costs:
        cells = []
        for then, now in zip(*(map(min, zip(*side.costs[work], strict=True)) for side in sides), strict=True):
            cells += [f"{then:.3g}", f"{now:.3g}", f"{then / now:.1f}×"]
        print_row(work, *cells)


def main() -> None:
    jobs = {job.__name__: job for job in JOBS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "jobs", nargs="*", metavar="JOB", help=f"Of {', '.join(jobs)}. All, if none is named."
    )
    parser.add_argument("--size", type=int, default=200_000, help="The number of results.")
    parser.add_argument("--tries", type=int, default=1, help="Take turns this often, and keep the quickest.")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="Keep the site there for the next run.")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(jobs):
        parser.error(f"There is no job {', '.join(unknown)}.")
    with TemporaryDirectory() as scratch:
        sides = both_sides((options.keep or Path(scratch)).resolve(), options.size)
        if options.jobs != ["demo"]:
            make_site(*sides)
        columns = [f"{time}{of}" for time in ("CPU", "Wall") for of in (" s, 0.1.0", " s, today", " ratio")]
        print_heading(f"Beside release 0.1.0, with {options.size:,} results", "Work", *columns)
        for name in options.jobs or jobs:
            compare(jobs[name], sides, options.tries)


if __name__ == "__main__":
    main()
