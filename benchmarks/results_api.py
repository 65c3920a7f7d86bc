"""Results through HTTP, with verdicts and audit trail, beside DRF on a plain table, with and without a history.

No baseline looks anything up, judges a value or refuses a repeat.
"""

import json
import random
import statistics
import time
from collections.abc import Iterator
from itertools import count
from typing import Any

import requests

from benchmarks.processor import Cost
from benchmarks.side_by_side import settled
from benchmarks.tables import print_heading, print_row
from harness.running_system import RunningSystem, cpu_seconds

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
BASELINES = {
    "Stock as it is": "",
    "Stock in one transaction": "atomic/",
    "With django-simple-history, in bulk": "history/",
}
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

    def _post(self, path: str, body: Any) -> tuple[Cost, Any]:
        data, processes = json.dumps(body), self.system.processes()
        cpu, start = cpu_seconds(processes), time.perf_counter()
        response = self.session.post(self.system.url + path, data=data)
        seconds = time.perf_counter() - start
        assert response.status_code == 201, response.text
        return Cost(cpu_seconds(self.system.processes()) - cpu, seconds), response.json()

    def stock(self, body: Row | list[Row], variant: str = "") -> Cost:
        return self._post(f"/api/stock/results/{variant}", body)[0]

    def ours(self, rows: list[Row]) -> Cost:
        cost, answer = self._post("/api/v1/results/", {"results": rows})
        for row, result in zip(rows, answer["results"], strict=True):
            assert (
                (row["value"] == "93.20") == (result["verdict"] == "fail") == bool(result["nonconformance"])
            )
        return cost


def main() -> None:
    chance, batches = random.Random(0), count()
    with RunningSystem(env={"DJANGO_SETTINGS_MODULE": "benchmarks.stock_api.settings"}) as system:
        client = Client(system)
        bulk = []
        for _ in range(1 + ROUNDS):  # The first warms up.
            rows = results(batches, BATCHES, chance)
            settled(system)  # Or what follows from the last request would count against the next.
            bulk.append((*(client.stock(rows, variant) for variant in BASELINES.values()), client.ours(rows)))
        settled(system)
        passing = [row | {"value": "99.50"} for row in results(batches, 2 * SINGLES, chance)]
        kinds = {
            "Each result of a card in turn": passing[:SINGLES],
            "The first result of its card": passing[-SINGLES * TESTS :: TESTS],
            "A failure, with its nonconformance and hold": [
                row | {"value": "93.20"} for row in results(batches, SINGLES // 4, chance)[::TESTS]
            ],
        }
        singles = {
            name: [(client.stock(row).wall, client.ours([row]).wall) for row in rows]
            for name, rows in kinds.items()
        }

    size = BATCHES * TESTS
    title = f"{size:,} results a request, median of {ROUNDS}"
    print_heading(title, "Baseline", "Its rows a second", "This API's", "Ratio", "Range", "CPU ratio")
    *baselines, own = zip(*bulk[1:], strict=True)
    for name, costs in zip(BASELINES, baselines, strict=True):
        stock, ours = (Cost(*map(statistics.median, zip(*each, strict=True))) for each in (costs, own))
        ratios = [theirs.wall / mine.wall for theirs, mine in zip(costs, own, strict=True)]
        rates = f"{size / stock.wall:,.0f}", f"{size / ours.wall:,.0f}"
        spread = f"{min(ratios):.1f}–{max(ratios):.1f}×"
        print_row(name, *rates, f"{stock.wall / ours.wall:.1f}×", spread, f"{stock.cpu / ours.cpu:.1f}×")
    print_heading("One result a request, median", "Result", "Stock", "This API", "Ratio")
    for name, pairs in singles.items():
        theirs, mine = map(statistics.median, zip(*pairs, strict=True))
        print_row(name, f"{theirs * 1000:.1f} ms", f"{mine * 1000:.1f} ms", f"{mine / theirs:.1f}×")


if __name__ == "__main__":
    main()
