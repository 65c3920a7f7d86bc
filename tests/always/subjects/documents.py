"""What certificates, reviews and the home page say, against what is stored."""

import re
from collections import Counter
from datetime import timedelta
from decimal import Decimal

from django.db.models import Q
from django.utils import timezone
from rest_framework.test import APIClient

from harness.fixtures.documents import text_of
from tests.always import verdicts
from tests.always.declaring import ASIDE, ONWARD, always, answers, drive, opening
from tests.always.facts import attached, rows, signatures, trail
from tests.always.subjects.batches import reviewers_of, standing_failures

APPROVAL = {"after": ("ProductReview", "approve")}

drive("Batch", issue_certificate=ONWARD, issue_package=ASIDE / 10)
drive("Nonconformance", issue_report=ASIDE / 2)
drive("ProductReview", add=1, write=ONWARD, approve=ONWARD, reopen=1, cancel=ASIDE)


@opening
def an_auditor(walk):
    walk.api = APIClient(headers={"Authorization": f"Bearer {walk.people.token(walk.people.auditor)}"})


@answers("ProductReview", "add")
def the_past_year(walk, review):
    today = timezone.localdate()
    return {"product": walk.product, "first_day": today - timedelta(364), "last_day": today}


def issued(record):
    return text_of(attached("IssuedDocument", record).last().file.read())


def says(text, words):
    return re.search(rf"(?<![\w.]){re.escape(str(words))}(?!\w|\.\d)", text)


@always(after=("Batch", "issue-certificate"))
def a_certificate_tells_the_results_and_who_signed_for_them(walk, batch):
    text = issued(batch)
    assert batch.status == "released" and not batch.holds.filter(lifted_at=None), "it is not free"
    assert ("meets specification" in text) == (not standing_failures(batch)), "its conclusion is untrue"
    for failure in standing_failures(batch):
        assert failure.reported.partition(" ")[0] in text, f"it is silent about {failure}"
    for limit in batch.specification.limits.all():
        results = [result for run in verdicts.determinations(batch, limit).values() for result in run]
        for result in results:
            assert result.is_calculated or any(
                says(text, reviewer.full_name) for reviewer in reviewers_of(result)
            ), f"it shows no second person for {result}"
        if limit.rule == "each" and not standing_failures(batch):
            passing = [each.value for each in results if verdicts.passes([each.value], limit)]
            shown = [
                value if value[0] == "<" else verdicts.rounded(Decimal(value), limit.upper)
                for value in passing
            ]
            assert any(says(text, f"{value} %") for value in shown), f"it shows none of {shown} for {limit}"
    release = next(each for each in reversed(signatures(batch)) if each.meaning == "Batch released")
    assert says(text, f"Batch released {batch} {release.full_name}"), "it lacks the release's signature"
    walk.reached.add("a certificate")


@always(every=20)
def a_document_that_is_shown_as_the_latest_still_holds(walk):
    for shown in walk.api.get("/api/v1/documents/").json()["results"]:
        if shown["is_flagged"] or shown["is_superseded"] or shown["is_outdated"]:
            walk.reached.add("a document that was overtaken")
            continue
        document = rows("IssuedDocument").get(number=shown["number"])
        record, issue = document.record, trail(document).first()
        if document.kind == "certificate":
            since = _results_since(issue, record.cards.all())
            assert record.status == "released" and not since, f"{document}: the batch has changed"
            assert not record.holds.filter(lifted_at=None), f"{document}: the batch is flagged"
            assert not rows("streams.AffectedBatch", batch=record, is_cleared=False), f"{document}: an alarm"
            assert not record.lots.exclude(status="released"), f"{document}: a lot is not released"
        elif document.kind in ("product_review", "management_review"):
            assert record.status == "approved", f"{document}: the review was reopened"
        elif document.kind == "stability_report":
            cards = rows("InspectionCard", sample__pull__study__protocol=record.protocol_id)
            assert record.status == "approved", f"{document}: the report was withdrawn"
            assert not _results_since(issue, cards), f"{document}: its studies have new results"
        else:
            since = trail(record).filter(pk__gt=issue.pk).exclude(table_name=document._meta.db_table)
            assert not since, f"{document}: {record} has changed"


