import io
import re
from datetime import timedelta

import pytest
import typst
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import DatabaseError, connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from pypdf import PdfWriter

from apps.procedures.matrix import rolls
from apps.procedures.models import Procedure, ProcedureVersion, Training, TrainingRule
from frame.audit.verification import verify
from frame.records.models import Notice, Signature
from frame.workflow.revisions import revision
from harness.fixtures.cases import in_queue
from harness.fixtures.changes import import_csv, pdf_of
from harness.fixtures.documents import poppler, text_of
from harness.fixtures.people import proof, take, take_step
from qms import sdk

MATRIX = "/admin/procedures/matrix/"


def day(offset):
    return timezone.localdate() + timedelta(days=offset)


def file_of(pages, version):
    return pages.get(f"/admin/procedures/file/{version.pk}/")


def require(people, step, procedure):
    add = sdk.step_named(TrainingRule, "add").service
    return add(people.qa, step=step, procedure=procedure, reason="GMP", proof=proof(people.qa))


def test_every_record_type_conforms(people, procedures):
    first = procedures.issue(procedures.draft(), day(-800))
    take(people.reporter, first, "read")
    procedures.approve(procedures.revised(first.procedure))
    take(people.qa, procedures.draft("SOP-2"), "review")
    procedures.draft("SOP-3")
    everyone = [people.reporter, people.analyst, people.qa, people.qa2, people.auditor, people.admin]
    for model in (Procedure, ProcedureVersion, Training):
        sdk.check_record_type(model, everyone)
    assert verify() == []


def test_an_author_neither_reviews_nor_approves_and_a_reviewed_file_is_fixed(people, procedures):
    draft, _other_approver = procedures.draft(), people.qa2
    with pytest.raises(sdk.Refused, match="your own work"):
        take(people.analyst, draft, "review")
    take(people.qa, draft, "edit", title="Cleaning", change="", file=pdf_of("Another text."))
    take(people.qa2, draft, "review")
    with pytest.raises(sdk.Refused, match="your own work"):
        take(people.qa, draft, "approve")
    with pytest.raises(DatabaseError), transaction.atomic():
        ProcedureVersion.objects.update(file=sdk.StoredFile.store(b"Swapped"))


def test_whoever_uploaded_a_version_never_approves_it_though_another_replaces_its_file(people, procedures):
    procedure, uploader = procedures.issue(procedures.draft()).procedure, people.qa2
    version = take(
        uploader, procedure, "draft-version", file=pdf_of("Mine."), title="Cleaning", change="New."
    )
    take(people.qa, version, "review")
    take(people.qa, version, "send-back", reason="Unclear.")
    take(people.analyst, version, "edit", title="Cleaning", change="New.", file=pdf_of("Rewritten."))
    for step, values in [("review", {}), ("approve", {}), ("issue", {"effective_on": day(0)})]:
        with pytest.raises(sdk.Refused, match="your own work"):
            take(uploader, version, step, **values)
        take(people.qa, version, step, **values)
    assert version.status == "issued"


def test_a_reader_gets_only_the_version_in_force_and_the_next_one_to_train_on(people, procedures, pages_as):
    old = procedures.issue(procedures.draft(), day(-10))
    current = procedures.issue(procedures.revised(old.procedure, "The second text."))
    coming = procedures.revised(old.procedure, "The third text.")
    reader, outsider, qa = pages_as(people.reporter), pages_as(people.admin), pages_as(people.qa)
    assert [file_of(reader, each).status_code for each in (old, coming)] == [404, 404]
    assert "third text" not in reader.get(old.procedure.get_absolute_url()).text
    printed = text_of(file_of(reader, current))
    assert all(
        part in printed for part in ("The second text.", "SOP-1 v2", "In force since", "by Test reporter")
    )
    assert "NOT FOR USE. No longer in force" in text_of(file_of(qa, old))

    procedures.approve(coming)
    assert "NOT FOR USE. Approved, for training" in text_of(file_of(reader, coming))
    assert file_of(outsider, coming).status_code == 404
    take(people.qa, coming, "issue", effective_on=day(5))
    assert list(ProcedureVersion.objects.filter(ProcedureVersion.in_force())) == [current]
    assert list(ProcedureVersion.objects.filter(ProcedureVersion.in_force(day(5)))) == [coming]
    take(people.qa, coming, "withdraw", reason="The wrong day.")
    with pytest.raises(sdk.Refused, match="has come into force"):
        take(people.qa, current, "withdraw", reason="Too late.")
    assert Procedure.objects.get().due_on == day(730)


