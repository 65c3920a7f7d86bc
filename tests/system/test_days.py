"""Each role's day on the demo, in a real browser.

A console error, a request to another host, a serious axe-core finding, or a layout too wide for a phone fails a test.
"""

import io
import re
import secrets
import zipfile

import pytest
from playwright.sync_api import expect

from harness.fixtures.documents import text_of
from harness.visitor import MARKUP, PATIENCE_MS, PHONE, TABLE_IS_CUT_OFF, Visitor, faults_of

PRODUCT = "CETI-SYR"
# No test can wait for a period to pass, so this ends it yesterday and does what the scheduler then does.
END_THE_PERIOD = """
from datetime import timedelta
from django.utils import timezone
from apps.capa.models import EffectivenessCheck
from apps.capa.services.effectiveness import end_periods
from frame.records.acting import acting, save, system_user
with acting(system_user("tests")):
    save(EffectivenessCheck.objects.get(action__number={action!r}), ends_on=timezone.localdate() - timedelta(days=1))
end_periods()
"""


@pytest.fixture(scope="module")
def at_work(browser, demo_system):
    """Those who have logged in, the kinds of page that were examined, and what has gone wrong."""
    visitors = {}
    yield visitors, set(), []
    for visitor in visitors.values():
        visitor.page.context.close()


@pytest.fixture
def visitor(browser, demo_system, at_work):
    visitors, examined, problems = at_work

    def at_home(name):
        if name in visitors:
            visitors[name].go("/")
        else:
            visitors[name] = Visitor(browser, demo_system, name, problems, examined).log_in()
        return visitors[name]

    problems.clear()
    yield at_home
    assert not problems, "\n".join(problems)


def number_of(visitor):
    return re.search(r"[A-Z]+-\d{4}-\d+", visitor.heading.inner_text())[0]


def register_and_test(analyst, assay):
    """Register a batch and enter its card. Returns the batch's number and address."""
    number = f"DAY{secrets.token_hex(3).upper()}"
    analyst.choose("Batches")
    analyst.follow("Register a batch")
    analyst.save({"Product": PRODUCT, "Batch number": number})
    address = analyst.page.url
    analyst.follow("Enter release results")
    expect(analyst.main.locator(".card-line", has_text="Assay")).to_contain_text(re.compile("90.0.+110.0"))
    analyst.save({"Appearance": "Clear", "pH": "5.02", "Assay": assay})
    return number, address


def test_a_reporter_on_a_phone_reports_and_is_warned_of_a_duplicate(visitor):
    reporter = visitor("reporter")
    reporter.page.set_viewport_size(PHONE)
    assert not {"Batches", "Audit trail", "Accounts"} & set(reporter.menu)
    report = {
        "Title": f"Torn foil {MARKUP}",
        "What happened": f"Blister foil torn on line 2. Фольга 破损 {MARKUP}",
    }
    reporter.follow("Report a nonconformance")
    photo = {"name": "foil.txt", "mimeType": "text/plain", "buffer": b"torn"}
    reporter.field("Photos or files").set_input_files(photo)
    reporter.submit("Report", report)
    number = number_of(reporter)
    expect(reporter.main).to_contain_text(report["What happened"])
    assert reporter.download("foil.txt") == b"torn"
    assert "Assess" not in reporter.offered
    reporter.open_queue("My reports that are open")
    expect(reporter.row(number)).to_contain_text(report["Title"])
    reporter.choose("Report one")
    reporter.fill(report)
    expect(reporter.page.locator("#duplicates")).to_contain_text(number, timeout=PATIENCE_MS)
    reporter.examine()


