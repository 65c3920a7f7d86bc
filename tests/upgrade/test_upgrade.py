"""A site that release 0.1.0 made, opened by today's code. Both are reached only through commands and addresses.

Set UPGRADE_CACHE to a folder to keep what 0.1.0 made between runs.
"""

import hashlib
import json
import os
import pickle
import re
import shutil
import subprocess
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
import requests
from pytest import approx

from harness.first_release import first_release, unpack
from harness.running_system import RunningSystem
from qms.runtime.folder import RECORDS_DATABASE, DataFolder
from qms.runtime.postgres import Postgres
from qms.runtime.processes import wait_until

UNAUDITED = {
    "records_auditentry",
    "records_storedfile",
    "records_chunk",
    "streams_observation",
    "streams_point",
}
"""Compared beside every table that is on the trail."""
REPORTS = [
    ("Leaking blisters", "Dye got into three pockets after a change of foil."),
    ("Chipped tablets", "Chipped edges after compression, and the punches look worn."),
    ("Wrong label", "A carton carries the expiry date of the batch before."),
]


def copy(source, target):
    subprocess.run(
        ["cp", "-a", source, target], check=True
    )  # Under root, the database has an owner of its own.


def rows_in(data_dir, tables=None):
    """Return `{table: {key: row}}` of a stopped system."""
    server = Postgres(DataFolder(data_dir))
    server.start()
    try:
        with server.connect(RECORDS_DATABASE) as sql:
            audited = {name for (name,) in sql.execute("SELECT DISTINCT table_name FROM records_auditentry")}
            found = {
                table: [row for (row,) in sql.execute(f"SELECT to_jsonb(each) FROM {table} AS each")]
                for table in tables or audited | UNAUDITED
            }
    finally:
        server.stop()
    return {table: {row.get("id") or str(row): row for row in rows} for table, rows in found.items()}


def listed(system, path, **filters):
    api, found = system.api("qa"), []
    page = api.get(f"{system.url}/api/v1/{path}/", params=filters).json()
    while found.extend(page["results"]) or page["next"]:
        page = api.get(page["next"]).json()
    return found


def post(system, path, body, user="analyst"):
    answer = system.api(user).post(f"{system.url}/api/v1/{path}/", json=body)
    assert answer.ok, answer.text
    return answer.json()


def send_results(system, product, batch, **values):
    now = datetime.now(UTC).isoformat()
    rows = [
        {"product": product, "batch": batch, "characteristic": test, "value": value}
        | {"external_id": f"{batch} {test}", "measured_at": now}
        for test, value in values.items()
    ]
    return post(system, "results", {"results": rows})["results"]


def files_of(system):
    """Return the SHA-256 of each issued document and attachment, as it is downloaded."""
    api = system.api("qa")
    paths = [f"documents/{each['number']}/file" for each in listed(system, "documents")] + ["attachments/1"]
    answers = {path: api.get(f"{system.url}/api/v1/{path}/") for path in paths}
    assert all(answer.ok for answer in answers.values())
    return {path: hashlib.sha256(answer.content).hexdigest() for path, answer in answers.items()}


def suggestions(system, title, description):
    number = post(system, "nonconformances", {"title": title, "description": description})["number"]
    api, address = system.api("qa"), f"{system.url}/api/v1/nonconformances/{number}/suggestions/"
    assert wait_until(lambda: api.get(address).json()["status"] == "ready", 120)
    return {name: target["ranked"] for name, target in api.get(address).json()["targets"].items()}


def grade(system):
    post(system, "batches", {"product": "PARA-500", "number": "PROBE"})
    send_results(system, "PARA-500", "PROBE", hardness="131", mass="604.0", friability="0.22")
    found = lambda: [each for each in listed(system, "grades") if each["batch"] == "PROBE"]  # noqa: E731
    assert wait_until(found, 120)
    return {name: found()[0][name] for name in ("version", "label", "score")}


def monitored(system):
    """Send each stream its latest observations again, later and in part shifted. Return the points and alarms."""
    for code in ("PRESS-1", "OLD-PRESS"):
        path = f"streams/{code}/observations"
        latest = system.api("qa").get(f"{system.url}/api/v1/{path}/", params={"limit": 60}).json()
        times = sorted(map(datetime.fromisoformat, latest["times"]))
        later = [(time + (times[-1] - times[0]) + (times[1] - times[0])).isoformat() for time in times]
        values = [
            [first, second + 6 * (n >= 30), *rest]
            for n, (first, second, *rest) in enumerate(latest["values"])
        ]
        post(system, path, {"variables": latest["variables"], "times": later, "values": values})
    behind = "SELECT FROM streams_watch, streams_stream s WHERE s.id = stream_id AND is_active AND position < s.count"
    with system.sql() as sql:
        assert wait_until(lambda: not sql.execute(behind).rowcount, 300)
        of_streams = "SELECT id FROM streams_watch WHERE stream_id IS NOT NULL"
        points = sql.execute(
            f"SELECT owner_id, number, readings FROM streams_point WHERE owner_id IN ({of_streams})"
        )
        readings = {(watch, number): values for watch, number, values in points}
    alarms = [each for each in listed(system, "alarms") if each["stream"]]
    return readings, sorted((each["monitor"], each["started_at"], each["points"]) for each in alarms)


