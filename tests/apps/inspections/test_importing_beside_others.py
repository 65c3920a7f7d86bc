"""An import of results and other people's work, each in a real transaction of its own."""

import pytest
from django.db import connection

from apps.inspections.imports.results import ResultLoader
from apps.inspections.models import Result
from apps.products.models import Batch
from apps.products.services import batches as batch_services
from harness.fixtures.threads import at_once


@pytest.mark.django_db(transaction=True)
def test_a_batch_that_others_can_see_is_locked_only_once_the_new_ones_are_in(plant, load, monkeypatch):
    live, was_free = plant.batch(plant.product(), "A-LIVE"), {}

    def is_free():
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT FROM products_batch WHERE id = %s FOR NO KEY UPDATE SKIP LOCKED", [live.pk]
            )
            return bool(cursor.rowcount)

    def load_and_look(loader, batches, load=ResultLoader.load):
        load(loader, batches)
        was_free.update(dict.fromkeys(batches, *at_once(is_free)))

    monkeypatch.setattr(ResultLoader, "load", load_and_look)
    text = "product,batch,quantity,assay\nPARA-500,A-LIVE,5 kg,99\nPARA-500,B-NEW,6 kg,98\n"
    load("results", text, register_batches="true")
    assert was_free == {"PARA-500:B-NEW": True, "PARA-500:A-LIVE": False}
    assert set(Result.objects.values_list("card__batch__number", "value")) == {
        ("A-LIVE", "99"),
        ("B-NEW", "98"),
    }
    assert set(Batch.objects.values_list("quantity", flat=True)) == {"5 kg", "6 kg"}


@pytest.mark.django_db(transaction=True)
def test_a_batch_that_another_registers_at_the_same_moment_is_taken_as_it_is(plant, people, monkeypatch):
    product, lims, insert_all = plant.product(), people.lims, batch_services.insert_all

    def overtaken(batches):
        monkeypatch.setattr(batch_services, "insert_all", insert_all)
        at_once(lambda: plant.batch(product, "B", quantity="theirs"))
        return insert_all(batches)

    monkeypatch.setattr(batch_services, "insert_all", overtaken)
    found = batch_services.register_batches(lims, batches=[Batch(product=product, number=n) for n in "AB"])
    assert {each.pk: each.quantity for each in found.values()} == dict(
        Batch.objects.values_list("pk", "quantity")
    )
    assert sorted(each.quantity for each in found.values()) == ["", "theirs"]
