import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from frame.model_versions.forms import ParametersForm
from frame.model_versions.installed import installed
from frame.model_versions.models import FitRun, ModelVersion
from frame.model_versions.reports import figures_panel
from frame.model_versions.services.fitting import request_fit, request_refit
from frame.model_versions.services.running import run_fit
from frame.workflow.revisions import revision
from harness.fixtures.people import take_step
from tests.frame.model_versions.probe.plugins import MARKUP

pytestmark = pytest.mark.usefixtures("subject_pages")
FILLED = {"act": "fit", "accuracy": "75.5", "shade": "dark", "weights": "[3]"}


def post_fit(client, subject, **changes):
    fields = {f"parameter-{name}": value for name, value in (FILLED | changes).items()}
    return take_step(client, subject, "fit", plugin="scripted", seed=0, **fields)


def test_the_step_offers_the_suitable_plugins_and_then_the_chosen_ones_form(people, subject, pages_as):
    client = pages_as(people.analyst)
    choice = client.get(subject.url("fit")).text
    assert "?plugin=scripted" in choice and "?plugin=i_mr" not in choice
    form = client.get(subject.url("fit"), {"plugin": "scripted"}).text
    assert "Accuracy to claim" in form and 'max="100"' in form and MARKUP not in form


def test_each_kind_of_parameter_reaches_the_run_with_its_type(people, subject, pages_as):
    response = post_fit(pages_as(people.analyst), subject)
    run = FitRun.objects.get()
    assert response.url == run.get_absolute_url()
    assert run.parameters == {
        **{"act": "fit", "accuracy": 75.5, "shade": "dark", "weights": [3]},
        **{"floor": None, "careful": False, "wait_for": ""},
    }


@pytest.mark.parametrize(
    ("change", "told"),
    [({"accuracy": "0"}, "greater than 0"), ({"floor": "90"}, "floor is above"), ({"weights": "7"}, "array")],
)
def test_a_refused_parameter_is_explained_and_what_was_typed_is_kept(change, told, people, subject, pages_as):
    page = post_fit(pages_as(people.analyst), subject, wait_for="typed text", **change).text
    assert told in page and "typed text" in page
    assert not FitRun.objects.exists()


def test_every_plugins_form_left_as_it_is_gives_the_plugins_defaults(subject):
    for entry in installed().values():
        shown = ParametersForm(entry.plugin, None, {})
        sent = {field.html_name: "" if field.value() is None else str(field.value()) for field in shown}
        form = ParametersForm(entry.plugin, sent, {})
        assert form.is_valid(), (entry.key, form.errors)
        assert form.cleaned_data == entry.plugin.parameters_model().model_dump(mode="json")


def test_a_small_difference_of_percentages_has_two_digits(people, fit, approve, pages_as):
    approve(fit(accuracy=80))
    assert "<td>+0.63</td>" in pages_as(people.qa).get(fit(accuracy=80.6333).url("approve")).text


def test_a_report_is_drawn_beside_the_figures_in_use_and_its_text_stays_text(people, fit, approve, pages_as):
    approve(fit(accuracy=80))
    page = pages_as(people.qa).get(fit(accuracy=86.5).url("approve")).text
    assert "<td>86.5 %<br>(70 to 95)</td><td>80 %<br>(70 to 95)</td><td>+6.5</td>" in page.replace(
        "\xa0", " "
    )
    assert "Few cards." in page and "<td>0.125</td>" in page and "<canvas" in page
    assert MARKUP not in page


def test_an_approval_is_refused_once_if_the_version_in_use_changed_meanwhile(people, fit, approve, pages_as):
    client, candidate = pages_as(people.qa2), fit()
    assert 'name="compared_with" value="0"' in client.get(candidate.url("approve")).text
    approve(fit(seed=1))
    refused = take_step(client, candidate, "approve", compared_with=0, reason="Better.").text
    assert "Compare again" in refused and "Better." in refused and 'name="compared_with" value="2"' in refused
    take_step(client, candidate, "approve", compared_with=2)
    assert ModelVersion.in_use(candidate.subject) == candidate