def test_a_failing_result_goes_round_the_loop_to_rejection_and_a_proven_action(visitor, demo_system):
    analyst, qa, qa2 = map(visitor, ("analyst", "qa", "qa2"))
    batch, batch_page = register_and_test(analyst, assay="89.94")
    expect(analyst.row("Assay").get_by_role("cell")).to_contain_text([re.compile(r"^89\.9$"), "Fail"])

    analyst.open_queue("OOS results to check")
    analyst.open_first(batch)
    laboratory_page = analyst.page.url
    analyst.follow("Record the laboratory checks")
    analyst.save({"Laboratory checks": f"Standards, dilutions and integration are in order. {MARKUP}"})

    qa.search(batch)
    expect(qa.heading).to_contain_text("On hold")
    expect(qa.panel("Conditions of release")).to_contain_text("Blocks")
    qa.follow("Release")
    qa.submit(
        "Sign",
        {
            "I have reviewed the batch record": True,
            "I have reviewed the audit trail": True,
            "Comment on the audit trail": "The failure is being investigated.",
            "Your password": qa.password,
        },
    )
    expect(qa.main.get_by_role("alert")).to_contain_text("Hold on")
    expect(qa.field("I have reviewed the batch record")).to_be_checked()

    qa.follow(re.compile(r"^NC-\d"), qa.panel("Nonconformances"))
    case, case_page = number_of(qa), qa.page.url
    category = qa.panel("Suggestion").locator(".ranking tr").first
    suggested = category.locator("td").first.inner_text()
    qa.examine()
    qa.leave_by(category.get_by_role("link").click)
    expect(qa.field("Category").locator("option:checked")).to_have_text(suggested)
    qa.save({"Risk": "Major", "Owner": "analyst"})
    expect(qa.panel("Assessment")).to_contain_text(suggested)

    qa.go(laboratory_page)
    qa.follow("Begin Phase II")
    qa.sign()
    qa.follow("Conclude")
    qa.sign(
        {
            "Confirmed: the batch does not meet the limit": True,
            "Conclusion": "The batch record shows a short charge.",
        }
    )
    expect(qa.heading).to_contain_text("Confirmed")

    analyst.open_queue("My investigations")
    analyst.follow(case)
    analyst.follow("Record the investigation")
    analyst.main.get_by_role("checkbox", name=re.compile("^Equipment")).first.check()
    analyst.save({"Evidence": f"The balance drifts. {MARKUP}", "Effect on other batches": "None used it."})
    analyst.follow("Conclude the investigation")
    analyst.submit("Confirm")
    analyst.follow("Plan an action")
    analyst.field("Action type").select_option(index=1)
    analyst.save({"What is to be done": f"Replace the load cell. {MARKUP}", "Owner": "analyst"})
    action = number_of(analyst)
    analyst.follow("Complete")
    analyst.save({"Evidence": "Replaced and calibrated."})

    qa2.go(case_page)
    qa2.follow("Close")
    qa2.submit("Sign", {"Justification": "All done.", "Your password": qa2.password})
    expect(qa2.main.get_by_role("alert")).to_contain_text("Decide on the batch")
    expect(qa2.field("Justification")).to_have_value("All done.")
    qa2.follow("Decide", qa2.panel("Affected batches"))
    qa2.sign({"Reject": True, "Reason": "The assay is confirmed below its limit."})
    qa2.open_queue("Nonconformances to close")
    qa2.follow(case)
    qa2.follow("Close")
    qa2.sign()
    expect(qa2.heading).to_contain_text("Closed")
    expect(qa2.panel("Signatures")).to_contain_text("Demo QA manager")
    report = text_of(qa2.download("Nonconformance report"))
    assert all(words in report for words in (case, action, MARKUP, "Demo QA manager"))
    qa2.go(batch_page)
    expect(qa2.heading).to_contain_text("Rejected")
    assert "Release" not in qa2.offered
    assert "draft" in text_of(qa2.download("Certificate of analysis")).lower()

    demo_system.python(END_THE_PERIOD.format(action=action))
    qa.open_queue("Effectiveness checks to judge")
    qa.open_first(action)
    qa.follow("Give the verdict")
    qa.sign({"Effective": True, "Reason": "The cause did not recur."})
    expect(qa.heading).to_contain_text("Effective")

    qa.choose("Product quality reviews")
    qa.follow("Start a review")
    qa.save({"Product": PRODUCT})
    qa.follow("Write the sections")
    for section in qa.main.locator("textarea").all():
        section.fill(f"The process is in control. {MARKUP}")
    qa.save()
    assert "Approve and issue" not in qa.offered
    qa2.open_queue("Quality reviews to approve")
    qa2.open_first(PRODUCT)
    qa2.follow("Approve and issue")
    qa2.sign()
    review = text_of(qa2.download("Product quality review (PDF)"))
    assert all(words in review for words in (batch, case, action, MARKUP, "Demo QA manager"))


