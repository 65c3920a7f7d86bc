from datetime import date

import numpy as np
import pytest

from apps.capa.evidence import EvidenceSource, Period
from apps.products import process_data
from apps.streams.services.streams import change_stream, change_variable


def test_grading_gets_each_batchs_figures_from_its_steady_running(press, plant, people, monkeypatch):
    monkeypatch.setattr("apps.streams.summaries.STEP_READINGS", 300)
    change_stream(
        people.analyst,
        press.stream,
        running_variable=press.variable("speed"),
        running_above=50,
        reason="Set-up",
    )
    product = plant.product()
    first, second, without = (plant.batch(product, number) for number in "ABC")
    press.run(20, first, speed=-100, force=-20)
    press.send(values := press.values(100), batch=first)
    press.run(10, second, force=50)
    keys = [f"PRESS-1:force:{figure}" for figure in ("mean", "sd", "min", "max")]
    assert process_data.offered(product)[keys[1]] == "PRESS-1 force, standard deviation"
    found, force = process_data.figures([first.pk, without.pk], keys), values[:, 1]
    assert found[first.pk] == pytest.approx(
        dict(zip(keys, [force.mean(), np.std(force, ddof=1), force.min(), force.max()], strict=True))
    )
    assert found[without.pk] == {}


def test_an_effectiveness_check_gets_the_alarms_and_the_means_of_a_period(press, people):
    change_variable(people.analyst, press.variable("force"), upper=30, reason="Set-up")
    press.send([[10], [40]], variables=["force"])
    during, after = (
        EvidenceSource.find("stream").figures(press.stream, Period.from_day(date(2026, 3, day), 1))
        for day in (1, 2)
    )
    assert (during["Observations"], during["Alarms: outside limits"], during["force (u), mean"]) == (2, 1, 25)
    assert (after["Observations"], after["Alarms: outside limits"]) == (0, 0)
