import re
from datetime import timedelta
from html import unescape
from io import BytesIO
from urllib.parse import urljoin

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from PIL import Image

from apps.capa.models import ListEntry, Nonconformance
from apps.capa.names import REPORT_NONCONFORMANCES
from apps.capa.services import site
from apps.capa.services.related import link_case
from apps.products.services.holds import hold_batch
from frame.assignments.due_dates import request_extension
from frame.assignments.models import Extension
from frame.assignments.owners import assignments_of, reassign
from frame.records.models import Attachment
from frame.site.models import Area
from frame.workflow.revisions import revision
from frame.workflow.steps import steps_of
from harness.fixtures.cases import FINDINGS, entry, in_queue
from harness.fixtures.documents import content_of, poppler, text_of
from harness.fixtures.people import proof, take_step

CASES, REPORT = "/api/v1/nonconformances/", {"title": "Spill", "description": "Granulate on the floor."}
FORM = "/admin/capa/nonconformance/add/"


def test_a_title_and_a_description_are_enough_and_both_are_needed(people, api_as):
    api = api_as(people.lims, [REPORT_NONCONFORMANCES])
    answer = api.post(CASES, REPORT)
    assert (answer.status_code, answer.json()["number"][:3]) == (201, "NC-")
    for bad in (
        {"description": ""},
        {"title": "x" * 201},
        {"batches": ["Z9"]},
        {"type": "Rumour"},
        {"risk": "minor"},
        {"attachments": ["photo.jpg"]},
    ):
        refusal = api.post(CASES, REPORT | bad)
        assert (refusal.status_code, refusal.json()["errors"][0]["attr"]) == (400, *bad)


def test_an_entry_that_is_no_longer_offered_is_refused_but_kept(people, api_as):
    api = api_as(people.reporter)
    number = api.post(CASES, REPORT | {"type": "Potential"}).json()["number"]
    site.change_entry(people.qa, entry("Potential"), label="Potential", is_offered=False, reason="Unused")
    assert api.post(CASES, REPORT | {"type": "Potential"}).status_code == 400
    assert (
        api.post(f"{CASES}{number}/correct/", {"title": "Leak", "reason": "Typo"}).json()["type"]
        == "Potential"
    )


def test_the_form_takes_attachments_and_keeps_what_was_typed(people, pages_as):
    pages = pages_as(people.reporter)
    refused = pages.post(FORM, REPORT | {"batches": "Z9"}).text
    assert "Granulate on the floor." in refused
    assert re.search(r"<details open>.*There is no batch", refused, re.DOTALL)
    pages.post(
        FORM, REPORT | {"attachments": [SimpleUploadedFile(name, b"photo") for name in ("a.jpg", "b.jpg")]}
    )
    assert [each.name for each in Attachment.of(Nonconformance.objects.get())] == ["a.jpg", "b.jpg"]
    too_many = [SimpleUploadedFile("a.jpg", b"photo") for _ in range(21)]
    assert "at most 20 files" in pages.post(FORM, REPORT | {"attachments": too_many}).text


def test_an_administrator_sees_only_their_own_reports(cases, people, api_as, pages_as):
    other, own = cases.under_way(), cases.reported(by=people.admin)
    action, api, pages = (
        cases.action(other, criterion="None recurs."),
        api_as(people.admin),
        pages_as(people.admin),
    )
    assert [each["number"] for each in api.get(CASES).json()["results"]] == [own.number]
    for record in (other, action, action.effectiveness):
        assert pages.get(record.get_absolute_url()).status_code == 404
    assert other.number not in pages.get(own.get_absolute_url()).text + api.get(f"{CASES}{own}/related/").text


