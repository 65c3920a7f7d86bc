"""What a page or a document says agrees with the records, and says what it leaves out."""

import re
from datetime import UTC, date, datetime

import pytest
from django.core.management import call_command
from django.utils import timezone

from apps.capa.documents.issuing import issue_report
from apps.capa.services import closing
from apps.products.documents.package import issue_package
from apps.reviews import tasks
from apps.reviews.services import approve_review, start_review, write_review
from frame.documents.models import IssuedDocument
from frame.evidence.services import add_comment
from frame.records.refusals import Conflict
from frame.workflow.revisions import revision
from harness.fixtures.documents import text_of
from harness.fixtures.people import take_step

YEAR = {"first_day": date(2024, 1, 1), "last_day": date(2024, 12, 31)}


@pytest.fixture
def product(plant):
    return plant.product()


@pytest.fixture
def history(tmp_path, people):
    def bring(*rows, columns="Batch,Manufactured,Date,Assay,Disposition,decided_on"):
        path = tmp_path / "history.csv"
        path.write_text("\n".join([f"Product,{columns}", *(f"PARA-500,{row}" for row in rows)]))
        call_command(
            "import_file", "results", path, "--user", people.analyst.username, "--history", "Old LIMS"
        )

    return bring


@pytest.fixture
def review(product, people):
    return write_review(
        people.qa2, start_review(people.qa2, product=product, **YEAR), conclusion="In control."
    )


@pytest.fixture
def printed(review, people, api_as):
    return lambda: text_of(api_as(people.qa).get(f"/api/v1/product-reviews/{review.number}/pdf/"))


def between(text, start, end):
    return text.partition(start)[2].partition(end)[0]


def standing(document):
    return str(IssuedDocument.objects.with_standing().get(pk=document.pk).standing)


def test_a_failure_in_imported_history_is_listed_even_if_only_its_batch_is_of_the_period(history, printed):
    history(
        "GOOD,2024-03-01,2024-03-02,99.0,,",
        "BAD,2024-04-01,2024-04-02,80.0,,",
        "LATE,2024-12-30,2025-01-01,81.0,,",
    )
    text = printed()
    listed = between(text, "Out-of-specification results", "Results not judged")
    assert re.findall("GOOD|BAD|LATE|None", listed) == ["BAD", "LATE"]
    assert "OOS results in imported history 2" in text


def test_results_that_were_not_judged_are_counted_and_listed(product, plant, lab, printed):
    batch = plant.batch(product, "UNSURE", manufactured_on="2024-05-01")
    plant.batch(product, "UNTESTED", manufactured_on="2024-05-01")
    lab.send(batch, "impurity_total", "<1.0", measured_at=datetime(2024, 5, 2, tzinfo=UTC))
    text = printed()
    assert all(
        words in text for words in ("Results not judged 1", "Batches with no result 1", "not judged: 1")
    )
    failures = between(text, "Out-of-specification results", "Rejected batches")
    assert "No judged result failed" in failures and "UNSURE" in failures and "None" not in failures


def test_an_earlier_batch_that_was_rejected_in_the_period_is_listed(history, printed):
    history("OLD,2023-12-01,2023-12-02,99.0,rejected,2024-02-01")
    assert "OLD" in between(printed().partition("Out-of-specification")[2], "Rejected batches", "Nonconf")


@pytest.mark.parametrize(
    ("odd", "rating", "drawn"),
    [("110", "Capable", 110), (">3000", "Not capable", 3000), ("<100", "Not rated", 100)],
)
def test_bounds_are_drawn_and_counted_and_never_rated_capable(
    odd, rating, drawn, plant, lab, people, pages_as
):
    product = plant.product(limits=[{"code": "tamc", "upper": "1000"}])
    for number, value in enumerate(
        ["120", "90", "150", odd, "130", "80", "140", "100", odd, "160", "95", "110"]
    ):
        lab.send(plant.batch(product, f"R{number}"), "tamc", value)
    page = pages_as(people.qa).get(product.get_absolute_url())
    (panel,) = (each for each in page.context["panels"] if each.title == "Trends and capability")
    ((*_figures, said, note),) = panel.context["summary"].context["rows"]
    assert (str(said), note) == (rating, "" if odd.isdigit() else "given as a bound: 2")
    assert panel.context["charts"][0][0].traces[0].y[3] == drawn
    draft = text_of(pages_as(people.qa).get(f"/admin/documents/past-year-review/{product.pk}/"))
    assert rating in draft and note in draft


def test_one_failure_among_many_is_not_capable_whatever_the_index(plant, lab, people, pages_as):
    product = plant.product()
    for number, value in enumerate([*["100.0", "100.1"] * 15, "105.1"]):
        lab.send(plant.batch(product, f"B{number}"), "assay", value)
    # The mean is 100.21 and s is 0.909.
    page = pages_as(people.qa).get(product.get_absolute_url()).text
    assert "<td>1.76</td>" in page and "Not capable" in page and ">Capable" not in page


