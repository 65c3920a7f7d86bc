"""The conformance check must find each kind of fault that it is there for."""

import pytest

from apps.products.models import Specification
from frame.conformance import check_record_type, queue_faults
from frame.workflow.queues import Queue
from frame.workflow.steps import Step


@pytest.fixture
def everyone(people, plant):
    plant.draft()
    return [people.analyst, people.qa]


def test_it_finds_a_queue_that_lists_what_its_viewer_cannot_sign(everyone, people, monkeypatch):
    assert list(queue_faults(Specification, everyone)) == []
    Specification.objects.get().authors.add(people.qa)
    monkeypatch.setattr(Step, "for_queue", [])
    assert "it is in the queue specifications_to_approve, and the service refuses" in str(
        list(queue_faults(Specification, everyone))
    )


def test_it_finds_open_work_in_nobodys_queue(everyone, monkeypatch):
    monkeypatch.setattr(Queue, "narrow", lambda queue, rows, user, most=None: rows.none())
    with pytest.raises(AssertionError, match="is in nobody's queue"):
        check_record_type(Specification, everyone)
