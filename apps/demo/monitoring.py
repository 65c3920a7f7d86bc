"""The example plant's tablet press with its monitors, and its early warning of slow dissolution."""

from datetime import timedelta

import numpy as np
from django.utils import timezone

from analytics.contract import Series
from analytics.rtc.parameters import RTCParameters
from analytics.rtc.plugin import RTCPlugin
from apps.demo.calendar import Story
from apps.demo.plant import DAYS, Plant
from apps.grading.services.checklists import create_design
from apps.grading.services.setups import create_setup
from apps.streams.services.deliveries import deliver
from apps.streams.services.monitors import add_lab_monitor, add_monitor
from apps.streams.services.streams import create_stream
from apps.streams.services.watching import catch_up

# Each variable's unit, mean, standard deviation, and how closely it follows the granulate's density.
PRESS = {
    "speed": ("1000/h", 120.0, 0.4, 0.0),
    "feeder_speed": ("rpm", 45.0, 0.5, 0.0),
    "fill_depth": ("mm", 9.4, 0.03, -0.5),
    "pre_force": ("kN", 2.5, 0.06, 0.5),
    "main_force": ("kN", 14.0, 0.25, 0.6),
    "ejection_force": ("N", 310.0, 8.0, 0.3),
    "temperature": ("°C", 22.0, 0.2, 0.0),
}
GOOD_MINUTES, LIVE_MINUTES = 1200, 480
STICKING = slice(GOOD_MINUTES + 200, GOOD_MINUTES + 230)
MEMORY = 0.3


def schedule(plant: Plant) -> None:
    plant.calendar.begin(_laboratory_models(plant), plant.calendar.after(DAYS - 30))
    plant.calendar.begin(_press(plant), plant.calendar.after(DAYS - 1))


def compile_monitor() -> None:
    """Fill numba's cache, so that the press's own fit need not wait for the compiler."""
    history = Series(variables=list(PRESS), values=_readings(np.random.default_rng(0))[:100])
    RTCPlugin.fit(history, RTCParameters.model_validate({}), 0, lambda done: None)


def _laboratory_models(plant: Plant) -> Story:
    tablets = plant.products["PARA-500"]
    warning = create_setup(
        plant.qa,
        name="Slow dissolution",
        product=tablets,
        stage="in_process",
        classes="later_limit",
        outcome="release:dissolution",
        lower="92",
    )
    plant.put_into_use(warning, "fisher_discriminant")
    trend = add_lab_monitor(
        plant.analyst, tablets.characteristics.get(code="hardness"), stage="in_process", name="Hardness"
    )
    plant.put_into_use(trend, "i_mr")
    create_design(
        plant.qa, name="Packaging line checklist", checks=[25, 25, 25, 25], difficulties=[2, 3, 4, 5]
    )
    yield from ()


def _press(plant: Plant) -> Story:
    tablets, lims = plant.products["PARA-500"], plant.users["lims"]
    stream = create_stream(
        plant.analyst,
        code="PRESS-1",
        name="Tablet press 1",
        product=tablets,
        equipment="PRESS-1",
        silent_minutes=None,  # Nothing feeds it after the example data.
        variables=[{"name": name, "unit": unit} for name, (unit, *_rest) in PRESS.items()],
    )
    readings = _readings(np.random.default_rng(plant.random.getrandbits(32)))
    end = timezone.now().replace(second=0, microsecond=0) - timedelta(days=1)
    times = [end - timedelta(minutes=minutes) for minutes in reversed(range(len(readings)))]
    good, live = slice(GOOD_MINUTES), slice(GOOD_MINUTES, None)
    deliver(lims, stream, variables=list(PRESS), times=times[good], values=readings[good])
    monitor = add_monitor(
        plant.analyst,
        stream,
        name="Compression",
        good_until=times[GOOD_MINUTES],
        false_alarm_every=7,
        false_alarm_unit="days",
    )
    plant.put_into_use(monitor, "rtc_lr")
    batch = tablets.batches.latest("id")
    deliver(lims, stream, variables=list(PRESS), times=times[live], values=readings[live], batch=batch)
    catch_up(stream.watches.all())
    yield from ()


def _readings(random: np.random.Generator) -> np.ndarray:
    """Return a row a minute, in control but for half an hour in which tablets stick in the dies."""
    _units, means, deviations, loadings = map(np.array, zip(*PRESS.values(), strict=True))
    count = GOOD_MINUTES + LIVE_MINUTES
    shocks = random.normal(size=(count, 1)) * loadings + random.normal(size=(count, len(PRESS))) * np.sqrt(
        1 - loadings**2
    )
    standard = shocks * np.sqrt(1 - MEMORY**2)
    for minute in range(1, count):
        standard[minute] += MEMORY * standard[minute - 1]
    standard[STICKING, list(PRESS).index("ejection_force")] += 3
    return np.round(means + deviations * standard, 3)