def test_a_failed_batch_of_history_was_not_right_first_time(history, product, people, api_as):
    today = timezone.localdate()
    history(f"GOOD,{today},{today},99.0,released,{today}", f"BAD,{today},{today},80.0,released,{today}")
    assert api_as(people.qa).get("/api/v1/dashboard/figures/").json()["right_first_time"]["percent"] == 50


def test_a_signing_page_is_stale_once_the_periods_figures_have_changed(
    review, history, people, pages_as, printed
):
    pages = pages_as(people.qa)
    seen = pages.get(review.url("approve")).context["revision"]
    history("BAD,2024-04-01,2024-04-02,80.0,,")
    refused = take_step(pages, review, "approve", revision=seen)
    assert "changed after you opened it" in refused.text and not IssuedDocument.objects.exists()
    take_step(pages, review, "approve", revision=refused.context["revision"])
    assert "OOS results in imported history 1" in printed() and "DRAFT" not in printed()


def test_the_text_is_saved_although_the_figures_have_changed_but_not_over_a_colleagues(
    review, history, people, pages_as
):
    pages = pages_as(people.qa2)
    seen = pages.get(review.url("write")).context["revision"]
    history("BAD,2024-04-01,2024-04-02,80.0,,")
    assert take_step(pages, review, "write", revision=seen, conclusion="Still in control.").status_code == 302
    refused = take_step(pages, review, "write", revision=seen, conclusion="From an older page.")
    assert "changed after you opened it" in refused.text


def test_figures_that_change_between_the_check_and_the_printing_are_not_signed(review, history, lab):
    revision(review)
    history("BAD,2024-04-01,2024-04-02,80.0,,")
    with pytest.raises(Conflict):
        lab.sign(approve_review, review)


def test_an_approved_review_is_flagged_once_its_period_gains_records(
    review, history, lab, people, pages_as, printed
):
    lab.sign(approve_review, review)
    tasks.flag_overtaken_reviews()
    document = IssuedDocument.objects.get()
    assert standing(document) == "Latest"
    history("BAD,2024-04-01,2024-04-02,80.0,,")
    change = "OOS results in imported history: 0 when it was approved, and 1 now."
    assert change in pages_as(people.qa).get(review.get_absolute_url()).text
    tasks.flag_overtaken_reviews()
    tasks.flag_overtaken_reviews()
    assert standing(document) == "Flagged" and change in document.flags.get().reason
    assert change in people.qa.notices.latest("pk").text
    assert "OOS results in imported history 0" in printed()


def test_a_second_review_of_the_same_days_needs_a_reason(review, product, people, api_as):
    api, body = (
        api_as(people.qa),
        {"product": product.code, "first_day": "2024-12-31", "last_day": "2024-12-31"},
    )
    refused = api.post("/api/v1/product-reviews/", body)
    assert refused.status_code == 400 and review.number in refused.text
    assert api.post("/api/v1/product-reviews/", body | {"reason": "For a customer"}).status_code == 201
    earlier = {"first_day": "2023-01-01", "last_day": "2023-12-31"}
    assert api.post("/api/v1/product-reviews/", body | earlier).status_code == 201


def test_a_report_is_out_of_date_once_its_case_or_an_action_changes(cases, lab, people, api_as):
    case, untouched = cases.closed(), issue_report(people.qa, cases.reported())
    report = issue_report(people.qa, case)
    assert standing(report) == "Latest"
    lab.sign(closing.reopen_nonconformance, case, reason="It came back.")
    assert standing(report) == "Out of date"
    api, address = api_as(people.qa), f"/api/v1/documents/{report.number}/"
    assert api.get(address).json()["is_outdated"]
    assert "OUT-OF-DATE" in api.get(f"{address}file/")["Content-Disposition"]
    again = issue_report(people.qa, case)
    assert [standing(report), standing(again)] == ["Superseded", "Latest"]
    add_comment(people.analyst, case.actions.get(), text="The supplier has changed.")
    assert [standing(again), standing(untouched)] == ["Out of date", "Latest"]


def test_a_package_is_out_of_date_once_process_data_of_its_batch_arrives(released, press, people):
    for _delivery in range(2):
        package = issue_package(people.qa, released)
        press.run(3)
        assert standing(package) == "Latest"
        press.run(3, batch=released)
        assert standing(package) == "Out of date"


def test_a_package_is_out_of_date_once_a_result_arrives(released, lab, people):
    package = issue_package(people.qa, released)
    assert standing(package) == "Latest"
    lab.send(released, "assay", "99.9")
    assert standing(package) == "Out of date"
