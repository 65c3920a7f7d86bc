"""The site's own Phase I checklist."""

import pytest
from django.db import DatabaseError, transaction

from apps.capa.services import site
from apps.inspections.models import LabInvestigation
from apps.inspections.services import investigations
from frame.records.models import Signature
from harness.fixtures.documents import text_of
from harness.fixtures.people import take_step

QUESTIONS = ["Were the standards within their expiry?", "Did system suitability pass?"]


@pytest.fixture
def entries(people):
    return [site.add_entry(people.qa, pick_list="phase_one_check", label=label) for label in QUESTIONS]


@pytest.fixture
def failure(plant, lab):
    lab.send(plant.batch(plant.product()), "assay", "80.0")
    return LabInvestigation.objects.get()


def test_finding_no_cause_needs_every_answer_and_they_are_signed_locked_and_printed(
    entries, failure, people, lab, pages_as, api_as
):
    pages, (first, second) = pages_as(people.analyst), (f"check_{entry.code}" for entry in entries)
    given = {"findings": "Nothing found.", first: "yes"}
    assert "Answer every question" in take_step(pages, failure, "record-findings", **given).text
    take_step(pages, failure, "record-findings", **given, **{second: "not_applicable"})
    assert (
        'value="not_applicable" id="id_' + second + '_2" checked'
        in pages.get(failure.url("record-findings")).text
    )
    lab.sign(investigations.begin_phase_two, failure)
    assert QUESTIONS[1] in Signature.of(failure).get().snapshot
    site.change_entry(people.qa, entries[1], label="Another question", reason="Our SOP changed")
    assert QUESTIONS[1] in pages.get(failure.get_absolute_url()).text
    report = api_as(people.qa).get(f"/api/v1/nonconformances/{failure.nonconformance.number}/report/")
    assert f"{QUESTIONS[0]} Yes {QUESTIONS[1]} Not applicable" in text_of(report)
    with pytest.raises(DatabaseError), transaction.atomic():
        LabInvestigation.objects.update(checklist=[])


def test_a_laboratory_cause_needs_no_checklist_and_changing_an_answer_makes_an_author(
    entries, failure, people
):
    found = {"findings": "The flask leaked.", "laboratory_cause": "A cracked flask."}
    investigations.record_findings(people.analyst, failure, **found)
    investigations.record_findings(people.qa2, failure, **found)
    investigations.record_findings(people.qa, failure, **found, **{f"check_{entries[0].code}": "no"})
    assert set(failure.authors.all()) == {people.analyst, people.qa}
