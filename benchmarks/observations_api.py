"""Observations through HTTP, beside a stock serializer on a plain table and beside bare binary COPY."""

import json
import statistics
import time
from datetime import datetime
from typing import Any

from benchmarks.tables import print_heading, print_row
from harness.running_system import RunningSystem
from harness.stream_client import StreamClient

ROUNDS, ROWS, VARIABLES = 3, 5000, 50
COPY = "COPY stock_api_plainobservation (at, readings) FROM STDIN (FORMAT BINARY)"


def posted(client: StreamClient, path: str, body: Any) -> float:
    data, headers = json.dumps(body).encode(), {"Content-Type": "application/json"}
    start = time.perf_counter()
    response = client.session.post(client.system.url + path, data=data, headers=headers)
    seconds = time.perf_counter() - start
    assert response.status_code == 201, response.text
    return seconds


def copied(system: RunningSystem, body: dict[str, Any]) -> tuple[float, float]:
    """Time COPY from Python's own values, and from bytes that are already in Postgres's format."""
    rows = list(zip(map(datetime.fromisoformat, body["times"]), body["values"], strict=True))
    with system.sql() as sql, sql.cursor() as cursor:
        start = time.perf_counter()
        with cursor.copy(COPY) as copy:
            copy.set_types(["timestamptz", "float8[]"])
            for row in rows:
                copy.write_row(row)
        from_values = time.perf_counter() - start
        latest = f"SELECT at, readings FROM stock_api_plainobservation ORDER BY id DESC LIMIT {ROWS}"
        with cursor.copy(f"COPY ({latest}) TO STDOUT (FORMAT BINARY)") as copy:
            content = b"".join(map(bytes, copy))
        start = time.perf_counter()
        with cursor.copy(COPY) as copy:
            copy.write(content)
        return from_values, time.perf_counter() - start


def main() -> None:
    rounds = []
    with RunningSystem(env={"DJANGO_SETTINGS_MODULE": "benchmarks.stock_api.settings"}) as system:
        client = StreamClient(system)
        client.add_stream("BENCH", VARIABLES)
        for _round in range(ROUNDS + 1):  # The first warms up.
            body = client.body("BENCH", ROWS)
            rows = [
                {"at": at, "readings": values}
                for at, values in zip(body["times"], body["values"], strict=True)
            ]
            stock = [
                posted(client, f"/api/stock/observations/{variant}", rows) for variant in ("", "atomic/")
            ]
            rounds.append((posted(client, "/api/v1/streams/BENCH/observations/", body), *stock))
            client.wait_until_judged()
            rounds[-1] += copied(system, body)
        assert client.call("streams/BENCH/")["count"] == (ROUNDS + 1) * ROWS

    names = [
        "This API",
        "Stock serializer",
        "Stock serializer, in one transaction",
        "Bare binary COPY by psycopg, no HTTP",
        "The same from ready-made bytes",
    ]
    title = f"{ROWS:,} rows of {VARIABLES} variables, median of {ROUNDS}"
    print_heading(title, "Way in", "Rows a second", "This API is", "Range")
    ours, *_others = columns = list(zip(*rounds[1:], strict=True))
    for name, seconds in zip(names, columns, strict=True):
        ratios = [theirs / mine for theirs, mine in zip(seconds, ours, strict=True)]
        median = statistics.median(seconds)
        ratio, spread = median / statistics.median(ours), f"{min(ratios):.2f}–{max(ratios):.2f}×"
        print_row(name, f"{ROWS / median:,.0f}", f"{ratio:.2f}×", spread)


if __name__ == "__main__":
    main()
