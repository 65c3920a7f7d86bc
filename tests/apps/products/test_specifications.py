from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import DatabaseError, transaction
from django.utils import timezone

from apps.products.formulas import Formula
from apps.products.models import Limit, Specification
from apps.products.services import catalogue, specifications
from frame.audit.verification import verify
from frame.records.models import Signature
from frame.records.refusals import Refused
from harness.fixtures.people import proof, take_step


def test_approval_is_signed_on_a_page_that_shows_the_limits(plant, people, pages_as):
    draft, pages = plant.draft(), pages_as(people.qa)
    assert "95.0–105.0 %" in pages.get(draft.url("approve")).text
    today = timezone.localdate()
    assert "password is wrong" in take_step(pages, draft, "approve", effective_on=today, password="x").text
    assert take_step(pages, draft, "approve", effective_on=today).status_code == 302
    assert [str(signature) for signature in Signature.of(draft)] == ["Specification approved: Test qa"]
    assert "Specification approved" in pages.get(draft.get_absolute_url()).text


def test_a_limit_changed_after_the_page_was_opened_stops_the_signing(plant, people, pages_as):
    draft, pages = plant.draft(), pages_as(people.qa)
    seen = pages.get(draft.url("approve")).context["revision"]
    specifications.change_limit(people.analyst, draft.limits.first(), upper="150.0", reason="x")
    refused = take_step(pages, draft, "approve", effective_on=timezone.localdate(), revision=seen)
    assert "changed after you opened it" in refused.text
    assert not Signature.objects.exists()


def test_whoever_changed_a_draft_cannot_approve_it(plant, people):
    assert people.qa2
    draft = plant.draft()
    specifications.change_limit(people.qa, draft.limits.first(), upper="104.0", reason="x")
    with pytest.raises(Refused, match="own work"):
        plant.approve(draft)


def test_one_persons_proof_does_not_sign_for_another(plant, people):
    with pytest.raises(Refused, match="own password"):
        specifications.approve_specification(
            people.qa, plant.draft(), effective_on=timezone.localdate(), proof=proof(people.qa2)
        )


def test_an_approved_specification_is_locked_in_the_service_and_in_postgres(plant, people):
    limit = plant.approve(plant.draft()).limits.first()
    with pytest.raises(Refused, match="locked"):
        specifications.change_limit(people.analyst, limit, upper="110.0", reason="x")
    with pytest.raises(Refused, match="approved specification rests"):
        catalogue.change_characteristic(people.analyst, limit.characteristic, unit="mg", reason="x")
    for change in (
        lambda: Limit.objects.update(upper="110.0"),
        Limit.objects.all().delete,
        lambda: Specification.objects.update(status="draft"),
    ):
        with pytest.raises(DatabaseError), transaction.atomic():
            change()


def test_verify_finds_a_signed_limit_that_was_changed(superuser_sql, plant):
    plant.product()
    assert verify() == []
    superuser_sql.execute("UPDATE products_limit SET upper = '110.0'")
    assert "PARA-500 v1 was changed after Test qa signed it." in verify()


def test_a_batch_keeps_the_version_in_force_when_it_was_registered(plant, people):
    product, today = plant.product(), timezone.localdate()
    draft = specifications.draft_specification(people.analyst, product)
    tomorrow = today + timedelta(days=1)
    specifications.approve_specification(people.qa, draft, effective_on=tomorrow, proof=proof(people.qa))
    assert plant.batch(product, "1").specification.version == 1
    assert plant.batch(product, "2", on=tomorrow).specification.version == 2
    assert [limit.upper for limit in draft.limits.all()] == ["105.0", "0.50"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"lower": "10", "upper": "9.5"}, "low to high"),
        ({"upper": "10", "alert_upper": "11"}, "low to high"),
        ({"upper": "1e"}, "plain number"),
        ({"rule": "dissolution"}, "needs a Q"),
        ({"rule": "mean"}, "two replicates"),
        ({"kind": "choice", "options": ["White", "Grey"], "accepted": ["Blue"]}, "not one of"),
        ({"kind": "calculated", "formula": "__import__('os')"}, "may hold"),
        ({"kind": "calculated", "formula": "missing * 2"}, "not a number of that stage"),
        ({"kind": "calculated", "formula": "x + 1"}, "depend on each other"),
    ],
)
def test_a_limit_that_cannot_judge_is_refused(plant, line, message):
    with pytest.raises(Refused, match=message):
        plant.product(limits=[{"code": "x"} | line])


def test_a_formula_is_exact():
    values = {"a": Decimal("0.1"), "b": Decimal("0.2")}
    assert Formula("A + b - 0.3")(values) == 0
    assert Formula("mean(a, b) * 100 / sqrt(4)")(values) == Decimal("7.5")


def test_a_specification_is_drafted_through_the_api_by_codes(people, api_as):
    api = api_as(people.analyst)
    assert api.post("/api/v1/products/", {"code": "P1", "name": "Syrup"}).status_code == 201
    colour = {"code": "colour", "name": "Colour", "kind": "choice", "options": ["Clear, pale", "Cloudy"]}
    assert api.post("/api/v1/products/P1/add-characteristic/", colour).json()["options"] == colour["options"]
    draft = api.post("/api/v1/products/P1/draft-specification/", {}).json()
    line = {"characteristic": "colour", "accepted": ["Clear, pale"]}
    limit = api.post(f"/api/v1/specifications/{draft['id']}/add-limit/", line).json()["limits"][0]
    edited = api.post(f"/api/v1/limits/{limit['id']}/edit/", {"method": "Visual", "reason": "x"}).json()
    assert edited["limits"] == [limit | {"method": "Visual"}]
    assert api.post(f"/api/v1/specifications/{draft['id']}/approve/", {}).status_code == 404
