"""The public tablet presses as one-minute points, made by the product's own preparation."""

import os
from dataclasses import dataclass

import django
import numpy as np

from harness.monitor_references import PRESS_VARIABLES, press_lines
from harness.reference_data import FOLDER

PRESSES = (3, 11, 19, 25)
"""The fifth file, press-9, has too few points to learn from."""


@dataclass(frozen=True)
class Batch:
    number: int
    campaign: int
    values: np.ndarray
    restarts: np.ndarray


def joined(batches: list[Batch]) -> dict[str, np.ndarray]:
    """The arguments of an estimator's `fit` or `monitor`."""
    return {
        "X": np.vstack([batch.values for batch in batches]),
        "restarts": np.concatenate([batch.restarts for batch in batches]),
        "batches": np.concatenate([np.full(len(batch.values), batch.number) for batch in batches]),
    }


def read_press(press: int) -> tuple[list[Batch], list[Batch]]:
    """Return the first batches that reach 1,200 points, and the later ones. Each has 70 points or more."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "qms.settings")
    django.setup()
    from apps.streams.judging.preparing import prepare
    from apps.streams.judging.recipe import Recipe
    from apps.streams.storage.rows import Rows

    lines = press_lines(FOLDER, press)
    recipe = Recipe(
        variables=PRESS_VARIABLES,
        running_variable="tbl_speed",
        settling_seconds=120,
        gap_seconds=120,
        restart_with_each_batch=True,
        averaging_seconds=60,
    )
    rows = Rows.of(
        np.array([line["timestamp"] for line in lines], "datetime64[us]").astype(np.int64),
        np.array([[float(line[name] or "nan") for name in recipe.inputs] for line in lines]),
        [int(line["batch"]) for line in lines],
    )
    prepared, batches = prepare(rows, recipe, {}, {}), []
    for number, campaign in {int(line["batch"]): int(line["campaign"]) for line in lines}.items():
        if (own := prepared.points.batch_id == number).sum() >= 70:
            batches.append(
                Batch(number, campaign, prepared.series.values[own], prepared.series.restarts[own])
            )
    return divided(batches)


def divided(batches: list[Batch]) -> tuple[list[Batch], list[Batch]]:
    learned = np.searchsorted(np.cumsum([len(batch.values) for batch in batches]), 1200) + 1
    return batches[:learned], batches[learned:]
