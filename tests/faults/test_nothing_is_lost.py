"""Clients write while the compose topology's parts are killed in turn. FAULT_KILLS says how often."""

import json
import os
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from random import Random

import pytest

from harness.compose_system import ComposeSystem
from harness.running_system import is_healthy
from qms.runtime.processes import wait_until
from tests.faults.clients import Historian, Laboratory, Reporter
from tests.faults.site import GOOD_ROWS

pytestmark = pytest.mark.xdist_group("compose")

IS_LONG = "FAULT_KILLS" in os.environ
KILLS = int(os.environ.get("FAULT_KILLS", 4))
VICTIMS = ("worker", "web", "valkey", "postgres", "worker 2", "web 2", "valkey", "postgres")
STREAMS = ("PRESS-1", "PRESS-2")
WAITING = """
    SELECT 'suggestions' FROM capa_suggestion WHERE due_at IS NOT NULL
    UNION SELECT 'monitoring' FROM streams_watch JOIN streams_stream AS stream ON stream.id = stream_id
        WHERE position < stream.count
    UNION SELECT 'webhooks' FROM records_webhookdelivery WHERE status = 'pending'
    UNION SELECT 'sealing' FROM records_auditentry WHERE position IS NULL
"""


@pytest.fixture
def system(redis_installed):
    with ComposeSystem(env={"QMS_WEBHOOK_ALLOW": "127.0.0.1", "QMS_WORKER_PROCESSES": "1"}) as system:
        yield system


def rows(system, query, *parameters):
    with system.sql() as sql:
        return sorted(sql.execute(query, parameters or None).fetchall())


def test_nothing_acknowledged_is_lost_or_doubled_when_parts_are_killed(system, receiver):
    for setting in ("fsync", "synchronous_commit", "full_page_writes"):
        assert rows(system, f"SHOW {setting}") == [("on",)]
    code = f"from tests.faults.site import set_up; set_up{STREAMS, receiver.url, str(system.scratch)}"
    access = system.urls, json.loads(system.python(code).splitlines()[-1])
    laboratories = [Laboratory(name, *access) for name in Laboratory.VALUES]
    historians = [Historian(code, *access) for code in STREAMS]
    reporter = Reporter("Report", *access)
    clients = [*laboratories, *historians, reporter]

    write_while_parts_are_killed(system, clients)
    wait_for_the_workers(system)

    failures = check_results(system, laboratories)
    alarms = [alarm for historian in historians for alarm in check_observations(system, historian)]
    cases = check_nonconformances(system, reporter, {case for _batch, _test, case in failures})
    repeats = check_webhooks(receiver, failures, alarms, cases)
    verified = system.run("verify").stdout
    assert verified.startswith("Intact")
    assert [name for name, part in system.parts.items() if part.poll() is not None] == []
    figures = {
        "kills": KILLS,
        **sum((client.outcomes for client in clients), Counter()),
        "results": sum(len(laboratory.results) for laboratory in laboratories),
        "failures": len(failures),
        "observations": sum(len(historian.observations) for historian in historians),
        "alarms": len(alarms),
        "nonconformances": len(cases),
        "webhooks": len(receiver.received) - repeats,
        "webhooks sent twice": repeats,
    }
    print(figures, verified)


def write_while_parts_are_killed(system, clients):
    stop, chance = threading.Event(), Random(8)
    with ThreadPoolExecutor(len(clients)) as pool:
        running = [pool.submit(client.run, stop) for client in clients]

        def let_each_client_write():
            before = {client: client.rounds for client in clients}
            assert wait_until(
                lambda: any(run.done() for run in running) or all(c.rounds > before[c] for c in clients), 300
            )
            for run in running:
                assert not run.done(), run.result()

        try:
            for victim in islice(cycle(VICTIMS), KILLS):
                let_each_client_write()
                time.sleep(chance.uniform(0, 2))
                system.kill(victim)
                time.sleep(chance.uniform(0.5, 2))
                system.start_part(victim)
                if not victim.startswith("worker"):  # A worker starts up while the web server has its turn.
                    wait_for_every_part(system)
            let_each_client_write()
        finally:
            stop.set()
    for run in running:
        run.result()


