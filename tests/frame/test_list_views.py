import csv
import re
from urllib.parse import urlencode

import pytest
from django.utils import timezone

from apps.capa.models import Nonconformance
from frame.records.models import User
from frame.site.models import SavedView
from harness.fixtures.people import take_step


@pytest.fixture
def two(cases, plant):
    return cases.closed(title="Worn punch"), cases.reported(
        "Torn foil", batches=[plant.batch(plant.product())]
    )


def exported(client, **query):
    content = b"".join(client.get(Nonconformance.list_url(export="csv", **query))).decode("utf-8-sig")
    return list(csv.DictReader(content.splitlines()))


def test_a_filter_asks_for_a_code_where_there_are_too_many_to_list(two, plant, people, pages_as, monkeypatch):
    qa, address = pages_as(people.qa), Nonconformance.list_url(product="PARA-500")
    plant.product("IBU-200")
    assert '<option value="PARA-500" selected>' in qa.get(address).text
    monkeypatch.setattr("frame.pages.listing.MOST_CHOICES", 1)
    page = qa.get(address).text
    assert '<input type="text" name="product" value="PARA-500"' in page and "IBU-200" not in page
    assert "Torn foil" in page and "Worn punch" not in page
    assert "not one of the available choices" in qa.get(Nonconformance.list_url(product="NONE")).text


def test_the_export_of_cases_has_cause_batch_closure_and_actions(two, people, pages_as):
    reported, closed = exported(pages_as(people.auditor))
    assert reported["Batches"] == "PARA-500 B001"
    assert closed["Root causes"] == "Equipment wear or failure"
    assert closed["Closed or cancelled"] == timezone.localdate().isoformat()
    assert closed["Actions"] == two[0].actions.get().number
    done = f"{closed['Actions']} (Done {timezone.localdate()}): Replace the punches."
    assert (closed["Actions in full"], reported["Actions in full"]) == (done, "")


def test_ticking_a_column_adds_it_to_the_usual_ones(two, people, pages_as):
    client = pages_as(people.auditor)
    page = client.get(Nonconformance.list_url())
    ticked = re.findall(r'name="show" value="(\w+)" checked', page.text)
    assert len(ticked) == len(page.context["headings"]) and "2 in all" in page.text
    assert exported(client, show=ticked) == exported(client), "a search sends the ticks, and is no choice"
    assert len(exported(client, show=[*ticked, "evidence"])[0]) == len(ticked) + 1


def test_each_condition_is_named_above_the_list_and_can_be_taken_off(two, people, pages_as):
    client, url = pages_as(people.auditor), Nonconformance.list_url()
    query = {"field": ["status", "evidence"], "test": ["is", "empty"], "value": ["Closed", ""]}
    left = {
        link.text: [row[1] for row in client.get(url + link.url).context["rows"]]
        for link in client.get(url, query).context["applied"]
    }
    assert left == {"Status is Closed": ["Torn foil"], "Evidence is empty": ["Worn punch"]}


def test_any_field_can_be_shown_and_filtered_by(two, people, pages_as):
    client, today = pages_as(people.auditor), timezone.localdate().isoformat()
    for field, test, value, titles in [
        ("root_causes", "contains", "WEAR", ["Worn punch"]),
        ("root_causes", "empty", "", ["Torn foil"]),
        ("evidence", "filled", "", ["Worn punch"]),
        ("whys", "empty", "", ["Torn foil", "Worn punch"]),
        ("imported_details", "filled", "", []),
        ("status", "is", "Closed", ["Worn punch"]),
        ("owner", "is", "Test analyst", ["Worn punch"]),
        ("ended_on", "from", today, ["Worn punch"]),
        ("reported_at", "is", today, ["Torn foil", "Worn punch"]),
        ("reported_at", "until", "2020-01-01", []),
    ]:
        rows = exported(client, field=field, test=test, value=value, show=["title", "evidence"])
        assert [row["Title"] for row in rows] == titles, (field, test)
    assert list(exported(client, show="evidence")[0]) == ["Number", "Evidence"]


@pytest.mark.parametrize(
    "model,field,test,value,words",
    [
        (Nonconformance, "ended_on", "from", "soon", "valid date"),
        (Nonconformance, "ended_on", "from", "1/12/2020", "written as 2027-01-31"),
        (Nonconformance, "reported_at", "from", "1/12/2020", "written as 2027-01-31"),
        (Nonconformance, "risk", "is", "majr", "none of: Critical, Major"),
        (User, "is_active", "is", "active", "none of: Yes, No"),
        (Nonconformance, "title", "from", "A", "no order"),
        (User, "password", "contains", "md5", "cannot be filtered"),
        (User, "password_mark", "contains", "a", "cannot be filtered"),
    ],
)
def test_a_condition_that_cannot_apply_lists_nothing_and_says_why(
    two, people, pages_as, model, field, test, value, words
):
    page = pages_as(people.auditor).get(model.list_url(field=field, test=test, value=value, show=field))
    assert words in page.text and page.context["rows"] == []
    assert "Nothing matches" not in page.text
    assert "Password" not in page.context["columns"].headings


def test_a_related_record_with_no_name_is_found_by_what_it_belongs_to_and_never_by_its_id(
    plant, people, pages_as
):
    batch = plant.batch(plant.product("ONE"), "A")
    plant.batch(plant.product("OTHER"), "B")
    client = pages_as(people.auditor)
    for value, expected in (("one", ["A"]), (batch.specification_id, [])):
        rows = client.get(batch.list_url(field="specification", test="is", value=value)).context["rows"]
        assert [row[0].text for row in rows] == expected


def test_a_view_is_saved_as_a_tab_and_shared_only_when_asked(people, pages_as):
    query, mine = urlencode({"status": "closed", "show": "evidence"}), pages_as(people.analyst)
    for name, more in (("Mine alone", {}), ("For the audit", {"is_shared": "on"})):
        form = {"name": name, "record_type": "capa.nonconformance", "query": query, **more}
        assert mine.post(SavedView.list_url("add"), form).url == f"{Nonconformance.list_url()}?{query}"
    others = pages_as(people.auditor)
    assert "Mine alone" in mine.get(Nonconformance.list_url()).text
    page = others.get(Nonconformance.list_url()).text
    assert "For the audit" in page and "Mine alone" not in page

    shared = SavedView.objects.get(is_shared=True)
    assert "not assigned to you" in take_step(others, shared, "remove").text
    take_step(mine, shared, "remove")
    assert "For the audit" not in others.get(Nonconformance.list_url()).text
