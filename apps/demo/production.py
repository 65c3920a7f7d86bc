"""The example plant's products, and its batches from manufacture to release."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from apps.demo import failures, suppliers
from apps.demo.calendar import Story
from apps.demo.plant import DAYS, REVIEWED, Plant, read
from apps.inspections.judging.staged import SIZES
from apps.inspections.services.cards import assess_results, review_card
from apps.products.forms import CHARACTERISTIC_FIELDS, LIMIT_FIELDS
from apps.products.models import Batch, Stage
from apps.products.services import batches, catalogue, release, specifications
from apps.streams.models import Watch
from apps.streams.services.watching import catch_up

DAYS_BETWEEN_BATCHES = {"PARA-API": 60, "PARA-500": 11, "IBU-200": 60, "CETI-SYR": 90}
LEAD = 12
"""The first lot of active ingredient is released before the first tablets are made."""


def schedule(plant: Plant) -> None:
    calendar = plant.calendar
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
            failure = failures.SCRIPT.get((code, index - len(days)))
            calendar.begin(_made(plant, code, index, product["tests"], failure), calendar.after(day))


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


def _made(
    plant: Plant, code: str, index: int, tests: list[dict[str, Any]], failure: failures.Failure | None
) -> Story:
    calendar, random = plant.calendar, plant.random
    released_lots = plant.products["PARA-API"].batches.filter(status=Batch.Status.RELEASED)
    lots = list(released_lots.order_by("-id")[:1]) if code == "PARA-500" else []
    batch = batches.create_batch(
        plant.users["lims"],
        product=plant.products[code],
        number=f"{'A' if code == 'PARA-API' else code[0]}{calendar.day:%y}{index + 1:03}",
        manufactured_on=calendar.day,
        expires_on=calendar.day + timedelta(days=3 * 365),
        lots=lots,
        on=calendar.day,
    )
    if code == "PARA-API":
        suppliers.note_supplier(plant, batch)
    # How far each test lies from its usual mean, in standard deviations.
    state = plant.states[batch.pk] = {test["code"]: max(-2.7, min(2.7, random.gauss())) for test in tests}
    for test in state:
        state[test] += plant.shifts.get((code, test), 0)
    if lots:  # Coarse crystals and hard tablets dissolve slowly: something for the classifier to find.
        state["dissolution"] = (
            -1.5 * plant.states[lots[0].pk]["particle_size"] - 1.2 * state["hardness"] + random.gauss(0, 0.6)
        )
    for stage in Stage:
        if not (planned := [test for test in tests if test.get("stage", Stage.RELEASE) == stage]):
            continue
        yield calendar.after(1 if stage == Stage.IN_PROCESS else random.randint(2, 4))
        values = {test["code"]: list(_measured(plant, test, state[test["code"]])) for test in planned}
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


def _measured(plant: Plant, test: dict[str, Any], offset: float) -> Iterator[str]:
    if "accepted" in test:
        yield test["accepted"][0]
    if "usual" not in test:
        return
    mean, deviation = test["usual"]
    sizes = SIZES.get(test.get("rule", ""), (test.get("replicates", 1),))
    if test.get("rule") == "uniformity":
        offset /= 3
    values: list[float] = []
    for size in sizes[:2]:
        scatter = deviation * (size > 1) * (1 if "rule" in test and test["rule"] != "mean" else 0.2)
        values += [
            plant.random.gauss(mean + offset * deviation, scatter) for _unit in range(size - len(values))
        ]
        if "q" not in test or round(min(values)) >= int(test["q"]) + 5:
            break
    for value in values:
        yield "<LOQ" if value < float(test.get("loq", "-inf")) else f"{value:.{test['decimals']}f}"
