"""All that a walk knows of how steps are declared. `test_first_release.py` swaps this file for 0.1.0's."""

from frame.workflow.conditions import Findings
from frame.workflow.revisions import revision
from frame.workflow.steps import steps_of

__all__ = ["form_of", "is_offered", "revision", "steps_of"]


def form_of(step, record, user, *data):
    return step.make_form(*data, record=record, user=user)


def is_offered(step, record, user):
    """Say whether the record's page shows this person the step's button."""
    if not (step.starts_from(record) and step.is_for(user, record)):
        return False
    conditions = [*step.only_if, *step.barred]
    return Findings(record, user, conditions).are_met(conditions)
