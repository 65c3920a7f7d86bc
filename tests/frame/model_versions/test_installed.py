import subprocess
import sys

import pytest

from frame.model_versions import installed as module
from frame.model_versions.failures import PluginFailure
from frame.model_versions.installed import installed, plugin_class
from harness.running_system import environment
from tests.frame.model_versions.probe.packages import SCRIPTED


def test_every_built_in_plugin_loads_in_a_web_process_without_scikit_learn_or_numba(tmp_path):
    code = """
import sys, qms.wsgi
assert "scipy.special" not in sys.modules, "It would slow the start of every command."
import qms.urls
from frame.model_versions.installed import installed
print(len(installed()) > 10, [entry.error for entry in installed().values() if entry.error])
print({"numba", "sklearn"} & set(sys.modules))
"""
    env = environment({"QMS_DATA_DIR": str(tmp_path)})
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["True []", "set()"], done.stderr


@pytest.mark.parametrize(
    ("source", "told"),
    [
        ("import absent_library", "No module named 'absent_library'"),
        ("def broken(:", "SyntaxError"),
        ("raise SystemExit(0)", "ends the process (exit status 0)"),
        ("import os; os.kill(os.getpid(), 9)", "ends the process (Killed"),
        ("import time; time.sleep(600)", "had not finished after 0.5 s"),
        ("Plugin = 3", "not a subclass"),
    ],
)
def test_a_plugin_that_does_not_import_says_why_and_harms_no_other(
    source, told, install, tmp_path, monkeypatch
):
    if "sleep" in source:
        monkeypatch.setattr(module, "IMPORT_SECONDS", 0.5)
    (tmp_path / "faulty_plugin.py").write_text(source)
    install("faulty", faulty="faulty_plugin:Plugin", scripted=SCRIPTED)
    with pytest.raises(PluginFailure, match="“faulty” does not load") as failure:
        plugin_class("faulty")
    sys.modules.pop("faulty_plugin", None)
    assert told in str(failure.value)
    assert plugin_class("scripted").title == "Scripted"


def test_a_class_that_breaks_the_contract_is_told_what_it_lacks(install):
    install("faulty", unfinished=SCRIPTED.replace("Scripted", "Unfinished"), renamed=SCRIPTED)
    assert installed()["unfinished"].error == "Its class lacks: title, description, version, fit, grade."
    assert "is not its entry point's name" in installed()["renamed"].error


def test_a_key_that_two_packages_claim_is_given_to_neither(install):
    install("first", scripted=SCRIPTED)
    install("second", scripted=SCRIPTED)
    assert "Several packages" in installed()["scripted"].error
    assert sorted(installed()["scripted"].package.split(", ")) == ["first 2.5", "second 2.5"]


def test_the_page_and_the_api_list_versions_and_load_errors(install, people, pages_as, api_as):
    install("outside", scripted=SCRIPTED, faulty="absent_module:Plugin")
    page = pages_as(people.admin).get("/admin/plugins/installed/").text
    assert "Does as it is told." in page and "outside 2.5" in page and "absent_module" in page
    listed = {each["key"]: each for each in api_as(people.admin).get("/api/v1/plugins/").json()["results"]}
    assert (listed["scripted"]["version"], listed["scripted"]["error"]) == ("1.0", "")
    assert listed["scripted"]["parameters"]["properties"]["accuracy"]["maximum"] == 100
    assert listed["faulty"]["version"] is None and "absent_module" in listed["faulty"]["error"]
