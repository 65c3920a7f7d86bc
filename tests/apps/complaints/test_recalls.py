import csv
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from apps.complaints.models import Recall, RecallEntry, Shipment
from apps.complaints.names import SEND_SHIPMENTS
from apps.complaints.recalls import services
from apps.complaints.recalls.shipping import record_shipments
from apps.complaints.recalls.tracing import Trace
from frame.audit.verification import verify
from frame.imports.models import Import
from frame.records.models import Event, Notice
from harness.fixtures.cases import in_queue
from harness.fixtures.documents import text_of
from harness.fixtures.people import take_step
from qms import sdk

CONCLUDED = {"authority": "Told today.", "explanation": "The rest was dispensed.", "conclusion": "Effective."}


def line(reference, batch, consignee, quantity, **more):
    told = {"reference": reference, "batch": batch, "consignee": consignee, "quantity": quantity}
    return told | {"shipped_on": timezone.localdate(), "unit": "packs"} | more


@pytest.fixture
def market(desk, people, plant, lab):
    """Lot L1 went into B1, and through the blend M1 into B2. B3 is of neither."""
    product, material = plant.product(), plant.product("API")

    def released(of, number, *lots):
        lab.fill(batch := plant.batch(of, number, lots=lots))
        lab.review(batch)
        return lab.release(batch)

    lot = released(material, "L1")
    blend = released(material, "M1", lot)
    first, second, other = (
        released(product, "B1", lot),
        released(product, "B2", blend),
        released(product, "B3"),
    )
    record_shipments(
        people.lims,
        [
            line("D1", "B1", "north", 100, consignee_name="=North Wholesale"),
            line("D2", "B1", "NORTH", 20),
            line("D2", "B2", "north", 30),
            line("D3", "B2", "south", 50),
            line("D4", "B3", "east", 999),
        ],
    )

    def drafted(*origins, **fields):
        return services.draft(
            people.qa, title="Impurity", grounds="Found in the lot.", origins=origins or [lot], **fields
        )

    def notified(*origins):
        recall = desk.take(people.qa, drafted(*origins), "start")
        desk.take(people.qa, recall, "attach", file=SimpleUploadedFile("letter.pdf", b"Dear customer"))
        return desk.take(people.qa, recall, "notify", day=timezone.localdate(), note="By e-mail")

    def back(recall, consignee, batch, quantity, kind="returned"):
        told = {"consignee": consignee, "batch": batch, "quantity": quantity, "kind": kind, "note": ""}
        return desk.take(people.analyst, recall, "record-return", day=timezone.localdate(), **told)

    return SimpleNamespace(**locals())


def table(response):
    return list(csv.reader(b"".join(response).decode("utf-8-sig").splitlines()))[1:]


def test_a_signed_recall_follows_the_lot_to_every_consignee_and_reconciles(market, desk, people, pages_as):
    pages = pages_as(people.qa)
    told = {"title": "Impurity", "grounds": "Found in the lot.", "origins": "l1"}
    assert pages.post(Recall.list_url("add"), told).status_code == 302
    recall = Recall.objects.get()
    assert "North Wholesale" in pages.get(recall.url("start")).text and not sdk.Hold.objects.exists()
    assert take_step(pages, recall, "start").status_code == 302
    assert {hold.batch.number for hold in sdk.Hold.of(recall)} == {"L1", "M1", "B1", "B2"}
    assert recall.number in pages.get(market.second.get_absolute_url()).text

    notice = {"day": timezone.localdate(), "note": "By e-mail"}
    assert "Attach the recall letter" in take_step(pages, recall, "notify", **notice).text
    assert (
        take_step(pages, recall, "attach", file=SimpleUploadedFile("letter.pdf", b"Dear")).status_code == 302
    )
    take_step(pages, recall, "notify", consignees="north", **notice)
    assert "await their notice: 1" in take_step(pages, recall, "reconcile", **CONCLUDED).text
    take_step(pages, recall, "notify", **notice)
    take_step(
        pages,
        recall,
        "record-return",
        consignee="north",
        kind="returned",
        batch="B1",
        quantity="70",
        **notice,
    )
    market.back(recall, "north", "B1", 10, "used")
    market.back(recall, "north", "B2", 35)
    with pytest.raises(sdk.Refused, match="not in this recall"):
        market.back(recall, "east", "B3", 1)

    rows = {
        row[0]: row[3:10] for row in table(pages.get(reverse("admin:recall_consignees", args=[recall.pk])))
    }
    assert rows == {
        "'=North Wholesale (NORTH)": ["packs", "150", "105", "0", "10", "40", "5"],
        "south (SOUTH)": ["packs", "50", "0", "0", "0", "50", "0"],
    }
    shipped = table(pages.get(reverse("admin:recall_shipments", args=[recall.pk])))
    assert sorted(int(row[-1]) for row in shipped) == [20, 30, 50, 100]
    assert len(table(pages.get(reverse("admin:recall_batches", args=[recall.pk])))) == 4
    with pytest.raises(sdk.Refused, match="Explain it"):
        desk.take(people.qa, recall, "reconcile", **CONCLUDED | {"explanation": ""})
    desk.take(people.qa, recall, "reconcile", **CONCLUDED)
    with pytest.raises(sdk.Refused, match="your own work"):
        desk.take(people.qa, recall, "close")
    desk.take(people.qa2, recall, "close")
    report = " ".join(text_of(pages.get(reverse("admin:recall_report", args=[recall.pk]))).split())
    assert (
        "packs 200 105 0 10 90 5" in report and "Reconciliation approved" in report and "letter.pdf" in report
    )
    assert recall.number in text_of(pages.get(reverse("admin:past_year_review", args=[market.product.pk])))
    assert pages.get(reverse("admin:batch_package", args=[market.first.pk])).status_code == 200
    statuses = (
        Event.objects.filter(kind="recall.changed").order_by("pk").values_list("data__status", flat=True)
    )
    assert list(statuses) == ["under_way", "reconciled", "closed"]
    assert verify() == []


