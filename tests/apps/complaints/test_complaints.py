from datetime import date, timedelta

import pytest
from django.core.management import CommandError
from django.urls import reverse
from django.utils import timezone

from analytics.knn.plugin import IterativeKNNAdvisor
from apps.complaints.models import AuthorityReport, Complaint, Deadlines
from apps.complaints.names import LOG_COMPLAINTS
from apps.complaints.tasks import advise_on_the_rest
from frame.audit.verification import verify
from frame.model_versions.services.fitting import fit_now
from frame.records.models import Event, Notice
from harness.fixtures.documents import text_of
from harness.fixtures.people import take_step
from harness.past_cases import PAST_CASES
from qms import sdk

FRIDAY = date(2025, 12, 19)


def test_complaints_and_their_reports_conform(desk, people, everyone):
    desk.logged(to_report=["defect"])
    desk.take(people.qa, desk.logged(), "cancel", reason="Twice.")
    desk.take(
        people.qa2, desk.take(people.qa, desk.logged(), "cancel", reason="Twice."), "approve-cancellation"
    )
    desk.take(
        people.qa,
        desk.logged(received_on=FRIDAY),
        "correct",
        received_on=FRIDAY + timedelta(3),
        reason="Stamp.",
    )
    desk.triage(desk.logged(), "major")
    desk.conclude(desk.triage(desk.logged()))
    closed = desk.conclude(desk.triage(desk.logged(to_report=["defect", "adverse_event"])))
    sent, needless = closed.reports.all()
    desk.take(people.qa, sent, "send", sent_on=closed.received_on, sent_to="FDA")
    desk.take(people.qa, needless, "not-needed", reason="Nobody took them.")
    desk.take(people.qa, closed, "close")
    sdk.check_record_type(Complaint, everyone)
    sdk.check_record_type(AuthorityReport, everyone)
    assert verify() == []


@pytest.mark.parametrize(
    ("received", "calendar", "due"),
    [
        (FRIDAY, {}, date(2025, 12, 24)),
        (FRIDAY + timedelta(1), {}, date(2025, 12, 24)),
        (FRIDAY, {"holidays": "2025-12-24\n2025-12-25\n2025-12-26"}, date(2025, 12, 29)),
        (FRIDAY, {"days_off": ["4", "5"]}, date(2025, 12, 23)),
    ],
)
def test_a_field_alert_is_due_three_working_days_after_receipt(
    desk, people, pages_as, received, calendar, due
):
    pages, deadlines = pages_as(people.qa), Deadlines.current()
    periods = Deadlines.objects.values().get() | {"holidays": "", "reason": "Ours"}
    assert take_step(pages, deadlines, "edit", **periods | calendar).status_code == 302
    assert pages.get(deadlines.url("edit")).status_code == 200
    complaint = desk.triage(desk.logged(received_on=received), to_report=["defect", "adverse_event"])
    due_days = dict(complaint.reports.values_list("kind", "due_on"))
    assert due_days == {"defect": due, "adverse_event": received + timedelta(15)}
    assert "Overdue" in pages.get(complaint.reports.first().get_absolute_url()).text


def test_correcting_the_day_of_receipt_moves_the_deadlines(desk, people):
    complaint = desk.logged(received_on=FRIDAY + timedelta(7), to_report=["defect"])
    desk.take(people.qa, complaint, "correct", received_on=FRIDAY, reason="The letter lay in the post room.")
    assert (complaint.reports.get().due_on, complaint.due_on) == (date(2025, 12, 24), date(2025, 12, 22))


def test_the_day_of_receipt_moves_later_only_under_a_second_persons_signature(desk, people, pages_as):
    complaint, later = desk.logged(received_on=FRIDAY, to_report=["defect"]), FRIDAY + timedelta(7)
    other = pages_as(people.qa2)
    desk.take(people.qa, complaint, "correct", received_on=later, reason="Misread stamp.")
    assert (complaint.received_on, complaint.reports.get().due_on) == (FRIDAY, date(2025, 12, 24))
    assert Notice.objects.get(code="proposal.made").recipient == people.qa2
    with pytest.raises(sdk.Refused, match="your own work"):
        desk.take(people.qa, complaint, "approve-receipt")
    page = other.get(complaint.url("approve-receipt")).text
    assert "2025-12-26" in page and "Misread stamp." in page
    assert take_step(other, complaint, "approve-receipt").status_code == 302
    assert complaint.reports.get().due_on == date(2025, 12, 31)
    complaint.refresh_from_db()
    assert complaint.due_on == date(2025, 12, 29)
    assert sdk.Signature.of(complaint).get().reason == "2025-12-19 → 2025-12-26: Misread stamp."


