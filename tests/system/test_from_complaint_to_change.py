"""One story in a real browser: from a complaint to the proof that the change which it led to has worked.

The server runs in this process, so that the test can set its clock back and let the days pass.
"""

import re
from collections import defaultdict
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from apps.changes.models import ChangeRules
from frame.audit.verification import verify
from harness.fixtures.changes import pdf_of
from harness.fixtures.documents import text_of
from harness.fixtures.people import PASSWORD
from harness.visitor import MARKUP, PHONE, Visitor

FRIABILITY = {"code": "friability", "unit": "%", "upper": "1.0"}


@pytest.fixture
def days_ago(monkeypatch):
    def set_clock(days):
        class Earlier(datetime):
            now = staticmethod(lambda tz: datetime.now(tz) - timedelta(days=days))

        # Not `timezone.now` itself, which the models' defaults already hold.
        monkeypatch.setattr(timezone, "datetime", Earlier if days else datetime)

    return set_clock


@pytest.fixture
def visitor(browser, live_server, people):
    site = SimpleNamespace(url=live_server.url, users=defaultdict(lambda: {"password": PASSWORD}))
    problems, examined, visitors = [], set(), []

    def log_in(name):
        getattr(people, name)
        visitors.append(Visitor(browser, site, name, problems, examined))
        visitors[-1].page.set_default_timeout(30_000)
        return visitors[-1].log_in()

    yield log_in
    for each in visitors:
        each.page.context.close()
    assert not problems, "\n".join(problems)


