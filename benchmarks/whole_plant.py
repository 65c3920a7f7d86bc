"""The example plant, which has records of every app, with fuller registers and the site's own fields."""

from io import StringIO

from django.contrib.auth.hashers import make_password
from django.core.management import call_command
from django.test import override_settings

from apps.capa.models import Nonconformance
from apps.drivers.services import study_result
from apps.equipment.models import Equipment
from apps.equipment.services import record_calibration
from apps.products.models import Batch, Characteristic
from apps.stability.models import Protocol
from benchmarks.plant_files import FIRST, IN_A_REGISTER, import_rows, rows_of
from frame.records.acting import acting, save, system_user
from frame.records.models import User
from frame.records.roles import Role
from frame.site.fields import store
from frame.site.models import SiteField
from harness.fixtures.people import PASSWORD, People

REGISTERS = ("equipment", "suppliers", "sampling_points")
HISTORY = {
    "logbook": 40,
    "received_lots": 1,
    "stability_studies": 1,
    "stability_results": 5,
    "environment_results": 15,
    "organisms": 1,
    "procedures": 1,
    "training": 1,
    "changes": 1,
    "complaints": 1,
}
"""How many rows there are for each line of a register."""


def add_plant(people: People) -> None:
    with override_settings(IS_DEMO=True):
        call_command("build_demo", stdout=StringIO())
    with acting(system_user("benchmark")):
        User.objects.filter(is_system=False).exclude(username="lims").update(password=make_password(PASSWORD))
    for kind, each in (dict.fromkeys(REGISTERS, 1) | HISTORY).items():
        rows = rows_of(kind, FIRST, each * IN_A_REGISTER)
        import_rows(people.qa, kind, rows, is_history=kind in HISTORY)
    tester = Equipment.objects.get(code="HARD-1")
    record_calibration(people.analyst, tester, outcome="failed", text="It reads 4 N too high.")
    test = Characteristic.objects.get(product=Protocol.objects.earliest("pk").product, code="dissolution")
    study_result(people.analyst, test)
    _add_own_fields(people)


def _add_own_fields(people: People) -> None:
    shifts = ["Early", "Late", "Night"]
    with acting(people.admin):
        for model in (Nonconformance, Batch):
            on = {"record_type": model._meta.label_lower}
            shift = save(SiteField(label="Shift", key="shift", kind="choice", choices=shifts, **on))
            cost = save(SiteField(label="Cost", key="cost", kind="number", **on))
            for record in model.objects.all():
                store(record, {shift: shifts[record.pk % 3], cost: record.pk}, is_history=True)


def add_operators(total: int) -> None:
    present = User.objects.filter(username__startswith="operator-").count()
    with acting(system_user("benchmark")):
        for number in range(present, total):
            names = {"username": f"operator-{number}", "full_name": f"Operator {number}"}
            save(User(roles=[Role.REPORTER], password=make_password(None), **names))