def test_an_earlier_day_of_receipt_never_puts_a_report_off(desk, people):
    complaint = desk.logged(received_on=FRIDAY, to_report=["defect"])
    desk.take(people.qa, Deadlines.current(), "edit", defect_days=30, reason="In a hurry.")
    desk.take(people.qa, complaint, "correct", received_on=FRIDAY - timedelta(1), reason="It came earlier.")
    assert complaint.reports.get().due_on == date(2025, 12, 24)


def test_a_complaint_is_cancelled_before_its_triage_only_by_two_people(desk, people):
    complaint = desk.take(people.qa, desk.logged(), "cancel", reason="Twice.")
    with pytest.raises(sdk.Refused, match="your own work"):
        desk.take(people.qa, complaint, "approve-cancellation")
    desk.take(people.qa2, complaint, "decline", reason="The other is of another pack.")
    with pytest.raises(sdk.Refused, match="No cancellation is proposed"):
        desk.take(people.qa2, complaint, "approve-cancellation")
    desk.take(people.qa, complaint, "cancel", reason="It is the same pack.")
    assert desk.take(people.qa2, complaint, "approve-cancellation").status == "cancelled"


def test_a_program_logs_a_complaint_and_an_unknown_batch_is_kept(people, plant, api_as, pages_as):
    batch, api = plant.batch(plant.product()), api_as(people.lims, [LOG_COMPLAINTS])
    told = {"title": "Odd print", "description": "The box looks copied.", "to_report": ["falsification"]}
    known, unknown = (
        api.post("/api/v1/complaints/", told | {"batch_number": n}).json() for n in ("b001", "X9")
    )
    assert (known["batch"], known["product"]) == (batch.code, "PARA-500")
    assert (unknown["batch"], unknown["batch_number"]) == (None, "X9")
    assert (
        "matches no one batch" in pages_as(people.qa).get(Complaint.objects.latest("pk").url("change")).text
    )
    tomorrow = str(timezone.localdate() + timedelta(1))
    assert api.post("/api/v1/complaints/", told | {"received_on": tomorrow}).status_code == 400
    assert Notice.objects.filter(recipient=people.qa, code="complaint.report_due").count() == 2


def test_a_batch_is_not_released_while_a_complaint_on_it_awaits_triage(desk, plant, lab):
    batch = plant.batch(plant.product())
    lab.fill(batch)
    lab.review(batch)
    complaint = desk.logged(batch_number="B001")
    with pytest.raises(sdk.Refused, match="Triage the complaint"):
        lab.release(batch)
    desk.triage(complaint)
    assert lab.release(batch).status == "released"


def test_a_complaint_once_rated_serious_needs_its_case_and_a_second_person(desk, people, plant):
    batch = plant.batch(plant.product())
    complaint = desk.triage(desk.triage(desk.logged(batch_number="B001"), "critical"), "minor")
    with pytest.raises(sdk.Refused, match="investigated in a nonconformance"):
        desk.conclude(complaint)
    case = desk.take(people.analyst, complaint, "open-case")
    assert (case.origin, batch.standing_holds.get().record) == ("complaint", case)
    with pytest.raises(sdk.Refused, match="Conclude its investigation"):
        desk.conclude(complaint)
    mistaken = desk.conclude(desk.triage(desk.logged(), "major"), people.qa, "in_error")
    with pytest.raises(sdk.Refused, match="your own work"):
        desk.take(people.qa, mistaken, "close")
    assert desk.take(people.qa2, mistaken, "close").status == "closed"
    assert list(Complaint.counted()) == [complaint]


def test_it_closes_only_with_its_reply_and_reports_and_as_its_signer_saw_it(desk, people, cases, pages_as):
    complaint, pages = desk.logged(to_report=["adverse_event"]), pages_as(people.qa2)
    with pytest.raises(sdk.Refused, match="must be triaged"):
        desk.take(people.qa, complaint, "cancel", reason="In a hurry.")
    desk.take(
        people.qa, desk.triage(complaint, "major"), "link-case", case=cases.under_way(), reason="The same."
    )
    desk.take(people.analyst, complaint, "conclude", outcome="confirmed", conclusion="Worn punches.")
    with pytest.raises(sdk.Refused, match=r"Send the reply.*Send it, or sign"):
        desk.take(people.qa, complaint, "close")
    desk.take(people.analyst, complaint, "reply", reply="A punch was worn.", replied_on=complaint.received_on)
    seen = pages.get(complaint.url("close")).context["revision"]
    desk.take(people.qa, complaint.reports.get(), "not-needed", reason="Nobody took them.")
    assert "changed after you opened it" in take_step(pages, complaint, "close", revision=seen).text
    assert take_step(pages, complaint, "close").status_code == 302
    assert "A punch was worn." in text_of(pages.get(reverse("admin:complaint_reply", args=[complaint.pk])))
    assert desk.take(people.qa, complaint, "reopen", reason="Another came.").status == "investigating"