def test_every_page_is_stamped_whatever_its_shape():
    writer = PdfWriter(
        clone_from=io.BytesIO(typst.compile(b"One #pagebreak() Two #page(flipped: true)[Three]"))
    )
    writer.pages[1].rotate(90)
    writer.write(file := io.BytesIO())
    text = text_of(sdk.stamped(file.getvalue(), ["#Zoë *1*"]))
    assert text.count("#Zoë *1*") == 3 and all(word in text for word in ("One", "Two", "Three"))


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_the_stamp_is_upright_and_below_all_that_a_turned_page_shows(degrees):
    writer = PdfWriter(clone_from=io.BytesIO(typst.compile(b"#set page(width: 400pt, height: 600pt)\nText")))
    writer.pages[0].rotate(degrees)
    writer.write(file := io.BytesIO())
    boxes = poppler("pdftotext", sdk.stamped(file.getvalue(), ["Uncontrolled"]), "-bbox", "-", "-")
    word = next(line for line in boxes.splitlines() if ">Uncontrolled<" in line)
    left, top, right, bottom = map(float, re.findall(r'"([\d.]+)"', word))
    assert top > (400 if degrees % 180 else 600) and left < 40 and right - left > bottom - top


@pytest.mark.parametrize("content", [b"PK a Word file", b"%PDF-1.7 and nothing more"])
def test_a_file_that_cannot_be_stamped_is_refused(people, procedures, content):
    draft = procedures.draft()
    with pytest.raises(sdk.Refused, match="cannot be read as a PDF"):
        take(people.analyst, draft, "edit", title="New", change="", file=SimpleUploadedFile("a.pdf", content))


def test_who_must_know_it_follows_from_role_and_area(people, procedures):
    with sdk.acting(people.qa):
        hall, store = (sdk.Area.objects.create(code=code, name=code) for code in ("HALL", "STORE"))
        room = sdk.Area.objects.create(code="R1", name="Room 1", within=hall)
        room.people.add(people.reporter, people.qa2)
        store.people.add(people.analyst)
    roles = ["reporter", "analyst"]
    local = procedures.approve(procedures.draft("SOP-1", roles, areas=[hall]))
    general = procedures.approve(procedures.draft("SOP-2", roles))
    assert [roll.audience for roll in rolls(ProcedureVersion.objects.all())] == [
        {people.reporter.pk},
        {people.reporter.pk, people.analyst.pk},
    ]
    assert in_queue(people.reporter, "procedures_to_read") == [local, general]
    assert in_queue(people.analyst, "procedures_to_read") == [general]
    assert Notice.objects.filter(code="procedure.to_read").count() == 3


