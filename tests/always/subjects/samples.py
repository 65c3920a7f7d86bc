"""Stability studies, and rooms and water. Every third site has them."""

from django.utils import timezone

from apps.environment.tasks import find_missed_samples
from harness.fixtures.samples import Rooms, Stability, days_ago, noon
from tests.always.facts import rows, signatures
from tests.always.subjects.batches import live_batches
from tests.always.walk import ASIDE, ONWARD, always, answers, drive, event, opening

RARE = ASIDE / 5

drive("Sample", correct=RARE, cancel=RARE, add_organism=RARE)
drive("stability.Study", correct=RARE, add_time_point=RARE, stop=RARE, resume=ASIDE, cancel=RARE)
drive("Pull", pull=RARE, miss=ASIDE)
drive("TrendWarning", assess=ONWARD / 2)
drive("SamplingPoint", add=0, take_sample=RARE, edit=0, retire=RARE, restore=ASIDE)
drive("MissedSample", assess=ASIDE)
drive("Isolate", withdraw=RARE)


def _has_samples(walk):
    return walk.seed % 3 == 2


@opening
def a_protocol_and_a_sampling_point(walk):
    if _has_samples(walk):
        walk.rooms = Rooms(walk.people, walk.product)
        walk.point = walk.rooms.point(days=20)
        limits = {"code": "assay", "lower": "95.0", "upper": "105.0"}
        walk.stability = Stability(walk.people, walk.product, months=(0, 3, 6, 9), programme=limits)


def _analyst(walk):
    return walk.someone(lambda user: user.has_role("analyst"))


@event(lambda walk: 3 * _has_samples(walk))
def a_stability_result_arrives(walk):
    if not (studies := list(rows("stability.Study").exclude(status="cancelled"))):
        batch = live_batches().first()
        return batch and f"{walk.stability.study(batch, days=0)} starts"
    study, value = walk.chance.choice(studies), walk.chance.choice(["100.0", "99.0", "97.0", "104.0", "90.0"])
    pull = walk.chance.choice(list(study.pulls.order_by("pk")))
    before = _release_data(study.batch)
    if not pull.sample:
        walk.take(
            _analyst(walk),
            pull,
            "pull",
            taken_at=timezone.now().replace(second=0, microsecond=0),
            reason="Early.",
        )
    walk.stability.send(study, pull.months, pull.condition.name, _analyst(walk), assay=value)
    assert _release_data(study.batch) == before, f"{pull} changed the release results"
    walk.reached.add("a stability result")
    return f"{pull} gives {value}"


def _release_data(batch):
    results = rows("ReportableResult", characteristic__product=batch.product)
    return list(results.values()), list(rows("InspectionCard", batch=batch).values())


@event(lambda walk: 2 * _has_samples(walk))
def a_plate_is_read(walk):
    days, count = walk.chance.randint(1, 20), walk.chance.choice([0, 0, 0, 1, 7, 25])
    walk.rooms.send(walk.point, {days: count}, _analyst(walk))
    find_missed_samples()
    return f"The air of {days} days ago gives {count}"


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
def a_pull_is_pulled_just_while_it_has_a_sample_that_counts(walk):
    counting = rows("Sample", record_table="stability_pull", status="taken").values_list("record_id", "pk")
    assert set(counting) == set(rows("Pull", status="pulled").values_list("pk", "sample"))


@always
def a_long_term_failure_holds_its_batch_and_an_accelerated_one_does_not(walk):
    for failure in rows(
        "LabInvestigation", card__sample__pull__isnull=False, status__in=["phase_1", "phase_2"]
    ):
        pull = failure.card.sample.pull
        is_held = pull.study.batch.holds.filter(
            record_id=failure.nonconformance_id, record_table="capa_nonconformance", lifted_at=None
        )
        if not pull.study.batch.is_set_aside:
            assert is_held.exists() == (pull.condition.storage == "long_term" or not pull.months), str(
                failure
            )


@always
def no_open_miss_has_a_sample_and_no_failed_sample_is_cancelled(walk):
    for miss in rows("MissedSample", status="open"):
        assert not miss.point.samples.filter(taken_at__date__range=(miss.first_day, miss.last_day)), str(miss)
    for sample in rows("Sample", status="cancelled"):
        assert signatures(sample) and not rows("LabInvestigation", card__sample=sample).exclude(
            status="invalidated"
        )
