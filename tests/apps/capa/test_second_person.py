"""No one person takes a failure, or a case once rated major or critical, to its end."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.capa import past
from apps.capa.models import Nonconformance, RelatedCase
from apps.capa.services import actions, batches, cancelling, closing, effectiveness, flow, risk
from frame.audit.verification import verify
from frame.records.acting import acting
from frame.records.models import Signature
from frame.records.refusals import Refused
from frame.workflow.second_signature import decline_proposal
from harness.fixtures.cases import FINDINGS, entry, in_queue, needs_of
from harness.fixtures.people import proof, take_step


def rate(user, case, rating):
    return flow.assess(user, case, category=entry("Contamination"), risk=rating, reason="x")


def signed(service, user, case, **values):
    return service(user, case, proof=proof(user), **values)


@pytest.fixture
def injury(cases, plant):
    """Rated critical by `qa`, with one batch on hold."""
    return cases.assessed("critical", title="Metal wire in a tablet", batches=[plant.batch(plant.product())])


def test_lowering_a_risk_takes_a_second_signature_and_tells_the_first_rater(injury, cases, people, pages_as):
    rate(people.qa2, injury, "minor")
    assert (injury.risk, injury.proposal) == ("critical", "minor")
    assert people.qa.notices.filter(text__contains="Lower the risk to minor").exists()
    assert "Sign or decline" in str(needs_of(injury))
    for step in (
        lambda: signed(risk.approve_lower_risk, people.qa2, injury),
        lambda: cases.decide(injury, by=people.qa2),
        lambda: cases.close(injury, by=people.qa2, justification="x"),
    ):
        with pytest.raises(Refused):
            step()
    pages = pages_as(people.qa)
    assert injury.number in pages.get(Nonconformance.list_url(queue="proposals_to_sign")).text
    assert "Proposed: Lower the risk to minor" in pages.get(injury.url("approve-risk")).text
    take_step(pages, injury, "approve-risk")
    assert Signature.of(injury).get().meaning == "Lower risk approved: Minor"
    cases.decide(injury, by=people.qa2)
    assert cases.close(injury, by=people.qa2, justification="It was a staple in the box.").closure == "minor"
    assert past.once_rated(injury) == "Critical"
    assert verify() == []


def test_a_declined_or_overtaken_proposal_changes_nothing(cases, people):
    case = rate(people.qa, cases.assessed("major"), "minor")
    decline_proposal(people.qa2, case, reason="A patient could be harmed.")
    assert (case.risk, case.proposal) == ("major", "")
    rate(people.qa2, rate(people.qa, case, "minor"), "critical")
    with pytest.raises(Refused, match="No lower risk is proposed"):
        signed(risk.approve_lower_risk, people.qa2, case)


def test_sending_back_undetermined_and_reopening_do_not_shed_a_rating(injury, cases, people):
    with pytest.raises(Refused, match="stands until a lower risk is settled"):
        rate(people.qa, injury, "undetermined")
    flow.send_back(people.qa, injury, reason="x")
    assert rate(people.qa, injury, "minor").risk == "critical"
    reopened = signed(closing.reopen_nonconformance, people.qa, cases.closed(), reason="x")
    assert rate(people.qa, reopened, "minor").risk == "major"
    assert cancelling.cancel_nonconformance(people.qa, reopened, reason="x").is_open


def test_a_risk_that_one_person_lowered_in_an_earlier_release_needs_its_second_signature(cases, people):
    case = cases.assessed("critical")
    with acting(people.qa):
        Nonconformance.objects.filter(pk=case.pk).update(risk="minor")
    with pytest.raises(Refused, match="One person lowered the risk"):
        cases.close(case, justification="x")
    signed(risk.approve_lower_risk, people.qa2, rate(people.qa, case, "minor"))
    assert cases.close(case, justification="x").status == "closed"


def test_a_case_once_rated_major_is_cancelled_by_two(cases, people):
    case = signed(risk.approve_lower_risk, people.qa2, rate(people.qa, cases.assessed("major"), "minor"))
    assert cancelling.cancel_nonconformance(people.qa, case, reason="A test entry").is_open
    with pytest.raises(Refused, match="your own work"):
        signed(cancelling.approve_cancellation, people.qa, case)
    signed(cancelling.approve_cancellation, people.qa2, case)
    assert (case.status, case.justification) == ("cancelled", "A test entry")
    assert signed(closing.reopen_nonconformance, people.qa, case, reason="Real").status == "assessed"


@pytest.mark.parametrize("decision", ["no_impact", "in_error"])
def test_a_serious_case_frees_a_batch_only_on_another_persons_evidence(injury, cases, people, decision):
    with pytest.raises(Refused, match="Someone else must first record"):
        cases.decide(injury, decision)
    flow.investigate(people.qa, injury, **FINDINGS)
    with pytest.raises(Refused, match="your own work"):
        cases.decide(injury, decision)
    cases.decide(injury, decision, by=people.qa2)
    assert not injury.batches[0].standing_holds.exists()


def test_no_impact_needs_a_settled_risk_and_is_asked_again_when_that_rises(cases, people, plant):
    batch = plant.batch(plant.product())
    case = cases.reported(batches=[batch])
    for rating in ("undetermined", "minor"):
        with pytest.raises(Refused, match="settle its risk first"):
            cases.decide(case)
        rate(people.qa, case, rating)
    cases.decide(case)
    assert not batch.standing_holds.exists()
    rate(people.qa, case, "critical")
    assert batch.standing_holds.count() == case.undecided.count() == 1


def test_everyone_who_changed_an_investigation_is_an_author_and_an_unchanged_save_is_nothing(
    cases, people, pages_as
):
    case, causes = cases.assessed(), [entry("Calibration")]
    flow.investigate(people.qa, case, root_causes=causes, evidence="Log\nChart", other_batches="None")
    as_a_browser_sends = {"root_causes": "Calibration", "evidence": "Log\r\nChart", "other_batches": "None"}
    assert take_step(pages_as(people.qa2), case, "investigate", **as_a_browser_sends).status_code == 302
    assert past.investigators(case) == [people.qa]
    flow.investigate(people.analyst, case, root_causes=causes, evidence="Log, chart and more")
    assert past.investigators(case) == [people.analyst, people.qa]
    with pytest.raises(Refused, match="only you can sign its closure"):
        flow.investigate(people.qa2, case, root_causes=[entry("Software")])
    flow.conclude_investigation(people.analyst, case)
    with pytest.raises(Refused, match="your own work"):
        cases.close(case, justification="None needed.")
    assert cases.close(case, by=people.qa2, justification="None needed.").status == "closed"


def test_cancelling_a_duplicate_moves_its_holds_to_the_original(cases, people, plant, api_as, pages_as):
    batch, original = plant.batch(plant.product()), cases.reported()
    duplicate = cases.assessed("minor", batches=[batch])
    address = f"/api/v1/nonconformances/{duplicate.number}/cancel/"
    answer = api_as(people.qa).post(address, {"reason": "Twice", "duplicate_of": original.number}).json()
    assert (answer["status"], answer["duplicate_of"]) == ("cancelled", original.number)
    assert [hold.record for hold in batch.holds.all()] == [original]
    assert [link.batch for link in original.undecided] == [batch]
    assert (duplicate.affected.get().decision, RelatedCase.of(original).get().kind) == ("moved", "duplicate")
    assert "Signed by" not in pages_as(people.qa).get(duplicate.get_absolute_url()).text
    assert not Signature.objects.filter(meaning__contains="No impact").exists()
    cases.decide(cases.examine(original))
    assert not batch.standing_holds.exists()
    assert verify() == []


def test_a_duplicate_needs_an_original_that_carries_its_risk_and_its_batches(injury, cases, people):
    for original, why in [
        (injury, "Name another case"),
        (cases.closed(risk="critical"), "Reopen it first"),
        (cases.assessed("minor"), "not rated as high"),
    ]:
        with pytest.raises(Refused, match=why):
            cancelling.cancel_nonconformance(people.qa, injury, reason="Twice", duplicate_of=original)
    rate(people.qa, original, "critical")
    assert cancelling.cancel_nonconformance(people.qa, injury, reason="Twice", duplicate_of=original).is_open
    signed(cancelling.approve_cancellation, people.qa2, injury)
    assert [hold.record for hold in injury.batches[0].standing_holds] == [original]


def test_a_serious_case_closes_with_a_check_or_a_signed_reason_for_none(cases, people, pages_as):
    checked, unchecked, minor = cases.under_way(), cases.under_way(), cases.under_way(risk="minor")
    for case in (checked, unchecked, minor):
        cases.complete(cases.action(case, criterion="None recurs." * (case == checked)))
    with pytest.raises(Refused, match="effectiveness check"):
        cases.close(unchecked, justification="Done.", no_check_reason=" ")
    take_step(pages_as(people.qa), unchecked, "close", no_check_reason="The line is dismantled.")
    assert Signature.of(unchecked).get().reason == "The line is dismantled."
    assert {cases.close(case, no_check_reason="").status for case in (checked, minor)} == {"closed"}


def test_a_follow_up_does_not_end_on_the_ineffective_action_or_by_one_persons_cancelling(cases, people):
    first, other = cases.under_way(), cases.under_way()
    action = cases.action(first, criterion="None recurs.", days=1)
    actions.share_action(people.qa, other, action=action)
    check = cases.complete(action, on=timezone.localdate() - timedelta(days=5)).effectiveness
    effectiveness.gather_evidence(people.qa, check)
    signed(effectiveness.judge_effectiveness, people.qa, check, verdict="ineffective", reason="It recurred.")
    follow_up = cases.examine(action.follow_ups.get())
    with pytest.raises(Refused, match="judged ineffective"):
        actions.share_action(people.qa, follow_up, action=action)
    with pytest.raises(Refused, match="judged ineffective"):
        cases.close(other)
    assert cancelling.cancel_nonconformance(people.qa, follow_up, reason="x").is_open


def test_a_batch_of_another_product_is_queried(cases, people, plant, pages_as):
    ours, batch = plant.product(), plant.batch(plant.product("IBU-200"))
    case = cases.reported(product=ours)
    for step in (
        lambda: cases.reported(product=ours, batches=[batch]),
        lambda: batches.link_batches(people.qa, case, batches=[batch]),
        lambda: flow.assess(people.qa, case, category=entry("Contamination"), risk="minor", batches=[batch]),
    ):
        with pytest.raises(Refused, match="these batches are not"):
            step()
    pages = pages_as(people.qa)
    assert "other_products" not in pages.get(case.url("link-batches")).text
    assert "other_products" in take_step(pages, case, "link-batches", batches=batch.code).text
    take_step(pages, case, "link-batches", batches=batch.code, other_products="on")
    assert case.batches == [batch]


def test_the_first_ratings_grounds_stand_until_the_lower_risk_is_signed(cases, people):
    case, category = cases.reported(), entry("Contamination")
    flow.assess(people.qa, case, category=category, risk="critical", assessment="A patient bled.")
    flow.assess(
        people.qa2, case, category=category, risk="minor", assessment="A staple.", reason="Lab report"
    )
    assert (case.assessment, case.proposal_reason) == ("A patient bled.", "Lab report\nA staple.")
    assert signed(risk.approve_lower_risk, people.qa, case).assessment == "Lab report\nA staple."


def test_a_proposed_cancellation_waits_for_a_signer_only_while_it_can_be_signed(cases, people):
    case = cancelling.cancel_nonconformance(people.qa, cases.investigating(), reason="A test entry")
    action = cases.action(case)
    assert in_queue(people.qa2, "proposals_to_sign") == []
    actions.share_action(people.qa, cases.investigating(), action=action)
    assert in_queue(people.qa2, "proposals_to_sign") == [case]


def test_what_one_person_sets_aside_the_others_hear_of(cases, plant, people):
    case = cases.reported(batches=[plant.batch(plant.product())])
    link, others = case.affected.get(), (case.reported_by, people.qa2)
    signed(batches.decide_batch, people.qa, link, decision="in_error", reason="Not ours")
    cancelling.cancel_nonconformance(people.qa, rate(people.qa, case, "minor"), reason="Nothing")
    for user in others:
        assert [str(each) for each in user.notices.filter(code="step.announced").order_by("pk")] == [
            f"{link}: Linked in error, by {people.qa}. Not ours",
            f"{case}: Cancelled, by {people.qa}. Nothing",
        ]


@pytest.mark.parametrize("rating", ["", "undetermined"])
def test_a_report_that_is_not_rated_is_cancelled_only_by_two_people(cases, people, rating):
    case, harmless = cases.reported(title="A patient cut her mouth"), cases.assessed("minor")
    if rating:
        rate(people.qa, case, rating)
    for original in (harmless, None):
        assert cancelling.cancel_nonconformance(people.qa, case, reason="x", duplicate_of=original).is_open
    with pytest.raises(Refused, match="your own work"):
        signed(cancelling.approve_cancellation, people.qa, case)
    assert in_queue(people.qa2, "proposals_to_sign") == [case]
    assert signed(cancelling.approve_cancellation, people.qa2, case).status == "cancelled"
