"""Results, live and imported, their cards, and the investigation of failures."""

import io
import itertools
import tempfile
from datetime import timedelta
from decimal import Decimal

from django.core.management import call_command
from django.utils import timezone

from harness.fixtures.lab import Lab
from tests.always import verdicts
from tests.always.declaring import ASIDE, ONWARD, always, answers, drive, event, opening
from tests.always.facts import changes, model, rows, signatures, trail
from tests.always.subjects.batches import live_batches, standing_failures

IMPURITY = ["0.10", "0.10", "0.29", "<0.05"], ["0.40", "0.305", ">2.0"], ["-0.35", "<1.0"]
VALUES = {
    "assay": (["99.0", "100.5", "101.2", "94.95"], ["80.0", "105.05", "94.949", ">150"], ["104.5", "<100"]),
    "dissolution": (["90", "95"], ["50"], ["84", "720"]),
    "impurity": IMPURITY,
    "other": IMPURITY,
    "defects": (["0 of 200"], ["9 of 200"], ["0 of 200"]),
}
"""For each test: values that pass, values that fail, and doubtful ones."""
OPEN = ["phase_1", "phase_2"]

drive("Result", correct=ASIDE / 2)
drive("InspectionCard", review=ONWARD, assess=ONWARD, confirm_values=ONWARD, grade=ASIDE / 5, score=0)
drive("InspectionCard", withdraw_results=ASIDE, review_in_part=ONWARD)
drive("LabInvestigation", extend=ASIDE / 2, bring_forward=ASIDE / 2, reassign=ASIDE / 2)
drive(
    "LabInvestigation", record_findings=ONWARD, begin_phase_two=ONWARD, plan_retests=ONWARD, conclude=ONWARD
)
drive("LabInvestigation", invalidate=ONWARD, accept_typing_mistake=ONWARD, add_addendum=ASIDE, reopen=ASIDE)


@opening
def a_laboratory(walk):
    """At half of the sites one QA person also works in the laboratory."""
    walk.bad_luck = walk.chance.choice([0.05, 0.3, 0.6])
    if walk.chance.random() < 0.5:
        walk.people.qa.roles = ["qa", "analyst"]
        model("User").objects.filter(pk=walk.people.qa.pk).update(roles=walk.people.qa.roles)
    walk.take(walk.people.analyst, walk.product, "add-characteristic", code="water", name="Water")


def _value(walk, test, bad_luck):
    passing, failing, doubtful = VALUES[test]
    luck = walk.chance.random()
    return walk.chance.choice(failing if luck < bad_luck else doubtful if luck > 0.92 else passing)


def _send(walk, batch, limit, bad_luck):
    test, sender = limit.characteristic.code, walk.someone(lambda user: user.has_role("analyst"))
    count = 6 if limit.rule == "dissolution" else limit.replicates
    values = [_value(walk, test, bad_luck / count) for _replicate in range(count)]
    # One person in QA stays out of the laboratory. Where everyone has a value on a card, nobody can review it.
    named = walk.people.qa.full_name if walk.chance.random() < 0.06 else None
    Lab(walk.people).send(batch, test, *values, by=sender, stage=limit.stage, analyst=named)
    return f"{sender.username}: sends {batch} {limit.stage} {test} {values} {named or ''}"


def _limits(batch):
    return list(batch.specification.limits.filter(formula="").select_related("characteristic"))


def _wanted():
    """Return the tests that are not finished, or that a retest plan calls for."""
    wanted = []
    for batch in live_batches().filter(status="in_progress"):
        plans = standing_failures(batch).filter(status="phase_2", retests_planned__isnull=False)
        for limit in _limits(batch):
            runs = list(verdicts.determinations(batch, limit).values())
            is_begun = runs and (limit.rule != "dissolution" or batch.cards.filter(is_complete=True))
            retests = [run[0].plan for run in runs]
            is_planned = any(
                retests.count(plan) < plan.retests_planned
                for plan in plans
                if plan.limit.stage == limit.stage
                and (
                    plan.characteristic == limit.characteristic
                    or limit.characteristic.code in plan.limit.formula
                )
            )
            if is_planned or not is_begun:
                wanted.append((batch, limit, is_planned))
    return wanted


@event(2 * ONWARD)
def a_result_that_is_called_for_arrives(walk):
    if wanted := _wanted():
        batch, limit, is_retest = walk.chance.choice(wanted)
        return _send(walk, batch, limit, 0.1 if is_retest else walk.bad_luck)
    return None


@event(ASIDE)
def a_result_that_nobody_asked_for_arrives(walk):
    if batches := list(live_batches()):
        batch = walk.chance.choice(batches)
        return _send(walk, batch, walk.chance.choice(_limits(batch)), walk.bad_luck)
    return None