def wait_for_every_part(system):
    assert wait_until(lambda: all(map(is_healthy, system.urls)), 300), system.output[-5000:]
    assert wait_until(system.every_worker_listens, 300), system.output[-5000:]


def wait_for_the_workers(system):
    def waiting():
        time.sleep(1)
        if not IS_LONG:  # Only the long form sits out the two minutes of a dead worker's lease.
            with system.sql() as sql:
                sql.execute(
                    "UPDATE capa_suggestion SET due_at = due_at - interval '4 s' WHERE due_at > now()"
                )
        return rows(system, WAITING)

    assert wait_until(lambda: not waiting(), 600), f"{waiting()}\n{system.output[-5000:]}"


def check_results(system, laboratories):
    """Return the batch, characteristic and nonconformance of each failure."""
    sent = [(key, *facts) for laboratory in laboratories for key, facts in laboratory.results.items()]
    assert rows(system, "SELECT external_id, id, value, verdict FROM inspections_result") == sorted(
        (key, answer["id"], value, "fail" if fails else "pass") for key, _batch, value, fails, answer in sent
    )
    failures = sorted(
        (batch, key.partition("-")[2], answer["nonconformance"])
        for key, batch, _value, fails, answer in sent
        if fails
    )
    investigated = """
        SELECT batch.number, test.code, nonconformance.number FROM inspections_labinvestigation
        JOIN inspections_inspectioncard AS card ON card.id = card_id
        JOIN products_batch AS batch ON batch.id = card.batch_id
        JOIN products_characteristic AS test ON test.id = characteristic_id
        JOIN capa_nonconformance AS nonconformance ON nonconformance.id = nonconformance_id
    """
    assert rows(system, investigated) == failures != []
    failed = sorted({(batch,) for batch, _test, _case in failures})
    assert len({(batch, case) for batch, _test, case in failures}) == len(failed)
    held = "SELECT number FROM products_hold JOIN products_batch AS batch ON batch.id = batch_id"
    assert rows(system, held) == failed
    assert rows(system, "SELECT number FROM products_batch") == sorted({(batch,) for _key, batch, *_ in sent})
    return failures


def check_observations(system, historian):
    """Return the ids of the stream's alarms."""
    [(stream,)] = rows(system, "SELECT id FROM streams_stream WHERE code = %s", historian.name)
    stored = "SELECT at, readings FROM streams_observation WHERE owner_id = %s AND number > %s"
    assert rows(system, stored, stream, GOOD_ROWS) == historian.observations
    charted = """
        SELECT at FROM streams_point JOIN streams_watch AS watch ON watch.id = owner_id
        WHERE stream_id = %s AND at >= %s
    """
    times = [(at,) for at, _values in historian.observations]
    assert rows(system, charted, stream, *times[0]) == times
    raised = "SELECT started_at, kind, variables -> 0 ->> 'name', id FROM streams_alarm WHERE stream_id = %s"
    alarms = rows(system, raised, stream)
    assert [alarm[:3] for alarm in alarms] == [
        (at, kind, "force") for at in historian.shifts for kind in ("excursion", "limit")
    ]
    return [alarm[3] for alarm in alarms]


def check_nonconformances(system, reporter, of_failures):
    """Return their numbers."""
    live = """
        SELECT number, title, (
            SELECT array_agg(status::text) FROM capa_suggestion WHERE nonconformance_id = stored.id
        ) FROM capa_nonconformance AS stored WHERE source_system = ''
    """
    cases = rows(system, live)
    assert [case[:2] for case in cases if case[0] not in of_failures] == sorted(reporter.reports)
    assert [case for case in cases if case[2] != ["done"]] == []
    return [case[0] for case in cases]


def check_webhooks(receiver, failures, alarms, cases):
    """An event may come again, but only under the same id. Return how many did."""
    events = {headers["webhook-id"]: json.loads(body) for headers, body in receiver.received}

    def told(kind):
        return [event["data"] for event in events.values() if event["type"] == kind]

    failed = [
        (each["batch"], each["characteristic"], each["nonconformance"]) for each in told("result.failed")
    ]
    assert sorted(failed) == failures
    assert sorted(each["id"] for each in told("alarm.raised")) == sorted(alarms)
    assert sorted(each["number"] for each in told("nonconformance.changed")) == cases
    return len(receiver.received) - len(events)