def test_complaints_on_the_same_batch_or_lot_are_shown(desk, people, plant, pages_as):
    product, material = plant.product(), plant.product("API")
    lot = plant.batch(material, "L1")
    blend = plant.batch(material, "M1", lots=[lot])
    for number, lots in {"B1": [blend], "B2": [lot], "B3": []}.items():
        plant.batch(product, number, lots=lots)
    mine, same, sibling, unrelated = (desk.logged(batch_number=number) for number in ("B1", "B1", "B2", "B3"))
    page = pages_as(people.qa).get(mine.get_absolute_url())
    (panel,) = (each for each in page.context["panels"] if "same batch" in str(each.title))
    assert [(row[0], row[4]) for row in panel.context["rows"]] == [(same, "The batch"), (sibling, lot)]
    assert unrelated.number not in page.text


def test_the_advisor_suggests_and_a_person_decides(desk, people, pages_as):
    desk.import_file("nonconformances", PAST_CASES, "--history", "Old QMS")
    version = fit_now(people.analyst, sdk.Advisor.current(), plugin=IterativeKNNAdvisor.key)
    desk.take(people.qa, version, "approve")
    past = sdk.Nonconformance.objects.earliest("pk")
    complaint, pages = desk.logged(title=past.title, description=past.description), pages_as(people.qa)
    advise_on_the_rest()
    assert "triage/?risk=major&amp;category=Equipment+failure" in pages.get(complaint.get_absolute_url()).text
    assert desk.triage(complaint).category.label == "Material defect"
    assert "Overridden" in pages.get(complaint.get_absolute_url()).text


def test_history_keeps_its_numbers_and_triggers_nothing(desk, people, plant, pages_as):
    batch = plant.batch(plant.product())
    content = (
        "number,received,description,batch,severity,owner,closed\n"
        "K/24/1,2024-03-01,Empty pocket in a blister,B001,Major,,2024-03-20\n"
        f"K/24/2,2024-05-01,Smell,,minor,{people.analyst.username},\n"
    )
    with pytest.raises(CommandError, match="only as history"):
        desk.import_file("complaints", content)
    events = Event.objects.count()
    desk.import_file("complaints", content, "--history", "Old QMS")
    assert [(str(each), each.status, each.batch) for each in Complaint.objects.order_by("pk")] == [
        ("K/24/1", "closed", batch),
        ("K/24/2", "investigating", None),
    ]
    assert not (batch.holds.exists() or Notice.objects.filter(code__startswith="complaint").exists())
    assert Event.objects.count() == events


def test_the_product_review_and_the_batch_package_list_complaints(desk, people, plant, pages_as):
    batch = plant.batch(plant.product())
    complaint = desk.logged(
        batch_number="B001", received_on=timezone.localdate() - timedelta(20), to_report=["defect"]
    )
    review = text_of(pages_as(people.qa).get(reverse("admin:past_year_review", args=[batch.product_id])))
    assert complaint.number in review and "Late reports to authorities 1" in " ".join(review.split())
    assert complaint in list(sdk.PackageSection.records_of(batch))


def test_the_metrics_count_complaints_and_those_closed_by_their_due_date(desk, people, api_as):
    for days_ago, outcome in ((0, "confirmed"), (100, "confirmed"), (0, "in_error")):
        complaint = desk.triage(desk.logged(received_on=timezone.localdate() - timedelta(days_ago)))
        desk.take(people.qa, desk.conclude(complaint, outcome=outcome), "close")
    desk.logged(received_on=timezone.localdate() - timedelta(100))
    found = {
        each["key"]: each["total"] for each in api_as(people.qa).get("/api/v1/metrics/").json()["figures"]
    }
    assert [found[key]["value"] for key in ("complaints", "complaints_on_time", "overdue_complaints")] == [
        3,
        50,
        1,
    ]


def test_a_complaint_says_who_must_send_its_report(desk, people, pages_as):
    page = pages_as(people.qa).get(desk.logged(to_report=["defect"]).get_absolute_url()).text
    row = page.split("Send it, or sign that it is not needed.")[1].split("</tr>")[0]
    assert ">QA<" in row
