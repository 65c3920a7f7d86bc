"""The two questions: did something happen during a batch, and is the batch unlike the good ones?"""

from itertools import count

import numpy as np
import pytest
from pytest import approx

from apps.products.conditions import review
from apps.streams.models import Alarm, BatchPoint
from apps.streams.services.alarms import raise_nonconformance
from apps.streams.services.streams import change_variable
from frame.records.models import Notice, Signature
from harness.fixtures.people import take_step


class Line:
    """Batches of 80 points whose force is set a little differently each time."""

    def __init__(self, press, plant):
        self.press, self.plant, self.numbers = press, plant, count(1)
        self.product, self.settings = plant.product(), np.random.default_rng(0)

    def batch(self, product=None):
        return self.plant.batch(product or self.product, f"B{next(self.numbers):03}")

    def make(self, points=80, product=None, force=0, **shifts):
        batch = self.batch(product)
        self.press.run(points, batch, force=force + self.settings.uniform(-4, 4), **shifts)
        return batch


@pytest.fixture
def line(press, plant):
    line = Line(press, plant)
    for _ in range(8):
        line.make()
    return line


@pytest.fixture
def version(line):
    return line.press.watch("rtc_lr")


def blockers(batch):
    return [str(each.text) for title, found in review(batch) if "alarm" in title for each in found]


def table(version, title):
    return next(each for each in version.report["tables"] if each["title"] == title)


def test_a_wrong_set_point_blocks_its_own_batch_before_the_next_begins(line, version, people, pages_as):
    assert blockers(line.make()) == []
    assert blockers(line.make(force=40)) == ["Unlike earlier batches: force up"]
    alarm = Alarm.objects.get()
    (size,) = alarm.sizes
    assert (size["expected"], size["found"]) == (approx(20, abs=3), approx(60, abs=5))
    page = pages_as(people.qa).get(alarm.get_absolute_url()).text
    assert all(words in page for words in ("Size of the change", "force (u)", "One point for each batch"))


def test_a_batch_too_short_to_compare_is_released_only_with_a_reason(line, version):
    assert "too few points" in blockers(short := line.make(30, force=40))[0]
    line.make()
    assert blockers(short) == ["Unlike earlier batches: force up"]


def test_a_lasting_change_gives_one_signal_and_its_case_holds_each_later_batch(line, version, people):
    line.make(force=40)
    raise_nonconformance(people.qa, Alarm.objects.get())
    later = [line.make(force=40) for _ in range(3)]
    alarm = Alarm.objects.get()
    assert (alarm.status, alarm.points, Notice.of(alarm).filter(recipient=people.qa).count()) == (
        "acknowledged",
        4,
        1,
    )
    assert all(batch.standing_holds.exists() and blockers(batch) for batch in later)
    assert [blockers(line.make()) for _ in range(3)] == [[], [], []]
    assert Alarm.objects.get().ended_at


def test_only_a_signed_new_normal_quiets_later_batches_and_the_old_level_then_signals(
    line, version, people, pages_as
):
    line.make(force=40)
    qa, alarm = pages_as(people.qa), Alarm.objects.get()
    take_step(qa, alarm, "clear", reason="This one batch is fine")
    assert blockers(second := line.make(force=40))
    take_step(qa, alarm, "new-normal", reason="New granulate", password="wrong")
    assert blockers(second)
    assert "What becomes normal" in qa.get(alarm.url("new-normal")).text
    take_step(qa, alarm, "new-normal", reason="New granulate")
    assert Signature.of(alarm).latest("pk").meaning == "Accepted as the new normal"
    assert [blockers(each) for each in (second, line.make(force=40), line.make(force=40))] == [[], [], []]
    assert "force at" in qa.get(version.subject.get_absolute_url()).text
    assert blockers(line.make()) == ["Unlike earlier batches: force down"]


def test_withdrawing_a_new_normal_blocks_what_ran_under_it_the_latest_first(line, version, people, pages_as):
    qa, made = pages_as(people.qa), []
    for force in (40, 400):
        made.append(line.make(force=force))
        take_step(qa, Alarm.objects.latest("pk"), "new-normal", reason="New granulate")
    made.append(line.make(force=400))
    first, second = Alarm.objects.order_by("pk")
    take_step(qa, first, "withdraw-new-normal", reason="Signed in error")
    assert not any(map(blockers, made))
    for alarm in (second, first):
        take_step(qa, alarm, "withdraw-new-normal", reason="Signed in error")
    assert all(map(blockers, made))
    assert (blockers(line.make()), bool(blockers(line.make(force=40)))) == ([], True)


