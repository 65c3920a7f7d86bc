import stat
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import CommandError, call_command

from qms.runtime.folder import DEMO_CREDENTIALS
from qms.runtime.processes import wait_until


def every(system, address):
    api, rows, address = system.api("auditor"), [], f"{system.url}/api/v1/{address}"
    while address:
        page = api.get(address).json()
        rows, address = rows + page["results"], page["next"]
    return rows


def test_example_data_never_goes_into_a_real_system(db):
    with pytest.raises(CommandError, match="only into a demo"):
        call_command("build_demo")


def test_the_demo_has_its_accounts_in_a_private_file(demo_system):
    assert set(demo_system.users) == {"reporter", "analyst", "qa", "qa2", "auditor", "lims", "admin"}
    assert stat.S_IMODE((demo_system.data_dir / DEMO_CREDENTIALS).stat().st_mode) == 0o600
    assert demo_system.users["qa"]["password"] in demo_system.output


def test_the_demo_has_two_years_of_work_and_verifies(demo_system):
    batches, cases = every(demo_system, "batches/"), every(demo_system, "nonconformances/")
    made = sorted(
        datetime.fromisoformat(batch["manufactured_on"]) for batch in batches if batch["manufactured_on"]
    )
    assert made[-1] - made[0] > timedelta(days=700)
    assert {batch["status"] for batch in batches} == {"in_progress", "released", "rejected"}
    assert Counter(case["status"] for case in cases)["closed"] > 300
    assert len({case["description"] for case in cases}) > 250
    assert sum(case["recurrence"] for case in cases) > 3
    assert every(demo_system, "effectiveness-checks/?status=due")
    assert "Intact" in demo_system.run("verify").stdout


def test_a_shift_on_the_press_raises_one_alarm_that_names_it(demo_system):
    api, address = demo_system.api("lims"), f"{demo_system.url}/api/v1/streams/PRESS-1/observations/"
    known = {alarm["id"] for alarm in every(demo_system, "alarms/?stream=PRESS-1")}
    latest = api.get(address, params={"limit": 40}).json()
    last = datetime.fromisoformat(latest["times"][-1])
    assert timedelta(hours=23) < datetime.now(UTC) - last < timedelta(hours=26)
    for row in latest["values"]:
        row[latest["variables"].index("main_force")] += 0.8
    times = [(last + timedelta(minutes=minute)).isoformat() for minute in range(1, 41)]
    api.post(address, json={"variables": latest["variables"], "times": times, "values": latest["values"]})

    def new_alarms():
        return [alarm for alarm in every(demo_system, "alarms/?stream=PRESS-1") if alarm["id"] not in known]

    wait_until(new_alarms, 60)
    (alarm,) = new_alarms()
    assert (alarm["kind"], alarm["variables"][0]["name"]) == ("excursion", "main_force")
