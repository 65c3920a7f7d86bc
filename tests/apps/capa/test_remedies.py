import html
import re

import pytest

from apps.capa.models import Action, Advisor
from frame.model_versions.services.fitting import fit_now
from frame.model_versions.services.versions import approve_version
from frame.records.acting import acting
from harness.fixtures.people import proof
from harness.past_cases import PAST_CASES

SIEVE, PATCH = (
    "Replace the sieve; add a <b>metal</b> check " + "after milling, " * 400 + "always",
    "Patch the mesh",
)
WIRE = {"title": "Metal wire", "description": "Metal wire found in the granulate"}


@pytest.fixture
def advised(load, people):
    rows = [
        ("Add a control or check", SIEVE, "effective"),
        ("Add a control or check", SIEVE, ""),
        ("Repair or replace equipment", PATCH, "ineffective"),
        ("", "Slow the mill down", ""),
    ]
    text = "id,date,description,risk,actions,remedy,effectiveness\n" + "".join(
        f'W{n},2025-01-0{n + 1},Metal wire in granulate {n},critical,{kind},"{words}",{verdict}\n'
        for n, (kind, words, verdict) in enumerate(rows)
    )
    assert load(text).problems == load(PAST_CASES).problems == []
    approve_version(
        people.qa, fit_now(people.analyst, Advisor.current(), plugin="iterative_knn"), proof=proof(people.qa)
    )


def test_use_takes_a_remedy_of_any_length_into_the_form(advised, cases, people, pages_as, api_as, worked):
    with worked():
        case = cases.investigating(**WIRE)
    remedies = api_as(people.qa).get(f"/api/v1/nonconformances/{case}/suggestions/").json()["remedies"]
    assert (remedies["recommended"], remedies["ineffective"]) == ([SIEVE, "Slow the mill down"], [PATCH])
    assert sorted(each["outcome"] for each in remedies["cases"][SIEVE]) == ["", "effective"]
    pages = pages_as(people.qa)
    page = pages.get(case.get_absolute_url()).text
    assert "<b>metal</b>" not in page
    assert re.search(rf"Proved ineffective</span>\s*{PATCH}", page)
    links = re.findall(r'href="([^"]+\?like=[^"]+)"', page)
    assert len(links) == 2
    form = pages.get(html.unescape(links[0])).text
    assert html.escape(SIEVE) in form
    assert 'value="Add a control or check" selected' in form


def test_a_remedy_that_failed_after_the_approval_is_a_warning_at_once(
    advised, cases, people, pages_as, worked
):
    with worked():
        case = cases.investigating(**WIRE)
    slow = Action.objects.get(description="Slow the mill down")
    with acting(people.qa):
        check = Action.objects.get(description=PATCH).effectiveness
        check.pk, check.action, check._state.adding = None, slow, True
        check.save()
    page = pages_as(people.qa).get(case.get_absolute_url()).text
    assert re.search(r"Proved ineffective</span>\s*Slow the mill down", page)
    assert f"like={slow}" not in page


def test_an_action_that_its_reader_may_not_see_is_not_copied(advised, cases, people, pages_as):
    case = cases.investigating(owner=people.admin)
    address = f"{case.url('add-action')}?like={Action.objects.get(description=PATCH)}"
    assert PATCH in pages_as(people.qa).get(address).text
    assert PATCH not in pages_as(people.admin).get(address).text
