from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.capa.models import Nonconformance
from apps.capa.services import reporting
from apps.products.models import Hold
from frame.audit.verification import verify
from frame.records.acting import acting
from frame.records.models import Event
from frame.records.refusals import Refused


def test_a_report_gets_a_number_and_thirty_days(cases):
    case, today = cases.reported(), timezone.localdate()
    assert case.number.startswith(f"NC-{today.year}-")
    assert (case.status, case.due_on) == ("reported", today + timedelta(days=30))


def test_many_open_in_as_few_queries_as_one(plant, people):
    product, lims = plant.product(), people.lims
    batches = [plant.batch(product, f"B{number}") for number in range(21)]

    def queries(batches):
        reports = [
            (Nonconformance(title="OOS", description="Assay", origin="oos"), [each]) for each in batches
        ]
        with acting(lims), CaptureQueriesContext(connection) as captured:
            reporting.open_nonconformances(lims, reports)
        return len(captured)

    assert queries(batches[:1]) == queries(batches[1:])
    assert Hold.objects.filter(lifted_at=None).count() == Event.objects.count() == 21
    assert Nonconformance.objects.filter(product=product).count() == 21


def test_a_whole_case_leaves_a_trail_that_verifies(cases, plant):
    case = cases.under_way(batches=[plant.batch(plant.product())])
    cases.complete(cases.action(case, criterion="No chipping."))
    cases.decide(case)
    cases.close(case)
    states = [event.data["status"] for event in Event.objects.order_by("pk")]
    assert states == ["reported", "assessed", "investigating", "actions", "closed"]
    assert verify() == []


def test_an_auditor_cannot_report(cases, people):
    with pytest.raises(PermissionDenied):
        cases.reported(by=people.auditor)


def test_impossible_times_are_refused(cases):
    now = timezone.now()
    with pytest.raises(Refused, match="in the future"):
        cases.reported(occurred_at=now + timedelta(days=1))
    with pytest.raises(Refused, match="Check the year"):
        cases.reported(occurred_at=now.replace(year=1, day=1))
    with pytest.raises(Refused, match="before it occurred"):
        cases.reported(occurred_at=now, noticed_at=now - timedelta(hours=1))


def test_a_report_is_corrected_only_by_its_reporter_or_qa_and_before_assessment(cases, people):
    case = cases.reported()
    with pytest.raises(Refused, match="Only its reporter"):
        reporting.correct_report(people.analyst, case, title="Other", reason="Typo")
    assert reporting.correct_report(people.reporter, case, title="Capping", reason="Typo").title == "Capping"
    with pytest.raises(Refused, match="stands at “Assessed”"):
        reporting.correct_report(people.qa, cases.assessed(), title="Worn punch", reason="Hindsight")


@pytest.mark.parametrize("text", ["word " * 100, "片" * 300, "a " + "片" * 300])
def test_a_long_text_makes_a_title_that_fits(text):
    assert 100 < len(reporting.as_title(text)) <= 200
