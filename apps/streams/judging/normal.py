"""A lasting change that QA has signed as the new normal, which the version in use then takes for granted."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import BaseModel

from analytics.contract import Series
from apps.streams.judging.recipe import GoodBatches


class Normal(BaseModel):
    alarm_id: int
    place: int
    """Among the version's new normals. Each holds all of those before it."""
    judged_until: int
    """The number of the last observation judged without it."""
    ends_the_excursion: bool
    sizes: list[dict[str, Any]]
    """What QA was shown: each level and spread that moves."""
    good_batches: GoodBatches | None
    shifts: list[float]
    """How far each column's level has moved."""
    levels: list[float]
    narrowings: list[float]
    """What share of a deviation from its new level is the new normal's wider spread."""
    reaches: list[float]
    """How far from its new level that holds. What lies beyond counts in full."""

    @property
    def shift(self) -> np.ndarray:
        return np.array(self.shifts)

    def as_before(self, series: Series) -> Series:
        """Take the signed change out of the values, so that any method can go on with the state that it has."""
        usual = np.clip(series.values - self.levels, np.negative(self.reaches), self.reaches)
        return replace(series, values=series.values - self.shift - usual * self.narrowings)
