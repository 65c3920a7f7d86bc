from harness.fixtures.cases import in_queue
from harness.fixtures.people import take


def test_a_batch_of_a_rejected_lot_still_waits_for_qa_once_its_hold_is_lifted(people, plant):
    lot = plant.batch(plant.product("API"))
    batch = plant.batch(plant.product(), lots=[lot])
    take(people.qa, lot, "reject", reason="It is contaminated.")
    (hold,) = in_queue(people.qa, "holds_to_decide")
    assert (hold.batch, in_queue(people.qa, "batches_to_release")) == (batch, [])
    take(people.qa2, hold, "lift", reason="In a hurry.")
    assert in_queue(people.qa, "batches_to_release") == [batch]
