"""Steps in a seeded random order, by anyone, never reach a forbidden state."""

import random
from collections import Counter
from datetime import timedelta
from functools import partial

from django.core.exceptions import PermissionDenied
from django.utils import timezone

from apps.capa.models import Action, Nonconformance
from apps.capa.rules import OriginRules
from apps.capa.services import actions, batches, cancelling, closing, flow
from apps.capa.services import risk as rating
from apps.products.models import Hold
from frame.assignments import due_dates
from frame.assignments.models import Extension
from frame.audit.verification import verify
from frame.records.models import Signature
from frame.records.refusals import Refused
from frame.workflow.conditions import Obstacle
from harness.fixtures.cases import entry
from harness.fixtures.people import proof

WALKS, STEPS = 20, 25
LIKELIER = {
    "assess": 8,
    "investigate": 6,
    "conclude": 4,
    "close": 4,
    "decide": 4,
    "end lab": 2,
    "invalidate": 2,
}
FORWARD = {("reported", "assessed"), ("assessed", "investigating"), ("investigating", "actions")}


def steps_for(case, user, chance, plant, lab):
    signed, text = (
        {"proof": proof(user)},
        chance.choice(["", "Written down.", "Written down.", "Written down."]),
    )
    link, action = (chance.choice(list(rows) or [None]) for rows in (case.affected.all(), case.actions.all()))
    extension = action and Extension.of(action).last()
    causes = [entry(chance.choice(["Calibration", "Software", "Human error"]))]
    risk, decision = (
        chance.choice(["minor", "minor", "major", "undetermined"]),
        chance.choice(["no_impact", "reject"]),
    )
    later = timezone.localdate() + timedelta(days=chance.randrange(200))
    return {
        "assess": lambda: flow.assess(user, case, category=entry("Contamination"), risk=risk, reason=text),
        "investigate": lambda: flow.investigate(
            user, case, root_causes=causes, evidence=text, other_batches=text
        ),
        "conclude": lambda: flow.conclude_investigation(user, case),
        "close": lambda: closing.close_nonconformance(
            user, case, justification=text, no_check_reason=text, **signed
        ),
        "decide": link
        and (lambda: batches.decide_batch(user, link, decision=decision, reason=text, **signed)),
        "complete": action and (lambda: actions.complete_action(user, action, evidence=text)),
        "plan": lambda: actions.add_action(
            user, case, type=entry("Revalidate"), description="Do", owner=user
        ),
        "second": case.proposal
        and (
            lambda: (
                cancelling.approve_cancellation if case.proposal == "cancel" else rating.approve_lower_risk
            )(user, case, **signed)
        ),
        "reopen": lambda: closing.reopen_nonconformance(user, case, reason=text, **signed),
        "send back": lambda: flow.send_back(user, case, reason=text),
        "cancel": lambda: cancelling.cancel_nonconformance(user, case, reason=text),
        "invalidate": user.has_role("qa")
        and (
            lambda: closing.close_as_invalidated(user, case, batches=case.batches[:1], reason=text, **signed)
        ),
        "end lab": lab.clear,
        "link": lambda: batches.link_batches(
            user, case, batches=[plant.batch(case.product, str(chance.random()))]
        ),
        "drop": action and (lambda: actions.cancel_action(user, action, reason=text)),
        "ask": action and (lambda: due_dates.request_extension(user, action, new_due_on=later, reason=text)),
        "extend": extension and (lambda: due_dates.approve_extension(user, extension, **signed)),
    }


def check(before, case, user, lab):
    move, holds = (before.status, case.status), Hold.of(case).filter(lifted_at=None)
    undecided = case.affected.filter(decision="")
    assert set(holds.values_list("batch", flat=True)) == set(undecided.values_list("batch", flat=True))
    assert not case.affected.filter(decision="reject").exclude(batch__status="rejected").exists()
    if case.origin == "oos":
        assert case.status != "cancelled"
        assert not (lab and (case.status == "closed" or case.affected.filter(decision="no_impact").exists()))
    if not case.is_open:
        assert not undecided.exists()
        assert not case.actions.filter(status="open").exists()
    if case.status == "actions":
        assert case.evidence and case.other_batches
        assert case.root_causes.exists() and not case.root_causes.filter(label="Human error").exists()
    if before.status == case.status:
        return
    assert user.has_role("qa") or move in FORWARD - {("reported", "assessed")}
    if before.is_open and case.is_open:
        assert move in FORWARD or move[::-1] in FORWARD
    if "closed" in move:
        assert Signature.of(case).last().user == user
    if case.status == "closed" and not (case.origin == "oos" and case.closure == "invalidated"):
        assert user != (case.investigated_by or case.reported_by)
        assert case.risk != "undetermined"
        assert case.justification or case.actions.filter(status="done").exists()
        assert before.status == "actions" or (before.status, case.risk, case.origin) == (
            "assessed",
            "minor",
            "reported",
        )


def test_no_order_of_steps_reaches_a_forbidden_state(people, plant, cases, monkeypatch):
    lab, product, endings = [], plant.product(), Counter()
    monkeypatch.setitem(vars(OriginRules.find("oos")), "open_matters", lambda case: lab)
    users = [people.qa, people.qa2] * 4 + [people.analyst, people.reporter]
    starts = [cases.reported, partial(cases.assessed, "minor"), cases.investigating, cases.under_way]
    for seed in range(WALKS):
        chance, lab[:] = random.Random(seed), [Obstacle("Finish it.")]
        report = {
            "origin": "oos" if seed % 3 == 0 else "reported",
            "product": product,
            "batches": [plant.batch(product, f"B{seed}")] if seed % 5 < 3 else [],
        }
        case = starts[seed % 4](by=chance.choice(users), **report)
        taken = Counter()
        for _ in range(STEPS):
            before, user = Nonconformance.objects.get(pk=case.pk), chance.choice(users)
            steps = {name: step for name, step in steps_for(case, user, chance, plant, lab).items() if step}
            # A step grows less likely each time that it succeeds, so that the walks get far.
            [name] = chance.choices(list(steps), [LIKELIER.get(name, 1) / 4 ** taken[name] for name in steps])
            try:
                steps[name]()
            except (Refused, PermissionDenied):
                case.refresh_from_db()
                assert (case.status, case.risk) == (before.status, before.risk)
                continue
            case.refresh_from_db()
            check(before, case, user, lab)
            taken[name] += 1
            endings[case.closure or case.status] += 1
    assert {"full", "minor", "invalidated", "cancelled"} <= set(endings)
    assert Action.objects.filter(status="done").exists()
    assert verify() == []
