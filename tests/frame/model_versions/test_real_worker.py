"""A running system with a real worker, and plugins from outside."""

import os

import pytest
import requests

from harness.fixtures.pages import log_in
from harness.fixtures.people import PASSWORD
from harness.probe.watching import alive
from harness.running_system import PROJECT, RunningSystem
from qms.runtime.processes import wait_until
from tests.example_packages import install_example
from tests.frame.model_versions.probe.packages import SCRIPTED, write_package

pytestmark = pytest.mark.xdist_group("plugins")
SET_UP = """
from apps.products.services.catalogue import create_product
from harness.fixtures.people import People
people = People()
people.qa, create_product(people.analyst, code="P1", name="Tablets")
print(people.token(people.analyst))
"""
GRADING = """
from harness.graded_works import Works
from harness.fixtures.people import People
from harness.fixtures.plant import Plant
people = People()
works = Works(people, Plant(people), None, None)
works.past()
print(works.setup().get_absolute_url())
"""


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    write_package(site, "probe", scripted=SCRIPTED, faulty="absent_module:Plugin")
    path = os.pathsep.join(map(str, [PROJECT, site]))
    env = {"DJANGO_SETTINGS_MODULE": "tests.frame.model_versions.probe.settings", "PYTHONPATH": path}
    with RunningSystem("serve", env=env | {"QMS_WEB_PROCESSES": "1"}) as system:
        system.site, system.session = site, requests.Session()
        system.session.headers["Authorization"] = f"Bearer {system.python(SET_UP)}"
        yield system


def ask(system, **parameters):
    body = {"plugin": "scripted", "parameters": parameters}
    return system.session.post(f"{system.url}/api/v1/products/P1/fit/", json=body)


def wait_for(system, run, **wanted):
    def read():
        return system.session.get(f"{system.url}/api/v1/fits/{run['id']}/").json()

    assert wait_until(lambda: wanted.items() <= read().items(), 120), (read(), system.output)
    return read()


def open_product(page, system, name):
    log_in(page, name, f"{system.url}/admin/products/product/1/")
    page.wait_for_selector("main >> text=Model versions")


def test_the_api_names_a_wrong_parameter(system):
    response = ask(system, accuracy=101)
    [error] = response.json()["errors"]
    assert (response.status_code, error["attr"]) == (400, "parameters")
    assert error["detail"].startswith("accuracy: ")


def test_the_worker_outlives_a_plugin_that_kills_its_process(system):
    crashing, sound = ask(system, act="crash").json(), ask(system).json()
    assert "ended without a result" in wait_for(system, crashing, status="failed", attempts=1)["error"]
    assert wait_for(system, sound, status="done")["version"]


def test_a_fit_whose_worker_is_killed_is_taken_up_again(system, tmp_path):
    run = ask(system, wait_for=str(tmp_path / "go")).json()
    wait_for(system, run, progress=0.4)
    fitting = max(system.processes(), key=lambda process: len(process.parents()))
    fitting.parent().kill()
    assert wait_until(lambda: not alive([fitting]), 30)
    with system.sql() as sql:
        sql.execute("UPDATE plugins_fitrun SET due_at = now() WHERE id = %s", [run["id"]])
    (tmp_path / "go").touch()
    assert wait_for(system, run, status="done")["attempts"] == 2


def test_the_progress_bar_moves_by_itself_and_leads_to_the_report(system, page, tmp_path):
    log_in(page, "analyst", f"{system.url}/admin/products/product/1/fit/")
    page.click("text=Scripted")
    page.get_by_text("Parameters, if").click()
    page.get_by_label("Wait for").fill(str(tmp_path / "go"))
    page.get_by_role("button", name="Fit").click()
    page.wait_for_selector("progress[value='40']", timeout=120_000)
    (tmp_path / "go").touch()
    page.click("text=Open the report", timeout=120_000)
    page.wait_for_selector("canvas[width]")
    assert "Few cards." in page.inner_text("main")


def test_after_pip_install_and_a_restart_a_plugin_gets_its_form_is_approved_and_grades_a_card(system, page):
    def get(path):
        return system.session.get(f"{system.url}/api/v1/{path}")

    setup = system.url + system.python(GRADING)
    assert "nearest_centre" not in get("plugins/").text
    install_example(system.site)
    system.stop()
    system.start()

    open_product(page, system, "analyst")
    page.goto(setup)
    page.click("text=Fit a model")
    page.click("text=Nearest centre")
    page.get_by_text("Parameters, if").click()
    page.get_by_label("Centre of a class").select_option("mean")
    page.get_by_role("button", name="Fit").click()
    report = page.get_attribute("text=Open the report", "href", timeout=120_000)
    open_product(page, system, "qa")
    page.goto(system.url + report)
    page.get_by_role("link", name="Approve").click()
    page.fill("[name=password]", PASSWORD)
    page.get_by_role("button", name="Sign").click()
    page.wait_for_selector("text=Signed: Model approved for use")

    system.session.post(f"{system.url}/api/v1/batches/", json={"product": "TAB", "number": "B1"})
    shared = {"product": "TAB", "batch": "B1", "measured_at": "2026-01-05T08:00:00Z"}
    values = {"hardness": "101", "weight": "203"}
    results = [
        shared | {"external_id": test, "characteristic": test, "value": values[test]} for test in values
    ]
    assert system.session.post(f"{system.url}/api/v1/results/", json={"results": results}).status_code == 201
    assert wait_until(lambda: get("grades/?batch=B1").json()["results"], 120), system.output
    [grade] = get("grades/?batch=B1").json()["results"]
    version = get(f"model-versions/{grade['version']}/").json()
    assert (version["plugin"], version["parameters"]["centre"]) == ("nearest_centre", "mean")
    assert (grade["label"], grade["contributions"][0]["input"]) == ("Dissolution below 85", "Hardness (N)")
    page.goto(system.url)
    page.click("text=Poor predictions")
    page.click("text=TAB B1")
    page.wait_for_selector("text=Why this prediction")
