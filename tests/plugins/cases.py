"""Nonconformances at each stage of their flow."""

import pytest

from apps.capa.models import ListEntry
from apps.capa.services import actions, batches, closing, flow, reporting
from apps.records.services.acting import system_user
from frame.workflow.queues import all_queues
from frame.workflow.standing import Standing
from tests.plugins.people import proof

FINDINGS = {"evidence": "The punch tips are worn.", "other_batches": "The two before it are sound."}


def entry(label):
    return ListEntry.objects.get(label=label)


def needs_of(case):
    case.refresh_from_db()
    return Standing(case, system_user("tests")).needed_next()


def in_queue(user, key):
    queue = next(queue for queue in all_queues() if queue.key == key)
    return list(queue.narrow(queue.record_type().visible_to(user), user).order_by("pk"))


class Cases:
    """Each method takes a new case one stage further than the one above it."""

    def __init__(self, people):
        self.people = people

    def reported(
        self, title="Chipped tablets", description="Chipped edges after compression.", by=None, **fields
    ):
        by = by or self.people.reporter
        return reporting.report_nonconformance(by, title=title, description=description, **fields)

    def assessed(self, risk="major", category="Equipment failure", **report):
        case, owner = self.reported(**report), self.people.analyst
        return flow.assess(self.people.qa, case, category=entry(category), risk=risk, owner=owner)

    def investigating(self, cause="Equipment wear or failure", investigator=None, **earlier):
        case, investigator = self.assessed(**earlier), investigator or self.people.analyst
        return flow.investigate(investigator, case, root_causes=[entry(cause)], **FINDINGS)

    def under_way(self, **earlier):
        return flow.conclude_investigation(self.people.analyst, self.investigating(**earlier))

    def closed(self, action="Repair or replace equipment", **earlier):
        case = self.under_way(**earlier)
        self.complete(self.action(case, action))
        return self.close(case)

    def action(self, case, type="Repair or replace equipment", **fields):
        fields = {"description": "Replace the punches.", "owner": self.people.reporter} | fields
        return actions.add_action(self.people.analyst, case, type=entry(type), **fields)

    def complete(self, action, **fields):
        return actions.complete_action(action.owner, action, evidence="Work order 17.", **fields)

    def examine(self, case):
        """Give a case what it takes to free its batches: a risk, and evidence that the reporter wrote."""
        case.refresh_from_db()
        if case.status == "reported":
            flow.assess(
                self.people.qa,
                case,
                category=entry("Process deviation"),
                risk="minor",
                owner=self.people.reporter,
            )
        if case.is_open and not case.evidence:
            flow.investigate(case.owner, case, root_causes=[entry("Not established")], **FINDINGS)
        return case

    def decide(self, case, decision="no_impact", by=None):
        by = by or self.people.qa
        for link in case.undecided:
            batches.decide_batch(by, link, decision=decision, reason="Inspected in full.", proof=proof(by))

    def close(self, case, by=None, **fields):
        by = by or self.people.qa
        fields = {"no_check_reason": "Each batch is inspected."} | fields
        return closing.close_nonconformance(by, case, proof=proof(by), **fields)


@pytest.fixture
def cases(people):
    return Cases(people)