@event(lambda walk: 2 / 5 ** rows("Import").count())
def history_is_imported(walk):
    """Some of it failed, some is older than any review, and no limit judges its water."""
    lines, first = (
        ["Product,Batch,Manufactured,Date,Assay,Water,Disposition,decided_on"],
        rows("Batch").count(),
    )
    for number in range(first, first + walk.chance.choice([1, 2, 2, 3, 11])):
        day = timezone.localdate() - timedelta(walk.chance.choice([30, 100, 200, 800]))
        assay, water = _value(walk, "assay", 0.25), walk.chance.choice(["", "1.2"])
        lines.append(f"TAB,H{number:03},{day},{day},{assay},{water},released,{day}")
    if rows("Limit", specification__product=walk.product, stage="in_process"):
        lines = [f"{lines[0]},Stage", *(f"{line},release" for line in lines[1:])]
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        print(*lines, sep="\n", file=file, flush=True)
        options = ("--user", "analyst", "--history", "Old LIMS")
        call_command("import_file", "results", file.name, *options, stdout=io.StringIO())
    return f"History is imported: {lines[1:]}"


@answers("Result", "correct")
def correction(walk, result):
    test = result.characteristic.code
    kept = {name: getattr(result, name) for name in ("sample", "method", "analyst")}
    return kept | {"value": _value(walk, test, 0.1) if test in VALUES else "0.2", "measured_at": None}


@answers("LabInvestigation", "record-findings", "add-addendum")
def findings(walk, failure):
    return {"laboratory_cause": "The wrong flask." if walk.chance.random() < 0.3 else ""}


@answers("LabInvestigation", "conclude")
def outcome(walk, failure):
    return {"outcome": walk.chance.choice(["confirmed", "inconclusive", "inconclusive"])}


@always
def every_stored_verdict_is_the_one_that_the_rules_give(walk):
    for result in (
        rows("Result", limit__isnull=False).exclude(limit__rule="dissolution").select_related("limit")
    ):
        expected = verdicts.verdict(result.value, result.limit.lower, result.limit.upper)
        if expected == "pass" and not verdicts.is_possible(result.value, result.limit):
            expected = "undetermined"
        allowed = _verdicts_of_a_total(result) if expected == "pass" and result.is_calculated else {expected}
        assert result.verdict in allowed, f"{result} is stored as {result.verdict}, and not as {allowed}"


def _verdicts_of_a_total(total):
    """A total within its limit is no surer than its inputs were when it was stored.

    They are not stored with it, so any two earlier values that add up to it may be the ones. A bound counts in full.
    """
    earlier = rows("Result", card=total.card_id, pk__lt=total.pk).select_related("characteristic", "limit")
    inputs = (
        [each for each in earlier if each.characteristic.code == code] for code in ("impurity", "other")
    )
    return {
        "undetermined" if any(_was_queried(each, total) for each in pair) else "pass"
        for pair in itertools.product(*inputs)
        if sum(Decimal(each.value.lstrip("<>")) for each in pair) == Decimal(total.value.lstrip("<>"))
    }


def _was_queried(result, later):
    """Say whether the result could not be true, and nobody had confirmed it, when `later` was stored."""
    return not verdicts.is_possible(result.value, result.limit) and not any(
        trail(word).first().pk < trail(later).first().pk
        for word in verdicts.words(["confirmed"], results=result)
    )


@always
def a_live_failure_is_investigated_and_holds_its_batch_meanwhile(walk):
    for result in verdicts.failing(source_system=""):
        same = {name: getattr(result, name) for name in ("card", "characteristic", "determination")}
        assert standing_failures(result.card.batch).filter(**same), f"{result} has no investigation"
    for failure in rows("LabInvestigation").exclude(status="invalidated").select_related("card__batch"):
        batch = failure.card.batch
        assert failure.card.verdict == "fail", f"{failure.card} does not show its failure"
        if failure.status in OPEN and batch and batch.status != "rejected":
            assert batch.holds.filter(lifted_at=None), f"{batch} is not held during {failure}"


@always
def history_sets_nothing_off(walk):
    assert not rows("Result", nonconformance__isnull=False).exclude(source_system=""), "it opened a case"


@always
def no_one_person_ends_a_failure(walk):
    for failure in rows("LabInvestigation").exclude(status__in=OPEN):
        signer = signatures(failure)[-1].user
        behind = rows("Result", card=failure.card, characteristic=failure.characteristic, is_calculated=False)
        behind = behind.filter(determination=failure.determination, pk__lte=failure.latest_result_id)
        assert not behind.filter(sender=signer), f"{signer} ended {failure}, of their own result"
        assert not behind.filter(analyst=signer.full_name), f"{signer} ended {failure}, which names them"
        if failure.status == "invalidated" and not failure.is_typing_mistake:
            # A cause that arrives with the ending is that of a related failure, which one signature ends with it.
            entries = [entry for entry in changes(failure, "laboratory_cause") if "status" not in entry.new]
            wrote = [entry.actor for entry in entries if entry.new["laboratory_cause"]]
            assert wrote[-1:] != [signer.username], f"{signer} found the cause of {failure} and accepted it"
        walk.reached |= {"a failure that two people ended", f"a failure that is {failure.status}"}


@always
def findings_stay_as_they_were_when_phase_two_was_signed(walk):
    for failure in rows("LabInvestigation").exclude(status="phase_1"):
        for signature in signatures(failure):
            assert signature.content["findings"] == failure.findings, f"those of {failure} were rewritten"
