"""Nonconformances with their batches, actions, checks and extensions."""

from datetime import timedelta
from itertools import pairwise

from django.utils import timezone

from tests.always.declaring import ASIDE, ONWARD, always, answers, drive, event
from tests.always.facts import attached, changes, rows, signatures, trail
from tests.always.subjects.batches import some_batches

STAGES = ["reported", "assessed", "investigating", "actions"]
SERIOUS = ("major", "critical")
FINDINGS = ("evidence", "other_batches", "human_error_note")

drive("Nonconformance", add=2, assess=ONWARD, investigate=ONWARD, conclude=ONWARD, add_action=3, close=ONWARD)
drive(
    "Nonconformance", approve_risk=ONWARD, approve_cancellation=ONWARD, decline=3, cancel=ASIDE, reopen=ASIDE
)
drive("Nonconformance", correct=ASIDE, send_back=ASIDE, extend=ASIDE, reassign=ASIDE, link_batches=ASIDE)
drive(
    "Nonconformance", share_action=ASIDE, unlink_action=ASIDE, link_case=ASIDE, unlink_case=ASIDE, suggest=0
)
drive("Nonconformance", no_action=ONWARD, bring_forward=ASIDE, add_hypothesis=ASIDE, ask_why=ASIDE)
drive("Action", bring_forward=ASIDE, reopen=ASIDE)
drive("Hypothesis", edit=ONWARD, remove=ASIDE)
drive("capa.AffectedBatch", decide=ONWARD)
drive("Action", complete=ONWARD, plan_check=ASIDE, extend=ASIDE, reassign=ASIDE, cancel=ASIDE)
drive("EffectivenessCheck", gather=ONWARD, judge=ONWARD, reopen=ASIDE)
drive("Extension", approve=ONWARD, decline=3)


@answers("Nonconformance", "add", "correct")
def report(walk, case):
    return {"product": walk.chance.choice([walk.product, None]), "batches": some_batches(walk, 0.4)}


@answers("Nonconformance", "assess")
def assessment(walk, case):
    risks = ["minor", "minor", "minor", "major", "critical", "critical", "undetermined"]
    return {"risk": walk.chance.choice(risks), "batches": some_batches(walk, 0.05), "owner": walk.someone()}


@answers("Nonconformance", "link-batches")
def further_batches(walk, case):
    return {"batches": some_batches(walk, 1)}


@answers("Nonconformance", "ask-why")
def whys(walk, case):
    return {"whys": ["The punch was worn.", f"Nobody looked for {walk.chance.randrange(99)} days."]}


@answers("Nonconformance", "cancel")
def cancellation(walk, case):
    return {} if walk.chance.random() < 0.5 else {"duplicate_of": None}


@answers("Nonconformance", "extend", "bring-forward")
@answers("Action", "extend", "bring-forward")
@answers("LabInvestigation", "extend", "bring-forward")
def another_day(walk, work):
    day = (work.due_on or timezone.localdate()) + timedelta(walk.chance.choice([-400, -5, 10, 20]))
    return {"new_due_on": day, "due_on": day}


@answers("capa.AffectedBatch", "decide")
def decision(walk, link):
    return {"decision": "no_impact"} if walk.chance.random() < 0.85 else {}


@event(
    lambda walk: 3 * rows("EffectivenessCheck", status="running", ends_on__gte=timezone.localdate()).count()
)
def the_periods_of_checks_run_out(walk):
    rows("EffectivenessCheck", status="running").update(ends_on=timezone.localdate() - timedelta(1))
    return "The periods of the checks run out"


def _ended():
    return rows("Nonconformance", status__in=["closed", "cancelled"], source_system="")


