import html
import re

import pytest

from apps.capa.models import Advisor, Nonconformance, Suggestion
from apps.capa.services import flow, suggestions
from apps.capa.services.training import as_cases
from frame.model_versions.models import FitRun, ModelVersion
from frame.model_versions.services.versions import approve_version, retire_version
from frame.setup.appearance import change_words
from frame.site.models import SiteSettings
from harness.fixtures.cases import entry
from harness.fixtures.people import proof, take_step
from harness.past_cases import PAST_CASES

LEAFLET = {"title": "Wrong leaflet", "description": "Carton shows the wrong leaflet and expiry print"}


def advice(client, case):
    return client.get(f"/api/v1/nonconformances/{case}/suggestions/").json()


def test_with_no_history_the_page_and_the_api_say_so(cases, people, pages_as, api_as):
    case = cases.reported()
    assert "not enough history" in pages_as(people.reporter).get(case.get_absolute_url()).text
    answer = advice(api_as(people.lims), case)
    assert answer["status"] == "no_model"
    assert list(answer["targets"]) == ["category", "risk", "root_cause", "actions"]


def test_a_candidate_suggests_nothing_until_it_is_approved(candidate, cases, people, api_as, worked):
    api = api_as(people.qa)
    with worked():
        case = cases.reported()
    assert advice(api, case)["status"] == "no_model"
    with worked():
        approve_version(people.qa, candidate, proof=proof(people.qa))
        assert advice(api, case)["status"] == "pending"
    assert (advice(api, case)["status"], advice(api, case)["model_version"]) == ("ready", candidate.pk)


def test_a_suggestion_names_its_evidence_and_fills_in_nothing(
    advisor, cases, people, api_as, pages_as, worked
):
    with worked():
        case = cases.reported(**LEAFLET)
    answer = advice(api_as(people.reporter), case)
    assert {name: target["recommended"] for name, target in answer["targets"].items()} == {
        "category": ["Packaging or labelling error"],
        "risk": ["critical"],
        "root_cause": ["Inadequate procedure"],
        "actions": ["Add a control or check"],
    }
    assert answer["targets"]["actions"]["ineffective"] == ["Train staff"]
    assert "leaflet" in Nonconformance.objects.get(number=answer["similar"][0]["id"]).description
    case.refresh_from_db()
    assert (case.status, case.category, case.risk, case.root_causes.count()) == ("reported", None, "", 0)
    assert "Proved ineffective" in pages_as(people.reporter).get(case.get_absolute_url()).text


def test_one_click_fills_the_form_and_acceptance_and_override_are_stored(
    advisor, cases, people, pages_as, api_as, worked
):
    pages = pages_as(people.qa)
    with worked():
        case = cases.reported(**LEAFLET)
    link = re.search(r'href="([^"]+)">Assess with this', pages.get(case.get_absolute_url()).text)[1]
    form = pages.get(html.unescape(link)).text
    assert 'value="critical" selected' in form
    assert 'value="Packaging or labelling error" selected' in form
    with worked():
        take_step(pages, case, "assess", category="Packaging or labelling error", risk="minor")
    with worked():
        flow.investigate(people.qa, case, root_causes=[entry("Inadequate procedure"), entry("Software")])
    outcomes = {"category": "accepted", "risk": "overridden", "root_cause": "partly"}
    assert dict(case.outcomes.values_list("target", "outcome")) == outcomes
    api = api_as(people.qa)
    assert advice(api, case)["confirmed"]["risk"] == ["minor"]
    tallies = api.get("/api/v1/advisors/1/").json()["acceptance"]
    assert [each["accepted_percent"] for each in tallies] == [100, 0, 0]
    assert "Accepted as suggested" in pages.get("/admin/capa/advisor/", follow=True).text


def test_the_features_are_only_what_the_report_said(cases, plant, people):
    case = cases.reported()
    before = as_cases(Nonconformance.objects.all())[case.pk][0]
    batch = plant.batch(plant.product())
    flow.assess(
        people.qa, case, category=entry("Contamination"), risk="major", assessment="Oil", batches=[batch]
    )
    flow.investigate(people.qa, case, root_causes=[entry("Software")], evidence="The log shows it.")
    features, answers = as_cases(Nonconformance.objects.all())[case.pk]
    assert features == before
    assert answers == {"category": ["Contamination"], "risk": ["major"], "root_cause": ["Software"]}


