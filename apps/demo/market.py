"""The example plant's market: shipments, complaints, a mock recall, and a real one that is under way."""

from datetime import timedelta
from random import Random
from typing import Any

from django.core.files.base import ContentFile
from django.db.models import QuerySet

from apps.complaints.handling import services as complaints
from apps.complaints.models import Recall, Shipment
from apps.complaints.recalls import services as recalls
from apps.complaints.recalls.shipping import record_shipments
from apps.demo.calendar import Story
from apps.demo.plant import DAYS, Plant
from apps.products.conditions import is_held
from apps.products.models import Batch
from frame.evidence.services import attach_file
from frame.records.acting import acting
from frame.records.signing import Proof
from frame.workflow.steps import step_named

CONSIGNEES = [
    f"{kind} {place}"
    for kind in ("Wholesaler", "Hospital pharmacy")
    for place in ("North", "South", "East", "West")
]
COMPLAINTS = [
    (
        310,
        "PARA-500",
        "One pocket of the blister was empty",
        "The pack was sealed. The other tablets were sound.",
    ),
    (190, "IBU-200", "The carton was crushed", "A pharmacy found two crushed cartons in a delivery."),
    (95, "PARA-500", "The foil is hard to push through", "A patient needs scissors to open the blister."),
    (9, "PARA-500", "A tablet was chipped", "One tablet had a chipped edge when the blister was opened."),
    (
        1,
        "IBU-200",
        "Rash after two tablets",
        "A patient had a rash, and says that the coating looked darker.",
    ),
]
"""How many days ago, the product, the title and the description."""


def schedule(plant: Plant) -> None:
    calendar = plant.calendar
    calendar.begin(_shipped_and_recalled(plant), calendar.after(DAYS - 150))
    for ago, product, title, description in COMPLAINTS:
        calendar.begin(_complaint(plant, product, title, description), calendar.after(DAYS - ago))


def _on_the_market(plant: Plant) -> QuerySet[Batch]:
    free = Batch.objects.filter(
        ~is_held(), status=Batch.Status.RELEASED, product__kind="product", source_system=""
    )
    return free.filter(released_on__lt=plant.calendar.after(-5)).select_related("product").order_by("pk")


def _complaint(plant: Plant, product: str, title: str, description: str) -> Story:
    calendar, qa = plant.calendar, plant.qa
    batch = _on_the_market(plant).filter(product__code=product).latest("pk")
    complaint = complaints.log_complaint(
        plant.users["reporter"],
        title=title,
        description=description,
        batch_number=batch.number,
        received_on=calendar.day,
        name="Demo complainant",
        contact="complainant@example.org",
        to_report=["adverse_event"] if "rash" in description else [],
    )
    yield calendar.after(1)
    category = plant.entry("category", "Packaging or labelling error")
    complaints.triage(
        qa,
        complaint,
        owner=plant.analyst,
        assessment="One pack, and no risk to the patient.",
        category=category,
        risk="minor",
    )
    yield calendar.after(16)
    conclusion = "The retained samples and the packing record show nothing. It is a single pack."
    complaints.conclude(plant.analyst, complaint, outcome="inconclusive", conclusion=conclusion)
    reply = "Thank you for telling us. Our samples of this batch are sound. We are sending you a new pack."
    complaints.reply(qa, complaint, reply=reply, replied_on=calendar.day)
    complaints.close(qa, complaint, **plant.signed(qa))


def _ship(plant: Plant, random: Random) -> None:
    lines = [
        {
            "reference": f"DN-{batch.pk:04}{place}",
            "batch": batch.full_number,
            "consignee": f"C{place + 1:03}",
            "consignee_name": CONSIGNEES[place],
            "shipped_on": (batch.released_on or plant.calendar.day) + timedelta(random.randint(1, 5)),
            "quantity": 100 * random.randint(2, 30),
            "unit": "packs",
        }
        for batch in _on_the_market(plant).exclude(pk__in=Shipment.objects.values("batch"))
        for place in random.sample(range(len(CONSIGNEES)), 4)
    ]
    record_shipments(plant.users["lims"], lines)


def _started(plant: Plant, origin: Batch, **fields: Any) -> Recall:
    calendar, qa = plant.calendar, plant.qa
    recall = recalls.draft(qa, origins=[origin], on=calendar.day, **fields)
    step = step_named(Recall, "start-mock" if recall.is_mock else "start")
    step.service(qa, recall, at=calendar.now, proof=Proof(qa.pk))
    letter = ContentFile(f"{recall}: {recall.title}.\n{recall.grounds}\n".encode(), "recall-letter.txt")
    attach_file(qa, recall, file=letter)
    return recalls.notify_consignees(qa, recall, day=calendar.day, note="By e-mail, with a call to each.")


def _come_back(plant: Plant, recall: Recall, shipments: list[Shipment]) -> None:
    lines = [
        {"consignee": each.consignee.code, "batch": each.batch.code, "day": plant.calendar.day, "note": ""}
        | {"kind": kind, "quantity": each.quantity * share / 4}
        for each in shipments
        for kind, share in (("returned", 1), ("used", 3))
    ]
    with acting(plant.analyst):
        recalls.add_entries(recall, lines)


def _shipped_and_recalled(plant: Plant) -> Story:
    calendar, random = plant.calendar, Random(0)  # Dice of its own leave the other stories as they are.
    shipments = Shipment.objects.select_related("batch", "consignee").order_by("pk")
    _ship(plant, random)
    lot = _on_the_market(plant).filter(product__code="PARA-500")[3].lots.get()
    mock = _started(
        plant, lot, is_mock=True, title="Yearly exercise", grounds="To test how fast a lot is traced."
    )
    yield calendar.after(1)
    _come_back(plant, mock, list(shipments.filter(batch__recalled__recall=mock)))
    recalls.reconcile(plant.qa, mock, conclusion="Every pack was traced within a day.", at=calendar.now)
    step_named(Recall, "close").service(plant.qa2, mock, proof=Proof(plant.qa2.pk))
    yield calendar.today - timedelta(12)
    _ship(plant, random)
    batch = _on_the_market(plant).filter(product__code="CETI-SYR").latest("pk")
    grounds = "The cartons hold the previous leaflet, which lacks a warning."
    recall = _started(plant, batch, title="Outdated leaflet", grounds=grounds, hazard=Recall.Hazard.THREE)
    yield calendar.after(8)
    _come_back(plant, recall, list(shipments.filter(batch=batch)[:3]))