def test_the_subjects_page_shows_its_versions_and_why_the_last_fit_failed(people, subject, fit, pages_as):
    version = fit()
    run_fit(request_fit(people.analyst, subject, plugin="scripted", parameters={"act": "refuse"}).pk)
    page = pages_as(people.qa).get(subject.get_absolute_url()).text
    assert version.get_absolute_url() in page
    assert "Two classes are needed." in page and "No version is approved" in page


def test_a_finished_fit_reloads_its_page_but_never_a_form(people, subject, fit, pages_as):
    run, client = fit().runs.get(), pages_as(people.qa)

    def reloads(address):
        headers = {"HX-Current-URL": f"http://testserver{address}"}
        return "HX-Refresh" in client.get(run.url("progress"), headers=headers)

    assert reloads(subject.get_absolute_url()) and not reloads(subject.url("fit"))


def test_the_api_gives_a_subjects_versions_with_their_figures(people, subject, fit, api_as):
    version, api = fit(accuracy=66), api_as(people.auditor)
    [listed] = api.get("/api/v1/model-versions/", {"subject": version.subject_key}).json()["results"]
    assert (listed["figures"][0]["value"], listed["problem"], "report" in listed) == (66, "", False)
    assert api.get("/api/v1/model-versions/", {"subject": "products_product:0"}).json()["results"] == []
    assert api.get(f"/api/v1/model-versions/{version.pk}/").json()["report"]["warnings"] == ["Few cards."]


def test_a_step_on_a_version_answers_with_the_version(people, subject, fit, api_as):
    version = fit()
    answer = api_as(people.qa).post(
        f"/api/v1/model-versions/{version.pk}/discard/", {"reason": "Too few cards"}
    )
    assert (answer.status_code, answer.json()["status"]) == (200, "discarded")


def test_lists_take_as_many_queries_for_many_versions_as_for_one(people, subject, fit, pages_as):
    client = pages_as(people.qa)
    addresses = ["/admin/plugins/modelversion/", "/admin/plugins/fitrun/", subject.get_absolute_url()]

    def queries():
        with CaptureQueriesContext(connection) as captured:
            for address in [*addresses, "/api/v1/model-versions/", "/api/v1/fits/"]:
                assert client.get(address).status_code == 200
        return len(captured)

    fit()
    for_one = queries()
    for seed in range(3):
        fit(seed=seed)
    assert queries() == for_one


def test_the_openapi_schema_describes_a_step_by_its_form(people, api_as):
    paths = api_as(people.qa).get("/api/schema/", headers={"Accept": "application/json"}).json()["paths"]
    body = paths["/api/v1/model-versions/{id}/discard/"]["post"]["requestBody"]
    assert body["content"]["application/json"]["schema"]["required"] == ["reason"]


def test_a_refit_spares_the_candidate_that_qa_has_open(subject_pages, subject, people, pages_as):
    def refit():
        run_fit(request_refit(subject).pk)
        return ModelVersion.objects.latest("pk")

    unread, opened, pages = refit(), refit(), pages_as(people.qa)
    pages.get(opened.url("approve"))
    seen = revision(opened)
    refit()
    take_step(pages, opened, "approve", revision=seen)
    statuses = ModelVersion.objects.filter(pk__in=[unread.pk, opened.pk]).order_by("pk")
    assert [each.status for each in statuses] == ["discarded", "approved"]


def test_figures_are_compared_by_their_keys_and_by_name_with_one_that_has_none(
    subject_pages, fit, approve, people, monkeypatch
):
    def figures(version, *given):
        version.report["figures"] = [{"key": key, "name": name, "value": value} for key, name, value in given]
        return version

    in_use = figures(approve(fit()), ("", "Old", 1), ("kept", "First wording", 2))
    monkeypatch.setattr(ModelVersion, "in_use", lambda subject: in_use)
    candidate = figures(fit(), ("old", "Old", 3), ("kept", "Second wording", 7))
    rows = figures_panel(candidate, people.qa).context["rows"]
    assert rows == [["Old", "3", "1", "+2"], ["Second wording", "7", "2", "+5"]]
