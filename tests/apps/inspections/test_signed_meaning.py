"""A signature covers what its signer saw, and nothing that gives it its meaning changes beneath it."""

from datetime import date

import pytest
from django.db import DatabaseError, transaction
from django.urls import reverse

from apps.inspections.models import LabInvestigation
from apps.inspections.services import cards
from apps.inspections.services import investigations as steps
from apps.inspections.services.results import record_results
from apps.inspections.submissions import Submission
from apps.products.models import Batch
from apps.products.services import batches, catalogue, holds, release, specifications
from frame.audit.verification import verify
from frame.evidence.services import add_comment
from frame.records.refusals import Refused
from frame.workflow.revisions import revision
from harness.fixtures.documents import text_of
from harness.fixtures.people import REVIEWED, proof, take_step


@pytest.fixture
def printed(people, pages_as):
    return lambda batch: text_of(pages_as(people.qa).get(reverse("admin:certificate", args=[batch.pk])))


def test_names_change_only_through_a_signed_version_and_earlier_batches_keep_theirs(
    plant, released, people, printed
):
    analyst, product = people.analyst, released.product
    assay = product.characteristics.get(code="assay")
    with pytest.raises(Refused, match="next version"):
        catalogue.change_characteristic(analyst, assay, name="Potency", reason="x")
    with pytest.raises(Refused, match="next version"):
        catalogue.change_product(analyst, product, name="Other", kind="product", description="", reason="x")
    draft = specifications.draft_specification(analyst, product, product_name="Paracetamol caplets")
    specifications.change_limit(
        analyst, draft.limits.get(characteristic=assay), test_name="Potency", reason="x"
    )
    plant.approve(draft)
    assay.refresh_from_db()
    old, new = printed(released), printed(plant.batch(product, "B002"))
    assert all(name in old and name not in new for name in ("Assay HPLC", "PARA-500 tablets"))
    assert all(name in new and name not in old for name in ("Potency HPLC", "Paracetamol caplets"))
    assert (assay.name, str(released.cards.get().results.first()), verify()) == (
        "Potency",
        "Assay: 99.46",
        [],
    )


def test_whoever_changes_a_test_under_a_draft_cannot_approve_it(plant, people):
    draft = plant.draft()
    seen = revision(draft)
    catalogue.change_characteristic(people.qa, draft.limits.first().characteristic, unit="mg", reason="x")
    assert revision(draft) != seen
    with pytest.raises(Refused, match="own work"):
        plant.approve(draft)


def test_the_certificate_shows_the_independent_review_of_each_value(lab, batch, people, printed):
    card = lab.fill(batch)
    lab.sign(cards.review_card, card)
    lab.send(
        batch, "assay", "99.4", by=people.lims, corrects=card.results.get(value="99.5").pk, reason="Slip"
    )
    cards.review_card(people.analyst, card, proof=proof(people.analyst))
    by_qa, by_analyst = printed(lab.release(batch)).split("Results reviewed")[1:]
    assert "Test qa" in by_qa
    assert "Values reviewed: Impurity_total 0.20." in by_qa
    assert "Test analyst" in by_analyst
    assert "Values reviewed: Assay 99.4." in by_analyst


def test_a_batch_rejected_after_its_release_keeps_both_dates(lab, batch, printed):
    lab.fill(batch)
    lab.review(batch)
    lab.sign(release.release_batch, batch, **REVIEWED, on=date(2026, 3, 1))
    lab.sign(release.reject_batch, batch, reason="Recall", on=date(2026, 9, 1))
    assert (batch.released_on, batch.decided_on, verify()) == (date(2026, 3, 1), date(2026, 9, 1), [])
    assert all(day in printed(batch) for day in ("2026-03-01", "2026-09-01"))


def test_signed_phase_one_checks_are_locked_and_an_addendum_can_still_invalidate(lab, batch, people):
    lab.send(batch, "assay", "80")
    failure = lab.phase_two(lab.failures(batch)[0])
    with pytest.raises(Refused):
        steps.record_findings(people.analyst, failure, findings="Rewritten")
    with pytest.raises(DatabaseError), transaction.atomic():
        LabInvestigation.objects.update(findings="Rewritten")
    assert people.qa2
    steps.add_addendum(people.qa, failure, text="The standard had expired.", laboratory_cause="Old standard")
    with pytest.raises(Refused, match="own work"):
        lab.sign(steps.invalidate_result, failure, reason="Agreed")
    steps.invalidate_result(people.qa2, failure, reason="Agreed", proof=proof(people.qa2))
    assert (failure.findings, failure.laboratory_cause) == ("Raw data and standards checked.", "Old standard")
    assert verify() == []


def test_nobody_signs_phase_two_on_checks_that_they_wrote_a_part_of(lab, batch, people):
    qa, qa2 = people.qa, people.qa2
    lab.send(batch, "assay", "80", by=people.lims)
    failure = steps.record_findings(qa, lab.failures(batch)[0], findings="Nothing found.")
    assert steps.record_findings(people.analyst, failure, findings="Nothing found.").investigator == qa
    with pytest.raises(Refused, match="only one in QA"):
        steps.record_findings(qa2, failure, findings="Nothing at all found.")
    lab.check(failure)
    with pytest.raises(Refused, match="own work"):
        lab.sign(steps.begin_phase_two, failure)
    assert steps.begin_phase_two(qa2, failure, proof=proof(qa2)).status == "phase_2"


CHANGES = {
    "a corrected value": lambda lab, batch: lab.correct(
        batch, "assay", batch.cards.get().results.first(), "99.1"
    ),
    "a comment on the card": lambda lab, batch: add_comment(
        lab.people.analyst, batch.cards.get(), text="Odd peak"
    ),
    "a comment on a lot": lambda lab, batch: add_comment(lab.people.analyst, batch.lots.get(), text="Wet"),
    "a hold on a lot": lambda lab, batch: lab.sign(holds.hold_batch, batch.lots.get(), reason="Wet"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_release_page_is_stale_once_anything_behind_it_has_changed(
    plant, lab, released, people, pages_as, change
):
    batch = plant.batch(released.product, "B002", lots=[released])
    lab.fill(batch)
    lab.review(batch)
    seen = revision(batch)
    CHANGES[change](lab, batch)
    lab.review(batch)
    page = take_step(pages_as(people.qa), batch, "release", record_reviewed="on", revision=seen)
    assert "changed after you opened it" in page.text


def test_a_review_page_is_stale_once_an_investigation_or_the_batch_has_changed(lab, batch, people):
    card = lab.fill(batch, assay="80", impurity_total="0.1")
    seen = [revision(card)]
    lab.check(lab.failures(batch)[0])
    seen.append(revision(card))
    batches.change_batch(people.analyst, batch, lots=[], manufactured_on=date(2020, 1, 1), reason="Added")
    assert len({*seen, revision(card)}) == 3


def test_history_that_came_before_its_specification_is_judged_on_approval(plant, lab, people):
    draft = plant.draft()
    old = Batch(product=draft.product, number="H1", status="released", source_system="Paper")
    (batch,) = batches.register_batches(people.analyst, batches=[old]).values()
    record_results(
        people.analyst, results=[Submission("PARA-500", "H1", "assay", "80")], source_system="Paper"
    )
    assert lab.reportable(batch, "assay").verdict == "undetermined"
    plant.approve(draft)
    assert (lab.reportable(batch, "assay").verdict, lab.failures(batch), verify()) == ("fail", [], [])
    with pytest.raises(DatabaseError), transaction.atomic():
        Batch.objects.update(specification=None)
