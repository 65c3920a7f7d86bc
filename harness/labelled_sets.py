"""The four public data sets on which the grading methods are compared, as values and class labels."""

import csv
from collections.abc import Callable
from pathlib import Path

import numpy as np

from harness.reference_data import FOLDER

Labelled = tuple[np.ndarray, np.ndarray]


def _columns(path: Path, delimiter: str) -> dict[str, np.ndarray]:
    with path.open(newline="", encoding="utf-8") as file:
        names, *rows = csv.reader(file, delimiter=delimiter)
    return dict(zip(names, np.array(rows).T, strict=True))


def _numbers(columns: list[np.ndarray]) -> np.ndarray:
    text = np.char.strip(np.column_stack(columns))
    return np.where(np.isin(text, ["", "#N/A"]), "nan", text).astype(float)


def steel_plates() -> Labelled:
    columns = _columns(FOLDER / "steel_plates.csv", ",")
    faults = columns.pop("fault")
    return _numbers(list(columns.values())), faults


def _wine() -> Labelled:
    table = _numbers(list(_columns(FOLDER / "wine-red.csv", ";").values()))
    table = table[np.sort(np.unique(table, axis=0, return_index=True)[1])]
    return table[:, :-1], table[:, -1].astype(int)


def wine() -> Labelled:
    """Without its duplicate rows. Good is a tasters' grade of 6 or more."""
    values, grades = _wine()
    return values, np.where(grades >= 6, "good", "bad")


def secom() -> Labelled:
    columns = _columns(FOLDER / "secom.csv", ",")
    sensors = [column for name, column in columns.items() if name.startswith("V")]
    return _numbers(sensors), np.where(columns["label"] == "1", "bad", "good")


def tablets() -> Labelled:
    """Incoming and in-process results, in batch order. Bad is the lowest fifth by mean dissolution."""
    columns = _columns(FOLDER / "tablets" / "Laboratory.csv", ";")
    names = list(columns)
    inputs = names[names.index("api_water") : names.index("dissolution_av")]
    table = _numbers([columns[name] for name in [*inputs, "dissolution_av"]])
    table = table[np.argsort(columns["batch"].astype(int))]
    return table[:, :-1], np.where(table[:, -1] < np.quantile(table[:, -1], 0.2), "bad", "good")


SETS: dict[str, Callable[[], Labelled]] = {
    "Steel plates": steel_plates,
    "Red wine": wine,
    "Red wine, six grades": _wine,
    "SECOM": secom,
    "Tablets": tablets,
}
