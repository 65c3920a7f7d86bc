"""What a higher app can demand of the nonconformances that it opens."""

import pytest

from apps.capa.models import Nonconformance
from apps.capa.rules import OriginRules
from apps.capa.services import batches, cancelling, closing, flow
from apps.capa.services.reporting import open_nonconformances
from frame.audit.verification import verify
from frame.records.acting import acting
from frame.records.refusals import Refused
from frame.workflow.conditions import Obstacle
from harness.fixtures.cases import entry, needs_of
from harness.fixtures.people import proof


@pytest.fixture
def matters(monkeypatch):
    found = [Obstacle("Finish the laboratory investigation.", who="Analyst")]
    monkeypatch.setitem(vars(OriginRules.find("oos")), "open_matters", lambda case: found)
    return found


@pytest.fixture
def oos(people, plant, matters):
    report = Nonconformance(title="Assay", description="94.1 %", origin="oos")
    with acting(people.lims):
        return open_nonconformances(people.lims, [(report, [plant.batch(plant.product())])])[0]


def invalidate(people, case, freed):
    return closing.close_as_invalidated(people.qa, case, batches=freed, reason="Typo", proof=proof(people.qa))


def test_an_oos_is_neither_cancelled_nor_closed_as_minor(oos, matters, cases, people):
    matters.clear()
    cases.decide(oos, "reject")
    with pytest.raises(Refused, match="cannot be cancelled"):
        cancelling.cancel_nonconformance(people.qa, oos, reason="Why")
    flow.assess(people.qa, oos, category=entry("Contamination"), risk="minor")
    with pytest.raises(Refused, match="cannot be closed as minor"):
        cases.close(oos, justification="Small")


def test_an_open_matter_is_named_and_blocks_no_impact_and_every_closure(oos, matters, cases, people):
    assert matters[0] in needs_of(oos)
    for step in (lambda: cases.decide(oos), lambda: invalidate(people, oos, oos.batches)):
        with pytest.raises(Refused, match="Finish the laboratory"):
            step()
    cases.decide(oos, "reject")
    flow.assess(people.qa, oos, category=entry("Contamination"), risk="major")
    flow.investigate(
        people.analyst, oos, root_causes=[entry("Calibration")], evidence="Log", other_batches="None"
    )
    with pytest.raises(Refused, match="Finish the laboratory"):
        cases.close(flow.conclude_investigation(people.analyst, oos), justification="None needed")


def test_a_rule_can_object_to_no_impact_and_name_authors(oos, cases, people, monkeypatch):
    rules = vars(OriginRules.find("oos"))
    monkeypatch.setitem(rules, "against_no_impact", lambda case, batch: ["Confirmed."])
    monkeypatch.setitem(rules, "authors", lambda case: [people.qa])
    with pytest.raises(Refused, match="your own work"):
        cases.decide(oos)
    with pytest.raises(Refused, match="Confirmed"):
        cases.decide(oos, by=people.qa2)


def test_one_signature_frees_the_batch_and_closes_an_invalidated_oos(oos, matters, people):
    matters.clear()
    assert invalidate(people, oos, oos.batches)
    assert (oos.status, oos.closure) == ("closed", "invalidated")
    assert not oos.batches[0].standing_holds.exists()
    assert verify() == []


def test_an_invalidation_leaves_other_batches_held_and_the_case_open(oos, matters, people, plant):
    matters.clear()
    [tested], other = oos.batches, plant.batch(oos.product, "B002")
    batches.link_batches(people.qa, oos, batches=[other])
    assert not invalidate(people, oos, [tested])
    assert oos.is_open
    assert (tested.standing_holds.count(), other.standing_holds.count()) == (0, 1)


def test_only_an_oos_can_be_invalidated(cases, people):
    with pytest.raises(Refused, match="Only an out-of-specification"):
        invalidate(people, cases.reported(), [])


def test_an_invalidation_frees_the_batch_and_leaves_a_serious_case_to_be_investigated(oos, matters, people):
    matters.clear()
    flow.assess(people.qa, oos, category=entry("Contamination"), risk="critical")
    assert not invalidate(people, oos, oos.batches)
    assert oos.is_open and not oos.batches[0].standing_holds.exists()
