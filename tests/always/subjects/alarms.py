"""A tablet press whose force has an upper limit, and the alarms that it raises."""

from harness.fixtures.process import NAMES, Press
from tests.always.declaring import ASIDE, ONWARD, always, drive, event, opening
from tests.always.facts import rows, signatures
from tests.always.subjects.batches import RELEASE, some_batches

HIGHEST_FORCE = 30

drive(
    "Alarm",
    acknowledge=ONWARD,
    raise_nonconformance=2,
    clear=ONWARD,
    new_normal=ASIDE,
    withdraw_new_normal=ASIDE,
)


@opening
def a_press(walk):
    walk.press = Press(walk.people, silent_minutes=None)
    walk.take(
        walk.people.analyst, walk.press.variable("force"), "edit", upper=HIGHEST_FORCE, reason="Tooling"
    )


@event(1)
def the_press_reports(walk):
    (batch,), shift = some_batches(walk, 1) or [None], walk.chance.choice([0, 20, 40])
    walk.press.run(3, batch, force=shift)
    return f"The press reports on {batch}, with its force {shift} too high"


@always(**RELEASE)
def whatever_went_beyond_a_limit_was_cleared_by_qa(walk, batch):
    for observation in rows("Observation", batch_id=batch.pk):
        if observation.readings[NAMES.index("force")] > HIGHEST_FORCE:
            cleared = [
                link["batch_id"]
                for alarm in batch.alarms.filter(started_at__lte=observation.at, last_at__gte=observation.at)
                for signature in signatures(alarm)
                for link in signature.content["batches"]
                if link["is_cleared"]
            ]
            assert batch.pk in cleared, f"nobody cleared the force at {observation.at}"
            walk.reached.add("a release after an alarm")
    assert not rows("streams.AffectedBatch", batch=batch, is_cleared=False), "an alarm is not cleared"