def test_the_api_does_everything_but_sign_and_the_pages_sign(people, plant, api_as, pages_as):
    batch = plant.batch(plant.product())
    api, qa, pages = api_as(people.analyst), api_as(people.qa), pages_as(people.qa)
    address = f"{CASES}{api.post(CASES, REPORT | {'batches': ['B001']}).json()['number']}/"

    def post(client, url, **body):
        answer = client.post(url, body)
        assert answer.status_code == 200, answer.text
        return answer.json()

    assert post(qa, f"{address}assess/", category="Contamination", risk="major", owner="analyst")[
        "batches"
    ] == [batch.code]
    post(api, f"{address}investigate/", root_causes=["Calibration", "Software"])
    assert post(api, f"{address}investigate/", **FINDINGS)["root_causes"] == ["Calibration", "Software"]
    post(api, f"{address}conclude/")
    action = post(
        api, f"{address}add-action/", type="Recalibrate", description="The balance", owner="analyst"
    )
    later = str(timezone.localdate() + timedelta(days=99))
    post(api, f"/api/v1/actions/{action['number']}/extend/", new_due_on=later, reason="Parts")
    assert len(api.get(f"{address}needs/").json()) == 3
    take_step(pages, Extension.objects.get(), "approve")
    assert (
        post(api, f"/api/v1/actions/{action['number']}/complete/", evidence="Certificate")["due_on"] == later
    )
    assert api.get(f"/api/v1/effectiveness-checks/{action['effectiveness']}/").json()["status"] == "running"
    case = Nonconformance.objects.get()
    refused = take_step(pages, case, "close", justification="My own words").text
    assert "Decide on the batch" in refused
    assert "My own words" in refused
    take_step(pages, case.affected.get(), "decide", decision="no_impact", reason="Sieved")
    assert qa.post(f"{address}close/").status_code == 404
    take_step(pages, case, "close")
    assert api.get(address).json()["status"] == "closed"
    assert case.number in pages.get(batch.get_absolute_url()).text


def test_a_page_offers_only_the_steps_that_this_user_may_take(cases, people, pages_as):
    case = cases.assessed(risk="minor")

    of_other_apps = {step.name for step in steps_of(Nonconformance) if step.app not in ("capa", "evidence")}

    def steps(user):
        page = pages_as(user).get(case.get_absolute_url()).text
        return set(re.findall(rf'href="{case.get_absolute_url()}([a-z-]+)/', page)) - of_other_apps

    assert steps(people.auditor) == set()
    assert steps(people.reporter) == {"comment", "attach"}
    assert steps(people.analyst) - steps(people.reporter) == {
        "investigate",
        "extend",
        "link-batches",
        "link-case",
        "ask-why",
        "add-hypothesis",
    }
    assert steps(people.qa) - steps(people.analyst) == {
        "assess",
        "close",
        "send-back",
        "reassign",
        "bring-forward",
        "cancel",
        "issue-report",
    }


def test_every_page_and_step_opens(cases, people, plant, pages_as):
    case, pages = cases.investigating(batches=[plant.batch(plant.product())]), pages_as(people.qa)
    action = cases.action(case, criterion="None recurs.")
    take_step(pages, action, "extend", new_due_on=action.due_on + timedelta(9), reason="Parts")
    records = [
        case,
        action,
        action.effectiveness,
        case.affected.get(),
        Extension.objects.get(),
        ListEntry.objects.first(),
    ]
    for url in [
        *(each.get_absolute_url() for each in records),
        "/admin/capa/timelimits/1/",
        "/admin/capa/advisor/1/",
    ]:
        page = pages.get(url)
        for step in {url.rsplit("/", 2)[0] + "/", *re.findall(rf'href="({url}[a-z-]+/)', page.text)}:
            assert pages.get(step, follow=True).status_code == page.status_code == 200, step


def test_lists_take_as_many_queries_for_many_as_for_one(cases, people, plant, pages_as, api_as):
    product, pages, api = plant.product(), pages_as(people.qa), api_as(people.qa)
    lists = [
        (pages, f"/admin/capa/{name}/")
        for name in ("nonconformance", "action", "affectedbatch", "effectivenesscheck")
    ]
    lists += [
        (api, f"/api/v1/{name}/")
        for name in ("nonconformances", "actions", "affected-batches", "effectiveness-checks")
    ]

    def queries_with(*numbers):
        for number in numbers:
            cases.action(
                cases.investigating(batches=[plant.batch(product, number)]), criterion="None recurs."
            )
        pages.get(lists[0][1])
        with CaptureQueriesContext(connection) as captured:
            assert {client.get(url).status_code for client, url in lists} == {200}
        return len(captured)

    assert queries_with("B1") == queries_with("B2", "B3")


def test_a_signature_is_refused_if_what_it_rests_on_changed_after_the_page_opened(
    cases, people, plant, pages_as
):
    pages, case = pages_as(people.qa), cases.under_way(batches=[plant.batch(plant.product())])
    link = case.affected.get()
    seen = revision(link)
    action = cases.action(case)
    assert (
        "changed after you opened"
        in take_step(pages, link, "decide", revision=seen, decision="no_impact", reason="Fine").text
    )
    cases.decide(case)
    seen = revision(case)
    cases.complete(action)
    closure = {"no_check_reason": "Each batch is inspected."}
    assert "changed after you opened" in take_step(pages, case, "close", revision=seen, **closure).text
    assert take_step(pages, case, "close", **closure).status_code == 302


