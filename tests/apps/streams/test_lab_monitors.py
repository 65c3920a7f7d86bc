from datetime import timedelta

import numpy as np
import pytest
from django.urls import reverse

from apps.streams.judging.judges import Past
from apps.streams.models import Alarm, Point, Watch
from apps.streams.services.monitors import add_lab_monitor
from apps.streams.services.watching import catch_up
from frame.model_versions.services.fitting import fit_now
from frame.model_versions.services.versions import retire_version
from harness.fixtures.people import proof
from harness.fixtures.process import START, approved
from harness.fixtures.samples import Rooms


@pytest.fixture
def assay(plant, lab, django_capture_on_commit_callbacks):
    product = plant.product()

    def send(value, day=None):
        count = product.batches.count()
        batch = plant.batch(product, f"B{count}")
        with django_capture_on_commit_callbacks(execute=True):
            text = value if isinstance(value, str) else f"{value:.1f}"
            (batch.answer,) = lab.send(batch, "assay", text, measured_at=START + timedelta(days=day or count))
        return batch

    send.characteristic = product.characteristics.get(code="assay")
    return send


def test_a_passing_result_far_from_the_trend_is_flagged_and_blocks_its_own_batch_alone(
    assay, people, lab, pages_as
):
    values = np.random.default_rng(0).normal(100, 0.5, 25).round(1)
    earlier = [assay(value) for value in values]
    monitor = add_lab_monitor(people.analyst, assay.characteristic, name="Assay")
    version = approved(people, fit_now(people.analyst, monitor, plugin="ewma"))
    usual, high = assay(100.5), assay(104.5)
    results = [lab.reportable(batch, "assay") for batch in (earlier[-1], usual, high)]
    assert [(result.verdict, result.is_out_of_trend) for result in results] == [
        ("pass", False),
        ("pass", False),
        ("pass", True),
    ]
    alarm = Alarm.objects.get()
    assert (alarm.finding, list(alarm.batches.all())) == ("Excursion: assay up", [high])
    assert f"{alarm}: Excursion: assay up" in lab.blockers(high)

    (row,) = next(table["rows"] for table in version.report["tables"] if table["title"] == "Capability")
    assert row[6] == pytest.approx(10 / (6 * np.abs(np.diff(values)).mean() / 1.128), abs=0.01)
    client = pages_as(people.auditor)
    for record in (monitor, alarm, assay.characteristic):
        assert "live-chart" in client.get(record.get_absolute_url()).text
    asked = {"characteristic": assay.characteristic.pk, "watch": version.watch.pk}
    control, trace = client.get("/admin/streams/chart/", asked).json()["plots"]
    assert (trace["highest"], trace["limits"]) == ([*values, 100.5, 104.5], [95, 105])
    assert [value is not None for value in control["inAlarm"][1][-2:]] == [False, True]


def test_a_result_measured_before_all_the_others_is_judged_like_any(assay, people, lab):
    for value in np.random.default_rng(0).normal(100, 0.5, 12):
        assay(value)
    monitor = add_lab_monitor(people.analyst, assay.characteristic, name="Assay")
    approved(people, fit_now(people.analyst, monitor, plugin="i_mr"))
    backdated = assay(104.5, day=-30)
    assert monitor.watches.get().error == ""
    assert lab.reportable(backdated, "assay").is_out_of_trend
    assert list(Alarm.objects.get().batches.all()) == [backdated]


def test_a_lab_monitor_is_set_up_and_changed_on_its_pages(assay, people, pages_as, api_as):
    pages, analyst = pages_as(people.analyst), api_as(people.analyst)
    assert pages.get(assay.characteristic.url("add-monitor")).status_code == 200
    made = analyst.post(f"/api/v1/characteristics/{assay.characteristic.pk}/add-monitor/", {}).data
    changed = analyst.post(
        f"/api/v1/monitors/{made['id']}/edit/", {"false_alarm_every": 100, "reason": "Fewer"}
    ).data
    assert (changed["stage"], changed["false_alarm_every"], changed["false_alarm_unit"]) == (
        "release",
        100,
        "batches",
    )


def test_a_chart_of_too_many_results_says_so_and_reaches_the_earlier_ones(
    assay, people, pages_as, monkeypatch
):
    for module in ("sources", "plots"):
        monkeypatch.setattr(f"apps.streams.{module}.MOST_RESULTS_SHOWN", 3)
    for value in (96, 97, 98, 99, 100):
        assay(value)

    def trace(**period):
        asked = {"characteristic": assay.characteristic.pk, **period}
        (plot,) = pages_as(people.qa).get("/admin/streams/chart/", asked).json()["plots"]
        return plot["highest"], "only the latest 3" in plot["title"]

    start, day = START.timestamp(), 86400
    assert trace(length=0) == ([98, 99, 100], True)
    assert trace(length=day) == ([99, 100], False)
    assert trace(start=start, end=start + day) == ([96, 97], False)
    assert trace(start=start - 9 * day, end=start - day) == ([], False)


def watched(assay, people, plugin, count=12, **parameters):
    """Return the watch of a monitor that learned from `count` batches, and those batches."""
    batches = [assay(value) for value in np.random.default_rng(0).normal(100, 0.5, count)]
    monitor = add_lab_monitor(people.analyst, assay.characteristic, name="Assay")
    version = fit_now(people.analyst, monitor, plugin=plugin, parameters=parameters)
    return approved(people, version).watch, batches


