import pytest
from django.core.exceptions import PermissionDenied
from django.db import DatabaseError, transaction
from django.utils import timezone

from apps.capa.models import Action, AffectedBatch, ListEntry, Nonconformance, TimeLimits
from apps.capa.services import actions, batches, cancelling, closing, flow, site
from apps.products.services.release import release_batch
from frame.audit.verification import verify
from frame.evidence.services import attach_file
from frame.records.models import Signature
from frame.records.refusals import Refused
from frame.workflow.steps import step_named
from harness.fixtures.cases import FINDINGS, entry, needs_of
from harness.fixtures.people import REVIEWED, proof


def test_steps_cannot_be_skipped(cases, people):
    qa, reported, assessed = people.qa, cases.reported(), cases.assessed()
    for step in [
        lambda: flow.investigate(qa, reported),
        lambda: flow.conclude_investigation(qa, assessed),
        lambda: flow.send_back(qa, reported, reason="Why"),
        lambda: cases.action(assessed),
        lambda: cases.close(reported, justification="None"),
        lambda: cases.close(cases.investigating(), justification="None"),
        lambda: closing.reopen_nonconformance(qa, assessed, reason="Why", proof=proof(qa)),
    ]:
        with pytest.raises(Refused, match="This step is taken at"):
            step()
    with pytest.raises(Refused, match="Only a minor case"):
        cases.close(assessed, justification="None")


def test_only_qa_assesses_and_only_its_owner_or_quality_staff_investigates(cases, people):
    case = cases.reported()
    answers = {"category": entry("Contamination"), "risk": "major"}
    with pytest.raises(PermissionDenied):
        flow.assess(people.analyst, case, **answers)
    flow.assess(people.qa, case, **answers, owner=people.admin)
    with pytest.raises(PermissionDenied, match="not assigned to you"):
        flow.investigate(people.reporter, case)
    assert flow.investigate(people.admin, case).status == "investigating"


@pytest.mark.parametrize(("owner", "why"), [("lims", "active account"), ("auditor", "no role that may work")])
def test_an_owner_must_be_able_to_investigate(cases, people, owner, why):
    with pytest.raises(Refused, match=why):
        flow.assess(
            people.qa,
            cases.reported(),
            category=entry("Contamination"),
            risk="minor",
            owner=getattr(people, owner),
        )


def test_assessing_again_needs_a_reason_and_keeps_the_stage(cases, people):
    case, answers = cases.investigating(), {"category": entry("Contamination"), "risk": "minor"}
    with pytest.raises(Refused, match="reason"):
        flow.assess(people.qa, case, **answers)
    assert flow.assess(people.qa, case, **answers, reason="New facts").status == "investigating"


def test_the_owner_and_for_a_critical_risk_qa_are_told(cases, people):
    other_qa = people.qa2
    cases.assessed(risk="major")
    assert not other_qa.notices.exists()
    case = cases.assessed(risk="critical")
    assert [notice.text for notice in other_qa.notices.all()] == [f"{case} is critical: Chipped tablets"]
    assert people.analyst.notices.filter(text__startswith=f"{case} is assigned to you").exists()


def test_an_investigation_is_concluded_only_when_complete(cases, people):
    case = flow.investigate(people.analyst, cases.assessed())
    with pytest.raises(Refused, match=r"root cause.*evidence.*other batches"):
        flow.conclude_investigation(people.analyst, case)


def test_human_error_needs_a_note(cases, people):
    case = cases.investigating(cause="Human error")
    with pytest.raises(Refused, match="process and system causes"):
        flow.conclude_investigation(people.analyst, case)
    flow.investigate(
        people.analyst, case, root_causes=[entry("Human error")], human_error_note="The SOP is clear."
    )
    assert flow.conclude_investigation(people.analyst, case).status == "actions"


