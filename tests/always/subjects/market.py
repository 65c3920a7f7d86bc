"""Complaints, shipments and recalls."""

from collections import Counter
from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from harness.fixtures.lab import Lab
from harness.fixtures.plant import Plant
from tests.always.declaring import ASIDE, ONWARD, always, answers, drive, errand
from tests.always.facts import attached, changes, rows, signatures, trail
from tests.always.subjects.batches import ASSAY, live_batches, some_batches
from tests.always.subjects.queues import WAITS_FOR, also_waits_for

NAME = "Quorra Zyxwell"
RARE = ASIDE / 5

drive("Complaint", add=ASIDE / 2, triage=ONWARD, open_case=2, link_case=ASIDE, conclude=ONWARD, reply=3)
drive("Complaint", close=ONWARD, correct=RARE, complainant=RARE, reopen=RARE, cancel=RARE)
drive("Complaint", extend=RARE, bring_forward=RARE, reassign=RARE)
drive("Complaint", approve_cancellation=ONWARD, approve_receipt=ONWARD, decline=3)
drive("AuthorityReport", send=ONWARD, not_needed=3, reopen=RARE)
drive("Shipment", add=ASIDE, cancel=RARE)
drive(
    "Recall",
    add=RARE,
    edit=RARE,
    start=ONWARD,
    start_mock=ONWARD,
    notify=ONWARD,
    record_return=2,
    widen=ASIDE,
)
drive(
    "Recall", reconcile=ONWARD, close=ONWARD, ask_to_withdraw=ASIDE, withdraw=ONWARD, reopen=RARE, cancel=RARE
)
drive("RecallEntry", cancel=RARE)
WAITS_FOR["Complaint"] = lambda complaint: [*filter(None, [complaint.case]), *complaint.reports.all()]
also_waits_for("Batch", lambda batch: rows("Complaint", batch=batch, status="received"))


@answers("Complaint", "add", "correct")
def what_was_reported(walk, complaint):
    (batch,) = some_batches(walk, 0.7) or [None]
    day = timezone.localdate() - timedelta(walk.chance.choice([0, 0, 2]))
    told = {"received_on": day, "product": None, "batch_number": batch and batch.full_number}
    return told if complaint else told | {"name": NAME, "description": f"{NAME} found it broken."}


@answers("Shipment", "add")
def a_delivery(walk, shipment):
    (batch,) = some_batches(walk, 1) or [None]
    told = {"batch": batch and batch.full_number, "consignee": walk.chance.choice("NS"), "unit": "packs"}
    return told | {"shipped_on": timezone.localdate(), "quantity": walk.chance.randint(1, 9)}


@answers("Recall", "add", "edit", "widen")
def what_is_recalled(walk, recall):
    return {"origins": some_batches(walk, 1), "is_mock": walk.chance.random() < 0.4 or None, "case": None}


@answers("Recall", "notify")
def to_all(walk, recall):
    return {"consignees": "", "day": timezone.localdate()}


@answers("Recall", "record-return")
def what_came_back(walk, recall):
    batch = live_batches().filter(recalled__recall=recall).last()
    told = {"consignee": walk.chance.choice("NS"), "batch": batch and batch.full_number, "kind": "returned"}
    return told | {"day": timezone.localdate(), "quantity": walk.chance.randint(1, 9)}


def a_batch_of_capsules(walk, assay=ASSAY):
    capsules, next_year = Plant(walk.people).product("CAP", [assay]), timezone.localdate() + timedelta(365)
    return walk.do("Batch", None, "add", product=capsules, lots=[], expires_on=next_year)


@errand
def a_shipped_batch_is_recalled(walk):
    batch = a_batch_of_capsules(walk, ASSAY | {"rule": "mean", "replicates": 2})
    for reviewer in (walk.people.qa, walk.people.qa2):
        Lab(walk.people).send(batch, "assay", "99.0", analyst=reviewer.full_name)
    walk.do("InspectionCard", batch.cards.get(), "review-in-part", "review")
    walk.do("Batch", batch, "release")
    delivery = {"batch": batch.full_number, "consignee": "N"}
    walk.do("Shipment", None, "add", "cancel", **delivery)
    walk.do("Shipment", None, "add", **delivery)
    walk.do("Recall", None, "add", "start-mock", "reconcile", "close", origins=[batch], is_mock=True)
    recall = walk.do(
        "Recall", None, "add", "edit", "start", "attach", "notify", origins=[batch], is_mock=None
    )
    walk.do("Recall", recall, "record-return", **delivery, quantity=1)
    walk.do("RecallEntry", rows("RecallEntry").last(), "cancel")
    walk.do("Recall", recall, "widen", "reconcile", "close", "reopen", "ask-to-withdraw", "withdraw")


