from datetime import timedelta

import numpy as np
import pytest

from apps.plugins.services.fitting import fit_now
from apps.streams.models import Alarm
from apps.streams.services.monitors import add_lab_monitor
from tests.plugins.process import START, approved


@pytest.fixture
def assay(plant, lab, django_capture_on_commit_callbacks):
    product = plant.product()

    def send(value, day=None):
        count = product.batches.count()
        batch = plant.batch(product, f"B{count}")
        with django_capture_on_commit_callbacks(execute=True):
            lab.send(batch, "assay", f"{value:.1f}", measured_at=START + timedelta(days=day or count))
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
    assert row[5] == pytest.approx(10 / (6 * np.abs(np.diff(values)).mean() / 1.128), abs=0.01)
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
