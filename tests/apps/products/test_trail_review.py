"""Release includes a recorded review of the batch's audit trail, which shows the exceptions first."""

import json
import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.capa.services import cancelling, flow, risk
from apps.complaints.handling.services import log_complaint
from apps.inspections.services import cards
from apps.products.models import Batch, TrailReview
from apps.products.services import batches, holds, release
from apps.products.trail_review import printed_reviews
from frame.audit.exceptions import ExceptionKind
from frame.audit.finding import story_of
from frame.audit.reviewing import MOST_OF_A_KIND, _end_of, trail_as_shown
from frame.audit.verification import verify
from frame.records.acting import acting
from frame.records.models import AuditEntry, Signature
from frame.records.refusals import Refused
from frame.setup.fields import add_field, fill_in
from harness.fixtures.cases import entry
from harness.fixtures.people import REVIEWED, proof, take, take_step
from harness.fixtures.trails import exceptions_in


@pytest.fixture
def batch(plant):
    return plant.batch(plant.product())


@pytest.fixture
def ready(batch, lab):
    lab.fill(batch)
    lab.review(batch)
    return batch


def from_outside(statement, *values):
    with connection.cursor() as cursor:
        cursor.execute("SELECT set_config('qms.actor', '', true)")
        cursor.execute(statement, values)


def test_a_batch_that_went_as_planned_has_no_exceptions_and_needs_no_comment(ready, people, pages_as):
    qa = pages_as(people.qa)
    whole = AuditEntry.objects.filter(story_of("products_batch", [ready.pk]))
    entries, last = whole.count(), whole.latest("pk").pk
    assert f"No exceptions among {entries} audit entries" in qa.get(ready.url("release")).text
    assert take_step(qa, ready, "release", trail_reviewed="").status_code == 200
    assert take_step(qa, ready, "release", trail_comment="").status_code == 302
    review = ready.trail_reviews.get()
    assert (review.entries, review.last_entry, review.exceptions) == (entries, last, [])


def test_a_correction_is_shown_first_commented_on_stored_signed_and_printed(batch, lab, people, pages_as):
    lab.correct(batch, "assay", lab.send(batch, "assay", "95.9")[0], "99.5")
    lab.send(batch, "impurity_total", "0.20")
    lab.review(batch)
    qa = pages_as(people.qa)
    page = qa.get(batch.url("release")).text
    told = ["Value corrected", "Assay · Entered: 95.9 → 99.5", people.analyst.full_name, "Mistyped"]
    places = [page.index(words) for words in [*told, "The whole audit trail", "I have reviewed"]]
    assert places == sorted(places)
    assert "Comment on them" in take_step(qa, batch, "release", trail_comment=" ").text
    assert take_step(qa, batch, "release", trail_comment="The printout says 99.5.").status_code == 302

    [signed] = json.loads(Signature.of(batch).get().snapshot)["content"]["trail_reviews"]
    assert signed["exceptions"][0]["listed"][0]["values"] == ["Entered: 95.9 → 99.5"]
    printed = json.dumps(list(printed_reviews(batch)), ensure_ascii=False)
    for words in [*told, people.qa.full_name, "The printout says 99.5."]:
        assert words in printed and words in qa.get(batch.get_absolute_url()).text
    assert verify() == []
    with acting(people.qa):
        TrailReview.objects.create(batch=batch, reviewed_by=people.qa, entries=1, last_entry=1, exceptions=[])
    assert "was changed after" in verify()[0]


def test_an_exception_that_arrives_before_the_signing_makes_the_page_stale(ready, people, pages_as):
    qa = pages_as(people.qa)
    seen = qa.get(ready.url("release")).context["form"]["trail_seen"].value()
    from_outside("UPDATE products_batch SET quantity = '9 kg' WHERE id = %s", ready.pk)
    page = take_step(qa, ready, "release", trail_seen=seen)
    form = page.context["form"]
    assert "changed after you opened" in page.text and not ready.trail_reviews.exists()
    assert "Written from outside the application" in page.text and "Quantity: (empty) → 9 kg" in page.text
    assert not form["trail_reviewed"].value()
    assert take_step(qa, ready, "release", trail_seen=form["trail_seen"].value()).status_code == 302


def test_a_failure_its_invalidation_and_the_hold_are_exceptions(batch, lab):
    lab.fill(batch, assay="80.0")
    lab.invalidate(lab.failures(batch)[0])
    found = exceptions_in(batch)
    assert {"result.failed", "result.invalidated", "oos.decided", "hold.lifted"} <= set(found)
    [invalidated] = found["result.invalidated"]
    assert (invalidated["about"], invalidated["reason"]) == ("Assay, 80.0", "The weight shows it.")


def test_retests_extra_withdrawn_and_late_results_are_exceptions(ready, lab, plant):
    lab.send(ready, "assay", "99.0")
    card = ready.cards.get()
    lab.sign(cards.withdraw_results, card, results=[card.results.latest("pk")], reason="Of B002")
    assert set(exceptions_in(ready)) == {"result.extra", "card.changed", "result.withdrawn"}

    other = plant.batch(ready.product, "B002")
    lab.send(other, "impurity_total", "0.20", measured_at=timezone.now() - timedelta(days=2))
    assert not exceptions_in(other)
    lab.send(other, "assay", "99.0", measured_at=timezone.now() - timedelta(days=4))
    assert set(exceptions_in(other)) == {"result.late"}

    failed = plant.batch(ready.product, "B003")
    [failure] = lab.send(failed, "assay", "80.0")
    lab.phase_two(lab.failures(failed)[0], retests=1)
    lab.send(failed, "assay", "99.0", retest_of=failure.id)
    assert "result.retest" in exceptions_in(failed)


