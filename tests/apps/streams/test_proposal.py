import numpy as np

from apps.streams.fitting.proposal import propose
from apps.streams.fitting.traits import numbers_batches
from apps.streams.models import Alarm
from apps.streams.services.monitors import add_monitor
from apps.streams.services.streams import create_stream
from frame.model_versions.services.fitting import fit_now
from harness.fixtures.people import take_step
from harness.fixtures.process import Press, approved, send_real_press
from harness.monitor_references import PRESS_VARIABLES, press_lines, read_dupont


def test_a_stream_that_never_stops_gets_no_running_condition(press, people, pages_as):
    assert pages_as(people.analyst).get(press.stream.url("add-monitor")).status_code == 200
    press.run(300)
    assert propose(press.stream).reasons == []


def test_stops_settling_counters_products_and_bad_batches_are_proposed_in_the_form(
    press, plant, people, pages_as
):
    products, batches = [plant.product(), plant.product("IBU-200")], []
    for number in range(12):
        values = press.values(200)
        values[:20, :2] = 0
        values[20:29, 1] -= 15  # For 90 seconds after the start.
        values[:, 3] = np.maximum(np.arange(200) - 20, 0)
        values[100:, 2] += 25 * (number == 4)
        batches.append(plant.batch(products[number % 2], f"B{number}"))
        press.send(values, batch=batches[-1])
    page = pages_as(people.analyst).get(press.stream.url("add-monitor"))
    proposed = page.context["form"].initial
    assert proposed["running_variable"].name in ("speed", "force")
    assert (proposed["settling_seconds"], proposed["for_each_product"]) == (120, True)
    assert (proposed["variables"], proposed["leave_out"]) == ([press.variable("fill")], True)
    assert proposed["left_out_batches"] == [batches[4]]
    assert page.context["form"]["left_out_batches"].value() == [batches[4].code]
    assert "B4: ran unlike the others" in page.text


def test_a_course_has_no_standstill_or_counter_and_its_abnormal_batches_are_left_out(
    people, plant, reference_data
):
    press, product, names = Press(people), plant.product(), [f"v{column}" for column in range(10)]
    press.stream = create_stream(
        people.analyst, code="R", name="R", variables=[{"name": name} for name in names]
    )
    batches = [plant.batch(product, str(number)) for number in range(1, 56)]
    for batch, values in zip(batches, read_dupont(reference_data), strict=True):
        press.send(values, batch=batch, variables=names, judged=False)
    proposal = propose(press.stream)
    assert (proposal.fields["running_variable"], proposal.fields["averaging_seconds"]) == (None, 0)
    assert "variables" not in proposal.fields
    left_out = {int(batch.number) for batch in batches if batch.pk in proposal.left_out}
    assert set(range(49, 56)) <= left_out
    assert len(left_out & set(range(37))) <= 2


def test_a_real_press_set_up_as_proposed_gives_one_signal_for_its_third_campaign(
    people, plant, reference_data, pages_as
):
    names, product = ["tbl_speed", "fom", "produced", "waste", *PRESS_VARIABLES], plant.product()
    stream = create_stream(
        people.analyst, code="P25", name="Press", variables=[{"name": name} for name in names]
    )
    lines = press_lines(reference_data, 25)
    send_real_press(people, stream, [line for line in lines if line["campaign"] != "52"], product, names)
    proposed = propose(stream).fields
    assert (proposed["running_variable"].name, proposed["averaging_seconds"]) == ("tbl_speed", 60)
    assert [each.name for each in proposed["variables"]] == ["produced", "waste"]
    monitor = add_monitor(people.analyst, stream, name="Press", false_alarm_every=7, **proposed)
    approved(people, fit_now(people.analyst, monitor, plugin="rtc_lr"))

    third = [line for line in lines if line["campaign"] == "52"]
    first_three = list(dict.fromkeys(line["batch"] for line in third))[:3]
    send_real_press(people, stream, [line for line in third if line["batch"] in first_three], product, names)
    signal = Alarm.objects.get(kind="unlike")
    assert (signal.variables[0], signal.batches.count()) == ({"name": "stiffness", "direction": "up"}, 3)
    take_step(pages_as(people.qa), signal, "new-normal", reason="The new sensor has another scale")
    send_real_press(
        people, stream, [line for line in third if line["batch"] not in first_three], product, names
    )
    # Later in the campaign the feeder was set from 50 to 30, which is another change.
    signals = [(each.status, each.finding) for each in Alarm.objects.filter(kind="unlike").order_by("pk")]
    assert signals == [("cleared", signal.finding), ("open", "Unlike earlier batches: fom down")]
    assert Alarm.objects.filter(kind="excursion").values("batches").distinct().count() <= 3


def test_a_campaigns_number_is_left_out_and_a_set_point_is_not():
    batches = np.repeat([1, 2, 3], 50)
    still, moving = 30.0 + batches, np.arange(150.0) % 7
    readings = np.column_stack([still, still, still, moving])
    found = numbers_batches(readings, batches, ["campaign", "Order No.", "batch_size", "NO"])
    assert found.tolist() == [True, True, False, False]
