"""One web process under the heaviest lawful calls, and under several kinds of load at once.

`python -m benchmarks.load 0.1` runs it at a tenth of the size. It ends if the web process passes the cap on
memory, or a call the cap on time.
"""

import json
import socket
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import psutil
import requests

from benchmarks.tables import print_heading, print_row
from harness.running_system import RunningSystem

MOST_BYTES, MOST_SECONDS = 2 << 30, 300
SET_UP = """
from apps.products.models import Batch
from harness.fixtures.cases import Cases
from harness.fixtures.people import People
from harness.fixtures.plant import Plant

plant = Plant(people := People())
lot = plant.batch(product := plant.product("P"), "LOT")
made = [plant.batch(product, f"B{n}", lots=[lot]) for n in range(%d)]
plant.batch(product, "OTHER-LOT"), plant.batch(product, "EDITED")
print(Cases(people).assessed(batches=[lot, *made]).number, *map(people.token, [people.qa, people.analyst]))
"""


def moments(count: int) -> list[str]:
    """Return a time for each second, from yesterday backwards."""
    end = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)
    return [(end - timedelta(seconds=ago)).isoformat() for ago in range(count)]


class Site:
    def __init__(self, system: RunningSystem, batches: int) -> None:
        self.system = system
        self.case, self.qa, self.analyst = system.python(SET_UP % batches).split()
        with requests.Session() as session:
            session.get(f"{system.url}/healthz", timeout=MOST_SECONDS)
            self.web = next(filter(self._has_a_client, psutil.Process(system.process.pid).children(True)))
        self.web.rlimit(psutil.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))

    def _has_a_client(self, process: psutil.Process) -> bool:
        return any(each.raddr and each.laddr.port == self.system.port for each in process.net_connections())

    def call(self, path: str, token: str = "", **body: Any) -> requests.Response:
        headers = {"Authorization": f"Bearer {token or self.analyst}"}
        if isinstance(body.get("data"), bytes):
            headers["Content-Type"] = "application/json"
        method, url = "POST" if body else "GET", f"{self.system.url}/api/v1/{path}"
        return requests.request(method, url, headers=headers, timeout=MOST_SECONDS, **body)

    def add_stream(self, code: str, names: list[str]) -> None:
        stream = {"code": code, "name": code, "variables": [{"name": name} for name in names]}
        self.call("streams/", json=stream).raise_for_status()

    def measure(self, work: str, path: str, token: str = "", **body: Any) -> None:
        Path(f"/proc/{self.web.pid}/clear_refs").write_text("5")  # Resets the peak.
        answer = self.call(path, token, **body)
        status = dict(
            line.split(":", 1) for line in Path(f"/proc/{self.web.pid}/status").read_text().splitlines()
        )
        peak, after = (int(status[key].split()[0]) >> 10 for key in ("VmHWM", "VmRSS"))
        print_row(work, answer.status_code, f"{answer.elapsed.total_seconds():.1f}", peak, after)


def heavy_calls(site: Site, share: float) -> None:
    print_heading("Heavy calls", "Call", "Status", "Seconds", "Peak MB", "MB after")
    site.measure(
        f"{120 * share:.0f} MB of empty objects",
        "nonconformances/",
        data=b'{"x":[%s{}]}' % (b"{}," * int(42_000_000 * share)),
    )
    names, count = [f"v{n}" for n in range(1000)], int(25_000 * share)
    site.add_stream("WIDE", names)
    body = json.dumps({"variables": names, "times": moments(count), "values": []}).encode()
    values = b",".join([b"[%s]" % b",".join([b"1.25"] * 1000)] * count)
    site.measure(f"Deliver {count:,} × 1,000", "streams/WIDE/observations/", data=body[:-2] + values + b"]}")
    site.measure("Read the latest 5,000", "streams/WIDE/observations/?limit=5000")
    wrong = [{f"k{n}": 0 for n in range(28)}] * 10_000
    site.measure("10,000 results, every field unknown", "results/", json={"results": wrong})
    site.measure("The lot's report", f"nonconformances/{site.case}/report/", site.qa)
    site.measure("The lot's package", "batches/P:LOT/package/", site.qa)


def mixed_load(site: Site, share: float) -> None:
    site.add_stream("PRESS", ["force"])
    rows = "".join(f"PRESS,{time},1.5\n" for time in moments(int(1_000_000 * share)))
    result = {"product": "P", "batch": "OTHER-LOT", "characteristic": "assay", "value": "99.5"}

    def now() -> str:
        return datetime.now(UTC).isoformat()

    calls: dict[str, Callable[[int], requests.Response]] = {
        "Send to the same stream": lambda n: site.call(
            "streams/PRESS/observations/", json={"variables": ["force"], "times": [now()], "values": [[1]]}
        ),
        "Read a list": lambda n: site.call("products/"),
        "Add a lot to a batch, or take it away": lambda n: site.call(
            "batches/P:EDITED/edit/", site.qa, json={"lots": ["P:OTHER-LOT"] * (n % 2), "reason": "Load"}
        ),
        "Send a result for that lot": lambda n: site.call(
            "results/", json={"results": [result | {"external_id": str(n), "measured_at": now()}]}
        ),
    }
    with ExitStack() as stalled, ThreadPoolExecutor(len(calls)) as clients:
        for _ in range(50):
            stalled.enter_context(socket.create_connection(("127.0.0.1", site.system.port))).send(b"GET / HT")
        upload = {"kind": "observations", "history_from": "Historian", "then": "import"}
        answer = site.call(
            "imports/", data=upload, files={"file": ("press.csv", f"stream,time,force\n{rows}")}
        )
        answer.raise_for_status()
        address, end = f"imports/{answer.json()['number']}/", time.monotonic() + MOST_SECONDS

        def repeat(call: Callable[[int], requests.Response]) -> list[requests.Response]:
            answers: list[requests.Response] = []
            while time.monotonic() < end and (
                len(answers) < 40 or site.call(address).json()["status"] in ("waiting", "running")
            ):
                answers.append(call(len(answers)))
                time.sleep(0.2)
            return answers

        answered = list(clients.map(repeat, calls.values()))
    title = f"Beside 50 stalled clients and an import, which ended as {site.call(address).json()['status']}"
    print_heading(title, "Call", "Calls", "Statuses", "Longest wait, s")
    for work, answers in zip(calls, answered, strict=True):
        longest = max(each.elapsed for each in answers).total_seconds()
        print_row(work, len(answers), sorted({each.status_code for each in answers}), f"{longest:.1f}")


def main(share: float = 1) -> None:
    with RunningSystem(env={"QMS_WEB_PROCESSES": "1"}) as system:
        site = Site(system, int(500 * share))
        heavy_calls(site, share)
        mixed_load(site, share)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
