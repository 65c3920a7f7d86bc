import json

import pytest
from django.core.exceptions import ValidationError

from apps.capa.models import Nonconformance
from frame.audit.timeline import timeline
from frame.audit.verification import verify
from frame.records.models import Signature
from frame.records.refusals import Refused
from frame.setup.fields import add_field, change_field, fill_in
from frame.site.fields import form_field, store, texts_for
from harness.fixtures.cases import entry
from harness.fixtures.people import take_step

CASES = "/api/v1/nonconformances/"
REPORT = {"title": "Chipped tablets", "description": "Chipped edges."}


def field(people, label, kind="text", **more):
    return add_field(people.qa, record_type="capa.nonconformance", label=label, kind=kind, **more)


@pytest.fixture
def six_kinds(people, plant):
    plant.product()
    field(people, "Line")
    field(people, "Loss kg", "number")
    field(people, "Cleaned on", "date")
    field(people, "Shift", "choice", choices=["Day", "Night, late"])
    field(people, "Supervisor", "person")
    field(people, "Made before", "record", target_type="products.product")
    return {
        "line": "=Blister 4",
        "loss_kg": "12.50",
        "cleaned_on": "2026-03-04",
        "shift": "Night, late",
        "supervisor": people.analyst.username,
        "made_before": "PARA-500",
    }


def test_each_kind_goes_through_the_api_the_page_the_filters_and_the_export(
    people, six_kinds, api_as, pages_as, cases
):
    api, pages, other = api_as(people.qa), pages_as(people.qa), cases.reported()
    made = api.post(CASES, REPORT | {"site_fields": six_kinds}).json()
    assert made["site_fields"] == six_kinds
    assert [each["site_fields"] for each in api.get(CASES).json()["results"]] == [six_kinds, {}]

    def found(**query):
        return [each["number"] for each in api.get(CASES, query).json()["results"]]

    for query in (
        {"site_line": "blister"},
        {"site_loss_kg_min": "9", "site_loss_kg_max": "100"},
        {"site_cleaned_on_after": "2026-03-04"},
        {"site_shift": "Night, late"},
        {"site_supervisor": "analyst"},
        {"search": "Blister 4"},
    ):
        assert found(**query) == [made["number"]], query
    assert found(site_loss_kg_max="9") == found(site_cleaned_on_before="2026-03-03") == []

    case = Nonconformance.objects.exclude(pk=other.pk).get()
    page = pages.get(case.get_absolute_url()).text
    assert all(text in page for text in ("Loss kg", "12.50", "Test analyst", "Night, late"))
    header, first, _second = b"".join(pages.get(Nonconformance.list_url(export="csv"))).decode().splitlines()
    assert header.endswith("Line,Loss kg,Cleaned on,Shift,Supervisor,Made before")
    assert '\'=Blister 4,12.50,2026-03-04,"Night, late",Test analyst,PARA-500' in first


@pytest.mark.parametrize(
    "key,value", [("loss_kg", "12,5 kg"), ("shift", "Evening"), ("made_before", "X"), ("lines", "4")]
)
def test_a_wrong_value_is_refused_by_its_name_and_nothing_is_stored(people, six_kinds, api_as, key, value):
    answer = api_as(people.qa).post(CASES, REPORT | {"site_fields": {key: value}})
    assert [error["attr"] for error in answer.json()["errors"]] == [f"site_{key}"]
    assert not Nonconformance.objects.exists()


def test_a_field_is_required_from_its_step_and_cannot_be_emptied(people, cases, pages_as):
    field(people, "Line", required_from="capa.nonconformance.assess")
    case, pages = cases.reported(), pages_as(people.qa)
    category = entry("Equipment failure")
    form = {"category": getattr(category, category.code_field), "risk": "minor"}
    assert list(take_step(pages, case, "assess", **form).context["form"].errors) == ["site_line"]
    assert take_step(pages, case, "assess", **form, site_line="4").status_code == 302
    assert list(take_step(pages, case, "site-fields", reason="x", site_line="").context["form"].errors) == [
        "site_line"
    ]
    take_step(pages, case, "site-fields", reason="Mistyped", site_line="5")
    moment = timeline(case)[0]
    assert (moment.what, [*map(str, moment.changes)], moment.reason) == (
        "Changed own field Line",
        ["Value: 4 → 5"],
        "Mistyped",
    )


def test_a_signature_covers_the_values_and_one_added_beneath_it_is_found(people, cases):
    line, shift = field(people, "Line"), field(people, "Shift")
    case = cases.under_way()
    fill_in(people.analyst, case, reason="From the log.", site_line="4")
    cases.complete(cases.action(case))
    cases.close(case)
    assert json.loads(Signature.of(case).last().snapshot)["site_fields"] == {"line": "4"}
    with pytest.raises(Refused):
        fill_in(people.analyst, case, reason="Later", site_line="5")
    with pytest.raises(Refused, match="may be signed"):
        change_field(people.qa, line, label="Room", reason="x", choices=[])
    assert verify() == []

    store(
        Nonconformance(pk=case.pk), {shift: "Night"}
    )  # Around the lock, as only a fault in the product could.
    assert texts_for(case) == {"line": "4", "shift": "Night"}
    assert verify() == [f"{case} was changed after Test qa signed it."]


def test_a_batch_is_named_by_its_number_unless_two_have_it(people, plant):
    own, batch = (
        field(people, "Earlier", "record", target_type="products.batch"),
        plant.batch(plant.product()),
    )
    assert form_field(own, people.qa).clean(batch.number.lower()) == batch
    plant.batch(plant.product("OTHER"), batch.number)
    assert form_field(own, people.qa).clean(batch.code) == batch
    with pytest.raises(ValidationError, match="no such record"):
        form_field(own, people.qa).clean(batch.number)
    with pytest.raises(ValidationError, match="cannot read these"):
        form_field(own, people.reporter).clean(batch.code)
