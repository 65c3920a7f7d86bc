import json
import tracemalloc
from datetime import timedelta

import numpy as np
import pytest
from django.db import DatabaseError, connection, transaction
from django.utils import timezone

from apps.streams.api import StreamViewSet
from apps.streams.models import Delivery, Observation
from apps.streams.names import SEND_OBSERVATIONS
from apps.streams.services.streams import add_variables
from frame.api.parsing import BodyLimit
from frame.records.models import AuditEntry, Scope
from harness.fixtures.process import NAMES, Press
from harness.fixtures.threads import at_once

URL = "/api/v1/streams/PRESS-1/observations/"
T1, T2, T3 = (f"2026-03-01T08:00:0{second}+00:00" for second in (1, 2, 3))


@pytest.fixture
def lims(press, people, api_as):
    return api_as(people.lims, [Scope.READ, SEND_OBSERVATIONS])


def send(client, times, values, variables=("force",), **more):
    return client.post(URL, {"variables": list(variables), "times": times, "values": values, **more})


def test_a_stream_is_created_by_the_api_in_the_form_in_which_it_reads(people, api_as):
    variables = [{"name": "force", "unit": "kN", "upper": 30}, {"name": "tool", "kind": "category"}]
    made = api_as(people.analyst).post("/api/v1/streams/", {"code": "P", "name": "P", "variables": variables})
    assert made.status_code == 201
    assert [(each["name"], each["unit"], each["kind"], each["upper"]) for each in made.data["variables"]] == [
        ("force", "kN", "number", 30),
        ("tool", "", "category", None),
    ]


def test_observations_come_back_as_sent_oldest_first_with_what_was_missing(lims, press, people):
    add_variables(people.analyst, press.stream, variables=[{"name": "tool", "kind": "category"}])
    sent = send(
        lims, [T2, T1, T3], [[0.1, "B", None], [2, "A", 1e-300], [-3.5, None, 7]], ["fill", "tool", "force"]
    )
    assert (sent.status_code, sent.data) == (201, {"stored": 3, "repeated": 0, "late": 0})
    assert lims.get(URL).json() == {
        "variables": [*NAMES, "tool"],
        "times": [T1, T2, T3],
        "values": [[None, 1e-300, None, 2, "A"], [None, None, None, 0.1, "B"], [None, 7, None, -3.5, None]],
    }
    assert lims.get(URL, {"limit": 2}).json()["times"] == [T2, T3]
    assert lims.get(URL, {"until": T2}).json()["times"] == [T1, T2]


@pytest.fixture
def in_pieces(monkeypatch):
    """Treat a body of a few rows as one that is too long to parse at once."""
    monkeypatch.setattr(StreamViewSet.send_observations, "limit", BodyLimit(values=14, table="values"))
    monkeypatch.setattr("apps.streams.submissions.READINGS_AT_ONCE", 4)
    monkeypatch.setattr("apps.streams.api.READINGS_AT_ONCE", 10)


def test_a_long_delivery_is_read_in_pieces_to_the_same_effect(lims, press, people, in_pieces):
    add_variables(people.analyst, press.stream, variables=[{"name": "tool", "kind": "category"}])
    values = [[3, 'a"],['], [1, "\\"], [2, None], [1, "\\"]]
    assert send(lims, [T3, T1, T2, T1], values, ["force", "tool"]).data["stored"] == 3
    assert [[row[1], row[4]] for row in lims.get(URL).json()["values"]] == [values[1], values[2], values[0]]
    refused = send(lims, [T1, T2, T3], [[1, 1], [2, 2], [3, "x"]], ["force", "fill"])
    assert [error["attr"] for error in refused.data["errors"]] == ["values.2.1"]


@pytest.mark.parametrize("values", [[[1] * 30], [[{}] * 30], [[[]] * 30], [1] * 30, [[]] * 30])
def test_a_long_body_that_is_no_table_is_refused(lims, in_pieces, values):
    assert send(lims, [T1], values).status_code == 413


def test_a_delivery_needs_little_more_memory_than_its_readings(press, people, api_as):
    names = [f"v{index}" for index in range(496)]
    add_variables(people.analyst, press.stream, variables=[{"name": name} for name in names])
    times = [(timezone.now() - timedelta(seconds=ago)).isoformat() for ago in range(2500)]
    body = json.dumps({"variables": names, "times": times, "values": [[1.5] * 496] * 2500}).encode()
    api = api_as(people.analyst)
    api.get(URL)
    tracemalloc.start()
    answer = api.post(URL, body, content_type="application/json")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert answer.data["stored"] == 2500
    assert peak < 2500 * 500 * 8 * 4  # As Python's floats, the values alone would take that much.


def test_a_replay_stores_nothing_twice_even_after_a_variable_was_added(lims, press, people):
    send(lims, [T1, T2], [[1, 0.0], [2, 5]], ["force", "fill"])
    add_variables(people.analyst, press.stream, variables=[{"name": "more"}])
    again = send(lims, [T1, T2, T3, T3], [[-0.0, 1.0], [5, 2], [6, 3], [6, 3]], ["fill", "force"])
    assert again.data == {"stored": 1, "repeated": 3, "late": 0}
    assert Observation.objects.count() == 3


