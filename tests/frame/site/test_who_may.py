import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from apps.products.models import Batch, Specification
from apps.products.services.specifications import approve_specification
from frame.records.models import Signature
from frame.records.refusals import Refused
from frame.setup.access import add_team, change_team, set_rule
from frame.site.models import StepRule
from harness.fixtures.people import PASSWORD, proof, take_step


def team(by, *members, name="Qualified Persons"):
    return add_team(by, name=name, members=members, reason="Named on the licence.", proof=proof(by))


def keep(by, step, roles=(), teams=()):
    return set_rule(by, step=step, roles=roles, teams=teams, reason="Site procedure.", proof=proof(by))


@pytest.fixture
def ready(plant, lab):
    batch = plant.batch(plant.product())
    lab.fill(batch)
    lab.review(batch)
    return batch


def test_release_can_be_kept_to_qualified_persons(people, ready, lab, pages_as):
    form = {
        "step": "products.batch.release",
        "teams": [team(people.qa, people.qa2).pk],
        "reason": "Annex 16.",
    }
    pages_as(people.qa).post(StepRule.list_url("add"), form | {"password": PASSWORD})
    assert Signature.of(StepRule.objects.get()).get().code == "site.rule_set"

    with pytest.raises(PermissionDenied, match="Qualified Persons"):
        lab.release(ready)
    assert pages_as(people.qa).get(ready.url("release")).status_code == 403
    assert ready.url("release") not in pages_as(people.qa).get(ready.get_absolute_url()).text

    page = pages_as(people.qa2)
    take_step(page, ready, "release")
    assert Batch.objects.get(pk=ready.pk).status == "released"


def test_nobody_gives_themselves_a_step_by_a_team_or_by_a_rule(people):
    persons = team(people.qa, people.qa2)
    keep(people.qa, "products.batch.release", teams=[persons])
    with pytest.raises(Refused, match="Nobody adds themselves"):
        change_team(people.qa, persons, name="QP", members=[people.qa], reason="x", proof=proof(people.qa))
    with pytest.raises(Refused, match="Nobody gives a step to themselves"):
        keep(people.qa, "products.batch.release")
    keep(people.qa2, "products.batch.release")
    assert not StepRule.objects.get().teams.exists()


def test_a_step_cannot_be_left_to_nobody(people):
    with pytest.raises(Refused, match="Nobody could then"):
        keep(people.qa, "products.batch.release", teams=[team(people.qa, name="Empty")])
    persons = team(people.qa, people.qa2)
    keep(people.qa, "products.batch.release", teams=[persons])
    with pytest.raises(Refused, match="Nobody could then"):
        change_team(people.qa, persons, name="QP", members=[], reason="x", proof=proof(people.qa))


@pytest.mark.parametrize("role", ["auditor", "lab_system", "administrator", "reporter"])
def test_release_cannot_go_to_a_role_that_makes_no_quality_decision_or_cannot_read_the_batch(people, role):
    with pytest.raises(Refused, match="cannot be given to"):
        keep(people.qa, "products.batch.release", roles=["qa", role])


def test_a_rule_does_not_set_the_second_person_aside(people, plant):
    keep(people.qa, "products.specification.approve", roles=["qa", "analyst"])
    draft = plant.draft()
    with pytest.raises(Refused, match="your own work"):
        approve_specification(
            people.analyst, draft, effective_on=timezone.localdate(), proof=proof(people.analyst)
        )
    assert Specification.objects.get(pk=draft.pk).status == "draft"


def test_the_steps_of_accounts_and_of_the_set_up_are_not_offered(people, pages_as):
    page = pages_as(people.qa).get(StepRule.list_url("add"))
    keys = [key for key, _label in page.context["form"].fields["step"].choices]
    assert "products.batch.release" in keys
    assert not [key for key in keys if key.startswith(("records.user.", "records.token.", "site."))]