def test_each_version_is_signed_for_anew_and_the_matrix_shows_who_is_overdue(people, procedures, pages_as):
    first = procedures.issue(procedures.draft(roles=["reporter", "analyst"]))
    qa, seen = pages_as(people.qa), revision(first)
    take(people.analyst, first, "read")
    assert revision(first) == seen, "a colleague's signature must not make this page stale"
    reader = pages_as(people.reporter)
    overdue, _matrix = qa.get(MATRIX).context["panels"]
    assert [row[0] for row in overdue.context["rows"]] == ["Test reporter"]
    assert take_step(reader, first, "read").status_code == 302
    training = Training.objects.get(owner=people.reporter)
    assert Signature.of(training).get().meaning == "Read and understood"

    second = procedures.approve(procedures.revised(first.procedure))
    assert "Nobody is overdue" in qa.get(MATRIX).text
    take(people.qa, second, "issue", effective_on=day(0))
    take(people.reporter, second, "read")
    take(people.reporter, Training.objects.latest("pk"), "withdraw", reason="I signed the wrong one.")
    assert in_queue(people.reporter, "procedures_to_read") == [second]
    assert len(qa.get(MATRIX).context["panels"][0].context["rows"]) == 2
    assert verify() == []


def test_the_matrix_shows_its_people_a_page_at_a_time(people, procedures, pages_as, monkeypatch):
    monkeypatch.setattr("apps.procedures.admin.MATRIX_ROWS", 1)
    pages, expected = pages_as(people.qa), [str(people.analyst), str(people.reporter)]
    procedures.issue(procedures.draft(roles=["reporter", "analyst"]))
    procedures.issue(procedures.draft("SOP-2", ["reporter"]))
    for number, (name, count) in enumerate(zip(expected, (1, 2), strict=True), 1):
        page = pages.get(MATRIX, {"people": number})
        ((overdue,), (known,)) = (panel.context["rows"] for panel in page.context["panels"])
        assert (overdue[:2], known[0]) == ([name, count], name)
        assert "People overdue: 2." in page.text and ("Next people" in page.text) == (number == 1)


def test_the_matrix_takes_no_query_for_each_procedure(people, procedures, pages_as):
    def queries():
        with CaptureQueriesContext(connection) as made:
            assert pages.get(MATRIX).status_code == pages.get(Procedure.list_url()).status_code == 200
        return len(made)

    pages = pages_as(people.qa)
    procedures.issue(procedures.draft(roles=["qa"]))
    few = min(queries(), queries())
    for number in range(2, 5):
        procedures.issue(procedures.draft(f"SOP-{number}", ["analyst", "qa"]))
    assert queries() == few


def test_a_site_can_make_a_step_need_training(people, procedures, cases):
    version = procedures.issue(procedures.draft(roles=["qa"]))
    rule, case = require(people, "capa.nonconformance.assess", version.procedure), cases.reported()
    with pytest.raises(sdk.Refused, match="read and sign the version of SOP-1"):
        cases.assessed()
    queue = sdk.step_named(sdk.Nonconformance, "assess").queue.key
    assert in_queue(people.qa, queue) == []
    take(people.qa, version, "read")
    assert case in in_queue(people.qa, queue) and in_queue(people.qa2, queue) == []
    cases.assessed()
    procedures.issue(procedures.revised(version.procedure))
    with pytest.raises(sdk.Refused, match="read and sign"):
        cases.assessed()
    with pytest.raises(sdk.Refused, match="Lift that rule first"):
        take(people.qa, version.procedure, "retire", reason="Not needed.")
    take(people.qa, rule, "lift", reason="Not needed.")
    cases.assessed()


def test_a_case_shows_who_was_trained_on_that_day(people, procedures, cases, pages_as):
    first = procedures.issue(procedures.draft(roles=["reporter", "analyst"]), day(-30))
    take(people.analyst, first, "read", on=day(-20))
    take(people.reporter, first, "read", on=day(-2))
    procedures.issue(procedures.revised(first.procedure))
    case = cases.assessed(occurred_at=timezone.now() - timedelta(days=10))
    take(people.analyst, case, "name-procedure", procedure=first.procedure)
    pages = pages_as(people.qa)
    (panel,) = (
        each
        for each in pages.get(case.get_absolute_url()).context["panels"]
        if each.title == "Procedures involved"
    )
    assert panel.context["rows"] == [[first.procedure, "v1", f"Test analyst ({day(-20)})", "Test reporter"]]
    report = next(kind for kind in sdk.DocumentType.all() if kind.model is sdk.Nonconformance)
    assert f"Test analyst ({day(-20)})" in text_of(
        pages.get(f"/admin/documents/{report.key.replace('_', '-')}/{case.pk}/")
    )