def test_a_minor_case_closes_after_assessment_with_a_justification(cases):
    case = cases.assessed(risk="minor")
    with pytest.raises(Refused, match="needs no investigation"):
        cases.close(case)
    assert cases.close(case, justification="Cosmetic.").closure == "minor"


def test_closing_needs_the_actions_done_or_a_reason_for_none(cases, people):
    case = cases.under_way()
    action = cases.action(case)
    with pytest.raises(Refused, match="Complete the action"):
        cases.close(case, justification="Soon done.")
    actions.cancel_action(people.qa, action, reason="The press is retired.")
    with pytest.raises(Refused, match="why none is needed"):
        cases.close(case)
    assert cases.close(case, justification="The press is retired.").status == "closed"


def test_an_undetermined_risk_must_be_settled_before_closing(cases):
    with pytest.raises(Refused, match="Settle the category and the risk"):
        cases.close(cases.under_way(risk="undetermined"), justification="None needed.")


def test_nobody_closes_what_they_reported_or_investigated(cases, people):
    second = people.qa2
    for case in (cases.under_way(by=people.qa), cases.under_way(investigator=people.qa)):
        with pytest.raises(Refused, match="your own work"):
            cases.close(case, justification="None needed.")
        assert cases.close(case, by=second, justification="None needed.").status == "closed"


def test_a_site_with_two_qa_people_never_gets_stuck(cases, people):
    case = cases.under_way(by=people.qa, investigator=people.qa2)
    assert cases.close(case, by=people.qa, justification="None needed.").status == "closed"


def test_a_closed_case_is_locked_until_it_is_reopened_by_signature(cases, people, plant):
    case, qa = cases.closed(), people.qa
    for step in [
        lambda: flow.assess(qa, case, category=entry("Contamination"), risk="minor", reason="Why"),
        lambda: batches.link_batches(qa, case, batches=[plant.batch(plant.product())]),
        lambda: cancelling.cancel_nonconformance(qa, case, reason="Why"),
        lambda: attach_file(qa, case, file=None),
        lambda: cases.close(case),
    ]:
        with pytest.raises(Refused, match=r"stands at “Closed”|locked"):
            step()
    with pytest.raises(Refused, match="reason"):
        closing.reopen_nonconformance(qa, case, reason=" ", proof=proof(qa))
    closing.reopen_nonconformance(qa, case, reason="New evidence", proof=proof(qa))
    assert (case.status, (case.due_on - timezone.localdate()).days) == ("investigating", 30)
    flow.investigate(people.analyst, case, root_causes=[entry("Calibration")], **FINDINGS)
    cases.close(flow.conclude_investigation(people.analyst, case))
    assert [each.meaning.split()[-1] for each in Signature.of(case)] == ["closed", "reopened", "closed"]
    assert verify() == []


def test_postgres_refuses_what_must_never_happen(cases, plant):
    closed, reported, under_way = cases.closed(), cases.reported(), cases.under_way()
    held = cases.under_way(batches=[plant.batch(plant.product())])
    decided = cases.reported(batches=held.batches)
    cases.decide(decided, "in_error")
    action, ended = cases.action(under_way), {"status": "closed", "closure": "full"}
    for model, record, values in [
        (Nonconformance, closed, {"title": "Other"}),
        (Nonconformance, reported, {"status": "actions"}),
        (Nonconformance, reported, ended),
        (Nonconformance, under_way, ended),
        (Nonconformance, held, ended),
        (Nonconformance, reported, {"origin": "alarm"}),
        (Action, action, {"due_on": "2099-01-01"}),
        (Action, closed.actions.get(), {"evidence": "Other"}),
        (AffectedBatch, decided.affected.get(), {"decision": "reject"}),
    ]:
        with pytest.raises(DatabaseError), transaction.atomic():
            model.objects.filter(pk=record.pk).update(**values)


