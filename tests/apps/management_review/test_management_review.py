from datetime import date, datetime, timedelta

import pytest
from django.core.files.base import ContentFile
from django.db import DatabaseError, transaction
from django.utils import timezone

from apps.capa.services.cancelling import cancel_nonconformance
from apps.management_review import services
from apps.management_review.models import Decision, ManagementReview
from frame.audit.verification import verify
from frame.documents.models import IssuedDocument
from frame.imports.services.preparing import upload_file
from frame.imports.services.running import import_now
from frame.site.current import site_changed
from frame.site.models import SiteSettings
from frame.workflow.revisions import revision
from harness.fixtures.cases import in_queue
from harness.fixtures.documents import content_of, text_of
from harness.fixtures.people import take, take_step
from qms import sdk

FEBRUARY = timezone.make_aware(datetime(2025, 2, 10, 12))


def days_on(days):
    return timezone.localdate() + timedelta(days)


def drafted(people, month=2, *decisions, last_day=None):
    """A review of a month of 2025, written by `qa`, with a decision for the reporter for each text."""
    last_day = last_day or date(2025, month + 1, 1) - timedelta(1)
    review = services.start_review(people.qa, first_day=date(2025, month, 1), last_day=last_day)
    take(people.qa, review, "write", held_on=days_on(0), attendees="Site head", conclusion="It is suitable.")
    for text in decisions:
        take(people.qa, review, "decide", description=text, owner=people.reporter, due_on=days_on(30))
    return review


def approved(people, *arguments, **more):
    return take(people.qa2, drafted(people, *arguments, **more), "approve")


@pytest.fixture
def download(people, api_as):
    api = api_as(people.auditor)
    return lambda review: content_of(api.get(f"/api/v1/management-reviews/{review.number}/pdf/"))


def test_both_record_types_conform(people):
    first = approved(people, 1, "To be done", "To be cancelled", "Open")
    done, cancelled, _open = first.decisions.order_by("pk")
    take(people.reporter, done, "complete", outcome="Done.")
    take(people.qa, cancelled, "cancel", reason="Not needed.")
    take(people.qa2, take(people.qa, first, "supersede", reason="A slip."), "approve")
    take(people.qa, approved(people, 2), "withdraw", reason="The wrong period.")
    take(people.qa, drafted(people, 3, "Dropped"), "cancel", reason="Begun twice.")
    drafted(people, 4, "Proposed")
    assert set(Decision.objects.values_list("status", flat=True)) == set(Decision.Status)
    assert set(ManagementReview.objects.values_list("status", flat=True)) == set(ManagementReview.Status)
    everyone = [people.reporter, people.analyst, people.qa, people.qa2, people.auditor, people.admin]
    for model in (ManagementReview, Decision):
        sdk.check_record_type(model, everyone)
    assert verify() == []


def test_a_page_goes_stale_with_its_figures_and_what_is_signed_is_frozen(people, cases, pages_as, download):
    cases.reported(at=FEBRUARY)
    review, pages = drafted(people), pages_as(people.qa2)
    seen = pages.get(review.url("approve")).context["revision"]
    cases.reported(at=FEBRUARY)
    assert "changed after you opened it" in take_step(pages, review, "approve", revision=seen).text
    assert take_step(pages, review, "approve").status_code == 302
    issued = download(review)
    assert "Nonconformances reported 2 0" in text_of(issued)
    assert "Management review approved" in text_of(issued)

    cases.reported(at=FEBRUARY)
    assert download(review) == issued
    panels = {each.title: each for each in pages.get(review.get_absolute_url()).context["panels"]}
    assert panels["Changed since it was signed"].context["rows"][0] == ["Nonconformances reported", "2", "3"]
    assert str(panels["Metrics, as signed"].context["tables"][0].context["rows"][0][1]) == "2"
    with pytest.raises(DatabaseError), transaction.atomic():
        ManagementReview.objects.update(frozen={})
    assert verify() == []


def test_a_changed_decision_makes_the_signing_page_stale(people):
    review = drafted(people, 2, "Train the night shift")
    seen = revision(review)
    values = {"description": "Train the night shift", "owner": people.analyst, "due_on": days_on(30)}
    take(people.qa, review.decisions.get(), "edit", **values)
    assert revision(review) != seen


def test_it_says_what_limits_its_figures(people, cases, download):
    file = ContentFile(b"id,date,description\nD-1,2025-02-05,Torn label\n", "cases.csv")
    import_now(
        people.analyst, upload_file(people.analyst, kind="nonconformances", file=file, history_from="old")
    )
    cases.reported()
    cancel_nonconformance(people.qa, cases.assessed("minor"), reason="A test")
    with sdk.acting(people.admin):
        SiteSettings.objects.update(switched_off=["complaints"])
        site_changed()
    text = text_of(download(approved(people, last_day=days_on(0))))
    assert "Nonconformances reported 1 of 2 are imported history. 2 0" in text
    assert "The period's last day was not over" in text.replace("’", "'")
    assert "Switched off, and so not counted: Complaints" in text and "Complaints received" not in text
    assert f"Overdue actions As of {days_on(0)}, whatever the period. 0" in text
    with pytest.raises(sdk.Refused, match="only days that have come"):
        drafted(people, last_day=days_on(1))