def test_a_periodic_review_falls_due_and_its_signature_sets_the_next(people, procedures):
    procedure = procedures.issue(procedures.draft(), day(-731)).procedure
    procedures.issue(procedures.draft("SOP-2"), day(-600))
    assert (
        in_queue(people.analyst, "procedures_due") == in_queue(people.qa, "overdue_procedures") == [procedure]
    )
    assert take(people.analyst, procedure, "review", reason="Walked through at the press.").due_on == day(730)
    assert in_queue(people.analyst, "procedures_due") == []


def test_history_keeps_its_dates_asks_nothing_and_opens_no_step(people, cases, pages_as):
    header = "procedure,version,title,effective_on,roles,owner\n"
    import_csv(
        people.qa, "procedures", header + "SOP-9,1,Old,2020-01-31,qa,qa\nSOP-9,2,Weighing,2024-03-31,qa,qa\n"
    )
    import_csv(people.qa, "training", "procedure,version,person,trained_on\nsop-9,2,qa,2024-03-20\n")
    current = ProcedureVersion.objects.get(ProcedureVersion.in_force())
    assert (current.version, current.procedure.title, str(current.procedure.due_on)) == (
        2,
        "Weighing",
        "2026-03-31",
    )
    assert in_queue(people.qa2, "procedures_to_read") == []
    assert not Notice.objects.filter(code="procedure.to_read")
    take(people.qa, *in_queue(people.qa, "procedures_without_a_file"), "supply-file", file=pdf_of())
    assert (in_queue(people.qa, "procedures_to_read"), in_queue(people.qa2, "procedures_to_read")) == (
        [],
        [current],
    )
    require(people, "capa.nonconformance.assess", current.procedure)
    with pytest.raises(sdk.Refused, match="read and sign"):
        cases.assessed()
    take(people.qa, current, "read")
    cases.assessed()
    assert verify() == []


def test_an_author_who_cancels_a_draft_is_answered_although_they_no_longer_see_it(
    people, procedures, api_as, pages_as
):
    first, second = procedures.draft(), procedures.draft("SOP-2")
    answer = api_as(people.analyst).post(
        f"/api/v1/procedure-versions/{first.pk}/cancel/", {"reason": "Twice"}
    )
    page = take_step(pages_as(people.analyst), second, "cancel", reason="Twice")
    assert (answer.status_code, page.url) == (204, second.list_url())
    assert set(type(first).objects.values_list("status", flat=True)) == {"cancelled"}


def test_the_api_takes_a_procedure(people, api_as):
    api = api_as(people.analyst)
    values = {
        "code": "SOP-7",
        "title": "Gowning",
        "owner": "analyst",
        "roles": ["reporter"],
        "file": pdf_of(),
    }
    assert api.post("/api/v1/procedures/", values, format="multipart").status_code == 201
    assert [each["status"] for each in api.get("/api/v1/procedure-versions/").json()["results"]] == ["draft"]
    assert api_as(people.reporter).get("/api/v1/procedure-versions/").json()["results"] == []


def test_the_metric_counts_versions_in_force_that_someone_has_not_read(people, procedures, api_as):
    def overdue():
        [figure] = api_as(people.qa).get("/api/v1/metrics/?metric=overdue_training").json()["figures"]
        return figure["total"]["count"]

    reader, issued = people.reporter, procedures.issue(procedures.draft(roles=["reporter", "analyst"]))
    procedures.approve(procedures.draft("SOP-2", ["reporter"]))  # Not yet in force.
    take(people.analyst, issued, "read")
    assert overdue() == 1
    take(reader, issued, "read")
    assert overdue() == 0