def test_a_complaint_leads_to_a_change_whose_effect_shows_in_the_data(
    visitor, days_ago, people, plant, lab, procedures
):
    def make(number, friability):
        batch = plant.batch(product, number, manufactured_on=timezone.localdate())
        lab.send(batch, "friability", friability, measured_at=timezone.now())
        return batch

    days_ago(45)
    product = plant.product("TAB", [FRIABILITY])
    procedure = procedures.issue(procedures.draft()).procedure
    make("B1", "0.90")
    days_ago(40)
    make("B2", "0.70")

    days_ago(35)
    reporter, analyst, qa, qa2 = map(visitor, ("reporter", "analyst", "qa", "qa2"))
    reporter.choose("Complaints")
    reporter.follow("Log a complaint")
    reporter.save({"Title": "Tablets crumble", "What was reported": "In three packs.", "Product": "TAB"})
    qa.open_queue("Complaints to triage")
    qa.open_first()
    qa.follow("Triage")
    qa.field("Category").select_option(index=1)
    qa.save({"Risk": "Major", "Assessment": "A dose may be lost.", "Owner": "analyst"})
    qa.follow("Open a nonconformance")
    qa.submit("Confirm")
    case_page = qa.page.url
    qa.follow("Assess")
    qa.save({"Category": "Process deviation", "Risk": "Major", "Owner": "analyst"})

    analyst.go(case_page)
    analyst.follow("Name a procedure involved")
    analyst.save({"Procedure": "SOP-1"})
    expect(analyst.panel("Procedures involved")).to_contain_text(
        re.compile("v1.*Nobody.*Test reporter", re.S)
    )
    analyst.follow("Record the investigation")
    analyst.main.get_by_role("checkbox", name=re.compile("^Equipment")).first.check()
    analyst.save({"Evidence": "The punch tips are worn.", "Effect on other batches": "None."})
    analyst.follow("Conclude the investigation")
    analyst.submit("Confirm")
    analyst.follow("Plan an action")
    analyst.field("Action type").select_option(index=1)
    analyst.field("Characteristic to compare").select_option(index=1)
    analyst.save({"What is to be done": "Measure the tips.", "Owner": "analyst", "Days to watch": "30"})
    action_page = analyst.page.url

    analyst.follow("Request a change")
    analyst.save({"What changes, and why": f"The tips are measured, and the limit is tightened. {MARKUP}"})
    change_page, change = analyst.page.url, re.search(r"CC-\d+-\d+", analyst.heading.inner_text())[0]
    analyst.follow("Assess the impact")
    analyst.main.get_by_role("checkbox", name="Friability (TAB)").check()
    answers = {question.text: "No" for question in ChangeRules.current().questions.all()}
    analyst.main.get_by_label("How, or why not").last.fill("Everyone at the press.")
    analyst.save(
        answers | {"Does anyone need training?": "Yes", "Criterion": "It falls.", "Days to watch": "30"}
    )
    qa.open_queue("Changes to approve")
    qa.follow(change)
    qa.follow("Approve")
    qa.sign()

    analyst.go(procedure.get_absolute_url())
    analyst.follow("Upload a new version")
    file = {"name": "sop.pdf", "mimeType": "application/pdf", "buffer": pdf_of("Measure the tips.").read()}
    analyst.field("File").set_input_files(file)
    analyst.save({"What changes, and why": "The tips are measured."})
    analyst.go(product.get_absolute_url())
    analyst.follow("Draft a specification")
    analyst.save()
    analyst.go(product.specifications.get(version=2).limits.get().url("edit"))
    analyst.save({"Upper limit": "0.8", "Reason": change})
    analyst.go(change_page)
    analyst.follow("Add a new version")
    analyst.save({"Specification": "TAB v2", "Procedure version": "SOP-1 v2"})
    qa.open_queue("Changes to approve")  # The first approval did not cover these versions.
    qa.follow(change)
    qa.follow("Approve")
    qa.sign()
    qa.open_queue("Draft procedures to review")
    qa.open_first()
    for step in ("Sign as reviewed", "Approve"):
        qa.follow(step)
        qa.sign()
    expect(qa.main).to_contain_text("It takes effect with this change.")

    reporter.page.set_viewport_size(PHONE)
    reporter.open_queue("Procedures for me to read")
    reporter.follow("SOP-1 v2")
    assert re.search("Measure the tips.+NOT FOR USE", text_of(reporter.download("Open SOP-1 v2")))
    reporter.follow("Sign: read and understood")
    reporter.sign()

    qa2.open_queue("Changes to put into effect")
    qa2.follow(change)
    qa2.follow("Put into effect")
    expect(qa2.panel("TAB v2: Limits")).to_contain_text("≤ 0.8")
    expect(qa2.panel("SOP-1 v2: Training")).to_contain_text("Trained: 1 of the 1")
    qa2.sign()
    qa2.choose("Training matrix")
    expect(qa2.panel("Overdue")).to_contain_text("Nobody is overdue.")
    reporter.choose("Procedures")
    assert re.search("Measure the tips.+In force since", text_of(reporter.download("v2 (PDF)")))
    analyst.go(action_page)
    expect(analyst.heading).to_contain_text("Done")

    days_ago(25)
    assert make("B3", "0.30").specification.version == 2
    days_ago(15)
    later = make("B4", "0.20")

    days_ago(0)
    qa = visitor("qa")
    qa.go(action_page)
    qa.follow(re.compile("^Effectiveness of"))
    qa.follow("Gather the evidence")
    qa.submit("Confirm")
    qa.follow("Give the verdict")
    expect(qa.row("Mean")).to_contain_text(re.compile(r"0\.8\s*0\.25"))
    qa.sign({"Effective": True, "Reason": "Friability fell."})
    qa.open_queue("Changes to check")
    qa.follow(change)
    qa.follow("Check and close")
    expect(qa.row("Mean")).to_contain_text(re.compile(r"0\.8\s*0\.25"))
    qa.sign({"Outcome": "It worked as intended", "What shows it": "Friability fell."})
    expect(qa.heading).to_contain_text("Closed")
    qa.go(later.get_absolute_url())
    expect(qa.panel("Made under these changes")).to_contain_text(change)

    qa.choose("Product quality reviews")
    qa.follow("Start a review")
    qa.fill({"Product": "TAB"})
    qa.main.locator("input[type=date]").first.fill(str(timezone.localdate() - timedelta(days=60)))
    qa.main.locator("input[type=date]").last.fill(str(timezone.localdate() - timedelta(days=1)))
    qa.save()
    review = text_of(qa.download("Product quality review (PDF)"))
    assert review.count(change) >= 2, "it is listed, and marked on the trend"
    assert "SOP-1 Cleaning the press" in review
    assert verify() == []
