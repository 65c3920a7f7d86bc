"""The example plant's suppliers, and cartons that are sampled by a plan."""

from datetime import timedelta

from apps.demo import failures
from apps.demo.calendar import Story
from apps.demo.plant import REVIEWED, Plant
from apps.inspections.services.cards import review_card
from apps.products.models import Batch
from apps.products.services.batches import create_batch
from apps.products.services.release import release_batch
from apps.suppliers import services
from apps.suppliers.models import Receipt, Supplier
from frame.records.acting import acting, save

SUPPLIERS = {
    "ACTIVES": ("Example actives plant", "PARA-API", 400),
    "PRINT": ("Example carton printer", "CARTON", 40),
}
"""Each one's name, its material, and the days for which its qualification still runs."""
AQLS = {"critical": "0.10", "major": "1.0", "minor": "4.0"}
CARTON = {
    "name": "Folding carton",
    "kind": "material",
    "tests": [
        {
            "stage": "incoming",
            "code": grade,
            "name": f"{grade.capitalize()} defects",
            "method": "Visual",
            "rule": "sampling",
            "aql": aql,
            "inspection_level": "II",
        }
        for grade, aql in AQLS.items()
    ],
}


def schedule(plant: Plant) -> None:
    calendar = plant.calendar
    for code, (name, material, days) in SUPPLIERS.items():
        with acting(plant.analyst):
            supplier = save(Supplier(code=code, name=name))
        draft = services.qualify(
            plant.analyst,
            supplier,
            material=plant.products[material],
            valid_until=calendar.today + timedelta(days),
            basis="An audit of the site, a quality agreement, and three lots tested in full.",
        )
        services.approve(plant.qa, draft, **plant.signed(plant.qa))
    for number, (days_ago, units) in enumerate([(130, 24_000), (65, 8000), (1, 24_000)], 1):
        calendar.begin(_cartons(plant, f"K{number:03}", units), calendar.today - timedelta(days_ago))


def note_supplier(plant: Plant, lot: Batch, units: int | None = None) -> Receipt:
    code = next(code for code, (_name, material, _days) in SUPPLIERS.items() if material == lot.product.code)
    return services.record_receipt(
        plant.analyst,
        lot,
        supplier=Supplier.objects.get(code=code),
        supplier_lot=f"{code[0]}-{4000 + lot.pk}",
        received_on=plant.calendar.day,
        units=units,
    )


def _cartons(plant: Plant, number: str, units: int) -> Story:
    day = plant.calendar.day
    lot = create_batch(
        plant.analyst, product=plant.products["CARTON"], number=number, manufactured_on=day, on=day
    )
    plans = note_supplier(plant, lot, units).plans()
    yield plant.calendar.after(2)
    failures.send(
        plant, lot, {limit.characteristic.code: [f"{plan.accept // 3} of {plan.n}"] for limit, plan in plans}
    )
    review_card(plant.qa2, lot.cards.get(), **plant.signed(plant.qa2))
    release_batch(plant.qa, lot, **REVIEWED, **plant.signed(plant.qa))
