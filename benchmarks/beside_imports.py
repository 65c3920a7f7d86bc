"""The part of `load` in which clients work on the very batches and stream that imports and withdrawals name."""

import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime

import requests

from benchmarks.loaded_site import Site, moments
from benchmarks.tables import print_heading, print_row

Call = Callable[[int], requests.Response]
TESTS = 5
SET_UP = """
from apps.products.models import Batch
from apps.products.services.batches import register_batches
from harness.fixtures.people import People
from harness.fixtures.plant import Plant

people = People()
product = Plant(people).product("BUSY", [dict(code=code, upper="10") for code in {tests}])
register_batches(people.lims, batches=[Batch(product=product, number=f"B{{n}}") for n in range({batches})])
"""
WITHDRAW = """
from frame.imports.models import Import
from frame.imports.services.withdrawing import withdraw_import
from harness.fixtures.people import People, proof

qa = People().qa
for record in Import.objects.filter(number__in={numbers}):
    withdraw_import(qa, record, reason="Wrong file", proof=proof(qa))
"""
WAITING_FOR_AN_IMPORT = """
    SELECT coalesce(max(extract(epoch FROM clock_timestamp() - query_start)), 0)::float FROM pg_stat_activity
    WHERE wait_event_type = 'Lock' AND application_name NOT LIKE 'qms import%'
        AND pg_blocking_pids(pid) && ARRAY(SELECT pid FROM pg_stat_activity WHERE application_name LIKE 'qms import%')
"""
PENDING = "SELECT FROM files_import WHERE status IN ('waiting', 'running', 'undoing')"


def live_calls(site: Site) -> dict[str, Call]:
    def now() -> str:
        return datetime.now(UTC).isoformat()

    def result() -> dict[str, str]:
        test = {"product": "BUSY", "batch": "B2", "characteristic": "live"}
        return test | {"value": "5", "external_id": now(), "measured_at": now()}

    report = {"title": "Torn foil", "description": "At the sealing station.", "batches": ["BUSY:B0"]}
    return {
        "Send to the same stream": lambda n: site.call(
            "streams/PRESS/observations/",
            json={"variables": ["force"], "times": [now()], "values": [[1]], "batch": "BUSY:B3"},
        ),
        "Open a page": lambda n: site.page("products/product/"),
        "Report a nonconformance on a batch": lambda n: site.call("nonconformances/", json=report),
        "Add a lot to a batch, or take it away": lambda n: site.call(
            "batches/BUSY:B1/edit/", "qa", json={"lots": ["BUSY:B2"] * (n % 2), "reason": "Load"}
        ),
        "Send a result for that lot": lambda n: site.call("results/", json={"results": [result()]}),
    }


def beside_imports(site: Site, share: float) -> float:
    """Return the longest time for which any call was seen waiting for a lock of an import or a withdrawal."""
    observations, batches, tests = (
        int(1_000_000 * share),
        int(10_000 * share),
        [f"t{n}" for n in range(TESTS)],
    )
    site.system.python(SET_UP.format(tests=[*tests, "live"], batches=batches))
    site.add_stream("PRESS", ["force"])
    history = "stream,time,force\n" + "".join(f"PRESS,{at},1.5\n" for at in moments(observations))
    results = f"product,batch,{','.join(tests)}\n" + "".join(
        f"BUSY,B{n}{',5' * TESTS}\n" for n in range(batches)
    )
    numbers: list[str] = []

    def start_imports() -> None:
        numbers.extend(
            site.upload(kind, "old.csv", text, history_from=source, then="import").json()["number"]
            for kind, text, source in (("observations", history, "Old system"), ("results", results, ""))
        )

    def start_withdrawals() -> None:
        site.system.python(WITHDRAW.format(numbers=numbers))

    waits, size = [], f"{observations:,} observations and {TESTS * batches:,} results"
    with ExitStack() as stalled:
        for _ in range(50):
            stalled.enter_context(socket.create_connection(("127.0.0.1", site.system.port))).send(b"GET / HT")
        for outcome, start in {"imported": start_imports, "withdrawn": start_withdrawals}.items():
            waits.append(
                _while_pending(site, start, f"Beside 50 stalled clients, while {size} are {outcome}")
            )
            for record in (site.call(f"imports/{number}/").json() for number in numbers):
                assert record["status"] == outcome, record["problems"]
    return max(waits)


def _while_pending(site: Site, start: Callable[[], None], title: str) -> float:
    calls, is_pending, longest_lock, began = live_calls(site), True, 0.0, time.monotonic()

    def repeat(call: Call) -> list[requests.Response]:
        answers: list[requests.Response] = []
        while is_pending or len(answers) < 40:
            answers.append(call(len(answers)))
            time.sleep(0.4)
        return answers

    with ThreadPoolExecutor(len(calls) + 1) as clients, site.system.sql() as sql:
        answered, starting = clients.map(repeat, calls.values()), clients.submit(start)
        try:
            while not starting.done() or sql.execute(PENDING).rowcount:
                longest_lock = max(longest_lock, *sql.execute(WAITING_FOR_AN_IMPORT).fetchone())
                time.sleep(0.05)
        finally:
            is_pending, seconds = False, time.monotonic() - began
    starting.result()
    print_heading(title, "Call", "Calls", "Statuses", "Longest answer, s")
    for work, answers in zip(calls, answered, strict=True):
        longest = max(each.elapsed for each in answers).total_seconds()
        print_row(work, len(answers), sorted({each.status_code for each in answers}), f"{longest:.2f}")
        assert all(each.ok for each in answers), (work, [each.text[:300] for each in answers if not each.ok])
    print(
        f"\nIt took {seconds:.0f} s. The longest wait for its locks, in 20 looks a second: {longest_lock:.2f} s."
    )
    return longest_lock