def test_a_mock_recall_traces_the_same_and_changes_nothing(market, desk, people):
    recall, first_entry = market.drafted(is_mock=True), sdk.AuditEntry.objects.latest("pk").pk
    before = Event.objects.count(), Notice.objects.count()
    desk.take(people.qa, recall, "start-mock")
    market.back(recall, "south", "B2", 50)
    desk.take(people.qa, recall, "reconcile", **CONCLUDED)
    written = set(sdk.AuditEntry.objects.filter(pk__gt=first_entry).values_list("table_name", flat=True))
    assert {name for name in written if not name.startswith("complaints_recall")} == {"records_signature"}
    record_shipments(people.lims, [line("D9", "B1", "west", 5)])
    desk.take(people.qa2, recall, "close")
    assert (Event.objects.count(), Notice.objects.count()) == before
    assert [recall.figures[name] for name in ("batches", "shipments", "consignees")] == [4, 4, 2]


def test_a_late_shipment_makes_the_signing_stale_and_brings_a_closed_recall_back(
    market, desk, people, pages_as
):
    recall, pages = market.notified(), pages_as(people.qa2)
    desk.take(people.qa, recall, "reconcile", **CONCLUDED)
    seen = pages.get(recall.url("close")).context["revision"]
    record_shipments(people.lims, [line("D8", "B1", "north", 5)])
    assert "changed after you opened it" in take_step(pages, recall, "close", revision=seen).text
    assert "changed since it was reconciled" in take_step(pages, recall, "close").text
    desk.take(people.qa, desk.take(people.qa, recall, "reopen", reason="One more."), "reconcile", **CONCLUDED)
    desk.take(people.qa2, recall, "close")
    assert in_queue(people.qa, "recalls_to_reopen") == []
    record_shipments(people.lims, [line("D9", "B2", "west", 5)])
    assert in_queue(people.qa, "recalls_to_reopen") == [recall]
    assert Notice.objects.filter(recipient=people.qa, code="shipment.recalled").count() == 2
    assert verify() == []


def test_added_batches_are_held_and_their_consignees_need_a_new_notice(market, desk, people, plant):
    recall = market.notified(market.first)
    assert Trace(recall).unnotified == set()
    desk.take(people.qa, recall, "widen", origins=[market.lot], reason="It is the lot.")
    assert len(Trace(recall).unnotified) == 2 and market.second.standing_holds.exists()
    desk.take(people.qa, recall, "notify", day=timezone.localdate(), note="Again")
    later = plant.batch(market.product, "B4", lots=[market.blend])
    with pytest.raises(sdk.Refused, match="made from its lots since"):
        desk.take(people.qa, recall, "reconcile", **CONCLUDED)
    desk.take(people.qa, recall, "widen", origins=[], reason="Registered late.")
    assert desk.take(people.qa, recall, "reconcile", **CONCLUDED).figures["batches"] == 5
    assert in_queue(people.qa, "recalled_batches_to_reject") == [later]


def test_only_two_people_together_free_a_recalled_batch(market, desk, people):
    recall = market.notified()
    with pytest.raises(sdk.Refused, match="only if the recall is withdrawn"):
        desk.take(people.qa, market.second.standing_holds.get(), "lift", reason="In a hurry.")
    desk.take(people.qa, recall, "ask-to-withdraw", reason="The wrong lot.")
    with pytest.raises(sdk.Refused, match="your own work"):
        desk.take(people.qa, recall, "withdraw", reason="Yes.")
    desk.take(people.qa2, recall, "withdraw", reason="It was L2.")
    assert not (sdk.Hold.objects.filter(lifted_at=None).exists() or Recall.in_force().exists())
    assert verify() == []