def test_a_signing_page_goes_stale_with_any_other_record_that_it_shows(cases, people, plant):
    batch, later = plant.batch(plant.product()), cases.reported()
    case = cases.under_way(batches=[batch], at=timezone.now() - timedelta(days=1))
    action = cases.action(case, criterion="None recurs.")
    extension = request_extension(people.qa, action, new_due_on=action.due_on + timedelta(9), reason="Parts")
    for shown_with, change in [
        (
            [case, case.affected.get()],
            lambda: hold_batch(people.qa, batch, reason="x", proof=proof(people.qa)),
        ),
        ([case], lambda: link_case(people.qa, later, other=case, kind="recurrence")),
        (
            [case, extension, action.effectiveness],
            lambda: reassign(people.qa, action, owner=people.qa, reason="x"),
        ),
    ]:
        seen = [revision(record) for record in shown_with]
        change()
        assert all(revision(record) != before for record, before in zip(shown_with, seen, strict=True))


def test_going_back_and_reporting_again_files_no_second_case(people, pages_as):
    pages = pages_as(people.reporter)
    assert 'name="from_page"' in pages.get(FORM).text
    pages.post(FORM, REPORT | {"from_page": ""})
    case = Nonconformance.objects.get()
    assert f"reported this already, as {case}" in pages.post(FORM, REPORT | {"from_page": ""}).text
    pages.post(FORM, REPORT | {"from_page": "", "description": "Again, at night."})
    assert Nonconformance.objects.count() == 2


def test_a_reporters_mine_holds_their_reports(cases, people, pages_as):
    own, other, pages = cases.assessed(), cases.reported(by=people.qa), pages_as(people.reporter)
    [address] = re.findall(r'href="([^"]*)"[^>]*>Mine<', pages.get(Nonconformance.list_url()).text)
    listed = pages.get(urljoin(Nonconformance.list_url(), unescape(address))).text
    assert own.number in listed and other.number not in listed


def test_a_photo_has_a_preview_and_is_in_the_report_and_a_false_one_harms_neither(
    cases, people, pages_as, api_as
):
    photo = BytesIO()
    Image.new("RGB", (3000, 2000), "red").save(photo, "JPEG")
    files = {"wire.JPG": photo.getvalue(), "torn.png": b"<svg onload=alert(1)>", "log.txt": b"text"}
    case = cases.reported(attachments=[SimpleUploadedFile(*file) for file in files.items()])
    pages = pages_as(people.reporter)
    real, false = re.findall(r'<img src="([^"]*/preview/)"', pages.get(case.get_absolute_url()).text)
    assert Image.open(BytesIO(pages.get(real).content)).size == (640, 427)
    assert pages.get(false).status_code == pages_as(people.admin).get(real).status_code == 404
    report = api_as(people.qa).get(f"/api/v1/nonconformances/{case.number}/report/")
    pdf = content_of(report)
    assert re.findall(r"image +(\d+) +(\d+)", poppler("pdfimages", pdf, "-list", "-")) == [("900", "600")]
    assert "1 of the 2 attached photos are printed" in text_of(pdf)


def test_a_case_names_its_room_and_is_found_by_the_area(people, api_as, pages_as):
    solids = Area.objects.create(code="OSD", name="Solids")
    Area.objects.create(code="R12", name="Compression", within=solids)
    api = api_as(people.reporter)
    api.post(CASES, REPORT)
    assert api.post(CASES, REPORT | {"area": "R12"}).json()["area"] == "R12"
    assert [each["area"] for each in api.get(f"{CASES}?area=OSD").json()["results"]] == ["R12"]
    assert "R12 Compression" in pages_as(people.qa).get(Nonconformance.list_url(show="area")).text


def test_a_concluded_case_is_its_owners_until_it_has_an_action_or_a_reason_for_none(cases, people, pages_as):
    case = cases.under_way()

    def waits_in():
        return in_queue(people.analyst, "my_investigations"), in_queue(people.qa, "nonconformances_to_close")

    assert waits_in() == ([case], [])
    assert [each.record for each in assignments_of(people.analyst, 5)] == [case]
    take_step(pages_as(people.analyst), case, "no-action", no_action_reason="The press is retired.")
    assert waits_in() == ([], [case])
    assert "The press is retired.</textarea>" in pages_as(people.qa).get(case.url("close")).text
    cases.close(case, justification="The press is retired.")
    take_step(pages_as(people.qa), case, "reopen", reason="It is back in use.")
    assert waits_in() == ([case], [])