def answers_of(system):
    return {
        "suggestions": [suggestions(system, *report) for report in REPORTS],
        "grade": grade(system),
        "monitors": monitored(system),
    }


def make_old_site(folder):
    """Leave 0.1.0's data folder and backup in `folder`, and return what 0.1.0 itself makes of them."""
    shutil.rmtree(folder, ignore_errors=True)
    unpack(folder / "code")
    with closing(first_release(folder / "code", folder / "going on")) as old:
        DataFolder(old.data_dir).claim("demo")
        old.run("manage", "migrate")
        script = Path(__file__).with_name("make_records.py")
        old.python(
            "from django.core.management import call_command; call_command('build_demo'); "
            f"import runpy; runpy.run_path({str(script)!r}); call_command('verify')"
        )
        old.run("backup", folder / "backup.zip")
        known = json.loads((old.data_dir / "addresses.json").read_text()) | {"rows": rows_in(old.data_dir)}
        copy(old.data_dir, folder / "data")
        old.start()
        return known | {"files": files_of(old), "answers": answers_of(old)}


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = Path(os.environ.get("UPGRADE_CACHE") or tmp_path_factory.mktemp("upgrade"), "release-0.1.0")
    if not (known := folder / "known.pickle").exists():
        known.write_bytes(pickle.dumps(make_old_site(folder)))
    return pickle.loads(known.read_bytes()) | {"folder": folder}


@pytest.fixture(scope="module")
def upgraded(old):
    """Today's system, running on 0.1.0's data folder. The tests that only read it come first."""
    with closing(RunningSystem("serve")) as system:
        copy(old["folder"] / "data", system.data_dir)
        # As a real site: a demo would approve a new version of its advisor by itself.
        (system.data_dir / "kind").write_text("embedded")
        system.run("manage", "migrate")
        system.migrated_rows = rows_in(system.data_dir, old["rows"])
        yield system.start()


class Person:
    """Someone logged in to the pages."""

    def __init__(self, system, name):
        self.url, self.session, self.password = system.url, requests.Session(), system.users[name]["password"]
        self.take("/admin/", "login", username=name)

    def open(self, address):
        page = self.session.get(self.url + address)
        assert page.status_code == 200, address
        return page.text

    def refusal(self, address, step, **fields):
        """Open a step's page and send it. Return why it was refused, if it was."""
        page = self.open(f"{address}{step}/")
        hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page))
        sent = hidden | {"password": self.password} | fields
        answer = self.session.post(f"{self.url}{address}{step}/", sent, allow_redirects=False)
        said = re.findall(r'(?s)class="(?:message error|errorlist)[^>]*>(.*?)</(?:div|ul)>', answer.text)
        return "" if answer.status_code == 302 else f"{step}: {answer.status_code} {said}"

    def take(self, address, step, **fields):
        assert not (refusal := self.refusal(address, step, **fields)), refusal


def differences(before, after):
    """Name each column of 0.1.0 whose value is not what it was. Rows and columns may have been added."""
    return {
        f"{table}.{column}"
        for table, rows in before.items()
        for key, row in rows.items()
        for column, value in row.items()
        if after[table].get(key, {}).get(column, "gone") != value
    }


def test_every_record_signature_and_file_of_a_data_folder_is_as_it_was(old, upgraded):
    assert len(old["rows"]["records_signature"]) > 300
    assert differences(old["rows"], upgraded.migrated_rows) == set()
    assert files_of(upgraded) == old["files"]
    assert "Intact" in upgraded.run("verify").stdout


def test_a_backup_restores_with_every_record_as_it_was(old):
    with closing(RunningSystem("demo")) as system:
        assert "Intact" in system.run("restore", old["folder"] / "backup.zip").stdout
        assert differences(old["rows"], rows_in(system.data_dir, old["rows"])) == set()


def test_a_record_of_each_kind_and_state_opens_at_its_old_address(old, upgraded):
    qa = Person(upgraded, "qa")
    assert len(old["pages"]) > 40
    for address in {*old["pages"].values(), *old["made"].values()}:
        qa.open(address)


