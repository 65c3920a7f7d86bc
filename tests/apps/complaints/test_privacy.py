"""A complainant's details are seen only by those who handle complaints."""

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.urls import reverse

from apps.complaints.models import Complainant, Complaint
from frame.audit.verification import verify
from frame.imports.models import Import
from frame.setup.access import add_team, set_rule
from harness.fixtures.documents import text_of
from harness.fixtures.people import proof, take_step
from qms import sdk

WHO = {"name": "Quorra Zyxwell", "contact": "+44 20 7946 0958, qz@mail.example"}
TELLTALES = ("quorra", "zyxwell", "7946 0958", "qz@mail")


def tells(text):
    return any(word in text.lower() for word in TELLTALES)


def tables_that_tell():
    """Whatever is searched, exported, sent or learnt from is read from some table."""
    with connection.cursor() as cursor:
        for table in {model._meta.db_table for model in apps.get_models()}:
            cursor.execute(f"SELECT string_agg(stored::text, ' ') FROM {table} AS stored")
            if tells(cursor.fetchone()[0] or ""):
                yield table


def test_the_details_stand_in_one_table_and_on_one_page(desk, people, api_as, pages_as):
    told = {"title": "From QUORRA ZYXWELL", "description": "Broken. Call +442079460958 or qz@mail.example."}
    answer = api_as(people.lims).post("/api/v1/complaints/", told | WHO, headers={"Idempotency-Key": "1"})
    complaint, pages = Complaint.objects.get(), pages_as(people.qa)
    assert (complaint.title, complaint.description) == ("From […]", "Broken. Call +[…] or […].")
    letter = SimpleUploadedFile("Zyxwell.txt", b"Dear Sirs")
    take_step(pages, complaint, "complainant", name="Quorra Zyxwell-Ash", contact="", file=letter)
    desk.take(people.analyst, desk.triage(complaint), "open-case")
    other = desk.take(people.qa, desk.conclude(desk.triage(desk.logged(**WHO))), "close")

    assert list(tables_that_tell()) == [Complainant._meta.db_table]
    for url in (
        *(complaint.get_absolute_url(), other.url("reopen"), "/admin/", sdk.AuditEntry.list_url()),
        *(f"/api/v1/{path}/" for path in ("complaints", f"complaints/{complaint}/history", "audit-trail")),
    ):
        assert (page := pages.get(url)).status_code == 200 and not tells(page.text), url
    assert not tells(answer.text + b"".join(pages.get(Complaint.list_url(export="csv"))).decode())
    assert not tells(text_of(pages.get(f"/admin/print/complaints.complaint/{complaint.pk}/")))
    assert complaint.number not in pages.get("/admin/search/?q=zyxwell").text

    shown = pages.get(reverse("admin:complainant", args=[complaint.pk])).text
    assert all(text in shown for text in ("Zyxwell-Ash", WHO["contact"], told["description"]))
    file = reverse(
        "admin:complainant_file", args=[complaint.pk, Complainant.objects.exclude(file=None).get().pk]
    )
    assert b"".join(pages.get(file)) == b"Dear Sirs"
    assert pages_as(people.analyst).get(file).status_code == 403


@pytest.mark.parametrize(
    ("told", "shown"),
    [
        ("Mrs BLACK found black spots.", "Mrs […] found black spots."),
        ("Édith's son rang from 0170 555 1234.", "[…]'s son rang from […]."),
        ("Collect 20 tablets at 12 larch lane, Blackpool.", "Collect 20 tablets at […], Blackpool."),
    ],
)
def test_a_part_of_the_name_a_street_and_a_number_dialled_from_home_are_masked(desk, told, shown):
    who = {"name": "Mrs Édith Black", "contact": "12 Larch Lane, Blackpool\n+49 170 5551234"}
    assert desk.logged(description=told, **who).description == shown


def test_a_name_that_shares_a_word_with_a_signature_does_not_keep_it_open(desk, people):
    complaint = desk.conclude(desk.triage(desk.logged(name="Complaint Desk", contact="")))
    assert desk.take(people.qa, complaint, "close").status == "closed"


@pytest.mark.django_db(transaction=True)  # A step is judged by what its own transaction wrote.
def test_words_written_before_the_name_was_known_stop_no_later_step(desk, people):
    complaint = desk.logged(title="Black spots")
    desk.take(people.qa, complaint, "complainant", name="Édith Black", contact="")
    assert desk.take(people.qa, desk.conclude(desk.triage(complaint)), "close").status == "closed"


def test_a_site_narrows_its_handlers_to_a_team(desk, people, everyone, pages_as):
    complaint = desk.logged(**WHO)

    def who_sees():
        urls = reverse("admin:complainant", args=[complaint.pk]), complaint.url("complainant")
        return [user for user in everyone if any(tells(pages_as(user).get(url).text) for url in urls)]

    assert who_sees() == [people.qa, people.qa2]
    signed = {"reason": "Ours", "proof": proof(people.qa)}
    team = add_team(people.qa, name="Complaints", members=[people.analyst], **signed)
    set_rule(people.qa, step="complaints.complaint.complainant", roles=[], teams=[team], **signed)
    assert who_sees() == [people.analyst]


@pytest.mark.parametrize(
    ("step", "values"),
    [
        ("comment", {"text": "Rang quorra  zyxwell."}),
        ("comment", {"text": "Rang Mrs Zyxwell."}),
        ("comment", {"text": "Rang 020 7946 0958."}),
        ("cancel", {"reason": "Withdrawn by phone, +44 (20) 7946-0958."}),
        ("attach", {"file": SimpleUploadedFile("Quorra_Zyxwell.txt", b"Dear Sirs")}),
    ],
)
def test_no_step_writes_the_details_where_others_read(desk, people, step, values):
    with pytest.raises(sdk.Refused, match="Leave out the complainant's name"):
        desk.take(people.qa, desk.logged(**WHO), step, **values)
    assert list(tables_that_tell()) == [Complainant._meta.db_table]


def test_a_change_is_on_the_trail_and_one_made_around_it_is_found(superuser_sql, desk, people):
    complaint = desk.logged(**WHO)
    desk.take(people.qa, complaint, "complainant", name="Quorra Ash", contact="")
    entries = sdk.AuditEntry.of(Complaint._meta.db_table, complaint.pk).filter(new__has_key="fingerprint")
    assert [each.actor for each in entries.order_by("pk")] == ["reporter", "qa"]
    assert verify() == []
    superuser_sql.execute("UPDATE complaints_complainant SET name = 'Someone Else' WHERE contact = ''")
    assert verify() == [f"The complainant's details of {complaint} were changed without an audit entry."]


def test_an_imported_file_is_as_confidential(desk, people, pages_as):
    content = (
        "number,received,description,complainant\nK1,2024-03-01,Quorra Zyxwell found dust,Quorra Zyxwell\n"
    )
    desk.import_file("complaints", content, "--history", "Old QMS")
    record = Import.objects.get()
    assert set(tables_that_tell()) <= {Complainant._meta.db_table, Import._meta.db_table}
    for url in (record.get_absolute_url(), reverse("admin:files_import_file", args=[record.pk])):
        statuses = [
            pages_as(user).get(url).status_code for user in (people.qa2, people.analyst, people.auditor)
        ]
        assert statuses == [200, 404, 404]
