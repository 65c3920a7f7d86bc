"""A case can come to name a batch that was registered in error, as when a press still reports under its number."""

import pytest

from apps.capa.services.batches import link_batches
from frame.records.refusals import Refused
from harness.fixtures.people import take


def test_a_batch_that_was_never_made_is_taken_off_a_serious_case_at_once(people, plant, cases):
    product = plant.product()
    real, unmade = plant.batch(product), plant.batch(product, "B002")
    take(people.qa, unmade, "cancel", reason="It was never made.")
    case = link_batches(
        people.qa, cases.assessed(risk="critical"), batches=[real, unmade], other_products=True
    )
    in_error = {"decision": "in_error", "reason": "The wrong number."}
    with pytest.raises(Refused, match="Someone else must first"):
        take(people.qa, case.affected.get(batch=real), "decide", **in_error)
    take(people.qa, case.affected.get(batch=unmade), "decide", **in_error)
    assert [link.batch for link in case.affected.filter(decision="")] == [real]
