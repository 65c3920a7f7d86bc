"""A copy of the demo, restored from a backup taken while it runs. The fuzzing may do what it likes to it."""

import os
import random
import re
from contextlib import suppress

import hypothesis
import pytest
import requests
import schemathesis
from hypothesis import strategies
from schemathesis.core.control import SkipTest
from schemathesis.specs.openapi.checks import response_schema_conformance

from harness.running_system import RunningSystem
from qms.runtime.processes import wait_until

EXAMPLES = int(os.environ.get("QMS_FUZZ_EXAMPLES", 2))
EVERY_ROLE = """
from frame.records.models import User
from frame.accounts.tokens import issue_token
user = User.objects.create(username="fuzz", full_name="Fuzz", roles=["analyst", "qa", "administrator"], password="!")
print(issue_token(user, account=user, name="Fuzz", scopes=["all"], days=1).secret)
"""
# Made-up codes are refused at the door. With these, the rest of a body reaches the rules behind it.
REAL = {
    "product": "PARA-500",
    "batch": "P26080",
    "batches": ["PARA-500:P26080"],
    "lots": [],
    "characteristic": "assay",
    "stream": "PRESS-1",
    "owner": "qa",
    "measured_at": "2026-01-05T10:00:00Z",
}
# Bodies that are accepted as they are. Part of each is swapped for what the fuzzer makes up.
SOUND = {
    "/api/v1/batches/": {"product": "PARA-500", "number": "F1"},
    "/api/v1/nonconformances/": {"title": "Chipped tablets", "description": "Seen at the press."},
    "/api/v1/results/": {
        "results": [
            {name: REAL[name] for name in ("product", "batch", "characteristic", "measured_at")}
            | {"external_id": "F1", "value": "94.9"}
        ]
    },
    "/api/v1/streams/{code}/observations/": {
        "variables": ["speed"],
        "times": ["2026-01-05T10:00:00Z"],
        "values": [[120]],
    },
    "/api/v1/imports/": {
        "kind": "results",
        "file": b"product,batch,assay\nPARA-500,P26080,99\n",
        "then": "dry_run",
    },
}


@pytest.fixture(scope="module")
def restored(demo_system):
    copy = RunningSystem("demo")
    demo_system.run("backup", copy.scratch / "backup.zip")
    copy.run("restore", copy.scratch / "backup.zip")
    with copy:
        yield copy


def suggestions(system, token):
    api = requests.Session()
    api.headers["Authorization"] = f"Bearer {token}"
    report = {
        "title": "Leaking blisters",
        "description": "Dye got into three pockets after a change of foil.",
    }
    number = api.post(f"{system.url}/api/v1/nonconformances/", json=report).json()["number"]
    address = f"{system.url}/api/v1/nonconformances/{number}/suggestions/"
    wait_until(lambda: api.get(address).json()["status"] == "ready", 60)
    return {name: target["ranked"] for name, target in api.get(address).json()["targets"].items()}


def test_the_restored_system_verifies_and_gives_the_same_suggestions(demo_system, restored):
    assert "Intact" in restored.run("verify").stdout
    token = demo_system.users["qa"]["token"]
    assert suggestions(restored, token) == suggestions(demo_system, token) != {}


def test_no_input_gives_a_500_and_every_answer_fits_the_schema(demo_system, restored):
    api = requests.Session()
    api.headers["Authorization"] = f"Bearer {restored.python(EVERY_ROLE)}"
    schema = schemathesis.openapi.from_url(f"{restored.url}/api/schema/", headers=dict(api.headers))
    schema.config.generation.update(allow_x00=True)
    operations = [found.ok() for found in schema.get_all_operations()]
    assert len(operations) > 150
    faults = []
    for operation in sorted(operations, key=lambda operation: operation.method):
        faults += _fuzz(operation, api, _a_real_record(operation, api, restored.url))
    logged = [line[-1500:] for line in restored.output.splitlines() if "Server Error" in line]
    assert not faults, "\n\n".join(faults + logged)
    assert "Intact" in restored.run("verify").stdout


def _a_real_record(operation, api, url):
    """Return path parameters that name a record, so that a step's own code is reached."""
    if operation.path.startswith("/api/v1/streams/{code}"):
        return {"code": REAL["stream"]}
    match = re.match(r"(.*?)\{(\w+)\}", operation.path)
    listed = api.get(url + match[1], params={"limit": 2}).json().get("results") if match else None
    # The newest account and token are the fuzzer's own.
    return {match[2]: listed[-1][match[2]]} if listed and match[2] in listed[-1] else {}


def _deeper(made_up, sound, chance):
    """Return a sound body with some of its fields made up, and real codes where it names records."""
    if isinstance(made_up, list) and isinstance(sound, list) and isinstance(sound[0], dict):
        return [_deeper(item, sound[0], chance) for item in made_up] or sound
    if not isinstance(made_up, dict):
        return made_up
    body = dict(sound or {})
    for name, value in made_up.items():
        if name == "revision":
            continue
        if name in REAL:
            body[name] = REAL[name]
        elif name == "results" or not sound or chance.random() < 0.4:
            body[name] = _deeper(value, body.get(name), chance) if name == "results" else value
    return body


def _fuzz(operation, api, record):
    faults, chance = [], random.Random(0)
    is_main = operation.method == "post" and operation.path in SOUND

    def call(case, goes_deeper):
        case.path_parameters = dict(case.path_parameters or {}) | record
        if goes_deeper:
            case.body = _deeper(case.body, SOUND.get(operation.path), chance)
            case.headers = {}  # Made-up idempotency keys repeat, and would turn the request away.
        if isinstance(case.body, dict) and "address" in case.body:
            case.body["address"] = "not an address"  # No webhook may ever be sent to a made-up host.
        answer = case.call(session=api, headers=dict(api.headers))
        try:
            case.validate_response(
                answer, [schemathesis.checks.not_a_server_error, response_schema_conformance]
            )
        except BaseExceptionGroup as failures:
            faults.append(
                f"{operation.label} {case.query} {case.body!r:.300}: {failures.exceptions[0]!s:.400}"
            )

    for mode in schemathesis.GenerationMode:

        @hypothesis.given(operation.as_strategy(generation_mode=mode), strategies.just(mode))
        @hypothesis.settings(
            max_examples=EXAMPLES * (5 if is_main else 1),
            derandomize=True,
            deadline=None,
            database=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        def try_cases(case, mode):
            call(case, mode == schemathesis.GenerationMode.POSITIVE or chance.random() < 0.5)

        with suppress(hypothesis.errors.Unsatisfiable, SkipTest):  # A call without input has no invalid form.
            try_cases()
    return faults[:1]
