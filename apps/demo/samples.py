"""The example plant's stability studies, and the samples of its rooms and water."""

from datetime import date, datetime, time, timedelta
from typing import Any

from django.utils import timezone

from apps.demo.calendar import Story
from apps.demo.plant import DAYS, Plant
from apps.environment import services as points
from apps.environment.models import SamplingPoint
from apps.environment.samples import ROOMS_AND_WATER, Taking
from apps.environment.schedule import find_missed
from apps.inspections.models import Sample
from apps.inspections.samples.services import record_sample_results
from apps.inspections.submissions import Submission
from apps.products.models import Product
from apps.products.services import catalogue, specifications
from apps.stability import services as stability
from apps.stability.models import Protocol
from apps.stability.samples import STABILITY, TimePoint
from frame.records.acting import acting, save
from frame.records.signing import Proof
from frame.site.models import Area
from frame.workflow.steps import step_named

EARLIER_SYSTEM = "Paper records"
"""Older results are history, which needs no review. That also keeps the demo quick to start."""
LOSS_A_MONTH = (0.07, 0.08, 0.075, 0.26)
"""Of each batch's assay. The last one ages too fast, and its latest result raises a warning."""
WEEKS = 44


def schedule(plant: Plant) -> None:
    plant.calendar.begin(_sampled(plant), plant.calendar.after(DAYS - 1))


def _sampled(plant: Plant) -> Story:
    _stability(plant, plant.products["PARA-500"])
    _rooms_and_water(plant, plant.products["CETI-SYR"])
    yield from ()


def _morning(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time(9)))


def _programme(plant: Plant, code: str, name: str, *tests: tuple[str, str, str, dict[str, str]]) -> Product:
    analyst = plant.analyst
    programme = catalogue.create_product(analyst, code=code, name=name, kind=Product.Kind.PROGRAMME)
    draft = specifications.draft_specification(analyst, programme, change="First version.")
    for test, title, unit, limits in tests:
        characteristic = catalogue.add_characteristic(analyst, programme, code=test, name=title, unit=unit)
        specifications.add_limit(analyst, draft, characteristic=characteristic, **limits)
    specifications.approve_specification(
        plant.qa, draft, effective_on=plant.calendar.day, **plant.signed(plant.qa)
    )
    return programme


def _send(plant: Plant, kind: Any, rows: list[tuple[Any, str, str, datetime, bool]]) -> None:
    """Each row is a place, a test, a value, a time and whether it is live."""
    for is_live in (False, True):
        results = [
            (place, Submission("", "", test, value, measured_at=at))
            for place, test, value, at, live in rows
            if live == is_live
        ]
        record_sample_results(
            plant.analyst,
            kind=kind,
            results=dict(enumerate(results)),
            source_system="" if is_live else EARLIER_SYSTEM,
        )


def _stability(plant: Plant, tablets: Product) -> None:
    analyst, today, gauss = plant.analyst, plant.calendar.today, plant.random.gauss
    programme = _programme(
        plant,
        "PARA-500-STAB",
        f"{tablets.name}, stability",
        ("assay", "Assay", "%", {"lower": "95.0", "upper": "105.0"}),
        ("impurity_total", "Total impurities", "%", {"upper": "1.0"}),
    )
    protocol = stability.draft_protocol(
        analyst, product=tablets, programme=programme, title="Ongoing stability in blisters"
    )
    stability.add_condition(analyst, protocol, name="25 °C/60 % RH", months=[0, 3, 6, 9, 12, 18, 24, 36])
    stability.add_condition(analyst, protocol, name="40 °C/75 % RH", storage="accelerated", months=[3, 6])
    step_named(Protocol, "approve").service(plant.qa, protocol, proof=Proof(plant.qa.pk))
    rows, released = [], tablets.batches.filter(status="released").order_by("-manufactured_on")
    for age, loss in zip((690, 548, 460, 290), LOSS_A_MONTH, strict=True):
        began = today - timedelta(age)
        batch = released.filter(manufactured_on__lte=began)[0]
        study = stability.start_study(
            analyst, protocol, batch=batch, pack="PVC blister", started_on=began, source_system=EARLIER_SYSTEM
        )
        for pull in study.pulls.filter(closes_on__lt=today).select_related("condition"):
            at, months = (
                _morning(pull.due_on),
                pull.months * (1 if pull.condition.storage == "long_term" else 2),
            )
            place = TimePoint(tablets.code, batch.number, pull.condition.name, pull.months, pulled_at=at)
            values = {
                "assay": gauss(100.2 - loss * months, 0.12),
                "impurity_total": gauss(0.17 + 0.012 * months, 0.01),
            }
            rows += [
                (place, test, f"{value:.2f}", at, (today - pull.due_on).days < 30)
                for test, value in values.items()
            ]
    _send(plant, STABILITY, rows)


def _rooms_and_water(plant: Plant, syrup: Product) -> None:
    today, random = plant.calendar.today, plant.random
    with acting(plant.qa):
        area = save(Area(code="LIQUIDS", name="Liquids suite"))
    air = _programme(
        plant,
        "AIR-D",
        "Settle plates, grade D",
        ("count", "Total count", "CFU/plate", {"upper": "100", "alert_upper": "50"}),
    )
    water = _programme(
        plant,
        "WATER-PW",
        "Purified water",
        ("count", "Total count", "CFU/ml", {"upper": "100", "alert_upper": "25"}),
    )
    rows = []
    for code, name, medium, programme in (
        ("AIR-01", "Beside the filler", "air", air),
        ("PW-01", "Outlet at the mixer", "water", water),
    ):
        schedule = {"every_days": 7, "scheduled_from": today - timedelta(7 * WEEKS)}
        points.add_point(
            plant.qa,
            code=code,
            name=name,
            area=area,
            medium=medium,
            programme=programme,
            products=[syrup],
            **schedule,
        )
        for week in range(1, WEEKS + 1):
            is_fouling = medium == "water" and week <= 12  # A biofilm: growth in most samples, then an alert.
            count = random.randint(1, 9) if random.random() < (0.9 if is_fouling else 0.06) else 0
            at = _morning(today - timedelta(7 * week))
            if (medium, week) != ("air", 2):
                rows.append(
                    (
                        Taking(code, at),
                        "count",
                        "31" if is_fouling and week == 1 else str(count),
                        at,
                        week == 1,
                    )
                )
    _send(plant, ROOMS_AND_WATER, rows)
    with acting(plant.analyst):
        find_missed(SamplingPoint.objects.all())
    points.add_organism(
        plant.analyst,
        Sample.standing(SamplingPoint).latest("pk"),
        organism="Ralstonia pickettii",
        colonies=31,
    )
