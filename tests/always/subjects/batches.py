"""Batches, their lots and holds, and the rules of release."""

from datetime import timedelta

from django.utils import timezone

from harness.fixtures.plant import Plant
from tests.always import verdicts
from tests.always.declaring import ASIDE, ONWARD, Move, always, answers, drive, event, opening
from tests.always.facts import model, rows, signatures

ASSAY = {"code": "assay", "unit": "%", "lower": "95.0", "upper": "105.0", "alert_upper": "104.0"}
IMPURITY = {"code": "impurity", "unit": "%", "upper": "0.30"}
TOTAL = [
    IMPURITY | {"code": "other"},
    {"code": "total", "unit": "%", "kind": "calculated", "formula": "impurity + other", "upper": "0.50"},
]
SPECIFICATIONS = [
    [ASSAY],
    [ASSAY],
    [ASSAY | {"rule": "mean", "replicates": 2}, IMPURITY],
    [ASSAY, {"code": "dissolution", "unit": "%", "rule": "dissolution", "q": "80"}],
    [ASSAY, IMPURITY, *TOTAL],
    [ASSAY, ASSAY | {"stage": "in_process"}],
]
RELEASE = {"after": ("Batch", "release")}

drive("Batch", add=ASIDE / 5, release=ONWARD, hold=ASIDE / 2, reject=ASIDE / 5, edit=ASIDE, pin=ASIDE)
drive("Batch", withdraw_release=ASIDE, renumber=ASIDE / 2, cancel=ASIDE / 5)
drive("Hold", lift=ONWARD)


@opening
def a_product_and_its_material(walk):
    plant = Plant(walk.people)
    walk.product = plant.product("TAB", walk.chance.choice(SPECIFICATIONS))
    walk.material = plant.product("API", [ASSAY | {"stage": "incoming"}])


def live_batches():
    return rows("Batch", source_system="")


def some_batches(walk, share):
    """Name one batch, as often as `share` says."""
    batches = list(live_batches())
    return [walk.chance.choice(batches)] if batches and walk.chance.random() < share else []


@answers("Batch", "add", "edit", "renumber")
def details(walk, batch):
    today, chance = timezone.localdate(), walk.chance
    product = batch.product if batch else walk.material if chance.random() < 0.25 else walk.product
    lots = list(rows("Batch", product=walk.material)) if product == walk.product else []
    return {
        "product": product,
        "number": f"B{len(walk.story):03}",
        "manufactured_on": today - timedelta(10),
        "expires_on": today + timedelta(-1 if chance.random() < 0.05 else 700),
        "lots": chance.sample(lots, min(len(lots), chance.choice([0, 1]))),
    }


@event(lambda walk: 30 / 12 ** live_batches().filter(status="in_progress").count())
def the_next_batch_is_made(walk):
    walk.make(Move("Batch", walk.step("Batch", "add"), None, walk.people.analyst))


@event(0.3)
def the_assay_limits_change(walk):
    lower, analyst = walk.chance.choice(["90.0", "95.0", "99.5"]), walk.people.analyst
    draft = walk.take(analyst, walk.product, "draft-specification", change="Other limits")
    walk.take(analyst, draft.limits.first(), "edit", lower=lower, reason="Other limits")
    walk.take(walk.people.qa2, draft, "approve")
    return f"A new specification: assay from {lower}"


def reviewers_of(result):
    """Return who signed a review that covered this result, other than whoever entered it or is named in it."""
    whole = [
        each
        for each in signatures(result.card)
        if result.pk in [row["id"] for row in each.content["results"]]
    ]
    in_part = [each for word in verdicts.words(["reviewed"], results=result) for each in signatures(word)]
    return [
        signature.user
        for signature in [*in_part, *whole]
        if signature.user_id != result.sender_id
        and result.analyst not in (signature.user.username, signature.user.full_name)
    ]


def standing_failures(batch):
    return rows("LabInvestigation", card__batch=batch).exclude(status="invalidated")


def _signed_for(result, kind):
    words = verdicts.words([kind], results=result)
    return any(signature.user_id != result.sender_id for word in words for signature in signatures(word))


