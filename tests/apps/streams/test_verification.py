import pytest

from apps.streams import verification
from apps.streams.services.streams import add_variables
from frame.audit.verification import verify

CHANGED = "Observations of delivery {} to PRESS-1 were changed or removed."
ADD = """INSERT INTO streams_observation (owner_id, number, at, batch_id, is_late, is_history, readings, digest)
    SELECT owner_id, 99, at, 0, false, false, readings, 1 FROM streams_observation WHERE number = 1"""


@pytest.mark.parametrize(
    ("statement", "finding"),
    [
        ("UPDATE streams_observation SET readings[2] = readings[2] + 0.001 WHERE number = 7", CHANGED),
        ("UPDATE streams_observation SET batch_id = 5 WHERE number = 6", CHANGED),
        ("DELETE FROM streams_observation WHERE number = 9", CHANGED),
        (ADD, "Observations were added to PRESS-1 without a delivery."),
    ],
    ids=["value", "batch", "removed", "added"],
)
def test_verify_finds_an_observation_changed_around_the_product(
    superuser_sql, press, people, monkeypatch, statement, finding
):
    monkeypatch.setattr(verification, "READINGS_AT_ONCE", 50)  # Ten rows, so the third delivery straddles.
    for count in (5, 4, 12):
        press.run(count)
    add_variables(people.analyst, press.stream, variables=[{"name": "later"}])
    assert verify() == []
    superuser_sql.execute(statement)
    assert verify() == [finding.format(press.stream.deliveries.get(stored=4).pk)]


def test_verify_finds_a_delivery_changed_around_the_product(superuser_sql, press):
    """Its column `stored` must not be taken for the stored row."""
    press.run(5)
    superuser_sql.execute("UPDATE streams_delivery SET source = 'another'")
    [finding] = verify()
    assert finding.endswith("had its source changed without an audit entry.")
