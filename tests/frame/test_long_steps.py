"""A step that makes a long document or preview is taken by a worker, from a page or through the API."""

import io
import zipfile
from datetime import date, timedelta

import pytest
import requests
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from playwright.sync_api import expect
from xlsxwriter import Workbook

from apps.products.services.holds import hold_batch
from apps.reviews import services
from apps.reviews.services import start_review, write_review
from frame.audit.verification import verify
from frame.documents import preparing, tasks
from frame.documents.models import IssuedDocument, Piece, Preparation
from frame.imports.models import Import
from frame.records.acting import acting
from frame.records.models import Signature, User
from harness.fixtures.documents import content_of, text_of
from harness.fixtures.pages import click, log_in
from harness.fixtures.people import PASSWORD, proof, take_step

LATER = {"Prefer": "respond-async"}


@pytest.fixture
def all_is_long(monkeypatch):
    monkeypatch.setattr(preparing, "MOST_WORK_AT_ONCE", 0)


@pytest.fixture
def pages(people, pages_as, all_is_long):
    return pages_as(people.qa)


def work():
    """In a test's transaction, no worker hears of a preparation."""
    tasks.prepare_document(Preparation.unfinished().get().pk)


def certifications():
    return Signature.objects.filter(code="batch.certified")


def workbook(rows):
    with Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for place, row in enumerate([("product", "batch", "assay"), *rows]):
            sheet.write_row(place, 0, row)
    return file.getvalue()


def test_the_worker_signs_and_stores_together_once_and_skips_no_number(released, people, pages):
    address = take_step(pages, released, "issue-certificate")["Location"]
    assert take_step(pages, released, "issue-certificate")["Location"] == address
    assert "Nothing is saved or signed until" in pages.get(address).text and not certifications()
    preparation = Preparation.objects.get()
    for _ in range(2):
        tasks.prepare_document(preparation.pk)
    document, signature = IssuedDocument.objects.get(), certifications().get()
    assert (signature.user, signature.reason) == (people.qa, document.number)
    assert document.number in text_of(document.file.read()) and verify() == []
    assert pages.get(address, headers={"HX-Request": "true"})["HX-Refresh"] == "true"
    ending = pages.get(address, follow=True)
    assert ending.redirect_chain == [(document.get_absolute_url(), 302)] and "Signed: Certif" in ending.text
    assert pages.get(f"{address}file/").status_code == 404
    for _ in range(2):
        take_step(pages, released, "issue-certificate")
        work()
    assert [
        int(each.number[-4:]) - int(document.number[-4:]) for each in IssuedDocument.objects.order_by("pk")
    ] == [0, 1, 2]


def test_a_wrong_password_reaches_no_worker(released, pages):
    assert "password is wrong" in take_step(pages, released, "issue-certificate", password="No").text
    assert not Preparation.objects.exists()


def _hold(batch, people):
    hold_batch(people.qa2, batch, reason="A complaint came in.", proof=proof(people.qa2))


def _change_signer(**values):
    def change(batch, people):
        with acting(people.admin):
            User.objects.filter(pk=people.qa.pk).update(**values)

    return change


def _pass_to_another(batch, people):
    Preparation.objects.update(user=people.qa2)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (_hold, "changed after you opened it"),
        (_change_signer(roles=["analyst"]), "This step is kept to"),
        (_change_signer(is_active=False), "needs one of these roles"),
        (_change_signer(must_change_password=True), "Change it before you sign"),
        (_pass_to_another, "BadSignature"),
    ],
)
def test_nothing_is_signed_if_something_changes_before_the_worker_comes(released, people, pages, change, why):
    take_step(pages, released, "issue-certificate")
    change(released, people)
    work()
    assert not certifications() and not IssuedDocument.objects.exists()
    assert why in str(Preparation.objects.get().user.notices.get(code="step.not_taken"))


def test_a_review_whose_figures_change_while_the_worker_writes_is_not_signed(
    plant, lab, people, pages, monkeypatch
):
    product, gather = plant.product(), services.gather
    plant.batch(product, "B1", manufactured_on=timezone.localdate())
    review = start_review(
        people.qa2, product=product, first_day=date(2026, 1, 1), last_day=timezone.localdate()
    )
    write_review(people.qa2, review, conclusion="In control.")
    address = take_step(pages, review, "approve")["Location"]
    with monkeypatch.context() as meanwhile:
        late = {"number": "B2", "manufactured_on": timezone.localdate()}
        meanwhile.setattr(
            services, "gather", lambda period: (gather(period), plant.batch(product, **late))[0]
        )
        work()
    said = pages.get(address).text
    assert "Nothing was saved or signed.</strong> The period&#x27;s figures have just" in said
    assert review.url("approve") in said and not Signature.of(review)
    take_step(pages, review, "approve")
    work()
    assert "In control." in text_of(IssuedDocument.objects.get().file.read()) and Signature.of(review)


def test_a_signature_that_no_worker_takes_up_lapses_and_its_signer_is_told(released, people, pages):
    take_step(pages, released, "issue-certificate")
    Preparation.objects.update(asked_at=timezone.now() - timedelta(minutes=31))
    tasks.sweep_documents()
    tasks.prepare_document(Preparation.objects.get().pk)
    assert not certifications() and "No worker finished" in str(people.qa.notices.get(code="step.not_taken"))