def _results_since(entry, cards):
    return rows("AuditEntry", pk__gt=entry.pk, table_name="inspections_result", owner_id__in=cards)


def _batches_of(review):
    """One that was registered in error was never made. An investigation of its results still took place."""
    return _dated(review).exclude(status="cancelled")


def _dated(review):
    return rows("Batch", product=review.product, manufactured_on__range=(review.first_day, review.last_day))


def _part(text, start, end):
    return text.partition(start)[2].partition(end)[0]


def _failures(review):
    """Return what the issued review lists as out of specification, and the batches that did fail."""
    listed = _part(issued(review), "Out-of-specification results", "Rejected batches")
    failing = verdicts.failing(card__batch__in=_batches_of(review), corrections=None)
    return listed.partition("Results not judged")[0].strip(), [result.card.batch for result in failing]


@always(**APPROVAL)
def a_review_says_none_only_if_nothing_failed(walk, review):
    listed, failed = _failures(review)
    assert not (failed and listed.startswith("None")), f"{failed[0]} failed, and the review says “None.”"


@always(**APPROVAL)
def a_review_lists_every_failure(walk, review):
    listed, failed = _failures(review)
    for batch in failed:
        assert says(listed, batch.number), f"{batch} failed, and the review does not list it"
        walk.reached.add(
            "a review of failed history" if batch.source_system else "a review of a live failure"
        )


@always(**APPROVAL)
def a_review_counts_what_is_stored_and_says_what_was_not_judged(walk, review):
    text, batches = issued(review), _batches_of(review)
    linked = rows("capa.AffectedBatch", batch__product=review.product).exclude(decision="in_error")
    counts = {
        "Batches": batches,
        "Rejected batches": batches.filter(status="rejected"),
        "OOS investigations": rows("LabInvestigation", card__batch__in=_dated(review)),
        "Nonconformances": rows("Nonconformance").filter(
            Q(product=review.product) | Q(pk__in=linked.values("nonconformance"))
        ),
    }
    for label, records in counts.items():
        assert says(text, f"{label} {records.count()}"), f"{label} are {records.count()}"
    unjudged = _part(
        text.partition("Out-of-specification results")[2], "Results not judged", "Rejected batches"
    )
    for result in verdicts.results(card__batch__in=batches, limit=None):
        assert says(unjudged, result.card.batch.number), f"it is silent about {result}, which nothing judged"
    failing = verdicts.failing(card__batch__in=batches, card__stage="release", corrections=None)
    if any(result.characteristic.code == "assay" for result in failing):
        assay = _part(text.partition("Trends and capability")[2], " Assay 9", "Failures")
        assert re.search("Not capable|Not rated|Marginal|Capable", assay)[0] == "Not capable", "assay failed"


@always(every=20)
def the_home_page_counts_what_is_stored(walk):
    figures = walk.api.get("/api/v1/dashboard/figures/").json()
    cases = rows("Nonconformance").exclude(status="cancelled")
    assert figures["reported"]["count"] == cases.count(), "reported"
    assert figures["closed"]["count"] == cases.filter(status="closed").count(), "closed"
    risks = Counter({each["name"]: each["count"] for each in figures["by_risk"]})
    assert risks == Counter(cases.values_list("risk", flat=True)), "by risk"
    decided = rows("Batch", decided_on__gte=figures["first_day"], status__in=["released", "rejected"])
    doubted = rows("capa.AffectedBatch", nonconformance__in=cases).exclude(decision="in_error")
    spoiled = {link.batch for link in doubted} | {
        each.card.batch for each in verdicts.failing(corrections=None, card__sample=None)
    }
    right = [batch for batch in decided.filter(status="released") if batch not in spoiled]
    shown = [figures["right_first_time"][side]["count"] for side in ("part", "whole")]
    assert shown == [len(right), decided.count()], f"right first time is {shown}, and should be of {right}"
    queues = {each["key"]: each["count"] for each in walk.api.get("/api/v1/dashboard/work/").json()["queues"]}
    assert queues["critical"] == cases.filter(risk="critical").exclude(status="closed").count(), "critical"
    held = rows("Batch", pk__in=rows("Hold", lifted_at=None).values("batch"))
    assert queues["held_batches"] == held.exclude(status__in=["rejected", "cancelled"]).count(), "held"