def test_cancelling_never_leaves_a_batch_or_an_action_behind(cases, people, plant):
    case = cases.investigating(risk="minor", batches=[plant.batch(plant.product())])
    action = cases.action(case)
    with pytest.raises(Refused, match=r"Decide on the batch.*Complete the action"):
        cancelling.cancel_nonconformance(people.qa, case, reason="Duplicate")
    cases.decide(case)
    actions.share_action(people.qa, cases.investigating(), action=action)
    assert cancelling.cancel_nonconformance(people.qa, case, reason="Duplicate").status == "cancelled"
    assert (
        closing.reopen_nonconformance(people.qa, case, reason="Not so", proof=proof(people.qa)).status
        == "investigating"
    )


def test_a_batch_is_held_until_its_decision_and_then_free_while_actions_are_open(cases, people, plant):
    batch, qa = plant.batch(plant.product()), people.qa
    case = cases.under_way(batches=[batch])
    cases.action(case)
    with pytest.raises(Refused, match="Decide on the batch"):
        cases.close(case)
    assert batch.standing_holds.count() == 1
    cases.decide(case)
    assert not batch.standing_holds.exists()
    with pytest.raises(Refused, match="already decided"):
        batches.decide_batch(qa, case.affected.get(), decision="reject", reason="Why", proof=proof(qa))
    batches.link_batches(qa, case, batches=[batch, batch])
    assert batch.standing_holds.count() == case.undecided.count() == 1


def test_a_decision_frees_a_batch_from_its_own_case_alone(cases, plant):
    batch = plant.batch(plant.product())
    first, second = cases.reported(batches=[batch]), cases.reported(batches=[batch])
    cases.decide(cases.examine(first))
    assert [hold.record for hold in batch.standing_holds] == [second]
    with pytest.raises(Refused, match="“no impact”, “reject” or"):
        cases.decide(second, "maybe")
    cases.decide(second, "reject")
    batch.refresh_from_db()
    assert batch.status == "rejected"


def test_linking_a_released_batch_alerts_qa(cases, people, plant, monkeypatch):
    monkeypatch.setattr("apps.products.conditions.ReleaseCondition.all", list)
    batch = release_batch(people.qa, plant.batch(plant.product()), **REVIEWED, proof=proof(people.qa))
    case = cases.reported(batches=[batch])
    assert people.qa.notices.filter(text__contains=f"Released batch {batch} is flagged: {case}").exists()


def test_each_stage_says_what_is_needed_from_whom(cases):
    def needs(case):
        return [(str(need.text).split()[0], str(need.who)) for need in needs_of(case)]

    assert needs(cases.reported()) == [("Assess", "QA")]
    assert needs(cases.assessed()) == [("Investigate", "Test analyst")]
    assert needs(cases.investigating()) == [("Conclude", "Test analyst")]
    case = cases.under_way()
    assert needs(case) == [("Plan", "Test analyst")]
    action = cases.action(case)
    assert needs(case) == [("Complete", "Test reporter")]
    cases.complete(action)
    assert needs(case) == [("Sign", "QA")]
    assert needs(cases.close(case)) == []


def test_a_label_is_unique_in_its_list_and_fixed_once_used(cases, people):
    with pytest.raises(Refused, match="has this entry already"):
        site.add_entry(people.qa, pick_list="category", label="CONTAMINATION")
    site.change_entry(people.admin, entry("Contamination"), label="Foreign matter", reason="Our word")
    cases.closed()
    for label in ("Equipment failure", "Equipment wear or failure", "Repair or replace equipment"):
        with pytest.raises(Refused, match="must keep saying it"):
            site.change_entry(people.qa, entry(label), label="Other", reason="Our word")
    assert set(ListEntry.objects.values_list("pick_list", flat=True)) == set(ListEntry.List.values)


def test_the_time_to_investigate_is_a_setting(cases, people):
    step_named(TimeLimits, "edit").service(
        people.qa, TimeLimits.current(), investigation_days=10, reason="SOP 12"
    )
    case = cases.reported()
    assert (case.due_on - case.reported_at.date()).days == 10
