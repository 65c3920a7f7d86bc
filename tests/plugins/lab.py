"""A laboratory that sends results, and a QA department that acts on them."""

import pytest

from apps.capa.services.batches import decide_batch
from apps.capa.services.flow import conclude_investigation
from apps.inspections.models import LabInvestigation, ReportableResult
from apps.inspections.services import cards, investigations
from apps.inspections.services.results import record_results
from apps.inspections.submissions import Submission
from apps.products.services import release
from tests.plugins.cases import Cases
from tests.plugins.people import proof


class Lab:
    def __init__(self, people):
        self.people = people

    def send(self, batch, test, *values, by=None, **fields):
        """Send values of one test in one request, and return their answers."""
        rows = [Submission(batch.product.code, batch.number, test, value, **fields) for value in values]
        return record_results(by or self.people.analyst, results=rows)

    def fill(self, batch, **values):
        """Send one value of each test, by default passing ones for the usual tablet, and return the card."""
        for test, value in (values or {"assay": "99.5", "impurity_total": "0.20"}).items():
            self.send(batch, test, value)
        return batch.cards.latest("pk")

    def correct(self, batch, test, answer, value):
        return self.send(batch, test, value, corrects=answer.id, reason="Mistyped")[0]

    def reportable(self, batch, test):
        return ReportableResult.objects.filter(card__batch=batch, characteristic__code=test).first()

    def failures(self, batch):
        return list(LabInvestigation.objects.filter(card__batch=batch).order_by("pk"))

    def sign(self, step, record, **fields):
        return step(self.people.qa, record, proof=proof(self.people.qa), **fields)

    def review(self, batch):
        for card in batch.cards.exclude(status="reviewed"):
            self.sign(cards.review_card, card)

    def check(self, failure, cause=""):
        return investigations.record_findings(
            self.people.analyst, failure, findings="Raw data and standards checked.", laboratory_cause=cause
        )

    def invalidate(self, failure, **fields):
        self.check(failure, "The flask was made up to the wrong volume.")
        return self.sign(investigations.invalidate_result, failure, reason="The weight shows it.", **fields)

    def phase_two(self, failure, retests=0):
        self.sign(investigations.begin_phase_two, self.check(failure))
        if retests:
            self.sign(
                investigations.plan_retests, failure, retests_planned=retests, retest_plan="Second analyst"
            )
        return failure

    def conclude(self, failure, outcome, **fields):
        return self.sign(
            investigations.conclude, failure, outcome=outcome, reason="See the report.", **fields
        )

    def free(self, failure):
        for link in Cases(self.people).examine(failure.nonconformance).undecided:
            self.sign(decide_batch, link, decision="no_impact", reason="No impact on the batch.")

    def blockers(self, batch):
        batch.refresh_from_db()
        return [str(blocker) for _title, found in release.review(batch) for blocker in found]

    def investigate_production(self, failure):
        case = Cases(self.people).examine(failure.nonconformance)
        return conclude_investigation(case.owner, case)

    def release(self, batch, reason="", by=None):
        by = by or self.people.qa
        return release.release_batch(by, batch, record_reviewed=True, reason=reason, proof=proof(by))


@pytest.fixture
def lab(people):
    return Lab(people)