@errand
def complaints_are_reported_to_an_authority_set_aside_and_closed(walk):
    complaint = walk.do("Complaint", None, "add", "triage", "open-case", risk="major")
    days = {
        "due_on": complaint.received_on + timedelta(5),
        "new_due_on": complaint.received_on + timedelta(60),
    }
    walk.do("Complaint", complaint, "bring-forward", "extend", **days)
    for report in complaint.reports.filter(status="due").order_by("pk"):
        walk.do("AuthorityReport", report, "send", "reopen", "not-needed")
    today = timezone.localdate()
    mistaken = walk.do("Complaint", None, "add", to_report=[], received_on=today - timedelta(2))
    walk.do("Complaint", mistaken, "correct", "approve-receipt", received_on=today)
    walk.do("Complaint", mistaken, "cancel", "decline", "cancel", "approve-cancellation", "reopen")
    minor = walk.do("Complaint", None, "add", "triage", "conclude", risk="minor", to_report=[])
    walk.do("Complaint", minor, "reply", "close", reply="Thank you.", replied_on=today, why_no_reply=None)


@always(every=10)
def no_complainant_is_named_on_the_trail(walk):
    for complaint in rows("Complaint"):
        assert NAME not in str(list(trail(complaint).values_list("new", "reason"))), complaint


@always(after=("Complaint", "close"))
def a_complaint_is_closed_by_a_second_person_with_nothing_left_due(walk, complaint):
    assert signatures(complaint)[-1].user.username != changes(complaint, "outcome")[-1].actor
    assert not complaint.reports.filter(status="due")
    was_serious = any(entry.new["risk"] in ("major", "critical") for entry in changes(complaint, "risk"))
    assert complaint.case or not was_serious or complaint.outcome == "in_error"
    walk.reached.add("a closed complaint")


@always
def a_recall_holds_each_of_its_batches_and_a_mock_one_none(walk):
    for recall in rows("Recall"):
        held = set(attached("Hold", recall).filter(lifted_at=None).values_list("batch", flat=True))
        if recall.is_mock or recall.status == "withdrawn":
            assert not held, recall
        else:
            assert held >= {each.batch_id for each in recall.scope.all()}, recall


@always(after=("Recall", "close"))
def a_closed_recall_agrees_with_the_shipments_and_the_returns(walk, recall):
    assert signatures(recall)[-1].user.username != changes(recall, "concluded_by_id")[-1].actor
    shipments = rows("Shipment", status="recorded", batch__recalled__recall=recall)
    gaps, entries = Counter(), recall.entries.filter(status="recorded")
    for shipment in shipments.filter(pk__lte=recall.last_shipment) if recall.is_mock else shipments:
        gaps[shipment.batch_id, shipment.consignee_id] += shipment.quantity
        assert recall.is_mock or entries.filter(kind="notified", consignee=shipment.consignee_id)
    for entry in entries.exclude(quantity=None):
        gaps[entry.batch_id, entry.consignee_id] -= entry.quantity
    signed = signatures(recall)[-1].content["figures"]["quantities"]
    assert sum(Decimal(each["outstanding"]) for each in signed) == (+gaps).total()
    walk.reached.add("a closed recall")


@always
def no_one_person_cancels_a_complaint_or_puts_off_its_receipt(walk):
    for complaint in rows("Complaint", source_system=""):
        for entry in changes(complaint, "received_on", "status"):
            is_later = entry.old and entry.new.get("received_on", "") > entry.old.get("received_on", "")
            if is_later or entry.new.get("status") == "cancelled":
                asked = [each for each in changes(complaint, "proposed_by_id") if each.pk < entry.pk]
                assert asked and asked[-1].actor != entry.actor, (
                    f"{entry.actor} did that to {complaint} alone"
                )
