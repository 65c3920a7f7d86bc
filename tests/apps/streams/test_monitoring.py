from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from apps.products.conditions import review
from apps.streams.models import Alarm, Point, Stream, Watch
from apps.streams.services import watching
from apps.streams.services.monitors import change_monitor
from apps.streams.services.silence import report_silence
from apps.streams.services.streams import add_variables, change_stream, change_variable
from frame.health import checks as health
from frame.model_versions.services.fitting import fit_now
from frame.records.models import Event, Notice
from harness.fixtures.process import INTERVAL, NAMES, START, Press, approved


def findings():
    return [alarm.finding for alarm in Alarm.objects.order_by("started_at", "kind")]


def test_one_excursion_is_one_alarm_that_names_the_variable_and_the_change_point(
    press, people, api_as, django_capture_on_commit_callbacks
):
    press.run(600)
    press.watch("rtc_lr")
    press.run(50)
    changed_at, lims = START + 650 * INTERVAL, api_as(people.lims)
    for _ in range(6):
        times = [time.isoformat() for time in press.times(10)]
        with django_capture_on_commit_callbacks(execute=True):
            body = {"variables": NAMES, "times": times, "values": press.values(10, weight=-3).tolist()}
            lims.post("/api/v1/streams/PRESS-1/observations/", body)
    (told,) = lims.get("/api/v1/alarms/?stream=PRESS-1").json()["results"]
    assert (told["kind"], told["variables"], told["ended_at"]) == (
        "excursion",
        [{"name": "weight", "direction": "down"}],
        None,
    )
    alarm = Alarm.objects.get()
    assert abs(alarm.changed_at - changed_at) <= 2 * INTERVAL
    assert changed_at <= alarm.started_at <= changed_at + 10 * INTERVAL
    assert Event.objects.get(kind="alarm.raised").data["id"] == alarm.pk
    assert {notice.recipient for notice in Notice.of(alarm)} == {people.analyst, people.qa}
    press.run(150)
    press.run(30, force=4)
    assert findings() == ["Excursion: weight down", "Excursion: force up"]
    assert Alarm.objects.order_by("pk")[0].ended_at


def test_any_split_with_crashes_in_between_gives_the_same_points_and_alarms_once(people, monkeypatch):
    def outcome(code, cuts):
        press = Press(people, code)
        press.run(900)
        version = press.watch(
            "rtc_lr",
            averaging_seconds=30,
            running_variable=press.variable("speed"),
            running_above=50,
            settling_seconds=20,
        )
        values = np.vstack(
            [press.values(90), press.values(90, force=3), press.values(400), press.values(60, fill=-4)]
        )
        values[40:50, 0], values[::7, 2] = 0, np.nan
        for part in np.split(values, cuts):
            press.send(
                [[None if np.isnan(cell) else cell for cell in row] for row in part.tolist()], judged=False
            )
            if cuts:
                with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
                    patch.setattr(Watch, "save", die)  # After its points and alarms are written.
                    watching.take_turn(version.watch.pk)
            watching.catch_up(Watch.objects.all())
        alarms = press.stream.alarms.order_by("started_at").values_list(
            "started_at", "changed_at", "last_at", "ended_at", "points", "variables"
        )
        return list(alarms), list(
            Point.objects.filter(owner_id=version.watch.pk)
            .order_by("number")
            .values_list("readings", flat=True)
        )

    def die(*args, **kwargs):
        raise KeyboardInterrupt

    (alarms, points), (split_alarms, split_points) = (
        outcome("A", []),
        outcome("B", [1, 2, 44, 95, 96, 130, 301, 590]),
    )
    assert [each[-1][0]["name"] for each in alarms] == ["force", "fill"]
    assert split_alarms == alarms
    np.testing.assert_array_equal(split_points, points)
    assert Event.objects.filter(kind="alarm.raised").count() == 4


def test_what_came_before_the_approval_and_history_are_charted_and_raise_nothing(press):
    press.run(300)
    press.run(20, force=20)
    press.run(40)
    press.watch(good_until=START + 299 * INTERVAL)
    press.send(press.values(20, fill=20), is_history=True)
    assert (Point.objects.count(), findings()) == (380, [])


def test_late_values_change_no_point_but_are_held_against_the_limits(press, people):
    press.run(300)
    press.watch()
    change_variable(people.analyst, press.variable("force"), upper=30, reason="Tooling")
    assert press.send(press.values(1, force=50), times=[START + 100.5 * INTERVAL]).late == 1
    assert (Point.objects.count(), findings()) == (300, ["Outside limits: force up"])


def test_limits_need_no_monitor_and_apply_only_in_steady_running(press, people):
    change_stream(
        people.analyst,
        press.stream,
        running_variable=press.variable("speed"),
        settling_seconds=20,
        reason="Set-up",
    )
    change_variable(people.analyst, press.variable("force"), lower=10, upper=30, reason="Set-up")
    press.send([[0, 0], [100, 5], [100, 9], [100, 10], [100, 30], [100, None]], variables=["speed", "force"])
    assert findings() == []
    press.send([[100, 9.9], [100, 20], [100, 9]], variables=["speed", "force"])
    add_variables(people.analyst, press.stream, variables=[{"name": "new", "upper": 1}])
    press.send([[100, 2]], variables=["speed", "new"])
    assert (findings(), Alarm.objects.get().points) == (["Outside limits: force down, new up"], 3)


