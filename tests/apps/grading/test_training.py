from datetime import date

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from numpy.testing import assert_array_equal

from apps.grading.services.responses import give_grade
from apps.grading.services.setups import create_setup
from apps.products.models import Consumption
from frame.model_versions.services.fitting import fit_now
from frame.records.acting import acting
from frame.records.refusals import Refused
from harness.graded_works import EARLY_WARNING

NAN = np.nan
LOW, FINE = "Dissolution below 85", "Dissolution at least 85"


def test_cards_come_in_the_order_of_manufacture_and_only_from_the_period(works):
    rows = [(70, 5), (50, 1), (90, 9), (60, 2), (45, 0), (80, 8)]
    works.history(*({"hardness": hardness, "dissolution": 90, "day": day} for hardness, day in rows))
    works.history({"hardness": 65, "dissolution": 90, "day": 3, "manufactured_on": None})
    setup = works.setup(**EARLY_WARNING, starts_on=date(2025, 1, 2), ends_on=date(2025, 1, 9))
    assert works.data(setup).values[:, 0].tolist() == [50, 60, 65, 70, 80]


def test_a_later_result_is_judged_as_a_verdict_is_and_a_vague_bound_gives_no_class(works):
    entered = ["84.5", "84.49", "<80", ">90", "<90", "ND"]
    works.history(
        *({"hardness": 50 + n, "dissolution": text} for n, text in enumerate(entered)), {"hardness": 99}
    )
    data = works.data(works.setup())
    assert dict(zip(data.values[:, 0], data.labels, strict=True)) == {
        50: FINE,
        51: LOW,
        52: LOW,
        53: FINE,
        55: LOW,
    }
    assert data.good == FINE


def test_classes_can_be_verdicts(works):
    works.history({"hardness": 60, "weight": 200}, {"hardness": 130, "weight": 200}, {"hardness": 61})
    data = works.data(works.setup(stage="in_process", classes="verdict"))
    assert (data.labels, data.good) == (["pass", "fail"], "pass")


def test_classes_can_be_dispositions(works):
    works.history(*({"hardness": 60, "status": status} for status in ("rejected", "in_progress", "released")))
    data = works.data(works.setup(stage="in_process", classes="disposition"))
    assert (data.labels, data.good) == (["rejected", "released"], "released")


def test_classes_can_be_the_latest_grade_that_a_reviewer_gave(works, people):
    first, second, _ungraded = (batch.cards.get() for batch in works.history(*[{"hardness": 60}] * 3))
    give_grade(people.qa, first, grade="good")
    give_grade(people.analyst, second, grade="acceptable")
    with pytest.raises(Refused, match="Say why"):
        give_grade(people.qa, first, grade="poor")
    give_grade(people.qa, first, grade="poor", reason="The edges are soft.")
    data = works.data(works.setup(stage="in_process", classes="reviewer"))
    assert (data.labels, data.good) == (["poor", "acceptable"], "good")


def test_classes_can_be_a_choice_which_is_then_no_input(works):
    works.history(*({"dissolution": 90, "look": look} for look in ("capped", "Smooth", "Chipped")))
    data = works.data(
        works.setup(stage="release", classes="choice", outcome="release:look", good_answer="smooth")
    )
    assert (data.labels, data.good) == (["Capped", "Smooth", "Chipped"], "Smooth")
    assert data.features == ["Hardness (N)", "Weight", "Dissolution (%)"]


def test_a_choice_as_an_input_is_one_yes_or_no_for_each_answer(works):
    works.history({"dissolution": 90, "look": "Chipped"}, {"dissolution": 70})
    data = works.data(
        works.setup(stage="release", classes="verdict", inputs=["release:dissolution", "release:look"])
    )
    assert data.features[1:] == ["Look: Smooth", "Look: Chipped", "Look: Capped"]
    assert_array_equal(data.values, [[90, 0, 1, 0], [70, NAN, NAN, NAN]])


def test_a_value_beyond_a_limit_of_measurement_is_a_number_and_a_blank_is_missing(works, plant, people):
    limits = [{"code": "halved", "lod": "0.02", "below_limit": "half"}, {"code": "plain"}]
    product = plant.product("P", limits)
    rows = [{"halved": "<0.10", "plain": "<0.10"}, {"halved": "ND", "plain": "ND"}, {"plain": ">2.0"}]
    works.history(*rows, product=product)
    setup = create_setup(people.qa, name="n", product=product, stage="release", classes="disposition")
    assert_array_equal(works.data(setup).values, [[0.05, 0.1], [0.01, 0], [NAN, 2]])


def test_a_batch_takes_the_mean_of_its_lots_of_one_material(works, plant, people):
    api = plant.product("API", [{"code": "water", "stage": "incoming"}])
    dry, wet, untested = works.history({"water": 1}, {"water": 2}, {}, product=api)
    batches = works.history(*[{"hardness": 60, "dissolution": 90}] * 4)
    with acting(people.analyst):
        for batch, lots in zip(batches, [[dry], [dry, wet], [wet, untested], []], strict=True):
            Consumption.objects.bulk_create(Consumption(batch=batch, lot=lot) for lot in lots)
    data = works.data(works.setup(**EARLY_WARNING, inputs=["lot:API:incoming:water", "in_process:hardness"]))
    assert data.features == ["Hardness (N)", "API: Water"]
    assert_array_equal(data.values[:, 1], [1, 1.5, 2, NAN])


def test_the_number_of_queries_does_not_grow_with_the_cards(works, setup):
    with CaptureQueriesContext(connection) as few:
        works.data(setup)
    works.past(100)
    with CaptureQueriesContext(connection) as many:
        assert len(works.data(setup).labels) == 124
    assert len(many) == len(few)


@pytest.mark.parametrize(
    ("rows", "needed"),
    [
        ([{"hardness": 60}] * 3, "no class yet: 3"),
        ([{"hardness": 60 + n, "dissolution": 90} for n in range(12)], "All cards are in one class"),
        ([{"hardness": 60 + n, "dissolution": 80 + n} for n in range(7)], "too few cards"),
    ],
)
def test_a_fit_without_enough_cards_says_what_is_needed(works, people, rows, needed):
    works.history(*rows)
    with pytest.raises(Refused, match=needed):
        fit_now(people.analyst, works.setup(), plugin="fisher_discriminant")