def test_a_batch_edited_after_its_results_is_an_exception_and_before_them_is_not(batch, lab, plant, people):
    first, second = (plant.batch(batch.product, number) for number in ("L1", "L2"))
    batches.change_batch(people.qa, batch, lots=[first], quantity="5 kg", reason="Weighed")
    assert not exceptions_in(batch)
    lab.fill(batch)
    batches.change_batch(people.qa, batch, lots=[second], quantity="6 kg", reason="Weighed again")
    assert {key: listed[0]["values"] for key, listed in exceptions_in(batch).items()} == {
        "batch.edited": ["Quantity: 5 kg → 6 kg"],
        "batch.lot_removed": ["Lot: PARA-500:L1"],
        "batch.lot_added": ["Lot: PARA-500:L2"],
    }
    assert not exceptions_in(first) and not exceptions_in(second)


def test_a_case_that_was_lowered_and_cancelled_is_an_exception_of_its_batches_alone(
    batch, plant, cases, people
):
    other = plant.batch(batch.product, "B002")
    case = cases.assessed(batches=[batch])
    flow.assess(people.qa, case, category=entry("Equipment failure"), risk="minor", reason="Cosmetic")
    risk.approve_lower_risk(people.qa2, case, proof=proof(people.qa2))
    cases.decide(cases.examine(case))
    cancelling.cancel_nonconformance(people.qa, case, reason="Never happened")
    cancelling.approve_cancellation(people.qa2, case, proof=proof(people.qa2))
    found = exceptions_in(batch)
    assert "Risk: Major → Minor" in found["nonconformance.lowered"][0]["values"]
    assert "Never happened" in str(found["nonconformance.cancelled"])
    assert found["nonconformance.batch_decided"][0]["reason"] == "Inspected in full."
    assert not exceptions_in(other)


def test_what_was_taken_off_the_batch_or_set_aside_is_still_found(batch, people, changes):
    change = take(people.analyst, changes.requested(), "name-batches", batches=[batch])
    moved, cancelled = (
        log_complaint(people.reporter, title=title, description="Broken.", batch_number="B001")
        for title in "AB"
    )
    add_field(people.qa, record_type="products.batch", label="Line", kind="text")
    fill_in(people.qa, batch, reason="First entry", site_line="4")
    assert not exceptions_in(batch)
    take(people.qa, change, "unname-batches", batches=[batch], reason="Made before it")
    take(people.qa, moved, "correct", batch_number="B999", reason="Misread")
    take(people.qa2, take(people.qa, cancelled, "cancel", reason="Twice"), "approve-cancellation")
    fill_in(people.qa, batch, reason="Mistyped", site_line="5")
    found = exceptions_in(batch)
    assert [each["reason"] for each in found["batch.left"]] == ["Made before it", "Misread"]
    assert "Twice" in str(found["complaint.set_aside"])
    assert found["own_field.changed"][0]["values"] == ["Value: 4 → 5"]


def test_a_second_release_has_a_review_of_its_own_which_shows_the_withdrawal(ready, lab, people):
    lab.release(ready)
    lab.sign(release.withdraw_release, ready, reason="Signed too early")
    with pytest.raises(Refused, match="Comment on them"):
        release.release_batch(people.qa, ready, **REVIEWED | {"trail_comment": ""}, proof=proof(people.qa))
    lab.release(ready)
    first, second = ready.trail_reviews.order_by("pk")
    assert not first.exceptions and second.exceptions[0]["listed"][0]["reason"] == "Signed too early"
    assert verify() == []


def test_a_release_without_a_review_claims_none(batch, people, pages_as):
    with acting(people.qa):
        Batch.objects.filter(pk=batch.pk).update(status="released", released_on=timezone.localdate())
    assert list(printed_reviews(batch))[1]["text"] == "No review of the audit trail is recorded."
    assert "Audit trail review" not in pages_as(people.qa).get(batch.get_absolute_url()).text


def test_many_of_one_kind_are_all_counted_hide_no_other_and_take_two_queries(batch, lab, people, pages_as):
    with acting(people.qa):
        holds.place_holds(people.qa, [(batch, batch, f"Hold {n}") for n in range(MOST_OF_A_KIND + 7)])
        batch.holds.update(lifted_at=timezone.now())
    lab.correct(batch, "assay", lab.send(batch, "assay", "95.9")[0], "99.5")
    with CaptureQueriesContext(connection) as queries:
        trail_as_shown(batch)
    assert len(queries) == 2
    qa = pages_as(people.qa)
    page = qa.get(batch.url("release")).text
    assert "Exceptions: 58," in page and "7 more of this kind" in page and "95.9 → 99.5" in page
    assert "Changed hold on" in qa.get(re.search(r'href="([^"]*exceptions_of[^"]*)"', page)[1]).text


def test_every_kind_names_fields_that_exist():
    for kind in ExceptionKind.all():
        assert all(_end_of(kind.model, path).concrete for path in [*kind.about, *kind.shows]), kind.key
