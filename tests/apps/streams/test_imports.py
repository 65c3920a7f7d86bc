import pytest
from django.core.files.base import ContentFile
from django.db import connection

from apps.products.models import Batch
from apps.streams.imports.kind import Loader
from apps.streams.models import Alarm, Observation, Stream, Watch
from apps.streams.services.deliveries import deliver
from apps.streams.services.monitors import add_monitor
from apps.streams.services.streams import add_variables, change_variable
from apps.streams.services.watching import catch_up
from frame.imports.services.preparing import upload_file
from frame.imports.services.running import import_now
from frame.model_versions.services.fitting import fit_now
from harness.fixtures.threads import at_once


def imported(people, text, history="", columns=None, **values):
    file = ContentFile(text if isinstance(text, bytes) else text.encode(), "press.csv")
    values = {"stream": "PRESS-1"} | values
    upload = upload_file(
        people.analyst,
        kind="observations",
        file=file,
        history_from=history,
        columns=columns or {},
        values=values,
    )
    return import_now(people.analyst, upload)


def stored(people, api_as):
    return api_as(people.analyst).get("/api/v1/streams/PRESS-1/observations/").json()


def test_a_file_with_the_newest_row_first_is_stored_in_the_order_of_time(press, people, api_as, monkeypatch):
    monkeypatch.setattr("apps.streams.imports.kind.STEP_READINGS", 20)
    add_variables(people.analyst, press.stream, variables=[{"name": "tool", "kind": "category"}])
    text = "Timestamp;FORCE;Tool\n" + "".join(
        f"13.03.2026 08:00:0{second};{second},5;00{second}\n" for second in range(5, 0, -1)
    )
    assert imported(people, text + "13.03.2026 08:00:00;#N/A;\n").worded_counts == {"observations added": 6}
    assert [(row[1], row[4]) for row in stored(people, api_as)["values"]][:3] == [
        (None, None),
        (1.5, "001"),
        (2.5, "002"),
    ]
    assert not Observation.objects.filter(is_late=True).exists()
    assert imported(people, text).worded_counts == {"observations added": 0, "observations already there": 5}


@pytest.mark.parametrize(
    ("text", "values", "problem"),
    [
        ("time,force\n2026-03-01 08:00,high\n", {}, (2, "force", "not a plain number")),
        ("time,froce\n2026-03-01 08:00,1\n", {}, (None, "froce", "no such variable")),
        ("time,force\n2062-03-01 08:00,1\n", {}, (2, "time", "sender's clock")),
        ("time,batch,force\n2026-03-01 08:00,B9,1\n", {}, (2, "batch", "no batch “B9”")),
        ("time,force\n2026-03-01 08:00,1\n", {"stream": "PRESS-2"}, (None, "stream", "no stream “PRESS-2”")),
        (
            "stream,time,force\nPRESS-1,2026-03-01,1\nB,2026-03-02,1\n",
            {"stream": ""},
            (3, "stream", "one stream"),
        ),
    ],
)
def test_a_fault_is_named_with_its_place_and_nothing_is_imported(press, people, text, values, problem):
    (found,) = imported(people, text, **values).problems
    assert (found["row"], found["column"]) == problem[:2] and problem[2] in found["cause"]
    assert not Observation.objects.exists()


def test_an_import_can_add_the_stream_its_variables_and_the_batches(people, plant, api_as):
    plant.product()
    text = "time,batch,force,shift\n2026-03-01 08:00,007,1.5,early\n2026-03-01 09:00,008,2,late\n"
    imported(
        people, text, add_variables="true", categories="shift", register_batches="true", product="para-500"
    )
    assert stored(people, api_as)["values"] == [[1.5, "early"], [2, "late"]]
    assert [(span.batch.number, span.count) for span in Stream.objects.get().spans.order_by("first_at")] == [
        ("007", 1),
        ("008", 1),
    ]


def test_history_raises_no_alarm_and_a_live_file_does(press, people, plant):
    plant.product()
    change_variable(people.analyst, press.variable("force"), upper=30, reason="Set-up")
    imported(people, "time,batch,force\n2025-03-01 08:00,OLD,99\n", "Historian", product="PARA-500")
    catch_up(Watch.objects.all())
    assert (Alarm.objects.count(), Batch.objects.get().source_system) == (0, "Historian")
    imported(people, "time,force\n2026-03-01 08:00,99\n")
    catch_up(Watch.objects.all())
    assert Alarm.objects.get().finding == "Outside limits: force up"