def test_it_takes_two_people_and_whole_minutes(people):
    review = services.start_review(people.qa, first_day=date(2025, 2, 1), last_day=date(2025, 2, 28))
    with pytest.raises(sdk.Refused, match="minutes lack"):
        take(people.qa2, review, "approve")
    with pytest.raises(sdk.Refused, match="from the period's last"):
        take(people.qa, review, "write", held_on=date(2025, 2, 27))
    with pytest.raises(sdk.Refused, match="is of this period"):
        drafted(people)
    review = drafted(people, 3, "Buy a press")
    with pytest.raises(sdk.Refused, match="your own work"):
        take(people.qa, review, "approve")
    with pytest.raises(sdk.Refused, match="Only you can still approve"):
        take(people.qa2, review.decisions.get(), "drop", reason="Too dear")
    Decision.objects.update(due_on=days_on(-1))
    with pytest.raises(sdk.Refused, match="due date has passed"):
        take(people.qa2, review, "approve")


def test_a_decision_is_its_owners_work_once_signed_and_is_followed_up_until_its_end_is_reported(
    people, pages_as
):
    def followed_up(review):
        return [(each["what"], each["standing"], each["outcome"]) for each in review.stated["follow_up"]]

    first, owner = drafted(people, 1, "Buy a press", "Hire an analyst", "A slip"), pages_as(people.reporter)
    press, analyst, slip = first.decisions.order_by("pk")
    take(people.qa, slip, "drop", reason="Never decided")
    assert in_queue(people.reporter, "my_decisions") == []
    assert owner.get(press.get_absolute_url()).status_code == 404
    take(people.qa2, first, "approve")
    assert in_queue(people.reporter, "my_decisions") == [press, analyst]
    assert people.reporter.notices.filter(code="work.assigned").count() == 2
    assert take_step(owner, press, "complete", outcome="Order 17").status_code == 302
    Decision.objects.filter(pk=analyst.pk).update(due_on=days_on(-1))

    hiring = ("Hire an analyst", "Overdue", "")
    assert followed_up(approved(people, 2)) == [("Buy a press", "Done", "Order 17"), hiring]
    third = drafted(people, 3)
    assert followed_up(third) == [hiring]
    take(people.qa, press, "reopen", reason="It never came")
    assert followed_up(third) == [("Buy a press", "Open", ""), hiring]
    assert verify() == []


def test_a_review_with_a_mistake_is_superseded_or_cancelled_and_its_document_flagged(
    people, cases, download, pages_as
):
    first = approved(people, 2, "Buy a press")
    cases.reported(at=FEBRUARY)
    assert first.url("supersede") in pages_as(people.qa2).get(first.get_absolute_url()).text
    why = f"Ask one of its authors to supersede it, and put your reason in a comment: {people.qa}"
    told = [why in pages_as(each).get(first.url("supersede")).text for each in (people.qa2, people.qa)]
    assert told == [True, False]
    with pytest.raises(sdk.Refused, match="only you could approve"):
        take(people.qa2, first, "supersede", reason="Alone")
    second = take(people.qa, first, "supersede", reason="A case was missing")
    with pytest.raises(sdk.Refused, match="under way"):
        take(people.qa, first, "supersede", reason="Again")
    assert first.status == "approved" and not IssuedDocument.issued_for(first).get().is_flagged
    take(people.qa2, second, "approve")

    old, new = text_of(download(first)), text_of(download(second))
    assert "Superseded: this is not an approved review" in old and "Nonconformances reported 0 0" in old
    assert "A case was missing" in new and "Nonconformances reported 1 0" in new and "Buy a press" in new
    assert IssuedDocument.issued_for(first).get().is_flagged
    take(people.qa, second, "withdraw", reason="The meeting had no quorum")
    assert "The meeting had no quorum" in text_of(download(second))
    assert IssuedDocument.issued_for(second).get().is_flagged
    assert len(in_queue(people.reporter, "my_decisions")) == 1
    assert verify() == []


def test_a_corrected_review_still_states_what_its_meeting_decided(people, download):
    review = approved(people, 2, "Buy a press", "Minuted in error")
    take(people.qa, review.decisions.order_by("pk").last(), "cancel", reason="Never decided")
    for _correction in range(2):
        review = take(people.qa2, take(people.qa, review, "supersede", reason="A misspelt name"), "approve")
        assert [each["what"] for each in review.stated["decisions"]] == ["Buy a press"]
    assert "No action was decided on" not in text_of(download(review))