def test_a_batch_that_came_late_needs_a_justification(press, plant):
    press.run(300)
    press.watch()
    batch = plant.batch(plant.product())
    press.send(press.values(1), times=[START], batch=batch)
    (blocker,) = dict(review(batch))["No alarm that QA has not cleared"]
    assert blocker.can_be_justified and "1 of its 1 observations came late" in blocker.text


def test_a_missing_variable_does_not_blind_the_chart_and_is_reported_in_the_end(press):
    press.run(300)
    press.watch()
    press.send(press.values(40, force=10)[:, :3], variables=NAMES[:3])
    assert findings() == ["Excursion: force up", "Stuck sensor: fill"]


def test_a_sensor_that_sticks_at_a_normal_value_is_reported_and_a_set_point_is_not(press):
    def values(count):
        return press.values(count) * [0, 1, 1, 1]

    press.send(values(300))
    press.watch()
    stuck = values(100)
    stuck[10:, 2] = 500.25
    press.send(stuck)
    assert findings() == ["Stuck sensor: weight"]
    assert Alarm.objects.get().changed_at == START + 310 * INTERVAL


def test_a_category_that_was_never_seen_alarms(press, people):
    add_variables(people.analyst, press.stream, variables=[{"name": "tool", "kind": "category"}])

    def send(count, tools):
        rows = [[*row, str(press.chance.choice(tools))] for row in press.values(count).tolist()]
        press.send(rows, variables=[*NAMES, "tool"])

    send(300, ["A", "B"])
    press.watch("rtc_lr")
    send(50, ["A", "B"])
    assert findings() == []
    send(3, ["C"])
    assert Alarm.objects.get().variables[0] == {"name": "tool", "direction": None}


def test_a_centred_monitor_accepts_a_new_set_point_and_sees_a_change_within_the_batch(press, plant):
    product = plant.product()
    for number in range(4):
        press.run(150, plant.batch(product, f"B{number}"), force=10 * number)
    batch = plant.batch(product, "B9")
    press.run(100, batch, force=-15)
    press.watch(centring_minutes=5, good_until=START + 599 * INTERVAL)
    press.run(50, batch, force=-15)
    assert findings() == []
    press.run(5, batch, force=-5)
    assert (findings(), list(Alarm.objects.get().batches.all())) == (["Excursion: force up"], [batch])


def test_an_edit_changes_nothing_in_use_and_a_successor_skips_nothing(press, people):
    press.run(300)
    monitor = press.watch().subject
    change_monitor(
        people.analyst,
        monitor,
        variables=list(press.stream.variables.all()[:2]),
        good_until=START + 299 * INTERVAL,
        reason="Fewer",
    )
    press.run(5, fill=20)
    successor = fit_now(people.analyst, monitor, plugin="hotelling_t2")
    press.send(press.values(5, force=20), judged=False)
    approved(people, successor)
    first, second = Alarm.objects.order_by("pk")
    assert (first.finding, bool(first.ended_at)) == ("Excursion: fill up", True)
    assert (second.finding, second.version) == ("Excursion: force up", successor)


def test_a_silence_is_one_alarm_and_affects_a_batch_that_goes_on_after_it(press, plant, people):
    def fall_silent(minutes):
        Stream.objects.update(heard_at=timezone.now() - timedelta(minutes=minutes))
        report_silence()

    change_stream(
        people.analyst,
        press.stream,
        running_variable=press.variable("speed"),
        running_above=50,
        reason="Set-up",
    )
    batch = plant.batch(plant.product())
    press.run(3, batch, speed=-100)
    fall_silent(61)
    press.run(3, batch)
    fall_silent(59)
    assert findings() == []
    fall_silent(61)
    fall_silent(200)
    assert (findings(), Alarm.objects.get().ended_at) == (["Silent stream"], None)
    press.run(3, batch)
    assert (Alarm.objects.get().ended_at, list(batch.alarms.all())) == (
        START + 6 * INTERVAL,
        [Alarm.objects.get()],
    )


def test_a_failing_plugin_says_so_once_skips_nothing_and_shows_in_the_health(press, people, monkeypatch):
    press.run(300)
    version = press.watch()
    work = next(work for work in health.WaitingWork.all() if work.key == "monitoring")
    with monkeypatch.context() as patch:
        patch.setattr("analytics.multivariate.plugin.HotellingMonitor.monitor", lambda *args: 1 / 0)
        press.run(5, force=20)
        press.run(5)
    assert "ZeroDivisionError" in Notice.of(version.subject).get(recipient=people.qa).text
    assert work.rows().get().since == press.stream.deliveries.get(last_number=305).received_at
    watching.catch_up(Watch.objects.all())
    assert (findings(), Watch.objects.get(version=version).error, work.rows().count()) == (
        ["Excursion: force up"],
        "",
        0,
    )