@always(**RELEASE)
def each_test_has_a_passing_result_that_a_second_person_reviewed(walk, batch):
    assert not batch.source_system and batch.specification.status == "approved", (
        "it has no approved specification"
    )
    for limit in batch.specification.limits.all():
        runs = list(verdicts.determinations(batch, limit).values())
        passing = [run for run in runs if verdicts.passes([result.value for result in run], limit)]
        is_excursion = limit.stage == "in_process" and standing_failures(batch).filter(
            card__stage="in_process"
        )
        assert passing or is_excursion, f"{limit} has no passing result"
        for result in (result for run in runs for result in run if not result.is_calculated):
            assert not result.source_system, f"{result} is history"
            assert reviewers_of(result), f"no second person reviewed {result}"
    walk.reached.add("a release")


@always(**RELEASE)
def nothing_impossible_unplanned_or_out_of_trend_is_unassessed(walk, batch):
    for limit in batch.specification.limits.all():
        for run in verdicts.determinations(batch, limit).values():
            for result in run:
                if result.is_calculated or verdicts.verdict(result.value, limit.lower, limit.upper) == "fail":
                    continue
                assert verdicts.is_possible(result.value, limit) or _signed_for(result, "confirmed"), (
                    f"{result} cannot be true"
                )
                is_odd = len(run) == 1 and verdicts.verdict(result.value, "", limit.alert_upper) == "fail"
                if result.purpose == "extra" or (is_odd and limit.replicates == 1):
                    assert _signed_for(result, "assessed"), f"{result} was not assessed"


@always(**RELEASE)
def no_failure_is_released_unless_it_was_investigated_to_the_end(walk, batch):
    failures = standing_failures(batch)
    for result in verdicts.failing(card__batch=batch):
        assert failures.filter(card=result.card, characteristic=result.characteristic), f"{result} stands"
    for failure in failures:
        may_end = ["inconclusive", "confirmed"] if failure.card.stage == "in_process" else ["inconclusive"]
        assert failure.status in may_end, f"{failure} is {failure.status}"
        assert len(signatures(batch)[-1].reason.splitlines()) > 1, "it has no justification"


@always(**RELEASE)
def an_inconclusive_failure_needs_retests_an_investigation_and_another_signer(walk, batch):
    for failure in standing_failures(batch).filter(status="inconclusive").exclude(card__stage="in_process"):
        runs = verdicts.determinations(batch, failure.limit).values()
        limit = batch.specification.limits.get(
            characteristic=failure.characteristic, stage=failure.card.stage
        )
        passed = [run[0].plan for run in runs if verdicts.passes([each.value for each in run], limit)]
        plans = [plan for plan in passed if plan and passed.count(plan) >= plan.retests_planned]
        assert plans, f"{failure} has no retest plan whose retests all passed"
        case = failure.nonconformance
        assert case.status in ("actions", "closed") and case.evidence, f"{case} is not concluded"
        assert signatures(failure)[-1].user != signatures(batch)[-1].user, "one person concluded and released"
        walk.reached.add("a release over an inconclusive failure")


@always(**RELEASE)
def nothing_else_stands_against_a_release(walk, batch):
    assert not batch.holds.filter(lifted_at=None), "it is on hold"
    assert not batch.affected_by.filter(decision="reject"), "a nonconformance rejected it"
    assert not batch.affected_by.filter(decision="", nonconformance__ended_on=None), "a decision is open"
    assert batch.expires_on >= timezone.localdate(), "it has expired"
    for lot in batch.lots.all():
        assert lot.status == "released" and not lot.source_system, f"{lot} is not released"
        assert not lot.holds.filter(lifted_at=None), f"{lot} is flagged"


@always
def a_rejected_lot_holds_whatever_it_went_into(walk):
    for use in rows("Consumption", lot__status="rejected", batch__source_system="").exclude(
        batch__status__in=["rejected", "cancelled"]
    ):
        assert model("Hold").objects.filter(batch=use.batch, lot=use.lot), f"{use.batch} was never held"


@always(**RELEASE)
def the_review_of_its_trail_counts_every_correction_and_lifted_hold(walk, batch):
    if not hasattr(batch, "trail_reviews"):  # 0.1.0 had no such review.
        return
    review = signatures(batch)[-1].content["trail_reviews"][-1]
    counts = {kind["key"]: kind["count"] for kind in review["exceptions"]}
    corrections = rows("Result", card__batch=batch, corrects__isnull=False, is_calculated=False)
    # The walk lets time pass by writing to the database itself, and such an entry is counted as that.
    outside = counts.get("outside", 0)
    for key, count in (("result.corrected", corrections.count()), ("hold.lifted", batch.holds.count())):
        assert count - outside <= counts.get(key, 0) <= count, (
            f"its review shows {counts}, and {key} is {count}"
        )
    assert review["comment"].strip() or not counts, "nobody commented on its exceptions"
