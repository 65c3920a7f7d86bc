import hashlib
import re

import pytest
from django.db import DatabaseError, transaction
from django.urls import reverse

from apps.inspections.documents.issuing import issue_certificate
from apps.inspections.services.cards import assess_results
from apps.products.services.holds import hold_batch, lift_hold
from apps.products.services.release import reject_batch, withdraw_release
from frame.audit.verification import verify
from frame.documents.models import IssuedDocument
from frame.records.refusals import Refused
from harness.fixtures.documents import content_of, text_of
from harness.fixtures.people import take_step
from harness.fixtures.threads import at_once


@pytest.fixture
def printed(people, pages_as):
    return lambda batch: text_of(pages_as(people.analyst).get(reverse("admin:certificate", args=[batch.pk])))


def is_flagged(document):
    return IssuedDocument.objects.with_standing().get(pk=document.pk).is_flagged


def test_a_certificate_shows_dates_methods_limits_results_and_signatures(
    released, people, pages_as, settings
):
    settings.TIME_ZONE, settings.SITE_NAME = "Asia/Tokyo", "North works"
    take_step(pages_as(people.qa2), released, "issue-certificate")
    document = IssuedDocument.objects.get()
    text = text_of(document.file.read())
    for expected in (
        *(document.number, "North works", "2026-03-01", "2099-02-28", "PARA-500 v1", "Page 1 of 1"),
        *("Assay HPLC-17 95.0–105.0 % 99.5 %", "≤ 0.50 % <0.05 %", "The batch meets specification"),
        *("Results reviewed", "Batch released", "Certificate of analysis issued", "Test qa2"),
    ):
        assert expected in text
    assert re.search(r"Printed \d{4}-\d\d-\d\d \d\d:\d\d:\d\d JST by Test qa2", text)
    assert not re.search("DRAFT|PREVIEW|Example data", text)
    assert "Certificate of analysis issued" in pages_as(people.auditor).get(document.get_absolute_url()).text
    assert verify() == []


def test_a_batch_that_is_not_released_gets_only_a_draft(plant, lab, printed):
    batch = plant.batch(plant.product())
    lab.send(batch, "assay", "105.05")
    text = printed(batch)
    assert all(
        words in text for words in ("DRAFT", "The batch is not released.", "105.1 %", "Fail", "No result")
    )
    assert "meets" not in text
    with pytest.raises(Refused, match="Not yet released"):
        lab.sign(issue_certificate, batch)


def test_only_an_issued_certificate_is_unmarked(released, lab, printed):
    assert "PREVIEW" in printed(released)
    number = lab.sign(issue_certificate, released).number
    assert number in printed(released) and "PREVIEW" not in printed(released)


def test_the_result_that_qa_designated_is_the_one_certified(plant, lab):
    batch = plant.batch(plant.product())
    card = lab.fill(batch, assay="96.1", impurity_total="0.20")
    lab.send(batch, "assay", "101.3")
    lab.sign(assess_results, card, reason="The first sample was old.", designated=card.results.latest("pk"))
    lab.review(batch)
    text = text_of(lab.sign(issue_certificate, lab.release(batch)).file.read())
    assert "101.3 %" in text and "96.1" not in text


def test_a_release_over_an_inconclusive_failure_does_not_claim_that_the_batch_meets_its_limits(plant, lab):
    batch = plant.batch(plant.product())
    lab.fill(batch, assay="94.0", impurity_total="0.20")
    failure = lab.phase_two(lab.failures(batch)[0], retests=1)
    lab.send(batch, "assay", "99.0")
    lab.conclude(failure, "inconclusive", designated=failure.retests.get())
    lab.investigate_production(failure)
    lab.free(failure)
    lab.review(batch)
    text = text_of(
        lab.sign(issue_certificate, lab.release(batch, "The retest passed.", by=lab.people.qa2)).file.read()
    )
    assert "meets" not in text
    assert all(words in text for words in ("outside its limits", "The retest passed.", "94.0", "99.0 %"))


LATER = {
    "correction": lambda lab, batch: lab.correct(
        batch, "assay", batch.cards.get().results.earliest("pk"), "99.1"
    ),
    "late result": lambda lab, batch: lab.send(batch, "assay", "99.9"),
    "late failure": lambda lab, batch: lab.send(batch, "assay", "80.0"),
    "hold": lambda lab, batch: lab.sign(hold_batch, batch, reason="Complaint"),
    "withdrawal": lambda lab, batch: lab.sign(withdraw_release, batch, reason="Complaint"),
    "rejection": lambda lab, batch: lab.sign(reject_batch, batch, reason="Complaint"),
}


@pytest.mark.parametrize("event", LATER)
def test_a_later_event_flags_the_certificate_and_leaves_its_bytes(
    event, released, certificate, lab, people, api_as
):
    api, address = api_as(people.lims), f"/api/v1/documents/{certificate.number}/"
    as_issued = content_of(api.get(f"{address}file/", headers={"Accept": "application/pdf"}))
    assert not api.get(address).json()["is_flagged"]
    LATER[event](lab, released)
    told, file = api.get(address).json(), api.get(f"{address}file/")
    assert told["is_flagged"] and told["flags"][0]["reason"]
    assert content_of(file) == as_issued and hashlib.sha256(as_issued).hexdigest() == told["sha256"]
    assert "FLAGGED" in file["Content-Disposition"]
    assert people.qa.notices.filter(text__contains=certificate.number).exists()
    assert "DRAFT" in text_of(api.get(f"/api/v1/batches/{released.code}/certificate/"))
    with pytest.raises(Refused):
        lab.sign(issue_certificate, released)


def test_a_failure_of_a_lot_flags_the_certificates_of_the_batches_made_from_it(released, plant, lab):
    batch, unrelated = (
        plant.batch(released.product, "B002", lots=[released]),
        plant.batch(released.product, "B003"),
    )
    issued = []
    for each in (batch, unrelated):
        lab.fill(each)
        lab.review(each)
        issued.append(lab.sign(issue_certificate, lab.release(each)))
    lab.send(released, "assay", "80.0")
    assert list(map(is_flagged, issued)) == [True, False]


def test_a_flag_outlasts_its_cause_and_a_new_certificate_names_the_one_it_replaces(
    released, certificate, lab
):
    lab.sign(hold_batch, released, reason="Complaint")
    lab.sign(lift_hold, released.holds.get(), reason="Unfounded")
    new = lab.sign(issue_certificate, released)
    text = text_of(new.file.read())
    assert f"Replaces {certificate.number}" in text and "Batch released" in text and "Complaint" not in text
    assert (is_flagged(certificate), is_flagged(new)) == (True, False)


def test_a_certificate_and_a_result_that_arrive_together_leave_none_unflagged(
    transactional_db, released, lab
):
    def issue():
        try:
            return lab.sign(issue_certificate, released)
        except Refused:
            return None

    document, _answer = at_once(issue, lambda: lab.send(released, "assay", "80.0"))
    assert document is None or is_flagged(document)


def test_postgres_refuses_to_change_or_remove_an_issued_document(certificate):
    documents = IssuedDocument.objects.all()
    for attempt in (lambda: documents.update(subject="Another"), documents.delete):
        with pytest.raises(DatabaseError), transaction.atomic():
            attempt()


def test_the_list_of_certificates_does_not_show_a_flagged_batch_as_plainly_released(
    released, lab, people, pages_as
):
    pages = pages_as(people.auditor)
    assert "Flagged" not in pages.get(reverse("admin:documents")).text
    lab.sign(hold_batch, released, reason="Complaint")
    assert "Flagged" in pages.get(reverse("admin:documents")).text
