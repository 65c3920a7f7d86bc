import pytest

from apps.capa.models import Nonconformance
from apps.products.conditions import review
from apps.products.services.release import release_batch
from apps.streams.models import Alarm
from apps.streams.services.alarms import acknowledge_alarm, clear_alarm, raise_nonconformance
from apps.streams.services.streams import change_variable
from frame.records.models import Notice, Signature
from frame.records.refusals import Refused
from frame.workflow.revisions import revision
from harness.fixtures.people import REVIEWED, proof, take_step
from harness.fixtures.trails import exceptions_in

CONDITION = "No alarm that QA has not cleared"


@pytest.fixture
def batch(press, plant):
    press.run(300)
    press.watch()
    return plant.batch(plant.product())


def blockers(batch):
    return [str(blocker.text) for title, found in review(batch) if title == CONDITION for blocker in found]


def clear(people):
    return clear_alarm(people.qa, Alarm.objects.get(), reason="No effect", proof=proof(people.qa))


def test_an_alarm_blocks_release_until_qa_signs_and_an_acknowledgement_is_not_enough(
    press, batch, people, pages_as
):
    press.run(5, batch, force=20)
    alarm = Alarm.objects.get()
    take_step(pages_as(people.analyst), alarm, "acknowledge", reason="Punch changed")
    assert (Alarm.objects.get().status, blockers(batch)) == ("acknowledged", ["Excursion: force up"])
    with pytest.raises(Refused, match="force up"):
        release_batch(people.qa, batch, **REVIEWED, proof=proof(people.qa), reason="Anyway")
    take_step(pages_as(people.qa), alarm, "clear", reason="Weights are in range")
    assert (blockers(batch), Signature.of(alarm).get().meaning) == ([], "Alarm cleared")
    assert exceptions_in(batch)["alarm.cleared"][0]["reason"] == "Weights are in range"


def test_process_data_that_is_not_judged_yet_blocks_release(press, batch):
    press.send(press.values(5), batch=batch, judged=False)
    assert set(blockers(batch)) == {"Its process data is still being judged."}
    press.run(1)
    assert blockers(batch) == []


def test_a_cleared_alarm_that_goes_on_into_another_batch_blocks_that_one_alone(press, batch, plant, people):
    press.run(5, batch, force=20)
    clear(people)
    press.run(5, following := plant.batch(batch.product, "B002"), force=20)
    assert (Alarm.objects.get().status, blockers(batch), blockers(following)) == (
        "open",
        [],
        ["Excursion: force up"],
    )


def test_points_in_alarm_after_the_clearing_block_the_batch_again(press, batch, people):
    press.run(5, batch, force=20)
    clear(people)
    press.run(5, batch, force=20)
    assert blockers(batch) == ["Excursion: force up"]


def test_an_acknowledged_alarm_stays_so_until_another_variable_moves(press, batch, people):
    press.run(5, force=20)
    acknowledge_alarm(people.analyst, Alarm.objects.get(), reason="Known")
    press.run(5, force=20)
    assert Alarm.objects.get().status == "acknowledged"
    press.run(10, force=20, fill=-30)
    assert Alarm.objects.get().status == "open"


@pytest.mark.parametrize("kind", ["excursion", "limit"])
@pytest.mark.parametrize(("shift", "variables"), [(-20, "force down"), (20, "force down, force up")])
def test_an_acknowledged_alarm_that_gains_a_batch_or_a_direction_is_open_told_and_named(
    press, plant, people, kind, shift, variables
):
    first = plant.batch(plant.product())
    if kind == "limit":
        change_variable(people.analyst, press.variable("force"), lower=10, upper=30, reason="Set-up")
    else:
        press.run(300)
        press.watch()
    press.run(50, first, force=-20)
    acknowledge_alarm(people.analyst, Alarm.objects.get(), reason="Known")
    press.run(1, plant.batch(first.product, "B002") if shift < 0 else first, force=shift)
    alarm = Alarm.objects.get()
    assert (alarm.status, alarm.finding.split(": ")[1]) == ("open", variables)
    _raised, again = Notice.of(alarm).filter(recipient=people.qa)
    assert again.text.endswith("It now affects PARA-500 B002" if shift < 0 else "Now also: force up")