@pytest.mark.parametrize("plugin", ["rtc_lr", "hotelling_t2"])
def test_a_long_excursion_signed_as_normal_ends_and_a_further_change_alarms(press, people, pages_as, plugin):
    press.run(400)
    press.watch(plugin)
    press.run(100, force=12)
    qa, alarm = pages_as(people.qa), Alarm.objects.get()
    assert alarm.url("new-normal") not in qa.get(alarm.get_absolute_url()).text
    press.run(150, force=12)
    take_step(qa, alarm, "new-normal", reason="New punches")
    press.run(300, force=12)
    alarm = Alarm.objects.get()
    assert (alarm.status, [each["name"] for each in alarm.new_normal["sizes"]]) == ("cleared", ["force"])
    press.run(10, force=21)
    size = Alarm.objects.latest("pk").sizes[0]
    assert (size["name"], size["expected"], size["found"]) == (
        "force",
        approx(32, abs=0.5),
        approx(41, abs=1.5),
    )


def test_a_change_that_an_excursion_has_told_is_not_signalled_a_second_time(line, version):
    line.make(weight=12)
    assert Alarm.objects.get().finding == "Excursion: weight up"
    assert BatchPoint.objects.latest("pk").statistic > 1


def test_the_size_is_that_of_the_change_though_the_alarm_outlasts_it(press):
    press.run(400)
    press.watch("mewma")
    press.run(12, fill=-9)
    press.run(60)
    alarm = Alarm.objects.get()
    assert alarm.points > 20
    assert alarm.sizes[0]["found"] - alarm.sizes[0]["expected"] == approx(-9, abs=1)


@pytest.mark.parametrize("size", [7, 1000])
def test_any_split_into_deliveries_gives_the_same_batch_points_and_alarms(line, version, size):
    press, parts = line.press, []
    for points, force in ((80, 0), (25, 40), (80, 40), (80, -400)):
        values, batch = press.values(points, force=force), line.batch()
        parts.append(np.median(values[:60, 1]))
        for start in range(0, points, size):
            press.send(values[start : start + size], batch=batch, judged=size < points or force < 0)
    assert [each.summary[0][1] for each in BatchPoint.objects.order_by("pk")][-4:] == approx(parts)
    found = [
        (each.finding[-4:], each.points, each.batches.count(), not each.ended_at)
        for each in Alarm.objects.order_by("pk")
    ]
    assert found == [("e up", 2, 2, False), ("down", 1, 1, True)]


def test_each_product_has_its_own_baseline(line, plant, people):
    press, other = line.press, plant.product("IBU-200")
    for _ in range(8):
        line.make(product=other, weight=200)
    first = press.monitor(for_each_product=True)
    assert [each.name for each in press.stream.monitors.order_by("pk")] == [
        "Watch, IBU-200",
        "Watch, PARA-500",
    ]
    for product in (first.product, line.product):
        press.watch("rtc_lr", product=product)
    assert [blockers(line.make()), blockers(line.make(product=other, weight=200))] == [[], []]
    assert blockers(line.make(product=other)) == ["Excursion: weight down"]


def test_the_report_gives_the_smallest_step_caught_and_honours_what_matters(line, people):
    press = line.press
    change_variable(people.analyst, press.variable("fill"), smallest_change=20, reason="Weight limits")
    press.run(40, batch := line.batch())
    press.run(40, batch, force=15)
    version = press.watch("rtc_lr", left_out_batches=[batch])
    rows = {row[0]: row[1:] for row in table(version, "What it would catch")["rows"]}
    assert 1 < rows["weight (u)"][2] < 3
    assert 12 < rows["fill (u)"][2] <= rows["fill (u)"][1] == 20
    assert (rows["force (u)"][-1], rows["weight (u)"][-1]) == ("1 of 9", "0 of 9")
    assert (blockers(line.make(fill=8)), blockers(line.make(fill=20))) == ([], ["Excursion: fill up"])


def test_the_chart_draws_a_running_batch_inside_the_band_of_the_good_course(press, plant, people, pages_as):
    line = Line(press, plant)

    def heat(points, done=1):
        values = press.values(points) + np.outer(np.linspace(0, 300, points), [0, 1, 0, 0])
        press.send(values[: int(done * points)], batch=line.batch())

    for points in (60, 70, 64, 75, 58, 66):
        heat(points)
    version = press.watch("rtc_lr")
    assert "force" in version.settings["variables"]  # It only rises, and is no counter.
    heat(72, done=0.5)
    asked = {"stream": press.stream.pk, "watch": version.watch.pk, "variable": "force"}
    running = pages_as(people.analyst).get("/admin/streams/chart/", asked).json()["plots"][-1]["band"][-1]
    course = 20 + np.linspace(0, 300, 72)[:36]
    assert (running["lower"] < course).all()
    assert (course < running["upper"]).all()
    assert np.subtract(running["upper"], running["lower"]).max() < 40
    assert not Alarm.objects.exists()
