"""How a version turns observations into points. It is kept in the version's settings, which QA signs."""

from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from analytics.batches.likeness import Baseline

Numbers = list[float | None]
"""One for each column. JSON has no NaN."""


def storable(values: np.ndarray) -> Any:
    return np.where(np.isfinite(values), values, None).tolist()  # type: ignore[call-overload]


class GoodBatches(BaseModel):
    """What each batch is compared with, by its first `points`."""

    points: int
    usual: list[Numbers]
    allowed: list[Numbers]

    @classmethod
    def of(cls, baseline: Baseline, points: int) -> "GoodBatches":
        return cls(points=points, usual=storable(baseline.usual), allowed=storable(baseline.allowed))

    @property
    def baseline(self) -> Baseline:
        return Baseline(np.array(self.usual, float), np.array(self.allowed, float))


class Condition(BaseModel):
    running_variable: str | None = None
    running_above: float = 0
    settling_seconds: float = 0
    gap_seconds: float | None = None
    """After a longer pause in the data, the process counts as started anew."""
    restart_with_each_batch: bool = False


class Recipe(Condition):
    variables: list[str]
    categories: dict[str, list[str]] = {}
    """Those that the good period had, for each variable that is a category."""
    averaging_seconds: float = 0
    centring_points: int = 0
    stuck_after_repeats: list[int | None] = []
    """For each variable; None for one that may rest, such as a set point."""
    calm_points_that_end_an_excursion: int = 30
    affects_batches_since_the_change: bool = True
    """Otherwise only those of the points in alarm: each lab result speaks for its own subgroup."""
    smallest_changes: dict[str, float] = {}
    # QA reads the rest in the version's report and name. A key that starts with `_` is not shown as a setting.
    product_id: int | None = Field(default=None, alias="_product_id")
    usual: list[Numbers] | None = Field(default=None, alias="_usual")
    """The levels and the spreads of the good period's points."""
    good_batches: GoodBatches | None = Field(default=None, alias="_good_batches")

    @property
    def is_number(self) -> np.ndarray:
        return np.array([name not in self.categories for name, _title in self.columns])

    @property
    def inputs(self) -> list[str]:
        """The variables to read. That of the running condition comes last, even if it is watched too."""
        return [*self.variables, *filter(None, [self.running_variable])]

    @property
    def columns(self) -> list[tuple[str, str]]:
        """The variable and the title of each column that the plugin gets."""
        return [
            (name, title)
            for name in self.variables
            for title in (
                [f"{name} = {each}" for each in (*self.categories[name], "(another)")]
                if name in self.categories
                else [name]
            )
        ]
