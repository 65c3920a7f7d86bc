"""A long import and a stream's senders, each in a real transaction of its own."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection

from apps.streams.imports import storing
from apps.streams.models import Alarm, Observation, Stream, Watch
from apps.streams.services import watching
from apps.streams.services.deliveries import deliver
from apps.streams.services.streams import add_variables, change_variable
from apps.streams.storage.copying import as_micros
from apps.streams.storage.thinning import envelope
from apps.streams.verification import changed_observations
from harness.fixtures.threads import at_once

pytestmark = pytest.mark.django_db(transaction=True)
START = datetime(2026, 3, 1, tzinfo=UTC)
LIVE = 1_000_000


def at(second):
    return START + timedelta(seconds=second)


def file_of(count, more="", cells=""):
    return f"time,force{more}\n" + "".join(f"{at(n).isoformat()},{n % 7}{cells}\n" for n in range(count))


@pytest.fixture
def send(press, people):
    """Deliver, and fail rather than wait for any lock."""

    def send(seconds, value=10, name="force", patience="1ms", **more):
        with connection.cursor() as cursor:
            cursor.execute(f"SET lock_timeout = '{patience}'")
        times, stream = [at(second) for second in seconds], Stream.objects.get()
        return deliver(
            people.analyst, stream, variables=[name], times=times, values=[[value]] * len(times), **more
        )

    return send


@pytest.fixture
def during(monkeypatch):
    """Make a call after each step of 100 rows, with the step's number."""
    monkeypatch.setattr("apps.streams.imports.kind.STEP_READINGS", 1000)
    steps, add = [], storing._add

    def during(call):
        def add_and_call(*arguments):
            stored = add(*arguments)
            steps.append(len(steps))
            call(steps[-1])
            return stored

        monkeypatch.setattr(storing, "_add", add_and_call)
        return steps

    return during


def seconds_stored():
    """In the order of arrival. Those that monitors judge must be in the order of time, and none may be twice."""
    stream, rows = Stream.objects.get(), Observation.objects.order_by("number")
    seconds = [((row.at - START).total_seconds(), row.is_late) for row in rows]
    on_time = [second for second, is_late in seconds if not is_late]
    assert on_time == sorted(on_time) and stream.kept == len(seconds) and not list(changed_observations())
    assert (stream.first_at, stream.last_at) == (at(min(seconds)[0]), at(max(seconds)[0]))
    return [second for second, _is_late in seconds]


def test_senders_take_no_lock_of_a_long_import_and_their_alarm_does_not_wait(
    press, people, plant, load, send, during, withdraw
):
    batch = plant.batch(plant.product())
    change_variable(people.analyst, press.variable("force"), upper=30, reason="Set-up")
    at_once(lambda: send([LIVE], batch=batch))

    def live(step):
        at_once(lambda: send([LIVE + 1 + step], 99, batch=batch))
        assert at_once(Alarm.objects.count, Observation.objects.count) == [1, 2 + step]

    steps = during(live)
    text = file_of(300, ",batch,tool", f",{batch.code},A")
    record = load(
        "observations", text, "Historian", stream="PRESS-1", add_variables="true", categories="tool"
    )
    assert len(steps) == 3 and record.worded_counts["variables added"] == 1
    at_once(lambda: send([LIVE + 4]))
    assert seconds_stored() == [*range(LIVE, LIVE + 4), *range(300), LIVE + 4]
    stream = Stream.objects.get()
    assert (stream.spans.get().count, stream.spans.get().late) == (304, 300)
    chart = envelope(stream, [press.variable("force").position], as_micros(START), as_micros(at(LIVE * 2.5)))
    assert (chart.highest[0, 0], chart.highest.max()) == (6, 99) and not Watch.behind().exists()
    withdraw(record)
    assert seconds_stored() == [*range(LIVE, LIVE + 5)]


def test_a_watch_does_not_read_through_late_history(press, load, send, during, monkeypatch):
    at_once(lambda: send([LIVE]))
    during(lambda step: None)
    read, numbered = [], watching.numbered
    monkeypatch.setattr(watching, "numbered", lambda *asked: read.append(numbered(*asked)) or read[-1])
    load("observations", file_of(300), "Historian", stream="PRESS-1")
    assert not Watch.behind().exists() and list(map(len, read)) == [0]


def test_rows_that_a_sender_overtakes_are_stored_as_late(press, load, send, during):
    during(lambda step: step == 1 and at_once(lambda: send([250.5])))
    assert load("observations", file_of(300), stream="PRESS-1").worded_counts["observations added"] == 300
    assert seconds_stored() == [250.5, *range(300)]
    assert Observation.objects.filter(is_late=True).count() == 251


def test_a_category_and_a_variable_that_a_sender_adds_meanwhile_keep_their_meaning(
    press, people, load, send, during, api_as
):
    add_variables(people.analyst, press.stream, variables=[{"name": "tool", "kind": "category"}])
    at_once(lambda: send([LIVE]))

    def add():
        add_variables(people.analyst, Stream.objects.get(), variables=[{"name": "theirs"}])
        send([LIVE + 1], "B", "tool")

    during(lambda step: step == 1 and at_once(add))
    load("observations", file_of(300, ",tool,ours", ",A,5"), stream="PRESS-1", add_variables="true")
    answer = api_as(people.analyst).get("/api/v1/streams/PRESS-1/observations/?limit=400").json()
    assert answer["variables"][4:] == ["tool", "theirs", "ours"]
    assert [row[4:] for row in answer["values"]] == [["A", None, 5]] * 300 + [[None] * 3, ["B", None, None]]


@pytest.mark.parametrize("collides_by", ["observation", "number"])
def test_an_import_gives_way_to_a_sender_who_collides_with_it(
    press, load, send, during, monkeypatch, collides_by
):
    monkeypatch.setattr(storing, "HEAD_STARTS", (2048, 8192))
    at_once(lambda: send([LIVE]))
    seconds = [3] if collides_by == "observation" else range(LIVE + 1, LIVE + 2101)
    with ThreadPoolExecutor(1) as beside:
        sent = []

        def collide(step):
            if step == 0:
                sent.append(beside.submit(at_once, lambda: send(seconds, 3, patience="20s")))
                with connection.cursor() as cursor:
                    while not (
                        cursor.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount or sent[0].done()
                    ):
                        time.sleep(0.01)
            else:
                assert sent[0].result(10)[0].stored == len(seconds)

        during(collide)
        load("observations", file_of(300), "Historian", stream="PRESS-1")
    assert sorted(seconds_stored()) == sorted({LIVE, *seconds, *range(300)})


def test_a_long_import_that_fails_at_its_end_leaves_nothing(press, people, load, send, during):
    def live(step):
        at_once(lambda: send([LIVE + step]))
        assert step < 2

    during(live)
    with pytest.raises(AssertionError):
        load("observations", file_of(300), "Historian", stream="PRESS-1")
    assert seconds_stored() == [LIVE, LIVE + 1, LIVE + 2] and Stream.objects.get().count == 3
