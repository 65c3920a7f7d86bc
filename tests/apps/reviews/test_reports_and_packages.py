import csv
import hashlib
import html
import io
import re
import zipfile

from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from apps.capa.documents.issuing import issue_report
from apps.inspections.documents.issuing import issue_certificate
from frame.evidence.services import add_comment, attach_file
from harness.fixtures.documents import content_of, text_of


def rows_of(archive, name):
    return list(csv.DictReader(io.StringIO(archive.read(name).decode("utf-8-sig"))))


def test_a_report_holds_the_investigation_actions_signatures_and_trail(cases, released, people, api_as):
    case = cases.under_way(title="Сколы на таблетках", batches=[released])
    add_comment(people.analyst, case, text="Seen on the night shift.")
    api = api_as(people.qa)
    assert "Interim report" in text_of(api.get(f"/api/v1/nonconformances/{case.number}/report/"))
    cases.complete(cases.action(case))
    cases.decide(case)
    cases.close(case)
    issued = api.post(f"/api/v1/nonconformances/{case.number}/issue-report/").json()
    text = text_of(api.get(f"/api/v1/documents/{issued['number']}/file/"))
    for expected in (
        *(
            "Сколы на таблетках",
            "Chipped edges after compression.",
            "The punch tips are worn.",
            "Work order 17.",
        ),
        *("Equipment wear or failure", "Inspected in full.", "Seen on the night shift.", "Hold lifted"),
        *("Status: Actions under way → Closed", "Created action"),
    ):
        assert expected in text
    assert "Interim report" not in text


def test_a_package_holds_the_batchs_whole_story_and_nothing_of_another(
    released, plant, lab, press, people, api_as
):
    batch = plant.batch(released.product, "B002", lots=[released])
    plant.batch(released.product, "B003", lots=[batch])
    lab.fill(other := plant.batch(released.product, "UNRELATED"), assay="97.7")
    card = lab.fill(batch, assay="80.0", impurity_total="0.20")
    lab.invalidate(failure := lab.failures(batch)[0])
    lab.free(failure)
    lab.send(batch, "assay", "99.0", analyst="=1+1")
    attach_file(people.analyst, card, file=ContentFile(b"peaks", name="..\\trace.txt"))
    lab.review(batch)
    press.send([[1, 2.123456789, None, 4]], batch=batch)
    press.run(3, other)
    press.send([[5, 6, 7, 8]], batch=batch)
    certificate = lab.sign(issue_certificate, lab.release(batch))

    archive = zipfile.ZipFile(
        io.BytesIO(content_of(api_as(people.auditor).get(f"/api/v1/batches/{batch.code}/package/")))
    )
    sums = {name: digest for digest, name in map(str.split, archive.read("SHA256SUMS").decode().splitlines())}
    assert sums == {name: hashlib.sha256(archive.read(name)).hexdigest() for name in archive.namelist()[:-1]}
    story = text_of(archive.read("batch.pdf"))
    assert all(words in story for words in ("B001", "B003", failure.number, "Batch released", "PRESS-1"))
    assert "UNRELATED" not in story
    assert [(row["Entered"], row["Analyst"], row["Remarks"]) for row in rows_of(archive, "results.csv")] == [
        ("80.0", "", f"Invalidated in {failure.number}"),
        ("0.20", "", ""),
        ("99.0", "'=1+1", ""),
    ]
    readings = [(row["force (u)"], row["weight (u)"]) for row in rows_of(archive, "process-data/PRESS-1.csv")]
    assert readings == [("2.123456789", ""), ("6.0", "7.0")]
    assert archive.read("attachments/1-trace.txt") == b"peaks"
    assert archive.read(f"certificates/{certificate.number}.pdf") == certificate.file.read()
    assert "wrong volume" in text_of(archive.read(f"nonconformances/1-{failure.nonconformance}.pdf"))
    for row in (signatures := rows_of(archive, "signatures.csv")):
        assert hashlib.sha256(row["Snapshot"].encode()).hexdigest() == row["SHA-256 of what was signed"]
    assert {"Batch released", "Results reviewed", "Hold lifted"} <= {row["Meaning"] for row in signatures}
    trail = archive.read("audit-trail.csv").decode()
    assert (
        "Created result Assay: 80.0" in trail
        and "Not yet released → Released" in trail
        and "97.7" not in trail
    )


def test_an_issued_package_is_stored_for_qa_and_auditors_alone(released, people, api_as):
    number = api_as(people.qa).post(f"/api/v1/batches/{released.code}/issue-package/").json()["number"]
    answers = [
        api_as(user).get(f"/api/v1/documents/{number}/file/")
        for user in (people.auditor, people.analyst, people.lims)
    ]
    assert [answer.status_code for answer in answers] == [200, 404, 404]
    assert "batch.pdf" in zipfile.ZipFile(io.BytesIO(content_of(answers[0]))).namelist()


def test_each_kind_of_document_is_two_links_from_the_home_page(released, cases, people, pages_as):
    cases.reported()
    pages = pages_as(people.auditor)

    def follow(page, label):
        return pages.get(html.unescape(re.search(rf'href="([^"]+)"[^>]*>\s*{label}', page.text)[1]))

    documents = follow(pages.get(reverse("admin:index")), "Certificates and reports")
    for label, title in [
        ("Certificate of analysis", "Certificate of analysis"),
        ("Nonconformance report ", "Nonconformance report"),
        ("Draft review", "Product quality review"),
    ]:
        assert title in text_of(follow(documents, label))
    assert follow(documents, "Package for")["Content-Type"] == "application/zip"


def test_the_pages_queries_do_not_grow_with_the_documents(
    certificate, released, cases, people, pages_as, lab
):
    pages, counts = pages_as(people.qa), []
    addresses = [reverse("admin:documents"), reverse("admin:reviews_issueddocument_changelist")]
    addresses += [addresses[0] + "?search=B001", released.get_absolute_url(), certificate.get_absolute_url()]
    for _round in range(3):
        issue_report(people.qa, cases.reported())
        lab.sign(issue_certificate, released)
        with CaptureQueriesContext(connection) as queries:
            assert {pages.get(address).status_code for address in addresses} == {200}
        counts.append(len(queries))
    assert counts[1] == counts[2]


def test_a_lot_in_many_batches_has_documents_that_say_what_they_leave_out(
    cases, plant, people, api_as, monkeypatch
):
    monkeypatch.setattr("frame.printing.blocks.MOST_COUNTED", 3)
    monkeypatch.setattr("frame.printing.evidence.MOST_ROWS", 10)
    monkeypatch.setattr("frame.printing.evidence.AT_EACH_END", 2)
    lot = plant.batch(product := plant.product(), "LOT")
    batches = [plant.batch(product, f"M{number}", lots=[lot]) for number in range(8)]
    case, api = cases.assessed(batches=[lot, *batches]), api_as(people.qa)
    report = text_of(api.get(f"/api/v1/nonconformances/{case.number}/report/"))
    assert "The first 3 of 9 are listed" in report and "the first and the last 2" in report
    assert "Created nonconformance" in report
    archive = zipfile.ZipFile(io.BytesIO(content_of(api.get(f"/api/v1/batches/{lot.code}/package/"))))
    assert "The first 3 of 8 are listed" in text_of(archive.read("batch.pdf"))
    assert [list(row.values())[1] for row in rows_of(archive, "genealogy.csv")] == [
        each.code for each in batches
    ]
