"""One lot in 5,000 batches, with 100,000 shipments to 2,000 consignees: how long each part of its recall takes."""

import json
from collections.abc import Iterator

from benchmarks.file_import import run_import
from benchmarks.tables import print_heading, print_row
from harness.running_system import RunningSystem

BATCHES, SHIPMENTS, CONSIGNEES = 5_000, 100_000, 2_000
SET_UP = f"""
from harness.fixtures.people import People
from harness.fixtures.plant import Plant
from qms import sdk
people = People()
plant = Plant(people)
product, lot = plant.product("P1"), plant.batch(plant.product("API"), "L1")
with sdk.acting(people.qa2):
    batches = sdk.insert_all(
        sdk.Batch(product=product, number=f"B{{n}}", code=f"P1:B{{n}}", status="released") for n in range({BATCHES})
    )
    sdk.insert_all(sdk.Consumption(batch=batch, lot=lot) for batch in batches)
"""
TIMED = f"""
import json, time, psutil
from django.db import connection
from django.test import Client
from django.urls import reverse
from apps.complaints.models import Recall
from apps.complaints.recalls import services
from frame.documents import preparing
from harness.fixtures.people import People, take_step
from qms import sdk
people, pages, seconds = People(), Client(headers={{"Host": "localhost"}}), {{}}
pages.force_login(people.qa, "django.contrib.auth.backends.ModelBackend")

def clocks():
    postgres = psutil.Process(connection.connection.info.backend_pid).cpu_times()
    return time.perf_counter(), time.process_time() + postgres.user + postgres.system

def timed(name, call, status=200):
    start = clocks()
    answer = call()
    assert answer.status_code == status and (b"".join(answer) or status == 302), (name, answer.status_code)
    seconds[name] = [now - then for now, then in zip(clocks(), start)]

preparing.MOST_WORK_AT_ONCE = float("inf")  # So that a worker's part is timed too.
pages.get("/admin/")
lot = sdk.Batch.objects.get(number="L1")
told = dict(title="L1", grounds="Impure.", origins=[lot])
mock, real = (services.draft(people.qa, is_mock=each, **told) for each in (True, False))
timed("Who received it: the draft's page", lambda: pages.get(real.get_absolute_url()))
for name, key in (("Consignees, CSV", "consignees"), ("Shipments, CSV", "shipments"), ("Report, PDF", "report")):
    timed(name, lambda: pages.get(reverse(f"admin:recall_{{key}}", args=[real.pk])))
timed("Sign a mock recall", lambda: take_step(pages, mock, "start-mock"), 302)
timed("Sign the recall, which flags every batch", lambda: take_step(pages, real, "start"), 302)
timed("The started recall's page", lambda: pages.get(real.get_absolute_url()))
real.refresh_from_db()
counts = [real.figures[name] for name in ("batches", "shipments", "consignees")]
assert counts == [{BATCHES + 1}, {SHIPMENTS}, {CONSIGNEES}]
assert real.figures["quantities"][0]["outstanding"] == "{SHIPMENTS * 12}"
services.ask_to_withdraw(people.qa2, real, reason="The wrong lot.")
timed("Withdraw it, which lifts every flag", lambda: take_step(pages, real, "withdraw", reason="It was L2."), 302)
print(json.dumps(seconds))
"""


def shipments(size: int) -> Iterator[str]:
    yield "Delivery note,Batch,Customer,Date,Quantity,Unit"
    for row in range(size):
        yield f"D{row},B{row * BATCHES // size},C{row * 7 % CONSIGNEES},2025-03-14,12,packs"


def main() -> None:
    with RunningSystem("serve") as system:
        system.python(SET_UP)
        print_heading("A recall", "Part", "Seconds", "CPU seconds, with Postgres's")
        seconds, _cpu, _memory = run_import(system, "shipments", shipments, SHIPMENTS)
        print_row("Import the shipments", f"{seconds:.1f}", "")
        for name, times in json.loads(system.python(TIMED).splitlines()[-1]).items():
            print_row(name, *(f"{each:.1f}" for each in times))


if __name__ == "__main__":
    main()
