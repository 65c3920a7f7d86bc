"""The example plant's products, and its batches from manufacture to release."""

from datetime import date, timedelta
from typing import Any

from apps.demo import failures, suppliers
from apps.demo.calendar import Story
from apps.demo.measuring import draw_state, measured
from apps.demo.plant import DAYS, REVIEWED, Plant, read
from apps.inspections.services.cards import assess_results, review_card
from apps.products.forms import CHARACTERISTIC_FIELDS, LIMIT_FIELDS
from apps.products.models import Batch, Stage
from apps.products.services import batches, catalogue, release, specifications
from apps.streams.models import Watch
from apps.streams.services.watching import catch_up

DAYS_BETWEEN_BATCHES = {"PARA-API": 60, "PARA-500": 11, "IBU-200": 60, "CETI-SYR": 90}
LEAD = 17
"""A lot of active ingredient is released within so many days, so before the first tablets that use it are made."""
MOVING_DAY = 360
"""Older batches come in as history from another system, as they would at a real site."""
SHELF_LIFE = timedelta(days=3 * 365)


def schedule(plant: Plant) -> None:
    calendar, earlier = plant.calendar, []
    _specify(plant, "CARTON", suppliers.CARTON)
    for code, product in read("specifications.toml").items():
        _specify(plant, code, product)
        first = 0 if code == "PARA-API" else LEAD
        days = (
            range(DAYS - 2, first - 1, -DAYS_BETWEEN_BATCHES[code])[::-1]
            if first
            else range(0, DAYS, DAYS_BETWEEN_BATCHES[code])
        )
        for index, day in enumerate(days):
            made_on = calendar.after(day)
            number = f"{'A' if code == 'PARA-API' else code[0]}{made_on:%y}{index + 1:03}"
            if day < MOVING_DAY + first:
                earlier.append((made_on, code, number, product["tests"]))
            else:
                failure = failures.SCRIPT.get((code, index - len(days)))
                calendar.begin(_made(plant, code, number, product["tests"], failure), made_on)
    calendar.begin(_moved_in(plant, earlier), calendar.after(MOVING_DAY - 1))


def _specify(plant: Plant, code: str, described: dict[str, Any]) -> None:
    analyst = plant.analyst
    product = catalogue.create_product(
        analyst, code=code, name=described["name"], kind=described.get("kind", "product")
    )
    draft = specifications.draft_specification(analyst, product, change="First version.")
    for test in described["tests"]:
        characteristic = catalogue.add_characteristic(analyst, product, **_among(test, CHARACTERISTIC_FIELDS))
        specifications.add_limit(analyst, draft, characteristic=characteristic, **_among(test, LIMIT_FIELDS))
    specifications.approve_specification(
        plant.qa, draft, effective_on=plant.calendar.day, **plant.signed(plant.qa)
    )
    plant.products[code] = product


def _among(test: dict[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: test[name] for name in names if name in test}


def _moved_in(plant: Plant, earlier: list[tuple[date, str, str, list[dict[str, Any]]]]) -> Story:
    rows, latest_lot = [], ""
    for made_on, code, number, tests in sorted(earlier):
        lot = latest_lot if code == "PARA-500" else ""
        latest_lot = number if code == "PARA-API" else latest_lot
        state = draw_state(plant, code, number, tests, lot)
        batch = {
            "product": code,
            "batch": number,
            "manufactured_on": made_on,
            "expires_on": made_on + SHELF_LIFE,
            "lots": lot and f"PARA-API:{lot}",
            "measured_at": made_on + timedelta(days=4),
            "disposition": "released",
            "decided_on": made_on + timedelta(days=plant.random.randint(8, 16)),
        }
        rows += [
            batch
            | {
                "external_id": f"{number}-{test['code']}-{unit}",
                "characteristic": test["code"],
                "value": value,
            }
            for test in tests
            for unit, value in enumerate(measured(plant, test, state[test["code"]]), 1)
        ]
    plant.import_history("results", "Earlier laboratory system", rows)
    yield from ()


def _made(
    plant: Plant, code: str, number: str, tests: list[dict[str, Any]], failure: failures.Failure | None
) -> Story:
    calendar, random = plant.calendar, plant.random
    released_lots = plant.products["PARA-API"].batches.filter(status=Batch.Status.RELEASED)
    lots = list(released_lots.order_by("-id")[:1]) if code == "PARA-500" else []
    batch = batches.create_batch(
        plant.users["lims"],
        product=plant.products[code],
        number=number,
        manufactured_on=calendar.day,
        expires_on=calendar.day + SHELF_LIFE,
        lots=lots,
        on=calendar.day,
    )
    if code == "PARA-API":
        suppliers.note_supplier(plant, batch)
    state = draw_state(plant, code, number, tests, lots[0].number if lots else "")
    for stage in Stage:
        if not (planned := [test for test in tests if test.get("stage", Stage.RELEASE) == stage]):
            continue
        yield calendar.after(1 if stage == Stage.IN_PROCESS else random.randint(2, 4))
        values = {test["code"]: list(measured(plant, test, state[test["code"]])) for test in planned}
        if failure and failure.code in values:
            yield from failure.play(plant, batch, values)
        else:
            failures.send(plant, batch, values)
        yield calendar.after(random.randint(1, 3))
        card = review_card(plant.qa2, batch.cards.get(stage=stage), **plant.signed(plant.qa2))
        if card.needs_assessment:
            reason = "Within the specification, and the batches before it show no drift."
            assess_results(plant.qa, card, reason=reason, proof=plant.signed(plant.qa)["proof"])
    yield calendar.after(random.randint(2, 9))
    batch.refresh_from_db()
    catch_up(Watch.objects.filter(monitor__characteristic__product=batch.product))  # As a worker would have.
    if not (batch.is_locked or batch.standing_holds.exists() or batch.alarms.exists()):
        release.release_batch(plant.qa, batch, **REVIEWED, **plant.signed(plant.qa))
