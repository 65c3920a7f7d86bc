"""Results through HTTP, with verdicts and audit trail, beside a stock serializer on a plain table."""

import json
import random
import statistics
import time
from collections.abc import Iterator
from itertools import count
from typing import Any

import requests

from benchmarks.tables import print_heading, print_row
from harness.running_system import RunningSystem

ROUNDS, BATCHES, TESTS, FAILING, SINGLES = 5, 500, 10, 0.02, 200
SET_UP = f"""
from apps.products.models import Batch
from apps.products.services.batches import register_batches
from harness.fixtures.people import People
from harness.fixtures.plant import Plant

people = People()
limits = [{{"code": f"test_{{n}}", "unit": "%", "lower": "95.0", "upper": "105.0"}} for n in range({TESTS})]
product = Plant(people).product("BENCH", limits)
numbers = range({(ROUNDS + 2) * BATCHES + 3 * SINGLES})
register_batches(people.lims, batches=[Batch(product=product, number=f"B{{n}}") for n in numbers])
print(people.token(people.lims, ["results"]))
"""
Row = dict[str, str]


def results(batches: Iterator[int], how_many: int, chance: random.Random) -> list[Row]:
    """Return full cards of new batches, with exactly that share failing, anywhere among them."""
    rows = [
        {
            "external_id": f"{chance.getrandbits(64):016x}",
            "product": "BENCH",
            "batch": f"B{batch}",
            "characteristic": f"test_{test}",
            "value": f"{chance.uniform(96, 104):.2f}",
            "measured_at": f"2026-03-01T{batch % 24:02}:{test:02}:{batch % 60:02}Z",
        }
        for batch in (next(batches) for _ in range(how_many))
        for test in range(TESTS)
    ]
    for row in chance.sample(rows, round(FAILING * len(rows))):
        row["value"] = "93.20"
    return rows


class Client:
    def __init__(self, system: RunningSystem) -> None:
        self.system, self.session = system, requests.Session()
        self.session.headers["Authorization"] = f"Bearer {system.python(SET_UP)}"
        self.session.headers["Content-Type"] = "application/json"

    def _seconds(self, path: str, body: Any) -> tuple[float, Any]:
        data = json.dumps(body)
        start = time.perf_counter()
        response = self.session.post(self.system.url + path, data=data)
        seconds = time.perf_counter() - start
        assert response.status_code == 201, response.text
        return seconds, response.json()

    def stock(self, body: Row | list[Row], variant: str = "") -> float:
        return self._seconds(f"/api/stock/results/{variant}", body)[0]

    def ours(self, rows: list[Row]) -> float:
        seconds, answer = self._seconds("/api/v1/results/", {"results": rows})
        for row, result in zip(rows, answer["results"], strict=True):
            assert (
                (row["value"] == "93.20") == (result["verdict"] == "fail") == bool(result["nonconformance"])
            )
        return seconds

    def wait_until_idle(self) -> None:
        """Let the sealer finish with the last request, so that it slows neither side of the next."""
        with self.system.sql() as sql:
            while sql.execute("SELECT FROM records_auditentry WHERE position IS NULL LIMIT 1").rowcount:
                time.sleep(0.3)


def main() -> None:
    chance, batches = random.Random(0), count()
    with RunningSystem(env={"DJANGO_SETTINGS_MODULE": "benchmarks.stock_api.settings"}) as system:
        client = Client(system)
        bulk = []
        for _ in range(1 + ROUNDS):  # The first warms up.
            rows = results(batches, BATCHES, chance)
            client.wait_until_idle()
            bulk.append((client.stock(rows), client.stock(rows, "atomic/"), client.ours(rows)))
        client.wait_until_idle()
        passing = [row | {"value": "99.50"} for row in results(batches, 2 * SINGLES, chance)]
        kinds = {
            "Each result of a card in turn": passing[:SINGLES],
            "The first result of its card": passing[-SINGLES * TESTS :: TESTS],
            "A failure, with its nonconformance and hold": [
                row | {"value": "93.20"} for row in results(batches, SINGLES // 4, chance)[::TESTS]
            ],
        }
        singles = {
            name: [(client.stock(row), client.ours([row])) for row in rows] for name, rows in kinds.items()
        }

    size = BATCHES * TESTS
    title = f"{size:,} results a request, median of {ROUNDS}"
    print_heading(title, "Rows a second", "Stock", "This API", "Ratio", "Range")
    *baselines, own = zip(*bulk[1:], strict=True)
    for name, times in zip(("Stock as it is", "Stock in one transaction"), baselines, strict=True):
        stock, ours = statistics.median(times), statistics.median(own)
        ratios = [theirs / mine for theirs, mine in zip(times, own, strict=True)]
        spread = f"{min(ratios):.1f}–{max(ratios):.1f}×"
        print_row(name, f"{size / stock:,.0f}", f"{size / ours:,.0f}", f"{stock / ours:.1f}×", spread)
    print_heading("One result a request, median", "Result", "Stock", "This API", "Ratio")
    for name, pairs in singles.items():
        stock, ours = map(statistics.median, zip(*pairs, strict=True))
        print_row(name, f"{stock * 1000:.1f} ms", f"{ours * 1000:.1f} ms", f"{ours / stock:.1f}×")


if __name__ == "__main__":
    main()