def test_other_values_at_the_same_time_and_late_ones_are_kept(lims):
    send(lims, [T2], [[1, 2]], ["force", "fill"])
    assert send(lims, [T2, T1], [[2, 1], [9, 9]], ["force", "fill"]).data == {
        "stored": 2,
        "repeated": 0,
        "late": 1,
    }
    assert [row[1] for row in lims.get(URL).json()["values"]] == [9, 1, 2]


def test_an_observation_cannot_be_moved_to_another_batch_by_sending_it_again(lims, plant):
    product = plant.product()
    plant.batch(product, "B1"), plant.batch(product, "B2")
    assert send(lims, [T1], [[1]], batch="B1").status_code == 201
    assert send(lims, [T1], [[1]], batch="B1").data["repeated"] == 1
    assert send(lims, [T1], [[1]], batch="B2").status_code == 409
    send(lims, [T2], [[1]], batch="PARA-500:B2")
    assert lims.get(URL, {"batch": "B1"}).json()["times"] == [T1]


@pytest.mark.parametrize(
    ("change", "place", "words"),
    [
        ({"values": [[1], ["high"]]}, "values.1.0", "force: “high” is text"),
        ({"values": [[1], ["1.5"]]}, "values.1.0", "is text"),
        ({"values": [[True], [1]]}, "values.0.0", "Give a number"),
        ({"values": [[10**400], [1]]}, "values.0.0", "Give a number"),
        ({"values": [[1e200], [1]]}, "values.0.0", "Give a number"),
        ({"values": [[[1]], [1]]}, "values.0.0", "Give a number"),
        ({"values": [[1, 2], [1]]}, "values.0", "1 values"),
        ({"values": [1, [1]]}, "values.0", "Give a list"),
        ({"values": [[1]]}, "values", "1 rows of values for 2 times"),
        ({"values": None}, "values", "Give a list"),
        ({"variables": ["froce"]}, "variables.0", "no variable “froce”"),
        ({"variables": ["force", "Force"]}, "variables.1", "twice"),
        ({"variables": []}, "variables", "at least one"),
        ({"times": [T1, "yesterday"]}, "times.1", "Write the time"),
        ({"times": [T1, 1772352000]}, "times.1", "Write the time"),
        ({"times": [T1, "2099-01-01T00:00:00Z"]}, "times.1", "sender's clock"),
        ({"times": [T1, "0001-01-01T00:00:00+05:00"]}, "times.1", "sender's clock"),
        ({"times": [], "values": []}, "times", "Send 1 to"),
        ({"batch": "B9"}, "batch", "no batch “B9”"),
        ({"bacth": "B9"}, "bacth", "no such field"),
    ],
)
def test_bad_input_is_named_and_nothing_is_stored(lims, change, place, words):
    answer = lims.post(URL, {"variables": ["force"], "times": [T1, T2], "values": [[1], [2]]} | change)
    (error,) = answer.json()["errors"]
    assert (answer.status_code, error["attr"]) == (400, place)
    assert words in error["detail"]
    assert not Observation.objects.exists()


def test_a_dry_run_stores_nothing(lims):
    body = {"variables": ["force"], "times": [T1], "values": [[1]]}
    for answer in (lims.post(URL, body | {"dry_run": True}), lims.post(f"{URL}?dry_run=true", body)):
        assert (answer.status_code, answer.data["stored"]) == (200, 1)
    assert not Observation.objects.exists()


def test_the_senders_clock_may_be_some_hours_ahead(lims):
    assert send(lims, [(timezone.now() + timedelta(hours=3)).isoformat()], [[1]]).status_code == 201


def test_a_delivery_is_one_audit_entry_and_observations_cannot_be_changed(press, people):
    assert people.lims
    before = AuditEntry.objects.count()
    press.send(press.values(500), judged=False)
    assert AuditEntry.objects.count() == before + 1
    assert (Delivery.objects.get().sender, Delivery.objects.get().stored) == (people.lims, 500)
    for statement in ("UPDATE streams_observation SET batch_id = 1", "DELETE FROM streams_observation"):
        with pytest.raises(DatabaseError), transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(statement)


def test_the_same_delivery_several_times_at_once_is_stored_once(transactional_db, people, api_as):
    press = Press(people)
    times, values = [time.isoformat() for time in press.times(300)], press.values(300)
    clients = [api_as(people.lims) for _ in range(5)]
    answers = at_once(
        *(lambda client=client: send(client, times, values.tolist(), NAMES) for client in clients)
    )
    assert sorted(answer.data["stored"] for answer in answers) == [0, 0, 0, 0, 300]
    assert np.array_equal(Observation.objects.order_by("number").values_list("readings", flat=True), values)