def test_a_closure_updates_a_candidate_and_never_the_version_in_use(advisor, cases, worked):
    FitRun.objects.filter(status="pending").delete()
    with worked():
        cases.closed()
    assert ModelVersion.objects.get(status="candidate").learned_from.startswith("37 closed")
    assert Advisor.version_in_use() == advisor


def test_the_tenth_closed_case_starts_the_first_fit(load, cases):
    load("date,description,risk\n" + "".join(f"2025-01-01,Spill {n},minor\n" for n in range(9)))
    assert not FitRun.objects.exists()
    cases.closed()
    assert FitRun.objects.get().is_automatic


def test_a_retired_version_answers_nothing_and_the_page_says_why(advisor, cases, people, pages_as, worked):
    with worked():
        case = cases.reported()
        retire_version(people.qa, advisor, reason="Drift", proof=proof(people.qa))
    page = pages_as(people.qa).get(case.get_absolute_url()).text
    assert "taken out of use before it answered" in page
    assert case.url("suggest") in page


def test_the_sweep_asks_about_a_case_that_was_missed_and_only_once(advisor, cases, worked):
    case = cases.reported()
    Suggestion.objects.all().delete()
    for _ in range(2):
        with worked():
            suggestions.queue_missed_suggestions()
    assert case.suggestions.get().status == "done"


def test_what_a_since_retired_version_said_is_marked_and_not_offered(
    advisor, cases, people, pages_as, api_as, worked
):
    with worked():
        case = cases.reported(**LEAFLET)
    retire_version(people.qa, advisor, reason="Drift", proof=proof(people.qa))
    page = pages_as(people.qa).get(case.get_absolute_url()).text
    assert "has been taken out of use" in page
    assert "?category=" not in page
    assert advice(api_as(people.qa), case)["status"] == "retired"
    flow.assess(people.qa, case, category=entry("Contamination"), risk="major")
    assert not case.outcomes.exists()


def test_a_past_case_has_one_figure_on_the_page_and_in_the_api(
    advisor, cases, people, pages_as, api_as, worked
):
    with worked():
        case = cases.reported(**LEAFLET)
    api, page = api_as(people.qa), pages_as(people.qa).get(case.get_absolute_url()).text
    related = api.get(f"/api/v1/nonconformances/{case}/related/").json()["similar"]
    cited = {
        each["id"]: each["similarity"] for each in advice(api, case)["targets"]["category"]["neighbours"]
    }
    both = [each for each in related if each["number"] in cited]
    assert both
    for each in both:
        assert cited[each["number"]] == pytest.approx(each["similarity"])
        assert set(re.findall(rf"{each['number']}</a>(?:(?!</a>).)*?(\d+)% alike", page, re.S)) == {
            f"{100 * each['similarity']:.0f}"
        }
    assert "% similar" not in page


def test_an_undecided_answer_shows_no_percentage(advisor, cases, people, pages_as, worked):
    with worked():
        case = cases.reported(title="Forklift", description="Its battery is flat")
    page = pages_as(people.qa).get(case.get_absolute_url()).text
    assert page.count("No past case is close enough.") == page.count(">Undecided<") == 4
    assert "<progress" not in page


def test_qa_sees_the_close_cases_that_were_rated_higher(load, cases, people, pages_as):
    load(PAST_CASES)
    pages, case = pages_as(people.qa), cases.reported(**LEAFLET)
    assert pages.get(case.url("assess")).text.count("Critical: <a") == 5
    flow.assess(people.qa, case, category=entry("Contamination"), risk="minor")
    for address in (case.get_absolute_url(), case.url("close")):
        assert "Close cases were rated higher" in pages.get(address).text
    flow.assess(people.qa, case, category=entry("Contamination"), risk="critical", reason="As before")
    assert "rated higher" not in pages.get(case.get_absolute_url()).text


def test_the_advisors_name_and_conclusion_take_the_sites_words(advisor, cases, people, pages_as, worked):
    with worked():
        case = cases.reported(**LEAFLET)
    change_words(
        people.qa, SiteSettings.objects.get(), reason="Ours", nonconformance="Deviation", action="CAPA"
    )
    page = pages_as(people.qa).get(case.get_absolute_url()).text
    assert "Deviation advisor, version 1" in page and "<li>CAPAs: " in page
    assert "Nonconformance advisor" not in page and "<li>Actions" not in page