@always
def no_one_person_buries_a_serious_case(walk):
    """Closing it as minor, or cancelling it, takes two people after it was last rated major or critical."""
    for case in _ended():
        ratings = [entry for entry in changes(case, "risk") if entry.new["risk"] in SERIOUS]
        if ratings and (case.closure == "minor" or case.status == "cancelled"):
            since = trail(case).filter(pk__gt=ratings[-1].pk, table_name=case._meta.db_table)
            people = set(since.values_list("actor", flat=True))
            assert len(people) > 1, f"{people} alone ended {case}, which was once {ratings[-1].new['risk']}"
            walk.reached.add("a serious case that two people set aside")


@always
def no_one_person_cancels_a_report_that_is_not_rated(walk):
    for case in _ended().filter(status="cancelled", risk__in=["", "undetermined"]):
        if hasattr(case, "proposal"):  # 0.1.0 allowed it.
            asked = [entry for entry in changes(case, "proposed_by_id") if entry.new["proposed_by_id"]]
            assert asked and asked[-1].actor != signatures(case)[-1].user.username, f"one person ended {case}"


@always
def whoever_wrote_an_investigation_does_not_close_it(walk):
    for case in _ended().filter(closure="full"):
        wrote = {entry.actor for entry in changes(case, *FINDINGS) if entry.operation == "UPDATE"}
        assert signatures(case)[-1].user.username not in wrote, f"an author closed {case}"


@always
def a_case_ends_with_nothing_left_open(walk):
    for case in _ended():
        assert not case.affected.filter(decision=""), f"{case} left a batch undecided"
        assert not case.lab_investigations.filter(status__startswith="phase"), f"{case} left a failure open"
        assert case.origin != "oos" or case.closure in ("full", "invalidated"), (
            f"the OOS {case} was set aside"
        )
        for action in case.actions.filter(status="open"):
            assert case.status == "cancelled", f"{case} closed with {action} open"
            assert action.nonconformances.filter(status__in=STAGES), f"{action} has no open case"
        if case.closure == "full":
            assert case.evidence and case.other_batches and case.root_causes.all(), f"{case} has gaps"
            assert case.human_error_note or not case.root_causes.filter(is_human_error=True), "no note"
            assert case.justification or case.actions.filter(status="done"), f"{case} has no action or reason"
            has_check = case.actions.filter(status="done", effectiveness__isnull=False)
            assert has_check or case.risk not in SERIOUS or signatures(case)[-1].reason, (
                f"{case} has no check"
            )
        walk.reached.add(f"a case that ends as {case.closure or case.status}")


@always
def no_stage_is_skipped(walk):
    for case in rows("Nonconformance", source_system=""):
        for before, after in pairwise(entry.new for entry in changes(case, "status")):
            if before["status"] in STAGES and after["status"] in STAGES:
                onward = STAGES.index(after["status"]) - STAGES.index(before["status"])
                assert onward <= 1, f"{case} went from {before['status']} to {after['status']}"
            elif after.get("closure") in ("full", "minor"):
                expected = "actions" if after["closure"] == "full" else "assessed"
                assert before["status"] == expected, f"{case} was closed from {before['status']}"


@always
def a_case_holds_just_its_undecided_batches(walk):
    for case in rows("Nonconformance", source_system=""):
        held = attached("Hold", case).filter(lifted_at=None, lot=None).values_list("batch", flat=True)
        undecided = case.affected.filter(decision="").values_list("batch", flat=True)
        assert set(held) == set(undecided), (
            f"{case} holds {set(held)}, and has yet to decide {set(undecided)}"
        )
    assert not rows("capa.AffectedBatch", decision="reject").exclude(batch__status="rejected"), "not rejected"


@always
def nobody_approves_their_own_action_or_extension(walk):
    for check in rows("EffectivenessCheck", decided_on__isnull=False).exclude(status="cancelled"):
        assert signatures(check)[-1].user != check.action.done_by, f"its doer judged {check}"
        assert check.status != "ineffective" or check.action.follow_ups.all(), f"{check} has no follow-up"
    for extension in rows("Extension", status="approved"):
        assert signatures(extension)[-1].user != extension.requested_by, f"its asker approved {extension}"
