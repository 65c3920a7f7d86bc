"""A running system with one web process under a cap on memory, and the records that `load` asks it for."""

import re
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import psutil
import requests

from benchmarks.tables import print_row
from harness.running_system import RunningSystem

CAP_MB, GOAL_MB, MOST_SECONDS = 2048, 500, 300
SET_UP = """
import json
from django.test import Client
from apps.capa.models import Nonconformance
from apps.complaints.recalls.services import draft
from apps.inspections.services.results import record_results
from apps.inspections.submissions import Submission
from harness.fixtures.cases import Cases
from harness.fixtures.people import People
from harness.fixtures.plant import Plant
from qms import sdk

plant, cases = Plant(people := People()), Cases(people)
product, found = plant.product("P"), {{}}
plant.batch(product, "OTHER-LOT"), plant.batch(product, "EDITED")

def made_from(lot, product, count):
    numbers = [f"{{lot.number}}-{{n}}" for n in range(count)]
    with sdk.acting(people.qa2):
        made = sdk.insert_all(sdk.Batch(product=product, number=n, code=f"{{product.code}}:{{n}}") for n in numbers)
        sdk.insert_all(sdk.Consumption(batch=batch, lot=lot) for batch in made)
    return made

for count in {lots}:
    made = made_from(lot := plant.batch(product, f"LOT{{count}}"), product, count)
    case = cases.assessed(batches=[lot, *made])
    found[f"lot {{count}}"], found[f"case {{count}}"] = lot.pk, case.number
found["case"], found["case id"] = case.number, case.pk
found["recall"] = draft(people.qa, is_mock=True, title="Lot", grounds="Impure.", origins=[lot]).pk

tests = [f"t{{n}}" for n in range({tests})]
batch = plant.batch(plant.product("WIDE", [dict(code=code, upper="10") for code in tests]), "B")
results = [Submission("WIDE", "B", code, "5" if n % 2 else "15") for n, code in enumerate(tests)]
record_results(people.analyst, results=results)
lot, many = plant.batch(batch.product, "LOT"), plant.product("MANY")
record_results(people.analyst, results=[Submission("WIDE", "LOT", code, "5") for code in tests])
made_from(lot, many, 8 * len(tests))
found["product"] = many.pk

names = ["description", "immediate_action", "assessment", "evidence", "other_batches", "justification"]
texts = dict.fromkeys(names, "Сколы " * 1666)
for start in range(0, {wordy}, 100):
    with sdk.acting(people.qa2):
        Nonconformance.objects.bulk_create(
            Nonconformance(number=f"LONG-{{n}}", title="Long", reported_by=people.qa2, **texts)
            for n in range(start, start + 100)
        )

(pages := Client()).force_login(people.qa, "django.contrib.auth.backends.ModelBackend")
found |= dict(qa=people.token(people.qa), analyst=people.token(people.analyst), texts=list(texts))
print(json.dumps(found | dict(session=pages.cookies["sessionid"].value)))
"""


def moments(count: int) -> list[str]:
    """Return a time for each second, from yesterday backwards."""
    end = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)
    return [(end - timedelta(seconds=ago)).isoformat() for ago in range(count)]


class Site:
    def __init__(self, system: RunningSystem, found: dict[str, Any]) -> None:
        self.system, self.found, self.too_large = system, found, list[str]()
        with requests.Session() as session:
            session.get(f"{system.url}/healthz", timeout=MOST_SECONDS)
            self.web = next(filter(self._has_a_client, system.processes()))
        self.web.rlimit(psutil.RLIMIT_DATA, (CAP_MB << 20, CAP_MB << 20))

    def _has_a_client(self, process: psutil.Process) -> bool:
        return any(each.raddr and each.laddr.port == self.system.port for each in process.net_connections())

    def call(self, path: str, by: str = "analyst", **body: Any) -> requests.Response:
        headers = {"Authorization": f"Bearer {self.found[by]}"}
        if isinstance(body.get("data"), bytes):
            headers["Content-Type"] = "application/json"
        method, url = "POST" if body else "GET", f"{self.system.url}/api/v1/{path}"
        return requests.request(method, url, headers=headers, timeout=MOST_SECONDS, **body)

    def page(self, path: str) -> requests.Response:
        """Open a page as QA. If it leads to a document that a worker makes, wait for that."""
        cookies, end = {"sessionid": self.found["session"]}, time.monotonic() + MOST_SECONDS
        answer = requests.get(f"{self.system.url}/admin/{path}", cookies=cookies, timeout=MOST_SECONDS)
        if not re.search(r"/preparation/\d+/$", answer.url):
            return answer
        while "<progress" in answer.text and time.monotonic() < end:
            time.sleep(0.5)
            answer = requests.get(answer.url, cookies=cookies, timeout=MOST_SECONDS)
        return requests.get(f"{answer.url}file/", cookies=cookies, timeout=MOST_SECONDS)

    def upload(self, kind: str, name: str, content: str | bytes, **fields: str) -> requests.Response:
        return self.call("imports/", data={"kind": kind, **fields}, files={"file": (name, content)})

    def add_stream(self, code: str, names: list[str]) -> None:
        stream = {"code": code, "name": code, "variables": [{"name": name} for name in names]}
        self.call("streams/", json=stream).raise_for_status()

    def measure(
        self, work: str, status: int, ask: Callable[..., requests.Response], *path: Any, **body: Any
    ) -> requests.Response:
        """Print the peak of the web process during one call, which must be answered with `status`."""
        Path(f"/proc/{self.web.pid}/clear_refs").write_text("5")  # Resets the peak.
        start, answer = time.monotonic(), ask(*path, **body)
        assert answer.status_code == status, (work, answer.status_code, answer.text[:1000])
        memory = dict(re.findall(r"(Vm\w+):\s+(\d+)", Path(f"/proc/{self.web.pid}/status").read_text()))
        peak, after = (int(memory[key]) >> 10 for key in ("VmHWM", "VmRSS"))
        print_row(work, status, f"{time.monotonic() - start:.1f}", peak, after)
        if peak > GOAL_MB:
            self.too_large.append(work)
        return answer