def test_qa_releases_a_passing_batch_by_keyboard_alone_and_issues_its_certificate(visitor):
    analyst, qa = visitor("analyst"), visitor("qa")
    batch, batch_page = register_and_test(analyst, assay="110.04")
    expect(analyst.heading).to_contain_text("Pass")
    assert "Review" not in analyst.offered
    qa.open_queue("Cards to review")
    qa.open_first(batch)
    qa.follow("Review")
    qa.sign()

    keys = qa.page.keyboard
    qa.tab_to(qa.page.get_by_label("Search all records"))
    keys.type(batch)
    qa.leave_by(lambda: keys.press("Enter"))
    expect(qa.panel("Conditions of release")).not_to_contain_text("Blocks")
    qa.tab_to(qa.page.get_by_role("link", name="Skip to the content"))
    keys.press("Enter")
    qa.tab_to(qa.main.get_by_role("link", name="Release", exact=True).first)
    qa.leave_by(lambda: keys.press("Enter"))
    qa.tab_to(qa.page.get_by_role("link", name="Skip to the content"))
    keys.press("Enter")
    qa.tab_to(qa.field("I have reviewed the batch record"))
    keys.press("Space")
    qa.tab_to(qa.field("I have reviewed the audit trail"))
    keys.press("Space")
    qa.tab_to(qa.field("Comment on the audit trail"))
    keys.type("Each exception is explained.")
    qa.tab_to(qa.field("Your password"))
    keys.type(qa.password)
    qa.leave_by(lambda: keys.press("Enter"))
    expect(qa.heading).to_contain_text("Released")

    qa.follow("Issue the certificate")
    qa.sign()
    qa.go(batch_page)
    certificate = text_of(qa.download("Certificate of analysis"))
    assert all(words in certificate for words in (batch, "110.0 %", "Demo QA officer", "Page 1 of"))
    assert "draft" not in certificate.lower()


def test_an_auditor_follows_figures_to_records_and_is_offered_no_step(visitor):
    auditor = visitor("auditor")
    held = auditor.main.get_by_role("link", name="Batches on hold or flagged").locator("strong").inner_text()
    auditor.open_queue("Batches on hold or flagged")
    expect(auditor.main.locator("tbody tr")).to_have_count(int(held))
    auditor.open_first()
    assert auditor.offered == []
    with zipfile.ZipFile(io.BytesIO(auditor.download("Package for an inspector"))) as package:
        assert any("trail" in name for name in package.namelist())
    auditor.follow("Open in the audit trail")
    assert b"Demo" in auditor.download("CSV")
    for listing in (
        "Products and materials",
        "Specifications",
        "Nonconformances",
        "Streams",
        "Model versions",
    ):
        auditor.choose(listing)
        assert not auditor.page.evaluate(TABLE_IS_CUT_OFF)
        auditor.open_first()
        assert auditor.offered == []
    auditor.choose("Certificates and reports")
    assert "Certificate of analysis" in text_of(auditor.download("Certificate of analysis"))
    auditor.search("tablets")
    expect(auditor.panel("Nonconformances").get_by_role("link", name="NC-").first).to_be_visible()


def test_an_administrator_adds_and_deactivates_an_account_and_sees_no_quality_work(visitor):
    admin, name = visitor("admin"), f"trainee-{secrets.token_hex(3)}"
    expect(admin.main).not_to_contain_text(re.compile("Batches|Nonconformances|alarms|equipment"))
    admin.choose("Accounts")
    admin.follow("Add an account")
    account = {"User name": name, "Full name": f"Trainee {MARKUP}", "Reporter": True}
    admin.save(account | {"Temporary password": secrets.token_urlsafe(12)})
    expect(admin.heading).to_contain_text(MARKUP)
    admin.follow("Deactivate")
    admin.submit("Deactivate", {"Reason": "The placement has ended."})
    expect(admin.panel("Timeline")).to_contain_text("The placement has ended.")
    assert "Edit" not in admin.offered
    admin.choose("System status")
    expect(admin.main).to_contain_text("Database")


def test_the_examination_finds_a_faulty_page(page):
    page.set_content(
        "<html lang=en><title>Faulty</title><style>@media (prefers-color-scheme: dark) { p { color: #eee } }</style>"
        "<input><p style='width: 900px; background: white'>Faint in the dark</p>"
        "<div class=scroll tabindex=0 style='overflow: auto'><table width=900><td>Wide</table></div>"
    )
    faults = "\n".join(faults_of(page))
    assert all(words in faults for words in ("label:", "in dark, color-contrast", "sideways", "cut off"))
