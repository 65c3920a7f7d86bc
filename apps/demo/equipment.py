"""The example plant's instruments, with their calibrations. One is overdue, and one is nearly due."""

from datetime import timedelta

from apps.demo.calendar import Story
from apps.demo.plant import Plant
from apps.equipment import services
from apps.equipment.models import Equipment

REGISTER = {
    "HPLC-1": ("Liquid chromatograph 1", "HPLC", 350),
    "HPLC-2": ("Liquid chromatograph 2", "HPLC", 368),
    "DISS-1": ("Dissolution bath", "Dissolution", 300),
    "HARD-1": ("Hardness tester", "Tablet tester", 340),
    "PRESS-1": ("Rotary press 1", "Tablet press", 330),
    "BAL-2": ("Analytical balance, spare", "Balance", 700),
}
"""Each one's name, type and days between calibrations."""
INSTRUMENTS = {"assay": ["HPLC-1", "HPLC-2"], "dissolution": ["DISS-1"], "hardness": ["HARD-1"]}


def instrument_for(test: str, batch_id: int) -> str:
    codes = INSTRUMENTS.get(test, [""])
    return codes[batch_id % len(codes)]


def schedule(plant: Plant) -> None:
    for code, (name, kind, days) in REGISTER.items():
        equipment = services.register_equipment(
            plant.analyst,
            code=code,
            name=name,
            type=kind,
            place="Compression suite" if code == "PRESS-1" else "QC laboratory",
            calibration_days=days,
            calibration_due_on=plant.calendar.after(days),
        )
        plant.calendar.begin(_calibrated(plant, equipment), plant.calendar.day)


def _calibrated(plant: Plant, equipment: Equipment) -> Story:
    calendar = plant.calendar
    while True:
        text = "Within its tolerances, against traceable standards."
        services.record_calibration(plant.analyst, equipment, outcome="passed", at=calendar.now, text=text)
        due_on = calendar.after(equipment.calibration_days or 0)
        if equipment.code == "BAL-2":  # Left overdue.
            return
        yield due_on - timedelta(days=2)