def test_a_real_press_is_quiet_for_the_rest_of_its_campaign(people, plant, reference_data):
    plant.product("25")
    first_campaign = b"".join(
        (reference_data / "tablets/press-25.csv").read_bytes().splitlines(True)[:16_700]
    )
    imported(people, first_campaign, "Historian", {"code": ["product"], "campaign": []}, add_variables="true")
    stream = Stream.objects.get()
    monitor = add_monitor(
        people.analyst,
        stream,
        name="Press",
        good_until=stream.spans.get(batch__number="9").last_at,
        running_variable=stream.variables.get(name="tbl_speed"),
        settling_seconds=120,
        averaging_seconds=60,
        centring_minutes=10,
        false_alarm_every=7,
    )
    version = fit_now(people.analyst, monitor, plugin="rtc_lr")
    figures = {figure["name"]: figure["value"] for figure in version.report["figures"]}
    assert figures["Later points in alarm"] < 2
    assert not {"produced", "waste"} & {*version.settings["variables"]}


@pytest.mark.parametrize("layout", ["time,flow ({})\n", "time,flow\nyyyy-mm-dd,{}\n"])
def test_a_unit_in_the_header_or_below_it_must_be_the_variables_own(press, people, layout):
    add_variables(people.analyst, press.stream, variables=[{"name": "flow", "unit": "L/min"}])
    rows = "2026-03-13,5\nAverage,5\n"
    assert "measured in “L/min”" in imported(people, layout.format("mL/min") + rows).problems[0]["cause"]
    assert imported(people, layout.format("L/min") + rows).worded_counts == {"observations added": 1}


def test_a_row_for_each_time_and_tag_becomes_a_row_for_each_time(people, api_as):
    text = (
        "Tag;Timestamp;Value;UoM;Quality\n"
        "0.5um;2026-03-01 08:00;61,5;;Good\n0.5um;2026-03-01 08:01;Scan Off;;Good\n05um;2026-03-01 08:01;7;;Good\n"
        "flow;2026-03-01 08:01;4;L/min;Good\nflow;2026-03-01 08:00;0;L/min;Bad\nmode;2026-03-01 08:00;Auto;;\n"
    )
    options = {"add_variables": "true", "categories": "mode"}
    assert (
        "another value"
        in imported(people, text + "flow;2026-03-01 08:01;5;L/min;Good\n", **options).problems[0]["cause"]
    )
    assert imported(people, text, **options).notes[-1] == "Read as no value: Bad, Scan Off."
    assert stored(people, api_as)["values"] == [[61.5, None, None, "Auto"], [None, 7, 4, None]]
    assert "measured in “L/min”" in imported(people, text.replace("L/min", "m3/h")).problems[0]["cause"]


def test_a_variable_may_still_be_called_value(people, api_as):
    imported(people, "time,value,status\n2026-03-01 08:00,1.5,2\n", add_variables="true")
    assert stored(people, api_as)["values"] == [[1.5, 2]]


@pytest.mark.parametrize("header", ["T °F", "Temp F", "Ch1 [degF] (S/N: 7)", "temp_degF", "T, K"])
def test_the_unit_of_a_mapped_column_is_checked_in_the_preview_too(press, people, header):
    add_variables(people.analyst, press.stream, variables=[{"name": "room", "unit": "°C"}])
    record = imported(people, f"time;{header}\n2026-03-01 08:00;68\n", columns={header: ["room"]})
    assert "measured in “°C”" in record.problems[0]["cause"] and record.preview["foreseen"] == record.problems


@pytest.mark.django_db(transaction=True)
def test_a_sender_does_not_wait_while_a_file_is_read_and_both_keep_their_categories(
    press, people, api_as, monkeypatch
):
    add_variables(people.analyst, press.stream, variables=[{"name": "tool", "kind": "category"}])
    take = Loader.take

    def send():
        with connection.cursor() as cursor:
            cursor.execute("SET lock_timeout = '1s'")
        add_variables(people.analyst, press.stream, variables=[{"name": "more"}])
        deliver(people.analyst, press.stream, variables=["tool"], times=["2026-03-14T08:00Z"], values=[["B"]])

    monkeypatch.setattr(Loader, "take", lambda *arguments: (take(*arguments), at_once(send)))
    assert imported(people, "Time,Tool\n2026-03-13 08:00,A\n2026-03-13 09:00,B\n").status == "imported"
    assert [row[4:] for row in stored(people, api_as)["values"]] == [["A", None], ["B", None], ["B", None]]
