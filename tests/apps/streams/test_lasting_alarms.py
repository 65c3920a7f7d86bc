import numpy as np
import pytest

from apps.streams.judging.episodes import Episodes, Signals
from apps.streams.judging.judges import Past
from apps.streams.models import Alarm
from apps.streams.services.alarms import acknowledge_alarm
from apps.streams.storage.rows import Rows
from frame.model_versions.models import FitRun
from frame.records.models import Notice
from harness.fixtures.people import take_step
from harness.fixtures.process import approved


@pytest.fixture
def version(press):
    press.run(300)
    version = press.watch()
    press.run(400, force=12)
    return version


@pytest.mark.parametrize("is_answered", [False, True])
def test_a_second_fault_in_a_long_alarm_is_named_and_told_once(press, version, people, is_answered):
    if is_answered:
        acknowledge_alarm(people.analyst, Alarm.objects.get(), reason="New punches")
    for _ in range(3):
        press.run(6, force=12, fill=-12)
    alarm = Alarm.objects.get()
    assert (alarm.status, alarm.finding) == ("open", "Excursion: force up, fill down")
    _first, second = Notice.of(alarm).filter(recipient=people.qa).order_by("pk")
    assert second.text.endswith("Now also: fill down")


@pytest.mark.parametrize("cuts", [[], [503], [1, 300, 309, 505, 509, 510]])
def test_ten_points_in_a_row_name_a_variable_and_nine_do_not_in_any_split(cuts):
    contributions, memory = np.tile([1.0, 0, 0], (530, 1)), {}
    contributions[300:309, 1], contributions[320:329, 1], contributions[500:510, 2] = 1, 1, -1
    for part in np.split(np.arange(530), cuts):
        signals = Signals(part >= 0, contributions[part], [""] * len(part), np.ones(len(part), int))
        (episode,) = Episodes("excursion", "abc", 30, 0.2).follow(
            Rows.of(part, np.zeros((len(part), 3))), signals, memory
        )
    assert episode.variables == [{"name": "a", "direction": "up"}, {"name": "c", "direction": "down"}]


@pytest.mark.parametrize("cuts", [[], [3, 17, 205], range(1, 230)])
def test_a_shift_that_the_contributions_hide_is_named_and_a_spike_or_a_gap_is_not(cuts):
    readings, past = np.random.default_rng(0).normal(1e9, size=(230, 4)), Past()
    readings[200:, 1] -= 6
    readings[100:103, 2], readings[:15, 3], readings[150:190, 3] = np.inf, np.nan, np.nan
    readings[120:123, 2] += 100
    for part in np.split(np.arange(230), cuts):
        contributions = np.tile([1.0, 0, 0, 0], (len(part), 1))
        signals = Signals(part >= 0, contributions, [""] * len(part), np.ones(len(part), int))
        (episode,) = Episodes("excursion", "abcd", 30, 0.2).follow(
            Rows.of(part, readings[part]), signals, past.own
        )
        past = Past.from_bytes(past.to_bytes())
    assert episode.variables == [{"name": "a", "direction": "up"}, {"name": "b", "direction": "down"}]


def test_a_lasting_alarm_leads_to_a_new_baseline_which_sees_a_small_change_again(
    press, version, people, pages_as, django_capture_on_commit_callbacks
):
    alarm, monitor, pages = Alarm.objects.get(), version.subject, pages_as(people.analyst)
    for record in (alarm, monitor, press.stream):
        assert monitor.url("new-baseline") in pages.get(record.get_absolute_url()).text
    start = f"{alarm.started_at:%Y-%m-%dT%H:%M}"
    assert f'value="{start}"' in pages.get(monitor.url("new-baseline")).text
    with django_capture_on_commit_callbacks(execute=True):
        take_step(pages, monitor, "new-baseline", good_from=start, reason="New punches")
    successor = approved(people, FitRun.objects.latest("pk").version)
    assert successor.plugin == version.plugin
    assert "A change that lasts" not in pages.get(press.stream.get_absolute_url()).text
    press.run(50, force=12)
    assert Alarm.objects.get().ended_at == alarm.last_at
    press.run(5, force=12, weight=9)
    assert Alarm.objects.latest("pk").finding == "Excursion: weight up"
