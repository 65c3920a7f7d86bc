"""Rows for each kind of file that the optional apps take, made to fit the example plant.

`series` tells one call's new records from another's. A row that needs earlier ones names those of `FIRST`.
"""

import csv
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from functools import cache
from io import StringIO
from tempfile import NamedTemporaryFile
from typing import Any

from django.core.management import call_command
from django.utils import timezone

from apps.complaints.models import Recall, Shipment
from apps.stability.models import Protocol
from frame.records.models import User

Row = dict[str, Any]
FIRST, IN_A_REGISTER = "A", 20
ROWS: dict[str, Callable[[str, int], Row]] = {}


def _kind(row: Callable[[str, int], Row]) -> Callable[[str, int], Row]:
    ROWS[row.__name__] = row
    return row


def _ago(days: int) -> date:
    return timezone.localdate() - timedelta(days)


def _moment(days_ago: int, series: str) -> str:
    return timezone.make_aware(
        datetime.combine(_ago(days_ago), time(8 if series == FIRST else 9))
    ).isoformat()


def _earlier(prefix: str, row: int) -> str:
    return f"{prefix}-{FIRST}{row % IN_A_REGISTER}"


@cache
def _recalled() -> tuple[Recall, Shipment]:
    recall = Recall.objects.filter(is_mock=False, source_system="").earliest("pk")
    shipments = Shipment.objects.select_related("batch", "consignee")
    return recall, shipments.filter(batch__recalled__recall=recall).latest("pk")


@cache
def _shipped() -> list[str]:
    tablets = Shipment.objects.filter(batch__product__code="PARA-500").order_by("batch")
    return list(tablets.values_list("batch__number", flat=True).distinct()[:IN_A_REGISTER])


@cache
def _protocol() -> str:
    return Protocol.objects.earliest("pk").number


@_kind
def equipment(series: str, row: int) -> Row:
    due = {"calibration_days": 365, "calibration_due_on": _ago(10 - row * 17 % 365)}
    return {"code": f"EQ-{series}{row}", "name": f"Balance {row}", "type": "Balance", **due}