def charted(watch):
    points = Point.objects.filter(owner_id=watch.pk).order_by("number")
    return [readings[0] for readings in points.values_list("readings", flat=True)]


def test_a_subgroups_alarm_covers_each_of_its_batches_also_one_from_before_the_approval(assay, people, lab):
    _watch, earlier = watched(assay, people, "xbar_r", 31, subgroup_size=3)
    outlier, closing, *later = (assay(value) for value in (104.9, 100, 100.2, 99.9, 100.1))
    subgroup = [earlier[-1], outlier, closing]
    assert set(Alarm.objects.get().batches.all()) == set(subgroup)
    flags = [lab.reportable(batch, "assay").is_out_of_trend for batch in (earlier[-2], *subgroup, *later)]
    assert flags == [False, True, True, True, False, False, False]


def test_a_corrected_value_takes_the_old_ones_place_in_the_chart_and_in_its_memory(assay, people, lab):
    watch, _earlier = watched(assay, people, "ewma", smoothing=0.5)
    before, mistyped, _later = charted(watch), assay(104.9), assay(100.2)
    lab.correct(mistyped, "assay", mistyped.answer, "100.4")
    catch_up(Watch.objects.all())
    corrected = (before[-1] + 100.4) / 2
    assert charted(watch) == pytest.approx([*before, corrected, (corrected + 100.2) / 2])
    assert Alarm.objects.get().status == "open"  # What it raised is still QA's to clear.


def test_a_correction_that_is_far_from_the_trend_alarms_and_release_waits_for_that(assay, people, lab):
    watch, earlier = watched(assay, people, "i_mr")
    lab.correct(earlier[3], "assay", earlier[3].answer, "104.9")
    assert "Assay: Its result is still being judged." in lab.blockers(earlier[3])
    catch_up(Watch.objects.all())
    assert (list(Alarm.objects.get().batches.all()), len(charted(watch))) == ([earlier[3]], 12)


def test_a_result_that_is_a_bound_is_charted_and_alarms(assay, people):
    watch, _earlier = watched(assay, people, "i_mr")
    over = assay(">120")
    assert (charted(watch)[-1], list(Alarm.objects.get().batches.all())) == (120, [over])


def test_a_result_that_came_while_the_monitor_was_out_of_use_needs_a_justification(assay, people, lab):
    watch, earlier = watched(assay, people, "i_mr")
    successor = fit_now(people.analyst, watch.monitor, plugin="i_mr")
    retire_version(people.qa, watch.version, reason="Suspect", proof=proof(people.qa))
    missed = assay(104.9)
    assert "out of use" in lab.blockers(missed)[-1]
    approved(people, successor)
    said = [
        any("out of use" in each for each in lab.blockers(batch))
        for batch in (earlier[0], missed, assay(100))
    ]
    assert said == [False, True, False]


def test_the_chart_has_a_centre_line_marks_a_range_beyond_its_limit_and_follows_new_results(
    assay, people, pages_as
):
    watch, _earlier = watched(assay, people, "i_mr")
    client, asked = pages_as(people.qa), {"characteristic": assay.characteristic.pk, "watch": watch.pk}
    asked["seen"] = client.get("/admin/streams/chart/", asked).json()["revision"]
    assert client.get("/admin/streams/chart/", asked).status_code == 204
    assay(104.9)
    individuals, ranges, trace = client.get("/admin/streams/chart/", asked).json()["plots"]
    assert individuals["centre"] == pytest.approx(np.mean(trace["highest"][:12]))
    assert ranges["beyond"][1] == [None] * 12 + [pytest.approx(104.9 - trace["highest"][11])]


def test_a_watch_from_the_first_release_raises_nothing_twice_and_finishes_its_subgroup(assay, people):
    watch, _earlier = watched(assay, people, "xbar_r", 30, subgroup_size=3)
    *_alarmed, unfinished = (assay(value) for value in (104, 104, 104, *[100.1, 99.9, 100] * 2, 96))
    past = Past.from_bytes(Watch.objects.get(pk=watch.pk).memory)
    del past.own["results"]  # It kept no list of the values that it had seen.
    Watch.objects.filter(pk=watch.pk).update(memory=past.to_bytes())
    rest = [assay(96), assay(96.2)]
    first, second = Alarm.objects.order_by("pk")
    assert (first.points, set(second.batches.all())) == (3, {unfinished, *rest})


def test_a_test_of_samples_is_charted_and_gets_no_monitor_or_study(people, api_as, pages_as):
    rooms = Rooms(people)
    rooms.send(rooms.point(days=7), {7: 2, 1: 3})
    test = rooms.programme.characteristics.get()
    pages = pages_as(people.analyst)
    [plot] = pages.get(reverse("admin:streams_chart"), {"characteristic": test.pk}).json()["plots"]
    assert plot["title"] == "Total count, CFU/plate, Sample"
    for step in ("add-monitor", "drivers"):
        refused = api_as(people.analyst).post(f"/api/v1/characteristics/{test.pk}/{step}/", {})
        assert refused.status_code == 400 and "programme's samples" in refused.json()["errors"][0]["detail"]
