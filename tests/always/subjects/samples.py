"""Rooms and water, and what holds for any sample."""

from apps.environment.tasks import find_missed_samples
from harness.fixtures.samples import Rooms, days_ago, noon
from tests.always.declaring import ASIDE, always, answers, drive, errand, event, opening
from tests.always.facts import rows, signatures

RARE = ASIDE / 5

drive("Sample", correct=RARE, cancel=RARE, add_organism=RARE)
drive("SamplingPoint", add=RARE, take_sample=RARE, edit=RARE, retire=RARE, restore=ASIDE)
drive("MissedSample", assess=ASIDE)
drive("Isolate", withdraw=RARE)


@opening
def a_sampling_point_at_every_third_site(walk):
    walk.rooms = None
    if walk.seed % 3 == 2:
        _a_sampling_point(walk)


def _a_sampling_point(walk):
    walk.rooms = walk.rooms or Rooms(walk.people, walk.product)
    walk.point = rows("SamplingPoint").first() or walk.rooms.point(days=20)


def an_analyst(walk):
    return walk.someone(lambda user: user.has_role("analyst"))


@event(lambda walk: 2 * bool(walk.rooms))
def a_plate_is_read(walk):
    days, count = walk.chance.randint(1, 20), walk.chance.choice([0, 0, 0, 1, 7, 25])
    walk.rooms.send(walk.point, {days: count}, an_analyst(walk))
    find_missed_samples()
    return f"The air of {days} days ago gives {count}"


@errand
def an_organism_is_named_in_error(walk):
    _a_sampling_point(walk)
    point = walk.do("SamplingPoint", None, "add", "edit", "retire", "restore", "take-sample")
    walk.do("Sample", point.samples.last(), "correct", "add-organism")
    walk.do("Isolate", rows("Isolate").last(), "withdraw")
    walk.do("Sample", point.samples.last(), "cancel")
    find_missed_samples()
    for miss in rows("MissedSample", status="open")[:1]:
        walk.do("MissedSample", miss, "assess")


@answers("SamplingPoint", "add", "edit")
def its_programme(walk, point):
    return {
        "programme": walk.rooms and walk.rooms.programme,
        "code": f"AIR-{len(walk.story) + 2}",
        "every_days": 7,
    }


@answers("Sample", "correct")
@answers("SamplingPoint", "take-sample")
@answers("Pull", "pull")
def time_of_a_sample(walk, record):
    return {"taken_at": noon(days_ago(walk.chance.randint(1, 20)))}


@always
def no_sample_is_judged_by_a_products_limits_and_no_batch_by_a_programmes(walk):
    assert not rows("Result", card__batch=None).exclude(characteristic__product__kind="programme")
    assert not rows("Result", card__sample=None, characteristic__product__kind="programme")


@always
def no_open_miss_has_a_sample_and_no_failed_sample_is_cancelled(walk):
    for miss in rows("MissedSample", status="open"):
        assert not miss.point.samples.filter(taken_at__date__range=(miss.first_day, miss.last_day)), str(miss)
    for sample in rows("Sample", status="cancelled"):
        assert signatures(sample) and not rows("LabInvestigation", card__sample=sample).exclude(
            status="invalidated"
        )
