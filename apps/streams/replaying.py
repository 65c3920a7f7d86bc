"""Running a version over past observations again, to learn where it expected each value."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from analytics.contract import Band
from apps.streams.judging.judges import Past
from apps.streams.judging.normal import Normal
from apps.streams.judging.preparing import prepare
from apps.streams.judging.recipe import Recipe
from apps.streams.models import Watch
from apps.streams.sources import StreamSource, batch_start, of_product
from apps.streams.storage.rows import Rows, latest
from frame.model_versions.models import ModelVersion
from frame.model_versions.models.versions import BULKY
from frame.model_versions.services.loading import load_model


@dataclass(frozen=True)
class Replayed:
    recipe: Recipe
    points: Rows
    band: Band | None
    """None for a method that expects the good period's levels."""


def has_band(watch: Watch) -> bool:
    return bool(Past.from_bytes(watch.memory).own.get("has_band"))


def replayed(
    watch: Watch, start: datetime, end: datetime, most_readings: int, normal: Normal | None = None
) -> Replayed:
    """Return a period's points from the start of its first batch or, where that is too much, its latest batches."""
    assert watch.stream
    version, source = ModelVersion.objects.defer(*BULKY).get(watch=watch), StreamSource(watch.stream)
    recipe, is_banded = Recipe.model_validate(version.settings), has_band(watch)
    positions = source.positions(recipe.inputs)
    most = most_readings // max(len(positions), 10)
    rows = latest(watch.stream, positions, most, batch_start(watch.stream, start), end)
    if len(rows) == most and is_banded and rows.batch_id[0]:
        rows = rows[rows.batch_id != rows.batch_id[0]]
    prepared = prepare(of_product(rows[~rows.is_late], recipe.product_id), recipe, source.categories, {})
    band = None
    if is_banded and len(prepared.points):
        band = (
            load_model(version)
            .monitor(normal.as_before(prepared.series) if normal else prepared.series, None)
            .band
        )
        band = Band(band.centre + (normal.shift if normal else 0), np.asarray(band.half_width))
    return Replayed(recipe, prepared.points, band)