def test_a_release_of_that_time_claims_no_review_of_its_audit_trail(old, upgraded):
    page = Person(upgraded, "qa").open(old["made"]["sound release"])
    assert "The batch record was reviewed." in page
    assert "audit trail was reviewed" not in page and "Audit trail review" not in page


def test_qa_gets_the_records_that_break_a_new_rule_and_signs_each_as_reviewed(old, upgraded):
    with upgraded.sql() as sql:
        assert wait_until(
            lambda: not sql.execute("SELECT FROM rechecks_recheckrun WHERE NOT is_done").rowcount, 300
        )
    findings = listed(upgraded, "upgrade-findings")
    names = {address: name for name, address in old["made"].items()}
    found = {names[each["record_url"]]: each for each in findings if each["record_url"] in names}
    expected = {
        "inconclusive release": "retest plan whose retests all passed",
        "impossible value": "-0.35 is below the lowest possible value",
        "buried case": "from Critical to Minor",
        "cancelled case": "One person cancelled it",
        "unchecked case": "None of its actions has an effectiveness check",
        "review that said none": "did not list 1 out-of-specification",
        "rewritten checks": "Raw data and standards checked.",
    }
    assert set(found) == set(expected)
    assert [name for name, words in expected.items() if words not in found[name]["breach"]] == []
    # The example plant's own hundreds of releases and cases are sound, but for serious cases with no check.
    assert {each["key"] for each in findings if each["record_url"] not in names} == {
        "nonconformance.effectiveness"
    }

    qa, qa2 = Person(upgraded, "qa"), Person(upgraded, "qa2")
    assert "Upgrade findings to review" in qa2.open("/admin/")
    assert any("break a new rule" in each["text"] for each in listed(upgraded, "notices"))
    buried = f"/admin/rechecks/finding/{found['buried case']['id']}/"
    assert buried in qa.open(old["made"]["buried case"])
    assert "own work" in qa.refusal(buried, "review", conclusion="I was right.")
    qa2.take(buried, "review", conclusion="Reported to the authority, and a new case was opened.")
    assert [each["id"] for each in listed(upgraded, "upgrade-findings", status="reviewed")] == [
        found["buried case"]["id"]
    ]


def test_a_checklist_score_follows_its_card_and_one_whose_checks_changed_is_out_of_date(upgraded):
    scores = sorted(listed(upgraded, "checklist-scores"), key=lambda score: score["id"])
    assert [(bool(score["card"]), score["status"]) for score in scores] == [
        (True, "current"),
        (True, "outdated"),
    ]


def test_approved_models_give_the_answers_that_they_gave(old, upgraded):
    then, now = old["answers"], answers_of(upgraded)
    assert all(then["suggestions"]) and now["suggestions"] == then["suggestions"]
    assert now["grade"] == approx(then["grade"])
    (points_then, alarms_then), (points_now, alarms_now) = then["monitors"], now["monitors"]
    assert len({monitor for monitor, *_rest in alarms_then}) == 8
    assert alarms_now == alarms_then
    assert points_now.keys() == points_then.keys()
    assert [
        key for key, values in points_then.items() if points_now[key] != approx(values, nan_ok=True)
    ] == []


def test_open_work_can_be_finished(old, upgraded):
    made = old["made"]
    qa, qa2, reporter = (Person(upgraded, name) for name in ("qa", "qa2", "reporter"))
    to_review = "/admin/inspections/inspectioncard/?queue=cards_to_review"
    assert made["tested card"] in qa.open(to_review)
    assert made["tested card"] not in Person(upgraded, "analyst").open(to_review)
    qa.take(made["open failure"], "invalidate", reason="The flask was kept.")
    assert send_results(upgraded, "OLD", "FAILED", assay="99.0")[0]["verdict"] == "pass"
    for name in ("tested", "failed"):
        qa.take(made[f"{name} card"], "review")
        qa.take(
            made[f"{name} batch"], "release", record_reviewed="on", trail_reviewed="on", trail_comment="Seen."
        )
    for name in ("tested batch", "failed batch", "sound release", "justified release"):
        qa.take(made[name], "issue-certificate")
    assert "retests" in qa.refusal(made["inconclusive release"], "issue-certificate")

    reporter.take(made["open action"], "complete", evidence="Work order 17.")
    qa.take(made["open case"], "close")
    qa.take(made["draft specification"], "approve", effective_on=date.today() + timedelta(days=1))
    qa2.take(made["draft review"], "approve")
    qa.take(made["open alarm"], "acknowledge", note="A change of speed.", reason="A change of speed.")
    qa.take(made["open alarm"], "clear", reason="No batch was running.")
    qa.take(made["candidate"], "approve", reason="It replaces none.")
    assert "Intact" in upgraded.run("verify").stdout
