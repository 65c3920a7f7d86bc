"""When a monitor does not see the process, someone is told, and release says so."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.products.conditions import review
from apps.streams.models import Alarm, Stream, Watch
from apps.streams.services.silence import report_silence
from apps.streams.services.watching import catch_up
from frame.model_versions.services.fitting import fit_now
from frame.model_versions.services.versions import retire_version
from frame.records.models import Notice
from harness.fixtures.people import proof, take_step
from harness.fixtures.process import INTERVAL, START, approved


def reasons_asked(batch):
    blockers = dict(review(batch))["No alarm that QA has not cleared"]
    return [str(each.text) for each in blockers if each.can_be_justified]


def told(record, user):
    return [notice.text for notice in Notice.of(record).filter(recipient=user)]


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_batch_made_while_a_monitor_was_out_of_use_needs_a_justification(
    press, plant, people, pages_as, comes_back
):
    product = plant.product()
    before, missed, after = (plant.batch(product, number) for number in "123")
    press.run(300)
    version = press.watch()
    monitor = version.subject
    successor = fit_now(people.analyst, monitor, plugin="hotelling_t2")
    press.run(5, before)
    press.run(5, missed)
    retire_version(people.qa, version, reason="Suspect", proof=proof(people.qa))
    press.run(20, missed, force=20)
    expected = ["20 of its 25 observations came while this monitor was out of use."]
    assert reasons_asked(missed) == expected
    assert "is out of use" in told(monitor, people.analyst)[0]
    if comes_back:
        approved(people, successor)
    else:
        take_step(pages_as(people.qa), monitor, "end", reason="The press has its own control")
    press.run(5, after)
    assert [reasons_asked(batch) for batch in (before, missed, after)] == [[], expected, []]


def test_a_batch_of_which_no_point_was_judged_needs_a_justification(press, plant):
    press.run(300)
    press.watch(running_variable=press.variable("speed"), running_above=50)
    product = plant.product()
    standing, imported = plant.batch(product, "1"), plant.batch(product, "2")
    press.run(50, standing, speed=-100, force=20)
    press.send(press.values(50, force=20), batch=imported, is_history=True)
    for batch in (standing, imported):
        assert "judged none of its 50 observations" in reasons_asked(batch)[0]


@pytest.mark.parametrize("set_up", [{}, {"settling_seconds": 60, "averaging_seconds": 20}])
def test_one_observation_from_the_future_is_reported_and_monitoring_goes_on(press, people, pages_as, set_up):
    press.run(600)
    press.watch(**set_up)
    pages = pages_as(people.qa)
    for hours in (12, 13):
        press.send(press.values(1), times=[timezone.now() + timedelta(hours=hours)])
    assert press.run(100, force=20).late == 0
    assert Alarm.objects.get().finding == "Excursion: force up"
    (notice,) = told(press.stream, people.qa)
    assert "in the future" in notice
    assert "Has a time in the future" in pages.get(press.stream.get_absolute_url()).text
    chart = pages.get("/admin/streams/chart/", {"stream": press.stream.pk}).json()
    assert chart["end"] == (START + 699 * INTERVAL).timestamp()


def test_a_sender_whose_clock_is_hours_ahead_is_still_monitored(press):
    press.run(300)
    press.watch()
    ahead = timezone.now() + timedelta(hours=3)
    for step in range(3):
        press.send(press.values(1, force=20), times=[ahead + step * INTERVAL])
    assert Alarm.objects.get().points == 3


def test_a_monitored_stream_that_is_sent_late_data_says_so_once(press, people):
    press.run(300)
    press.watch()
    assert people.qa
    for step in range(3):
        press.send(press.values(1), times=[START + step * INTERVAL / 7])
    (notice,) = told(press.stream, people.qa)
    assert "No monitor judges them" in notice


@pytest.mark.parametrize(("age", "alarms"), [(timedelta(days=2900), 0), (timedelta(minutes=5), 1)])
def test_silence_follows_a_file_only_if_it_reached_up_to_the_present(press, load, age, alarms):
    variable = press.stream.variables.earliest("pk").name
    load(
        "observations", f"time,{variable}\n{(timezone.now() - age).isoformat()},1\n", stream=press.stream.code
    )
    catch_up(Watch.objects.all())
    assert bool(Stream.objects.get().heard_at) == bool(alarms)
    Stream.objects.update(heard_at=timezone.now() - timedelta(minutes=61))
    report_silence()
    assert Alarm.objects.count() == alarms