def test_shipments_come_by_api_all_or_none_and_twice_count_once(market, people, plant, api_as):
    api = api_as(people.lims, [SEND_SHIPMENTS])

    def send(*lines):
        return api.post("/api/v1/shipments/bulk/", {"shipments": lines})

    good = line("D5", "PARA-500:B3", "east", "7.5")
    for bad, cause in (
        (line("D6", "B9", "east", 1), "no batch"),
        (line("D6", "B3", "east", 1, unit="kg"), "shipped in packs"),
        (line("D6", "B3", "east", 0), "0.001"),
        (line("D6", "B3", "east", 1, shipped_on=timezone.localdate() + timedelta(1)), "future"),
        (line("D6", "B3", "east", 1, qty=1), "no such field"),
        (line("D4", "B3", "east", 1), "another day or quantity"),
        (good, "twice"),
    ):
        assert (answer := send(good, bad)).status_code == 400 and cause in answer.text
    assert Shipment.objects.count() == 5
    assert [send(good).json() for _time in range(2)] == [
        {"added": 1, "repeated": 0},
        {"added": 0, "repeated": 1},
    ]
    assert not Notice.objects.filter(code="shipment.unfit").exists()
    plant.batch(market.product, "B5")
    assert api.post("/api/v1/shipments/", line("D7", "B5", "east", 1)).status_code == 201
    assert "PARA-500 B5" in str(Notice.objects.get(code="shipment.unfit", recipient=people.qa))


def test_shipments_returns_and_old_recalls_come_from_files(market, desk, people, pages_as, withdraw):
    day = timezone.localdate()
    shipments = f"delivery note,batch,customer,date,qty,uom\nD7,B1,west,{day},12.5,packs\nD1,B1,north,{day},100,Packs\n"
    output = desk.import_file("shipments", shipments, "--history", "Old ERP")
    assert "shipments added: 1" in output and "recorded already: 1" in output
    recall = market.notified()
    with pytest.raises(sdk.Refused, match="was signed since"):
        withdraw(Import.objects.get(), people.qa2)
    returns = f"recall,consignee,date,batch,qty\n{recall},west,{day},B1,12.5\n"
    with pytest.raises(CommandError, match="no consignee"):
        desk.import_file("recall_returns", f"{returns}{recall},nobody,{day},B1,1\n")
    desk.import_file("recall_returns", returns)
    assert Trace(recall).by_product[0][1].cells()[1:3] == ["212.5", "12.5"]
    old = "number,title,reason,class,batches,started,closed\nR/19,Leaflet,Misprint,III,B3,2019-01-05,2019-03-01\n"
    desk.import_file("recalls", old, "--history", "Old QMS")
    assert "R/19" in pages_as(people.qa).get(market.other.get_absolute_url()).text
    assert not market.other.holds.exists()


def test_recalls_conform_and_their_pages_take_no_query_per_row(market, desk, people, everyone, pages_as):
    market.drafted(is_mock=True)
    desk.take(people.qa, market.drafted(), "cancel", reason="Only a look.")
    desk.take(people.qa, market.notified(market.other), "reconcile", **CONCLUDED)
    desk.take(people.qa, market.notified(market.first), "ask-to-withdraw", reason="The wrong batch.")
    recall, pages = market.notified(), pages_as(people.qa)
    sdk.check_record_type(Recall, everyone)
    for model in (Shipment, RecallEntry):
        sdk.check_record_type(model, [people.analyst, people.auditor])

    def queries():
        with CaptureQueriesContext(connection) as made:
            for url in (
                recall.get_absolute_url(),
                Shipment.list_url(),
                RecallEntry.list_url(),
                market.first.url("change"),
            ):
                assert pages.get(url).status_code == 200
        return len(made)

    few = min(queries(), queries())
    record_shipments(people.lims, [line(f"E{n}", "B1", f"C{n}", 1) for n in range(30)])
    desk.take(people.qa, recall, "notify", day=timezone.localdate(), note="By post")
    assert queries() <= few


def test_a_draft_whose_batch_was_cancelled_cannot_start_and_stays_in_the_queue(desk, people, plant):
    batch = plant.batch(plant.product())
    recall = services.draft(people.qa, title="Impurity", grounds="Found late.", origins=[batch])
    desk.take(people.qa, batch, "cancel", reason="The wrong product.")
    with pytest.raises(sdk.Refused, match="Edit the draft"):
        desk.take(people.qa, recall, "start")
    assert in_queue(people.qa, "recalls_to_start") == [recall]