def test_a_workbook_is_previewed_by_the_worker_and_kept_as_it_came(plant, pages):
    content = workbook([(plant.product().code, "B1", "99.5")])
    sent = {"kind": "results", "file": SimpleUploadedFile("March.xlsx", content)}
    address = pages.post(Import.list_url("add"), sent)["Location"]
    assert "Waiting for a worker" in pages.get(address).text and not Import.objects.exists()
    work()
    record = Import.objects.get()
    assert (record.name, record.file.read(), record.examples["assay"]) == ("March.xlsx", content, ["99.5"])
    assert pages.get(address)["Location"] == record.get_absolute_url() and not Piece.objects.exists()


def test_a_procedure_is_stamped_by_the_worker(procedures, people, pages_as, request):
    version = procedures.issue(procedures.draft())
    request.getfixturevalue("all_is_long")
    pages = pages_as(people.reporter)
    address = pages.get(f"/admin/procedures/file/{version.pk}/")["Location"]
    work()
    assert "In force since" in text_of(pages.get(f"{address}file/"))


@pytest.mark.parametrize("headers", [{}, {"Idempotency-Key": "1"}])
def test_a_program_that_asks_as_before_gets_the_outcome(plant, people, api_as, all_is_long, headers):
    api, batch = api_as(people.qa), plant.batch(plant.product())
    issued = api.post(f"/api/v1/batches/{batch.code}/issue-package/", headers=headers)
    assert (issued.status_code, issued.json()["number"]) == (200, IssuedDocument.objects.get().number)
    file = SimpleUploadedFile("a.xlsx", workbook([(batch.product.code, "B1", "99.5")]))
    previewed = api.post("/api/v1/imports/", {"kind": "results", "file": file}, format="multipart")
    assert (previewed.status_code, previewed.json()["preview"][2]["examples"]) == (201, ["99.5"])
    assert Preparation.objects.filter(status="done").count() == 2


def test_a_program_can_ask_for_progress(plant, people, api_as, all_is_long):
    api, address = api_as(people.qa), f"/api/v1/batches/{plant.batch(plant.product()).code}/"

    def outcome(accepted):
        url = accepted.json()["url"]
        assert (accepted.status_code, accepted["Location"]) == (202, url)
        assert api.get(url).json() == {"status": "pending", "percent_done": 0, "error": "", "result": None}
        work()
        result = api.get(url).json()["result"]
        assert [api_as(people.qa2).get(each).status_code for each in (url, f"{url}file/")] == [404, 404]
        return api.get(result)

    package = content_of(outcome(api.get(f"{address}package/", headers=LATER)))
    assert "batch.pdf" in zipfile.ZipFile(io.BytesIO(package)).namelist()
    assert outcome(api.post(f"{address}issue-package/", headers=LATER)).json()["kind"] == "batch_package"


LONG_RECORDS = """
from apps.reviews.services import start_review, write_review
from django.utils import timezone
from harness.fixtures.people import People
from harness.fixtures.plant import Plant
people, today = People(), timezone.localdate()
plant = Plant(people)
plant.batch(product := plant.product("LONG"), "B1", manufactured_on=today)
review = start_review(people.qa2, product=product, first_day=today, last_day=today)
write_review(people.qa2, review, conclusion="In control.")
from qms import sdk
with sdk.acting(people.qa2):
    sdk.insert_all(
        sdk.Batch(product=product, number=str(n), code=f"LONG:{n}", manufactured_on=today) for n in range(9000)
    )
print(review.url("approve"), review.number)
"""


def test_in_a_browser_a_real_worker_signs_a_long_review_and_previews_a_large_workbook(served_system, page):
    approval, number = served_system.python(LONG_RECORDS).split()[-2:]
    headers = {"Authorization": f"Bearer {served_system.tokens('qa')['qa']}"}

    def printed():
        address = f"{served_system.url}/api/v1/product-reviews/{number}/pdf/"
        return text_of(requests.get(address, headers=headers, timeout=120).content)

    assert "DRAFT" in printed()
    log_in(page, "qa", served_system.url + approval)
    with page.expect_download(timeout=120_000) as download:
        page.get_by_role("link", name="Product quality review (PDF)").click()
    assert "DRAFT" in text_of(download.value.path().read_bytes())
    page.goto(served_system.url + approval)
    page.get_by_label("Your password").fill(PASSWORD)
    with page.expect_response("**/preparation/*/"):
        click(page, "Sign")
    expect(page.locator(".message.success")).to_contain_text("review approved", timeout=120_000)
    assert "In control." in (text := printed()) and "DRAFT" not in text

    content = workbook([("LONG", f"OLD{n}", 99.5) for n in range(40_000)])
    page.goto(served_system.url + Import.list_url("add"))
    page.select_option("[name=kind]", "results")
    page.set_input_files("[name=file]", {"name": "a.xlsx", "mimeType": "application/zip", "buffer": content})
    click(page, "Upload and preview")
    expect(page.locator("progress[value]")).to_be_visible(timeout=120_000)
    expect(page.locator("main")).to_contain_text("OLD0 · OLD1", timeout=120_000)
    with served_system.sql() as sql:
        done = sql.execute(
            "SELECT kind || step_name FROM documents_preparation WHERE status = 'done' ORDER BY id"
        )
        assert [name for (name,) in done][-4:] == ["product_review", "product_review", "approve", "add"]
