"""Release 0.1.0 and today's code, each on its own copy of one site, for `first_release` to time."""

import compileall
import os
import re
import shutil
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import psutil
import requests

from benchmarks import file_import
from benchmarks.processor import Cost
from harness.first_release import unpack
from harness.running_system import PROJECT, RunningSystem, cpu_seconds
from qms.runtime.folder import DataFolder
from qms.runtime.processes import wait_until

UNSEALED = "SELECT FROM records_auditentry WHERE position IS NULL LIMIT 1"


def _cpu_of_all_started() -> float:
    """Of every process that this one has started, running or ended. Postgres is among them."""
    this = psutil.Process()
    return sum(this.cpu_times()[2:4]) + cpu_seconds(this.children(recursive=True))


class Side:
    """One version of the product. `code` is where 0.1.0 is unpacked, and None for today's."""

    def __init__(self, site: Path, size: int, code: Path | None = None) -> None:
        self.site, self.size, self.code = site, size, code
        self.costs: dict[str, list[Cost]] = defaultdict(list)

    @property
    def is_first_release(self) -> bool:
        return self.code is not None

    @contextmanager
    def timed(self, work: str) -> Iterator[None]:
        """Time a line of the table. Of several tries under one name, the quickest counts."""
        cpu, wall = _cpu_of_all_started(), time.perf_counter()
        yield
        wall = time.perf_counter() - wall
        self.costs[work].append(Cost(_cpu_of_all_started() - cpu, wall))

    def empty(self, command: str = "serve", **env: str) -> closing[RunningSystem]:
        """A stopped system on a new data folder."""
        system = RunningSystem(command, env=env | ({"PYTHONPATH": str(self.code)} if self.code else {}))
        system.working_dir = self.code
        return closing(system)

    @contextmanager
    def stopped(self, site: Path | None = None) -> Iterator[RunningSystem]:
        """A copy of the site, to change freely. Each command starts and stops Postgres."""
        with self.empty() as system:
            _copy(site or self.site, system.data_dir)
            yield system

    @contextmanager
    def serving(self) -> Iterator[RunningSystem]:
        with self.stopped() as system:
            yield settled(system.start())

    def keep(self, system: RunningSystem) -> None:
        """Make that system's data this side's site, as it would be after a quiet night."""
        with settled(system.start()).sql() as sql:
            sql.execute("VACUUM ANALYZE")
        system.stop()
        _copy(system.data_dir, self.site.with_suffix(".new"))
        self.site.with_suffix(".new").rename(self.site)


def _copy(source: Path, target: Path) -> None:
    subprocess.run(["cp", "-a", source, target], check=True)  # Under root, the database has its own owner.
    os.sync()  # Or the copy is written out while a job is timed.


def settled(system: RunningSystem) -> RunningSystem:
    """Wait until the trail is sealed, and the periodic tasks that run at each start are over."""

    def is_idle() -> bool:
        before = cpu_seconds(system.processes())
        time.sleep(2)
        return cpu_seconds(system.processes()) - before < 0.2

    with system.sql() as sql:
        assert wait_until(lambda: not sql.execute(UNSEALED).rowcount, 1200)
    wait_until(is_idle, 120)
    return system


def logged_in(system: RunningSystem, name: str = "qa") -> requests.Session:
    session, page = requests.Session(), f"{system.url}/admin/login/?next=/admin/"
    session.get(page)
    form: dict[str, Any] = {"username": name, "password": system.users[name]["password"]}
    answer = session.post(page, form | {"csrfmiddlewaretoken": session.cookies["csrftoken"]})
    assert answer.url == f"{system.url}/admin/", answer.url
    return session


def both_sides(folder: Path, size: int) -> tuple[Side, Side]:
    """Return 0.1.0 and today's code. What `folder` holds from an earlier run is used again."""
    code = folder / "code"
    if not code.exists():
        unpack(code)
    for version in (code, PROJECT):  # As an installation does.
        compileall.compile_dir(version, quiet=2, rx=re.compile(r"/\.venv/"))
    return Side(folder / f"first-{size}", size, code), Side(folder / f"today-{size}", size)


def make_site(first: Side, today: Side) -> None:
    """0.1.0 makes its example plant and imports `size` results of the product P1. Today's code upgrades a copy."""
    if not first.site.exists():
        with first.empty() as system:
            DataFolder(system.data_dir).claim("demo")
            system.run("manage", "migrate")
            system.run("manage", "build_demo")
            # As a real site, it fetches no encoder in the background.
            (system.data_dir / "kind").write_text("embedded")
            for kind, lines in (
                ("specifications", file_import.limits(file_import.TESTS)),
                ("results", file_import.results(first.size)),
            ):
                system.run("import", kind, file_import.written(system, lines), *file_import.AS_HISTORY)
            first.keep(system)
    if today.site.exists():
        with today.stopped() as system:
            if not system.run("manage", "migrate", "--check", check=False).returncode:
                return
        shutil.rmtree(today.site)
    with today.stopped(first.site) as system:
        today.keep(system)
