"""A stream's page and its chart at ten million observations, one of which is a spike."""

import json

from benchmarks.tables import print_heading, print_row
from harness.running_system import RunningSystem

COUNT, VARIABLES, STEP, SPIKE = 10_000_000, 10, 200_000, 7_654_321
MEASURE = f"""
import json, statistics, time
import numpy as np
from django.db import connection
from django.test import Client
from frame.records.acting import acting
from apps.streams.models import Watch
from apps.streams.services.deliveries import store
from apps.streams.services.streams import create_stream
from apps.streams.storage.rows import Rows
from harness.fixtures.people import People

analyst, chance, first = People().analyst, np.random.default_rng(0), 1_700_000_000
stream = create_stream(analyst, code="BIG", name="Big", variables=[{{"name": f"v{{n}}"}} for n in range({VARIABLES})])
Watch.objects.update(is_active=False)
for start in range(0, {COUNT}, {STEP}):
    numbers, values = np.arange(start, start + {STEP}), chance.normal(size=({STEP}, {VARIABLES}))
    values[numbers == {SPIKE}, 1] = 99
    with acting(analyst):
        store(analyst, stream, Rows.of((first + numbers) * 10**6, values))
client = Client(headers={{"host": "127.0.0.1"}})
client.force_login(analyst, "django.contrib.auth.backends.ModelBackend")
chart = f"/admin/streams/chart/?stream={{stream.pk}}&variable=v0&variable=v1&variable=v2"
unchecked = {{"The stream's page": stream.get_absolute_url(), "Chart: the latest": chart}}
addresses = unchecked | {{"Chart: everything": chart + "&length=0"}}
for count in (1_000_000, 100_000, 75_000, 10_000):
    start = first + {SPIKE} - count // 3
    addresses[f"Chart: {{count:,}} observations"] = f"{{chart}}&start={{start}}&end={{start + count}}"
timed = {{}}
for name, address in addresses.items():
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        answer = client.get(address)
        seconds.append(time.perf_counter() - start)
    assert answer.status_code == 200
    assert name in unchecked or 99 in answer.json()["plots"][1]["highest"], "The spike is lost."
    timed[name] = statistics.median(seconds)
print(json.dumps(timed))
"""


def main() -> None:
    with RunningSystem() as system:
        timed = json.loads(system.python(MEASURE))
    title = f"{COUNT:,} observations of {VARIABLES} variables, three drawn"
    print_heading(title, "What", "Server time, median of 5")
    for name, seconds in timed.items():
        print_row(name, f"{seconds * 1000:.0f} ms")


if __name__ == "__main__":
    main()