def test_clearing_is_refused_as_stale_once_worse_points_have_arrived(press, batch, people, pages_as):
    press.run(5, batch, force=20)
    alarm, pages = Alarm.objects.get(), pages_as(people.qa)
    seen = revision(alarm)
    press.send([[100, 75, 500, 6]], batch=batch)
    refused = take_step(pages, alarm, "clear", reason="Small", revision=seen)
    assert "changed after you opened it" in refused.text and "force up to 75" in refused.text
    seen = revision(alarm)
    press.run(5, batch, force=20)
    take_step(pages, alarm, "clear", reason="Seen", revision=seen)
    assert Alarm.objects.get().status == "cleared"


@pytest.mark.parametrize("is_automatic", [True, False])
def test_every_batch_of_an_excursion_is_held_also_one_between_two_points_in_alarm(
    press, plant, people, is_automatic
):
    press.run(300)
    press.watch(raises_nonconformance=is_automatic)
    product = plant.product()
    first, between, last, after = (plant.batch(product, number) for number in "1234")
    press.run(5, first, force=20)
    if not is_automatic:
        raise_nonconformance(people.analyst, Alarm.objects.get())
    press.run(5, between)
    press.run(5, last, force=20)
    press.run(40, after)
    case = Nonconformance.objects.get()
    holds = [[hold.record for hold in each.standing_holds] for each in (first, between, last, after)]
    assert holds == [[case], [case], [case], []]


def test_an_alarm_on_a_released_batch_flags_it_until_it_is_cleared(press, batch, people, monkeypatch):
    monkeypatch.setattr("apps.products.conditions.ReleaseCondition.all", list)
    release_batch(people.qa, batch, **REVIEWED, proof=proof(people.qa))
    press.run(5, batch, force=20)
    assert "force up" in batch.standing_holds.get().reason
    clear(people)
    assert not batch.standing_holds.exists()


def test_a_person_raises_one_nonconformance_which_holds_the_batch(press, batch, people, api_as):
    press.run(5, batch, force=20)
    analyst, url = api_as(people.analyst), f"/api/v1/alarms/{Alarm.objects.get().pk}/raise-nonconformance/"
    answer = analyst.post(url, {"note": "Capping seen."})
    case = Nonconformance.objects.get(number=answer.data["number"])
    assert (case.origin, batch.standing_holds.get().record, Alarm.objects.get().nonconformance) == (
        "alarm",
        case,
        case,
    )
    assert "Capping seen." in case.description and "force up" in case.title
    assert analyst.post(url, {}).status_code == 400
    clear(people)
    assert batch.standing_holds.exists()


def test_a_monitor_can_raise_one_nonconformance_for_each_excursion(press, plant):
    press.run(300)
    press.watch(raises_nonconformance=True)
    batch = plant.batch(plant.product())
    press.run(5, batch, force=20)
    press.run(5, batch, force=20)
    assert (
        Alarm.objects.get().nonconformance
        == Nonconformance.objects.get()
        == batch.standing_holds.get().record
    )


def test_an_acknowledged_alarm_stays_on_qas_home_page_and_the_streams_badge(press, batch, people, pages_as):
    press.run(5, batch, force=20)
    acknowledge_alarm(people.analyst, Alarm.objects.get(), reason="Known")
    pages = pages_as(people.qa)
    assert "Alarms to clear" in pages.get("/admin/").text
    assert "Alarms for QA to clear: 1" in pages.get(press.stream.get_absolute_url()).text
    clear(people)
    assert "Alarms to clear" not in pages.get("/admin/").text
