from datetime import timedelta
from functools import partial
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from apps.capa.models import Comparison, Nonconformance
from apps.capa.services.cancelling import cancel_nonconformance
from apps.capa.services.repeats import compare_new_cases
from frame.imports.services.preparing import upload_file
from frame.imports.services.running import import_now
from frame.records.acting import acting
from frame.site.models import Area
from frame.workflow.revisions import revision
from harness.fixtures.cases import in_queue
from harness.fixtures.people import take, take_step

LEAFLET = {"title": "Wrong leaflet", "description": "The carton held the leaflet of another strength."}


def ago(days):
    return timezone.now() - timedelta(days)


def proposed():
    compare_new_cases(seconds=60)
    return dict(Comparison.proposals().values_list("case_id", "earlier_id"))


@pytest.fixture
def cases(cases, plant):
    """Every report names one product, unless the test says otherwise."""
    cases.reported = partial(cases.reported, product=plant.product("PARA"))
    return cases


@pytest.fixture
def figures(people, api_as):
    def ask():
        found = {each["key"]: each for each in api_as(people.qa).get("/api/v1/metrics/").json()["figures"]}
        confirmed, likely = found["recurrence"], found["likely_repeats"]
        return confirmed["total"]["part"]["count"], likely["total"]["part"]["count"], likely["notes"][:1]

    return ask


def test_a_proposal_is_confirmed_or_dismissed_and_either_can_be_undone(cases, people, pages_as, figures):
    cases.reported(at=ago(420))  # More than a year before the next one.
    first, _unlike, again = cases.reported(at=ago(40)), cases.reported(**LEAFLET), cases.reported()
    assert figures() == (0, 0, ["It may be too low. Not yet compared with earlier cases: 3."])
    seen = revision(again)
    assert proposed() == {again.pk: first.pk}
    assert revision(again) == seen, "a proposal must not make an open form stale"
    assert (figures(), in_queue(people.qa, "likely_repeats")) == ((0, 1, []), [again])

    pages = pages_as(people.qa)
    panels = pages.get(again.get_absolute_url()).context["panels"]
    confirm, dismiss = next(each for each in panels if each.title == "This may repeat an earlier case").links
    for link, expected in ((dismiss, (0, 0, [])), (confirm, (1, 0, []))):
        assert (
            take_step(pages, again, "link-case", **dict(parse_qsl(urlsplit(link.url).query))).status_code
            == 302
        )
        assert (figures(), in_queue(people.qa, "likely_repeats"), proposed()) == (expected, [], {})
        take(people.qa, again, "unlink-case", other=first, reason="A slip")
        assert figures() == (0, 1, [])


def test_proposals_follow_corrections_cancellations_and_history_that_comes_late(cases, people):
    first, second, third = (cases.assessed("minor", at=ago(days)) for days in (30, 20, 10))
    leaflet = cases.reported(**LEAFLET)
    assert proposed() == {second.pk: first.pk, third.pk: second.pk}
    cancel_nonconformance(people.qa, second, reason="A test")
    assert proposed() == {third.pk: first.pk}
    Nonconformance.objects.filter(pk=third.pk).update(
        title="Door ajar", description="The airlock stood open."
    )
    assert proposed() == {}
    row = f"{LEAFLET['title']},{LEAFLET['description']},PARA,{ago(50):%Y-%m-%d}"
    text = f"id,date,title,description,product,closed_on\nD-1,{ago(90):%Y-%m-%d},{row}\n"
    file = ContentFile(text.encode(), "cases.csv")
    import_now(
        people.analyst, upload_file(people.analyst, kind="nonconformances", file=file, history_from="old")
    )
    assert proposed() == {leaflet.pk: Nonconformance.objects.get(external_id="D-1").pk}


def test_only_an_open_case_of_the_same_product_area_or_equipment_is_proposed(cases, plant, people):
    with acting(people.admin):
        hall = Area.objects.create(code="HALL", name="Hall")
    first = cases.reported(at=ago(30), area=hall, equipment="Press 1")
    cases.reported(product=None), cases.reported(product=None)
    cases.reported(product=plant.product("OTHER"), equipment="Press 2")
    cases.close(cases.assessed("minor", at=ago(40)), justification="Cosmetic")
    cases.close(cases.assessed("minor", at=ago(35)), justification="Cosmetic")
    same_place = cases.assessed("minor", product=None, area=hall)
    same_press = cases.reported(product=None, equipment="press 1")
    found = proposed()
    assert found.keys() == {first.pk, same_place.pk, same_press.pk}
    assert found[same_place.pk] == found[same_press.pk] == first.pk
    cases.close(same_place, justification="Cosmetic")
    assert same_place.pk in proposed(), "closing a case does not answer its proposal"


def test_a_failed_result_repeats_only_one_of_its_own_product_and_test(plant, lab):
    one, other = plant.product("ONE"), plant.product("OTHER")
    batches = [plant.batch(product, f"B{number}") for number, product in enumerate([one, other, one])]
    for batch in batches:
        lab.send(batch, "assay", "90.0")
    lab.send(plant.batch(one, "B9"), "impurity_total", "0.90")
    first, _elsewhere, again = (lab.failures(batch)[0].nonconformance_id for batch in batches)
    assert proposed() == {again: first}


def test_a_backlog_is_compared_a_little_at_a_time_from_the_latest(cases):
    cases.reported(at=ago(2))
    latest = cases.reported()
    compare_new_cases(seconds=0)
    assert [each.case_id for each in Comparison.objects.all()] == [latest.pk]
