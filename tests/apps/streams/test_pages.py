import re
from html import unescape

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.streams.models import Alarm, Delivery, Monitor, Stream
from apps.streams.services.alarms import clear_alarm, raise_nonconformance
from apps.streams.services.streams import add_variables
from frame.conformance import check_record_type
from frame.imports.models import Import
from frame.model_versions.services.versions import retire_version
from harness.fixtures.people import proof, take_step
from harness.fixtures.process import INTERVAL, START

MARKUP = "</script><b>x"


def test_variables_are_typed_one_a_line(people, pages_as):
    client, fields = pages_as(people.analyst), {"code": "P", "name": "Press"}
    refused = client.post("/admin/streams/stream/add/", fields | {"variables": "force; kN; low"})
    assert "Variable 1, lower" in refused.text and "force; kN; low" in refused.text
    client.post(
        "/admin/streams/stream/add/",
        fields | {"variables": "force; kN; 10; 30.5\r\n\r\ntool; category\r\nspeed"},
    )
    stream = Stream.objects.get()
    assert list(stream.variables.values_list("name", "kind", "unit", "lower", "upper")) == [
        ("force", "number", "kN", 10, 30.5),
        ("tool", "category", "", None, None),
        ("speed", "number", "", None, None),
    ]
    assert "too like “force”" in take_step(client, stream, "add-variables", variables="Force").text


def test_a_name_keeps_its_commas_and_limits_after_commas_are_queried(press, people, pages_as):
    client, stream = pages_as(people.analyst), press.stream
    assert "put semicolons" in take_step(client, stream, "add-variables", variables="depth, mm, 1, 3").text
    take_step(client, stream, "add-variables", variables="Force, main; kN; ; 5\nDepth, left\nZone, 2;; 1")
    names = ["Force, main", "Depth, left", "Zone, 2"]
    press.send([[6, 0, 0]], variables=names)
    assert Alarm.objects.get().finding == "Outside limits: Force, main up; Zone, 2 down"


def test_every_page_shows_its_record_and_a_variables_name_stays_text(press, plant, people, pages_as):
    batch, client = plant.batch(plant.product()), pages_as(people.qa)
    assert "No observations yet" in client.get(press.stream.get_absolute_url()).text
    press.run(300, batch)
    version = press.watch()
    add_variables(people.analyst, press.stream, variables=[{"name": MARKUP, "upper": 0}])
    press.send([[1]], variables=[MARKUP], batch=batch)
    press.run(3, batch, force=20)
    limit, excursion = Alarm.objects.order_by("pk")
    case, monitor = raise_nonconformance(people.analyst, excursion), version.subject
    expected = {
        **dict.fromkeys([press.stream, monitor, batch, case], "Excursion: force up"),
        **{excursion: "force up", limit: "Outside limits", press.variable("force"): "live-chart"},
        **{Delivery.objects.first(): "300", version: "Alarms in the good period"},
    }
    pages = {record.get_absolute_url(): words for record, words in expected.items()}
    pages |= {
        f"/admin/streams/{name}/": "PRESS-1"
        for name in ("stream", "monitor", "alarm", "variable", "delivery")
    }
    pages |= {
        monitor.url("edit"): "data-picks",
        excursion.url("clear"): "Batches affected",
        "/admin/streams/alarm/?q=force": "force up",
    }
    for url, words in pages.items():
        text = client.get(url).text
        assert words in text and MARKUP not in text, url
    assert "speed: 30, force: 30" in client.get(version.get_absolute_url()).text
    assert "304 observations" in client.get(batch.get_absolute_url()).text


def test_the_list_of_alarms_takes_no_more_queries_with_more_alarms(press, plant, people, pages_as, api_as):
    batch, counts = plant.batch(plant.product()), []
    press.run(300)
    press.watch()
    clients = [(pages_as(people.qa), "/admin/streams/alarm/"), (api_as(people.qa), "/api/v1/alarms/")]
    for _ in range(3):
        press.run(40)
        press.run(1, batch, force=20)
        with CaptureQueriesContext(connection) as queries:
            assert {client.get(url).status_code for client, url in clients} == {200}
        counts.append(len(queries))
    assert Alarm.objects.count() == 3 and counts[1] == counts[2]


def test_the_chart_gives_the_limit_the_alarms_and_the_contributions_at_a_point(press, people, pages_as):
    press.run(300)
    watch, client = press.watch().watch, pages_as(people.auditor)
    press.run(1, weight=-20)
    asked = {"stream": press.stream.pk, "watch": watch.pk, "variable": ["weight", "unknown"]}
    chart = client.get("/admin/streams/chart/", asked).json()
    control, trace = chart["plots"]
    assert control["highest"][-1] > control["upper"][-1] > max(control["highest"][:-1])
    assert (trace["title"], trace["lowest"][-1]) == ("weight (u)", pytest.approx(480, abs=5))
    (mark,) = chart["alarms"]
    assert mark["end"] == (START + 300 * INTERVAL).timestamp()
    point = client.get(
        "/admin/streams/point/", {"watch": watch.pk, "start": chart["start"], "end": chart["end"]}
    ).json()
    assert (point["at"], point["shares"][0]["variable"], point["shares"][0]["value"] < 0) == (
        mark["end"],
        "weight",
        True,
    )
    assert client.get("/admin/streams/chart/", asked | {"seen": chart["revision"]}).status_code == 204
    assert client.get("/admin/streams/chart/", asked | {"start": "inf", "end": 1}).status_code == 400


def test_a_file_imported_from_a_streams_page_goes_to_that_stream(press, people, pages_as):
    client = pages_as(people.analyst)
    link = re.search(r'href="([^"]+)">Import a file', client.get(press.stream.get_absolute_url()).text)[1]
    values = re.search(r'name="values" value="([^"]+)"', client.get(unescape(link)).text)[1]
    file = SimpleUploadedFile("press.csv", b"time,force\n2026-03-01T08:00:00Z,20\n")
    client.post(Import.list_url("add"), {"kind": "observations", "file": file, "values": unescape(values)})
    assert Import.objects.get().values["stream"] == "PRESS-1"


def test_a_refused_set_up_draws_its_chart_once(press, people, pages_as):
    press.run(5)
    refused = take_step(pages_as(people.analyst), press.stream, "add-monitor", name="")
    assert refused.text.count('class="live-chart"') == 1


def test_queues_buttons_and_services_agree(press, plant, people):
    press.run(300)
    version = press.watch()
    for _ in range(3):
        press.run(40)
        press.run(1, force=20)
    _open, answered, cleared = Alarm.objects.order_by("pk")
    raise_nonconformance(people.analyst, answered)
    clear_alarm(people.qa, cleared, reason="No effect", proof=proof(people.qa))
    retire_version(people.qa, version, reason="Suspect", proof=proof(people.qa))
    for model in (Alarm, Monitor, Stream):
        check_record_type(model, [people.qa, people.analyst, people.auditor, people.reporter])
