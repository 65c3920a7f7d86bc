"""The whole loop against `qms serve`, with its real worker and a real browser."""

import csv

import pytest
import requests
from playwright.sync_api import expect

from harness.fixtures.pages import log_in
from harness.fixtures.people import PASSWORD
from harness.past_cases import PAST_CASES
from harness.running_system import RunningSystem
from qms.runtime.processes import wait_until


class Site:
    def __init__(self, system):
        self.system, self.tokens = system, system.tokens("reporter", "analyst", "qa")

    def call(self, role, path, body=None):
        answer = requests.request(
            "GET" if body is None else "POST",
            f"{self.system.url}/api/v1/{path}",
            json=body,
            headers={"Authorization": f"Bearer {self.tokens[role]}"},
            timeout=60,
        )
        assert answer.ok, answer.text
        return answer.json()

    def learn_from(self, page, file, *options):
        """Import history, wait for the candidate that the worker fits by itself, and sign its approval."""
        self.system.run(
            "import", "nonconformances", file, "--user", "analyst", "--history", file.stem, *options
        )
        assert wait_until(lambda: self.call("qa", "fits/")["results"][0]["status"] in ("done", "failed"), 600)
        [candidate] = self.call("qa", "model-versions/?status=candidate")["results"]
        log_in(page, "qa", f"{self.system.url}/admin/plugins/modelversion/{candidate['id']}/approve/")
        page.get_by_label("Your password").fill(PASSWORD)
        page.get_by_role("button", name="Sign").click()
        expect(page.locator(".message.success")).to_contain_text("Model approved for use", timeout=60_000)


@pytest.fixture
def site():
    """One of its own, where the advisor has learned from nothing else."""
    with RunningSystem("serve") as system:
        yield Site(system)


def test_the_first_category_is_right_for_62_percent_of_later_recalls(reference_data, site, page):
    mapping = "event_id=external_id description=title description=description defect_category=category risk_class=risk"
    site.learn_from(
        page, reference_data / "recalls/drug-train.csv", *(f"--map={pair}" for pair in mapping.split())
    )
    with (reference_data / "recalls/drug-test.csv").open(encoding="utf-8") as file:
        recalls = list(csv.DictReader(file))
    reports = [{"title": row["description"][:80], "description": row["description"]} for row in recalls]
    numbers = [site.call("reporter", "nonconformances/", report)["number"] for report in reports]
    right = 0
    for number, row in zip(numbers, recalls, strict=True):
        path = f"nonconformances/{number}/suggestions/"
        if (advice := site.call("reporter", path))["status"] == "pending":
            wait_until(lambda path=path: site.call("reporter", path)["status"] != "pending", 300)
            advice = site.call("reporter", path)
        assert advice["status"] == "ready", advice["error"]
        right += advice["targets"]["category"]["ranked"][0][0] == row["defect_category"]
    print(f"{right} of {len(recalls)} are right.")
    assert len(recalls) == 352
    assert right / len(recalls) >= 0.62


def test_someone_on_a_phone_reports_sees_the_suggestion_and_is_warned_of_a_duplicate(
    served_system, page, tmp_path
):
    site, history = Site(served_system), tmp_path / "legacy.csv"
    history.write_text(PAST_CASES)
    site.learn_from(page, history)
    page.set_viewport_size({"width": 390, "height": 844})
    log_in(page, "reporter", site.system.url)

    def write_report():
        page.get_by_role("button", name="Menu").click()
        page.locator("#menu").get_by_role("link", name="Report one").click()
        page.get_by_label("Title").fill("Broken edges")
        page.get_by_label("What happened").fill("Chipped tablets with broken edges at the big press")

    write_report()
    expect(page.get_by_label("Source department")).to_be_hidden()
    page.get_by_role("button", name="Report").click()
    expect(page.locator(".ranking strong").first).to_have_text("Equipment failure", timeout=120_000)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    number = page.locator("h1").inner_text().split()[0]
    write_report()
    expect(page.locator("#duplicates")).to_contain_text(number, timeout=30_000)
