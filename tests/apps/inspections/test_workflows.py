"""The queue, the button and the service agree, and "Needed next" asks only for what can be done."""

from datetime import date, timedelta

from django.utils import timezone

from apps.inspections.models import InspectionCard, LabInvestigation, Result
from apps.inspections.services import investigations
from apps.products.models import Batch, Hold, Specification
from apps.products.services import holds, release, specifications
from frame.audit.verification import verify
from frame.conformance import check_record_type, queue_faults
from frame.workflow.standing import Standing
from harness.fixtures.cases import in_queue
from harness.fixtures.people import proof
from tests.apps.inspections.test_cards import IMPURITIES

LIMITS = [{"code": "assay", "unit": "%", "lower": "95.0", "alert_lower": "97.0"}]


def needed(record, user):
    record.refresh_from_db()
    return [str(each.text) for each in Standing(record, user).needed_next()]


def test_queues_buttons_and_services_agree_in_every_state(plant, lab, people):
    everyone = [people.qa, people.qa2, people.analyst, people.auditor, people.reporter]
    product = plant.product(limits=LIMITS)

    def tested(number, value, **fields):
        batch = plant.batch(product, number, **fields)
        lab.fill(batch, assay=value)
        return batch

    def failed(number):
        return lab.failures(tested(number, "80"))[0]

    plant.batch(product, "untested")
    for number, value in (("queried", "990"), ("out of trend", "96"), ("bound", ">90"), ("ready", "99")):
        lab.review(tested(number, value))
    lab.review(tested("expired", "99", expires_on=date(2020, 1, 1)))
    lab.send(plant.batch(product, "named"), "assay", "99", analyst="qa, Test")
    held = lab.sign(holds.hold_batch, tested("held", "99"), reason="Wet")
    lab.review(tested("from a held lot", "99", lots=[held]))
    lab.sign(release.reject_batch, tested("rejected", "99"), reason="Dropped")
    failed("new")
    mistyped = failed("mistyped")
    lab.correct(mistyped.card.batch, "assay", mistyped.latest_result, "99")
    lab.check(failed("with a cause"), "Old standard")
    investigations.record_findings(people.qa, failed("checked by QA"), findings="Nothing found.")
    lab.phase_two(failed("being retested"), retests=1)
    inconclusive = lab.phase_two(failed("inconclusive"), retests=1)
    lab.send(inconclusive.card.batch, "assay", "99")
    lab.investigate_production(lab.conclude(inconclusive, "inconclusive"))
    lab.free(inconclusive)
    lab.review(inconclusive.card.batch)
    specifications.draft_specification(people.qa, product)
    plant.draft("EMPTY", [])
    for model in (Batch, InspectionCard, LabInvestigation, Specification, Hold):
        check_record_type(model, everyone)
    assert not list(queue_faults(Result, everyone[:3]))
    to_release = [[batch.number for batch in in_queue(user, "batches_to_release")] for user in everyone[:2]]
    assert to_release == [["ready", "expired"], ["ready", "expired", "inconclusive"]]


def test_an_investigation_has_an_owner_and_a_due_date(lab, batch, people):
    lab.send(batch, "assay", "80")
    lab.send(batch, "impurity_total", "0.9", by=people.lims)
    typed, sent = lab.failures(batch)
    assert (typed.owner, sent.owner, sent.due_on) == (
        people.analyst,
        None,
        timezone.localdate() + timedelta(30),
    )
    assert in_queue(people.analyst, "oos_to_check") == [typed, sent]
    assert lab.check(sent).owner == people.analyst
    LabInvestigation.objects.filter(pk=sent.pk).update(due_on=date(2020, 1, 1))
    assert in_queue(people.qa, "overdue_oos") == [sent]


def test_retests_are_asked_for_until_they_are_entered(lab, batch, people):
    lab.send(batch, "assay", "80")
    failure = lab.phase_two(lab.failures(batch)[0], retests=2)
    lab.send(batch, "assay", "99")
    assert needed(failure, people.qa) == ["Enter 1 more planned retest."]
    assert (in_queue(people.analyst, "retests_to_enter"), in_queue(people.qa, "oos_to_decide")) == (
        [failure],
        [],
    )
    lab.send(batch, "assay", "99")
    assert needed(failure, people.qa) == ["Conclude it as confirmed or inconclusive."]
    assert (in_queue(people.analyst, "retests_to_enter"), in_queue(people.qa, "oos_to_decide")) == (
        [],
        [failure],
    )


def test_invalidating_an_input_ends_the_failure_of_what_was_calculated_from_it(lab, batch_with):
    batch = batch_with(*IMPURITIES)
    lab.fill(batch, a="0.9", b="0.1")
    of_input = next(failure for failure in lab.failures(batch) if failure.characteristic.code == "a")
    lab.invalidate(of_input)
    assert [failure.status for failure in lab.failures(batch)] == ["invalidated"] * 2
    lab.fill(batch, a="0.1")
    lab.review(batch)
    assert (lab.blockers(batch), lab.reportable(batch, "total").text, verify()) == ([], "0.20", [])


def test_a_failure_in_phase_two_ends_with_its_input_and_keeps_what_was_signed(lab, batch_with):
    batch = batch_with(*IMPURITIES)
    lab.fill(batch, a="0.9", b="0.1")
    failures = {failure.characteristic.code: failure for failure in lab.failures(batch)}
    lab.phase_two(failures["total"])
    lab.invalidate(failures["a"])
    assert [(failure.status, failure.checklist) for failure in lab.failures(batch)] == [
        ("invalidated", [])
    ] * 2


def test_a_failure_whose_checks_the_signer_wrote_is_left_for_someone_else(lab, batch_with, people):
    batch, other = batch_with(*IMPURITIES), people.qa2
    lab.fill(batch, a="0.9", b="0.1")
    failures = {failure.characteristic.code: failure for failure in lab.failures(batch)}
    investigations.record_findings(people.qa, failures["total"], findings="See a.", laboratory_cause="Flask")
    lab.invalidate(failures["a"])
    assert in_queue(other, "oos_to_decide") == [failures["total"]]
    investigations.invalidate_result(other, failures["total"], reason="Agreed", proof=proof(other))
    lab.fill(batch, a="0.1")
    lab.review(batch)
    assert (lab.blockers(batch), verify()) == ([], [])
