from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from django.db import DatabaseError, connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.inspections.capability import POINT, Trend, product_trends
from apps.inspections.documents.charts import COLUMNS, chart
from apps.products.services import specifications
from apps.reviews.document import product_review
from apps.reviews.models import ProductReview
from apps.reviews.services import approve_review, reopen_review, start_review, write_review
from frame.audit.verification import verify
from frame.documents.models import IssuedDocument
from frame.printing.pdf import Printing
from frame.records.refusals import Refused
from harness.fixtures.documents import content_of, text_of
from harness.fixtures.people import proof, take_step


@pytest.fixture
def product(plant):
    return plant.product()


@pytest.fixture
def review(product, people):
    return start_review(
        people.qa2, product=product, first_day=date(2026, 1, 1), last_day=timezone.localdate()
    )


def make(plant, lab, product, *assays):
    for assay in assays:
        batch = plant.batch(product, f"B{product.batches.count():03}", manufactured_on=timezone.localdate())
        lab.send(batch, "assay", assay)
    return batch


def test_capability_is_that_of_the_reportable_values(plant, lab, product):
    make(plant, lab, product, *["99.0", "101.0"] * 5)
    (trend,) = product_trends(product, timezone.localdate(), timezone.localdate())
    # The mean is 100, s is √(10/9), and every moving range is 2, so the short-term σ is 2/1.128.
    assert (trend.capability.ppk, trend.capability.cpk) == pytest.approx((1.581, 0.940), abs=0.001)


def test_a_period_holds_both_its_days_at_the_site_and_no_others(plant, lab, product, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    start = datetime(2026, 3, 1, tzinfo=ZoneInfo("Asia/Tokyo"))
    for number, seconds in enumerate([-1, 0, 2 * 86400 - 1, 2 * 86400]):
        lab.send(
            plant.batch(product, f"B{number}"),
            "assay",
            "99.0",
            measured_at=start + timedelta(seconds=seconds),
        )
    (trend,) = product_trends(product, date(2026, 3, 1), date(2026, 3, 2))
    assert [product.batches.get(pk=pk).number for pk in trend.points["batch_id"]] == ["B1", "B2"]
    assert (trend.capability, trend.why_no_capability) == (None, "Fewer than 10 values")


def test_a_new_review_is_offered_365_days_up_to_today(people, pages_as):
    period = pages_as(people.qa).get("/admin/reviews/productreview/add/").context["form"]
    first, last = period["first_day"].value(), period["last_day"].value()
    assert (last, (last - first).days + 1) == (timezone.localdate(), 365)


def test_a_chart_of_many_batches_keeps_its_extremes_and_its_failures(product):
    limit, now = product.specifications.get().limits.first(), timezone.now()
    odd = {1234: 90.0, 7777: 104.0}
    points = np.array(
        [
            (now.timestamp(), n, odd.get(n, 100.0), n == 1234, False, False, False, limit.pk)
            for n in range(10_000)
        ],
        POINT,
    )
    drawn = chart(Trend(limit.characteristic, "release", points, {limit.pk: limit}, limit, None, ""))
    low, high = (line[0][1] for line in drawn["limits"])
    values = {
        round(95 + 10 * (point["at"][1] - low) / (high - low), 6): point["mark"] for point in drawn["points"]
    }
    assert values == {90: "fail", 100: "pass", 104: "pass"} and len(drawn["points"]) <= 5 * COLUMNS


def test_the_review_covers_its_own_product_and_period(
    review, product, plant, lab, cases, press, people, api_as
):
    failed = make(plant, lab, product, "99.0", "80.0")
    plant.batch(product, "TOO-EARLY", manufactured_on=date(2025, 12, 31))
    cases.reported("Of another product", product=plant.product("OTHER"))
    case = cases.under_way(title="Worn punches", product=product)
    cases.action(case, criterion="No chipping")
    press.run(300)
    press.watch()
    press.run(5, failed, force=20)
    draft = specifications.draft_specification(people.analyst, product, change="Tighter assay")
    specifications.change_limit(people.analyst, draft.limits.first(), reason="Tighter", lower="97.0")
    plant.approve(draft)
    text = text_of(api_as(people.auditor).get(f"/api/v1/product-reviews/{review.number}/pdf/"))
    for expected in (
        *("DRAFT", "Batches 2 (Not yet released: 2)", "Nonconformances 2 (", lab.failures(failed)[0].number),
        *("Worn punches", "Equipment wear or failure: 1", "No chipping", "Excursion: force up"),
        *("Tighter assay", "Requirement 95.0–105.0 % 97.0–105.0 %"),
    ):
        assert expected in text
    assert "TOO-EARLY" not in text and "Of another product" not in text


def test_the_reviews_queries_do_not_grow_and_a_cut_list_says_so(
    review, product, plant, lab, people, monkeypatch
):
    monkeypatch.setattr("frame.printing.blocks.MOST_LISTED", 2)
    counts = []
    for _round in range(2):
        make(plant, lab, product, "80.0", "81.0")
        with CaptureQueriesContext(connection) as queries:
            document = product_review(review, Printing(people.qa))
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert document.blocks[-1]["after"].startswith("The first 2 of 4 are listed")


def test_approval_needs_a_conclusion_and_a_second_person(review, people):
    with pytest.raises(Refused, match="no conclusion"):
        approve_review(people.qa, review, proof=proof(people.qa))
    write_review(people.qa2, review, conclusion="In control.")
    with pytest.raises(Refused, match="own work"):
        approve_review(people.qa2, review, proof=proof(people.qa2))
    with pytest.raises(Refused, match="Only you can still approve"):
        write_review(people.qa, review, stability="No trend.")


def test_an_approved_review_is_locked_and_keeps_its_figures(
    review, product, plant, lab, people, pages_as, api_as
):
    take_step(pages_as(people.qa2), review, "write", conclusion="In control.")
    take_step(pages_as(people.qa), review, "approve")
    make(plant, lab, product, "99.0")
    pdf = content_of(api_as(people.qa).get(f"/api/v1/product-reviews/{review.number}/pdf/"))
    text = text_of(pdf)
    assert pdf == IssuedDocument.objects.get().file.read()
    assert (
        all(words in text for words in ("In control.", "Batches 0", "review approved"))
        and "DRAFT" not in text
    )
    with pytest.raises(Refused, match="stands at “Approved”"):
        write_review(people.qa2, review, conclusion="Otherwise.")
    with pytest.raises(DatabaseError), transaction.atomic():
        ProductReview.objects.update(conclusion="Otherwise.")
    assert verify() == []
    lab.sign(reopen_review, review, reason="A batch was missed.")
    assert IssuedDocument.issued_for(review).get().is_flagged


@pytest.mark.parametrize(
    ("first", "last", "why"),
    [
        ("2026-02-01", "2026-01-01", "ends before"),
        ("2026-01-01", "9999-12-31", "have come"),
        ("0001-01-01", "2026-01-01", "1970"),
    ],
)
def test_an_impossible_period_is_refused(first, last, why, product, people, api_as):
    body = {"product": product.code, "first_day": first, "last_day": last}
    answer = api_as(people.qa).post("/api/v1/product-reviews/", body)
    assert answer.status_code == 400 and why in answer.text
