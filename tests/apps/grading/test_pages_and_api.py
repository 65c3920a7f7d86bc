from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.grading.models import Grade, GradingSetup
from frame.model_versions.models import ModelVersion
from frame.model_versions.services.fitting import fit_now
from harness.fixtures.people import take_step
from harness.graded_works import EARLY_WARNING

ADD, SETUPS = "/admin/grading/gradingsetup/add/", "/api/v1/grading-setups/"


def test_the_page_offers_only_inputs_that_are_known_in_time(works, people, pages_as):
    pages, first = pages_as(people.qa), {"product": "TAB", "stage": "in_process", "classes": "later_limit"}
    assert "Next" in pages.get(ADD).text
    assert "Choose an earlier card" in pages.get(ADD, first | {"stage": "release"}).text
    page = pages.get(ADD, first).text
    assert 'name="inputs" value="in_process:hardness"' in page
    assert 'name="inputs" value="release:' not in page
    assert 'name="good_answer"' not in page
    pages.post(ADD, first | EARLY_WARNING | {"name": "Early", "inputs": ["in_process:weight"]})
    setup = GradingSetup.objects.get()
    assert 'value="release:dissolution" selected' in pages.get(setup.url("edit")).text
    take_step(pages, setup, "edit", name="Early", outcome="release:dissolution", lower="88", reason="Tighter")
    setup.refresh_from_db()
    assert (setup.lower, setup.inputs) == ("88", ["in_process:hardness", "in_process:weight"])


def test_the_api_goes_from_a_set_up_through_a_selection_to_a_candidate(works, people, api_as, workers):
    works.past()
    api, body = api_as(people.analyst), {"name": "Early", "product": "TAB", **EARLY_WARNING}
    [error] = api.post(SETUPS, body | {"inputs": ["release:dissolution"]}).json()["errors"]
    assert (error["attr"], "defines the classes" in error["detail"]) == ("inputs", True)
    created = api.post(SETUPS, body)
    url = f"{SETUPS}{created.json()['id']}/"
    assert (created.status_code, api.post(SETUPS, body).status_code) == (201, 400)
    assert [one["name"] for one in api.get(f"{url}inputs/").json()] == ["Hardness (N)", "Weight"]
    edited = api.post(f"{url}edit/", {"name": "Earlier", "reason": "Clearer"}).json()
    assert edited == created.json() | {"name": "Earlier"}
    with workers():
        api.post(f"{url}fit/", {"plugin": "divergence_selector"})
    with workers():
        next_step = f"/api/v1/model-versions/{ModelVersion.objects.get().pk}/fit-classifier/"
        run = api.post(next_step, {"plugin": "quadratic_discriminant"}).json()
    version = api.get(f"/api/v1/fits/{run['id']}/").json()["version"]
    assert api.get(f"/api/v1/model-versions/{version}/").json()["settings"]["inputs"] == ["Hardness (N)"]


def test_one_click_on_a_selections_page_fits_a_classifier(people, setup, pages_as, workers):
    pages, selection = pages_as(people.qa), fit_now(people.analyst, setup, plugin="divergence_selector")
    assert 'name="plugin" value="quadratic_discriminant"' in pages.get(selection.get_absolute_url()).text
    with workers():
        pages.post(selection.url("fit-classifier"), {"plugin": "quadratic_discriminant"})
    assert ModelVersion.objects.latest("pk").plugin == "quadratic_discriminant"


def test_a_poor_grade_shows_on_its_card_its_batch_and_the_queue_until_qa_answers(
    works, people, version, pages_as
):
    card, pages = works.card("B1", "100"), pages_as(people.qa)
    grade = works.grade(card)
    for record in (card, card.batch, grade):
        page = pages.get(record.get_absolute_url()).text
        assert all(
            text in page for text in ("Dissolution below 85", "Waits for QA", version.get_absolute_url())
        )
    assert "TAB B1" in pages.get(Grade.list_url(awaits_qa="true")).text
    take_step(pages, grade, "respond", response="disagreed", reason="The press was set harder on purpose.")
    assert "TAB B1" not in pages.get(Grade.list_url(awaits_qa="true")).text
    assert "The prediction is wrong" in pages.get(card.get_absolute_url()).text


def test_the_api_gives_grades_and_takes_answers_and_reviewers_grades(works, people, version, api_as):
    card, api = works.card("B1", "130"), api_as(people.qa)
    [grade] = api.get("/api/v1/grades/?awaits_qa=true&product=TAB&batch=B1").json()["results"]
    assert (grade["standing"], grade["version"], grade["contributions"][0]["value"]) == (
        "poor",
        version.pk,
        130,
    )
    number = works.lab.failures(card.batch)[0].nonconformance.number
    answer = {"response": "nonconformance", "nonconformance": number, "reason": "Out of specification."}
    answered = api.post(f"/api/v1/grades/{grade['id']}/respond/", answer).json()
    assert (answered["awaits_qa"], answered["nonconformance"], answered["responded_by"]) == (
        False,
        number,
        "qa",
    )
    given = api.post(f"/api/v1/cards/{card.pk}/grade/", {"grade": "poor"}).json()
    assert (given["batch"], given["grade"], given["given_by"]) == ("B1", "poor", "qa")


def test_lists_of_grades_take_a_constant_number_of_queries(works, people, version, pages_as, api_as):
    for client, url in (
        (pages_as(people.qa), "/admin/grading/grade/"),
        (api_as(people.qa), "/api/v1/grades/"),
    ):
        counts = []
        for query in ("", "?batch=H1", ""):
            with CaptureQueriesContext(connection) as queries:
                assert client.get(url + query).status_code == 200
            counts.append(len(queries))
        assert counts[1] == counts[2]
