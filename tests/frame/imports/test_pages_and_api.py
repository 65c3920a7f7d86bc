import json
from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from frame.imports.kinds import Column, Type, kinds
from frame.imports.models import Import, SavedMapping
from frame.imports.services.running import import_now, start_import
from harness.fixtures.people import take_step

TEXT = "Lot;Note;Shift\n007;<b>fine</b>;night\n"


def file(text=TEXT):
    return SimpleUploadedFile("remarks.csv", text.encode())


def as_shown(client, record):
    """What the mapping page would send if nothing were touched."""
    form = client.get(record.url("map")).context["form"]
    return {field.name: field.value() for field in form if field.value() is not None}


def test_a_person_previews_corrects_imports_and_keeps_the_mapping(
    people, pages_as, remarks, django_capture_on_commit_callbacks
):
    qa, add = pages_as(people.qa), reverse("admin:files_import_add")
    preview = qa.post(add, {"kind": "remarks", "file": file()}, follow=True).text
    assert "Not recognised" in preview and "No column gives" in preview and "&lt;b&gt;fine" in preview
    record = Import.objects.get()
    take_step(qa, record, "map", **as_shown(qa, record) | {"to_1": "text", "to_2": "-"})
    with django_capture_on_commit_callbacks(execute=True):
        take_step(qa, record, "run")
    assert remarks() == ["007: <b>fine</b>"]
    assert "Remarks added" in qa.get(record.get_absolute_url()).text
    assert b"".join(qa.get(record.url("file")).streaming_content) == TEXT.encode()

    take_step(qa, record, "save-mapping", name="Night shift")
    preview = qa.post(
        add, {"kind": "remarks", "file": file("shift,lot,NOTE\nday,8,good\n")}, follow=True
    ).text
    assert "Night shift" in preview and "Not recognised" not in preview
    assert "Ignored" in qa.get(Import.objects.latest("pk").saved_mapping.get_absolute_url()).text


def test_saving_the_mapping_page_untouched_changes_no_meaning(people, pages_as, upload, monkeypatch):
    monkeypatch.setitem(kinds, "remarks", replace(kinds["remarks"], further=Column("reading", Type.NUMBER)))
    columns = {"a": ["batch", "text"], "b": ["speed"], "c": []}
    record, qa = (
        upload("a,b,c,d\n1,2,3,4\n", columns=columns, values={"on": "2026-01-31"}),
        pages_as(people.qa),
    )
    assert take_step(qa, record, "map", **as_shown(qa, record)).status_code == 302
    record.refresh_from_db()
    assert (record.columns, record.values) == (columns | {"d": ["d"]}, {"on": "2026-01-31", "room": "A"})


def test_the_progress_bar_reloads_the_page_when_the_run_has_ended(people, pages_as, upload):
    qa, waiting = pages_as(people.qa), start_import(people.qa, upload())
    assert "<progress" in qa.get(waiting.url("progress")).text
    assert qa.get(import_now(people.qa, upload()).url("progress"))["HX-Refresh"] == "true"


def test_the_columns_of_each_kind_are_explained(people, pages_as, api_as, remarks):
    assert "<td>lot</td>" in pages_as(people.auditor).get(reverse("admin:files_columns")).text
    described = {
        kind["key"]: kind for kind in api_as(people.lims).get("/api/v1/import-kinds/").json()["results"]
    }
    assert described["remarks"]["columns"][0]["aliases"] == ["lot"]
    assert described["remarks"]["options"] == ["room"]


def test_a_program_uploads_corrects_and_imports(people, api_as, remarks, django_capture_on_commit_callbacks):
    api = api_as(people.lims)
    with django_capture_on_commit_callbacks(execute=True):
        body = {"kind": "remarks", "file": file(), "columns": json.dumps({"Note": "text"}), "then": "dry_run"}
        made = api.post("/api/v1/imports/", body, format="multipart")
    assert made.status_code == 201
    url = f"/api/v1/imports/{made.json()['number']}/"
    refused = api.get(url).json()
    assert [(problem["row"], problem["column"]) for problem in refused["problems"]] == [(None, "Shift")]
    assert [column["gives"] for column in refused["preview"]] == [["batch"], ["text"], None]

    assert api.post(f"{url}map/", {"columns": {"Note": ["text"], "Shift": []}}).status_code == 200
    assert api.post(f"{url}map/", {"history_from": "LIMS"}).json()["columns"]["Shift"] == []
    with django_capture_on_commit_callbacks(execute=True):
        assert api.post(f"{url}run/").json()["status"] == "waiting"
    assert api.get(url).json()["counts"] == {"remarks added": 1}
    assert api.post(f"{url}run/").status_code == 400
    assert b"".join(api.get(f"{url}file/").streaming_content) == TEXT.encode()


def test_a_lab_system_sees_only_its_own_imports(people, api_as, upload):
    assert api_as(people.lims).get(f"/api/v1/imports/{upload().number}/file/").status_code == 404


@pytest.mark.parametrize(
    "body",
    [
        {"columns": "[1]"},
        {"columns": '{"a": {"b": 1}}'},
        {"columns": '{"a\\u0000": "text"}'},
        {"values": '{"batch": "\\ud800"}'},
        {"values": '{"date_order": "x"}'},
        {"values": '{"time_zone": "../x"}'},
        {"kind": "recipes"},
    ],
)
def test_a_malformed_upload_is_a_400(people, api_as, remarks, body):
    answer = api_as(people.qa).post(
        "/api/v1/imports/", {"kind": "remarks", "file": file()} | body, "multipart"
    )
    assert answer.status_code == 400


def test_an_upload_may_bring_its_mapping_as_json_in_the_form(people, api_as, remarks):
    mapping = {"columns": {"Note": ["text"], "Shift": []}, "values": {"room": "B"}}
    body = {"kind": "remarks", "file": file()} | {name: json.dumps(part) for name, part in mapping.items()}
    answer = api_as(people.qa).post("/api/v1/imports/", body, format="multipart").json()
    assert {name: answer[name] for name in mapping} == mapping


def test_translations_come_through_the_api_and_stay_with_a_saved_mapping(people, api_as, remarks, upload):
    url = f"/api/v1/imports/{upload().number}/"
    api, meant = api_as(people.qa), {"text": {"FINE": "Conforms"}}
    assert api.post(f"{url}map/", {"translations": {"text": "fine"}}).status_code == 400
    assert api.post(f"{url}map/", {"translations": meant}).json()["translations"] == meant
    api.post(f"{url}save-mapping/", {"name": "Lab"})
    import_now(people.qa, upload("batch,text\n009,fine\n", saved_mapping=SavedMapping.objects.get()))
    assert remarks() == ["009: Conforms"]


def test_the_counts_of_an_import_from_the_first_version_still_show(people, pages_as, upload):
    record = upload()
    Import.objects.update(counts={"things once counted": 3, "remarks.added": 2})
    page = pages_as(people.qa).get(record.get_absolute_url()).content.decode()
    assert "Things once counted" in page and "Remarks added" in page
