"""A service that waits for one batch must not hold a later one, or a result for both would deadlock with it."""

import time
from threading import Event

import pytest
from django.db import connection, transaction

from apps.capa.services import batches, flow
from apps.products.models import Batch
from apps.products.services.batches import change_batch
from frame.workflow.revisions import revision
from frame.workflow.steps import steps_of
from harness.fixtures.cases import entry
from harness.fixtures.threads import at_once


def until_another_waits():
    with connection.cursor() as cursor:
        for _ in range(1000):
            cursor.execute("SELECT FROM pg_locks WHERE NOT granted")
            if cursor.rowcount:
                return
            time.sleep(0.01)
    pytest.fail("The call never asked for the first batch.")


@pytest.mark.django_db(transaction=True)
def test_the_batches_that_a_step_names_are_locked_with_its_own_in_id_order(cases, plant, people, api_as):
    product, qa = plant.product(), people.qa
    first, second = plant.batch(product, "1"), plant.batch(product, "2")
    linked, assessed, on_a_page = (cases.assessed(batches=[second]) for _ in range(3))
    answers = {"category": entry("Contamination"), "risk": "major", "reason": "More", "batches": [first]}
    assess = next(step for step in steps_of(type(on_a_page)) if step.name == "assess")

    has_first, third, api = Event(), plant.batch(product, "3"), api_as(qa)

    def edit_by_the_api():
        answer = api.post(f"/api/v1/batches/{third.code}/edit/", {"lots": [first.code], "reason": "Omitted"})
        assert answer.status_code == 200, answer.data

    def lock_both():
        with transaction.atomic():
            Batch.lock_all([first.pk])
            has_first.set()
            until_another_waits()
            Batch.objects.select_for_update(nowait=True, no_key=True).get(pk=second.pk)
            Batch.objects.select_for_update(nowait=True, no_key=True).get(pk=third.pk)

    for call in [
        lambda: batches.link_batches(qa, linked, batches=[first]),
        lambda: flow.assess(qa, assessed, **answers),
        lambda: assess.take(qa, on_a_page, answers, seen=revision(on_a_page)),
        lambda: change_batch(qa, second, lots=[first], reason="Omitted"),
        edit_by_the_api,
    ]:
        has_first.clear()
        at_once(lock_both, lambda call=call: has_first.wait() and call())
    assert first.standing_holds.count() == 3
