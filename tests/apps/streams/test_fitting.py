import numpy as np
import pytest

from apps.streams.models import Alarm
from apps.streams.services.streams import change_stream, change_variable
from frame.model_versions.services.fitting import fit_now
from frame.model_versions.subjects import plugins_for
from frame.records.refusals import Refused
from harness.fixtures.process import INTERVAL, NAMES, START


def fitted(press, plugin="hotelling_t2", **fields):
    return fit_now(press.people.analyst, press.monitor(**fields), plugin=plugin)


def table_of(version, title):
    return next(table["rows"] for table in version.report["tables"] if table["title"] == title)


@pytest.mark.parametrize(
    ("every", "unit", "points"), [(2, "days", 2 * 8640), (5, "batches", 1000), (370, "points", 370)]
)
def test_a_false_alarm_rate_is_turned_into_points_at_the_pace_of_the_good_period(
    press, plant, every, unit, points
):
    product = plant.product()
    for number in "AB":
        press.run(200, plant.batch(product, number))
    version = fitted(press, false_alarm_every=every, false_alarm_unit=unit)
    assert version.parameters["arl0"] == pytest.approx(points, rel=0.005)


def test_the_months_between_two_campaigns_are_not_counted_as_days(press):
    press.run(500)
    press.sent += 60 * 8640
    press.run(500)
    assert fitted(press, false_alarm_every=1, false_alarm_unit="days").parameters["arl0"] == pytest.approx(
        8640, rel=0.03
    )


def test_standstills_without_a_running_condition_are_pointed_out(press):
    values = press.values(400)
    values[50:80, 0] = values[200:240, 0] = 0
    press.send(values)
    assert any("rest at 0 for long stretches: speed." in each for each in fitted(press).report["warnings"])
    version = fitted(press, variables=[press.variable("speed")], leave_out=True)
    assert version.settings["variables"] == NAMES[1:]


def test_the_rate_is_not_asked_for_twice(press, people, pages_as):
    monitor = press.monitor()
    assert "parameter-arl0" not in pages_as(people.analyst).get(monitor.url("fit"), {"plugin": "rtc_lr"}).text
    with pytest.raises(Refused, match="arl0 follows from the set-up"):
        fit_now(people.analyst, monitor, plugin="rtc_lr", parameters={"arl0": 50})


def test_the_report_lists_the_alarms_that_it_would_have_raised_and_raises_none(press):
    press.run(400)
    press.run(10, weight=-15)
    version = fitted(press, good_until=START + 299 * INTERVAL)
    assert table_of(version, "Alarms that it would have raised") == [
        ["2026-03-01 01:06:40 UTC", "Excursion", "weight down", 10, ""]
    ]
    assert table_of(version, "Variables behind the later alarms") == [["weight", 10]]
    assert not Alarm.objects.exists()


def test_the_report_gives_the_capability_of_a_variable_with_limits(press, people):
    change_variable(people.analyst, press.variable("force"), lower=14, upper=23, reason="Set-up")
    press.send(values := press.values(300), is_history=True)
    mean, deviation = values[:, 1].mean(), values[:, 1].std(ddof=1)
    ((*_, pp, ppk),) = table_of(fitted(press, "i_mr", variables=[press.variable("force")]), "Capability")
    assert (pp, ppk) == pytest.approx((9 / 6 / deviation, (23 - mean) / 3 / deviation), abs=0.005)


def test_counters_and_mostly_missing_variables_are_left_out_unless_they_were_chosen(press):
    values = press.values(300).astype(object)
    values[:, 0], values[100:, 3] = np.arange(300.0), None
    press.send(values.tolist())
    version = fitted(press)
    assert version.settings["variables"] == ["force", "weight"]
    assert "Left out, as they only count upwards: speed." in version.report["warnings"]
    assert fitted(press, variables=list(press.stream.variables.all())).settings["variables"] == NAMES


@pytest.mark.parametrize(
    ("count", "fields", "words"),
    [
        (0, {}, "no observations yet"),
        (8, {}, "too short"),
        (300, {"good_until": START - INTERVAL}, "The stream runs from 2026-03-01"),
        (300, {"settling_seconds": 9000}, "never ran and settled"),
        (300, {"averaging_seconds": 9000}, "leave no point"),
        (300, {"centring_minutes": 5}, "names its batch"),
        (300, {"false_alarm_unit": "batches"}, "cannot be counted in batches"),
        (300, {"false_alarm_every": 2}, "every 2.0 points"),
    ],
)
def test_a_fit_that_cannot_be_made_names_the_cause(press, count, fields, words):
    if count:
        press.run(count)
    with pytest.raises(Refused, match=words):
        fitted(press, **fields)


def test_the_methods_offered_suit_the_number_of_variables(press):
    def keys(**fields):
        return {plugin.key for plugin in plugins_for(press.monitor(**fields))}

    assert keys() == {"rtc_lr", "hotelling_t2", "mewma"}
    assert {"i_mr", "cusum", "p_chart"} <= keys(variables=[press.variable("force")]) - {"rtc_lr"}


def test_a_running_condition_that_the_stream_lacks_is_pointed_out(press, people):
    def is_warned():
        version = fitted(press, **running)
        return any("no running condition of its own" in each for each in version.report["warnings"])

    running = {"running_variable": press.variable("speed")}
    press.run(300)
    assert is_warned()
    change_stream(people.analyst, press.stream, **running, reason="Set-up")
    assert not is_warned()


def test_a_monitors_figures_are_not_called_held_out(press, people, pages_as):
    press.run(300)
    page = pages_as(people.qa).get(fitted(press).get_absolute_url()).text
    assert "the data that it learned from" in page and "kept out of its fit" not in page