@_kind
def logbook(series: str, row: int) -> Row:
    kind = ("use", "cleaning", "use", "note")[row // IN_A_REGISTER % 4]
    at = _moment(1 + row // IN_A_REGISTER * 9, series)
    return {"equipment": _earlier("EQ", row), "kind": kind, "at": at, "text": "As the procedure says."}


@_kind
def suppliers(series: str, row: int) -> Row:
    return {
        "code": f"SU-{series}{row}",
        "name": f"Works {row}",
        "material": "PARA-API",
        "valid_until": _ago(-300),
    }


@_kind
def received_lots(series: str, row: int) -> Row:
    lot = {"material": "PARA-API", "lot": f"L-{series}{row}", "supplier_lot": f"S{row}"}
    return lot | {"supplier": "ACTIVES", "received_on": _ago(1 + row * 7 % 700)}


@_kind
def stability_studies(series: str, row: int) -> Row:
    batch = _shipped()[row % IN_A_REGISTER]
    return {"protocol": _protocol(), "batch": batch, "pack": f"Pack-{series}{row}", "started_on": _ago(380)}


@_kind
def stability_results(series: str, row: int) -> Row:
    turn = row // IN_A_REGISTER
    if series == FIRST:
        condition, months, test = "25 °C/60 % RH", 3 * turn, "assay"
    else:
        condition, months, test = (
            "40 °C/75 % RH",
            3 + turn % 2 * 3,
            ("assay", "impurity_total")[turn // 2 % 2],
        )
    study = {"product": "PARA-500", "batch": _shipped()[row % IN_A_REGISTER], "pack": _earlier("Pack", row)}
    result = _result(f"S-{series}{row}", test, f"{100 - row % 3 / 10:.1f}" if test == "assay" else "0.20")
    at = _moment(378 - 30 * months, series)
    return study | result | {"condition": condition, "months": months, "pulled_at": at, "measured_at": at}


def _result(name: str, test: str, value: str) -> Row:
    return {"external_id": name, "characteristic": test, "value": value}


@_kind
def sampling_points(series: str, row: int) -> Row:
    place = {"area": "LIQUIDS", "medium": "air", "programme": "AIR-D", "products": "CETI-SYR"}
    return {"code": f"AIR-{series}{row}", "name": f"Plate {row}", "every_days": 7, **place}


def _taking(series: str, row: int) -> Row:
    return {"point": _earlier("AIR", row), "taken_at": _moment(1 + row // IN_A_REGISTER * 7, series)}


@_kind
def environment_results(series: str, row: int) -> Row:
    taking = _taking(series, row)
    return (
        taking | _result(f"E-{series}{row}", "count", str(row * 7 % 11)) | {"measured_at": taking["taken_at"]}
    )


@_kind
def organisms(series: str, row: int) -> Row:
    return _taking(FIRST, row) | {"organism": f"Micrococcus {series}", "colonies": 1}


@_kind
def procedures(series: str, row: int) -> Row:
    version = {"procedure": f"SOP-{series}{row}", "version": 1, "title": f"Cleaning of room {row}"}
    return version | {"effective_on": _ago(400 + row), "owner": "analyst", "roles": "analyst"}


@_kind
def training(series: str, row: int) -> Row:
    person = "analyst" if series == FIRST else f"operator-{row // IN_A_REGISTER}"
    return {"procedure": _earlier("SOP", row), "version": 1, "person": person, "trained_on": _ago(300)}


@_kind
def changes(series: str, row: int) -> Row:
    ago = 70 + row * 31 % 650
    days = {"requested_on": _ago(ago), "effective_on": _ago(ago - 30), "closed_on": _ago(ago - 60)}
    change = {"number": f"OLD-{series}{row}", "title": "Another gasket", "products": "IBU-200"}
    return change | {"status": "closed", **days}


@_kind
def complaints(series: str, row: int) -> Row:
    ago = 40 + row * 31 % 650
    report = {"number": f"OLD-{series}{row}", "description": "The carton was dented.", "product": "PARA-500"}
    days = {"received_on": _ago(ago), "closed_on": _ago(ago - 25)}
    return report | days | {"name": "A pharmacy", "risk": "minor", "outcome": "inconclusive"}


@_kind
def shipments(series: str, row: int) -> Row:
    batch = {"product": "PARA-500", "batch": _shipped()[row % IN_A_REGISTER]}
    note = {"reference": f"DN-{series}{row}", "consignee": f"C{row % 8 + 1:03}", "shipped_on": _ago(1)}
    return batch | note | {"quantity": "100", "unit": "packs"}


@_kind
def recall_returns(series: str, row: int) -> Row:
    recall, shipment = _recalled()
    line = {"recall": recall.number, "consignee": shipment.consignee.code, "batch": shipment.batch.code}
    return line | {"day": _ago(0), "quantity": "1", "note": f"Parcel {series}{row}"}


@_kind
def recalls(series: str, row: int) -> Row:
    recall = {"number": f"OLD-{series}{row}", "title": "Wrong leaflet", "grounds": "It lacks a warning."}
    batch = f"PARA-500:{_shipped()[row % IN_A_REGISTER]}"
    return recall | {"batches": batch, "started_on": _ago(200), "closed_on": _ago(150)}


def rows_of(kind: str, series: str, count: int) -> list[Row]:
    return [ROWS[kind](series, row) for row in range(count)]


def import_rows(user: User, kind: str, rows: list[Row], *, is_history: bool) -> None:
    with NamedTemporaryFile("w", encoding="utf-8", suffix=".csv") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
        file.flush()
        history = "Paper" if is_history else None
        call_command("import_file", kind, file.name, user=user.username, history=history, stdout=StringIO())
