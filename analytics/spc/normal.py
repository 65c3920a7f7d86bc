"""What the charts of a measurement share: a normal process, with a centre and a short-term σ."""

from math import sqrt
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from analytics.contract import Parameters, UnusableData
from analytics.monitoring.scaling import rounding_noise
from analytics.spc.chart import SubgroupChart
from analytics.spc.dispersion import Deviation, Range, sigma_within

SubgroupSize = Annotated[
    int, Field(ge=1, le=25, title="Subgroup size", description="So many points in a row are plotted as one.")
]


class KnownProcess(Parameters):
    centre: float | None = Field(None, title="Centre", description="A target. Blank: the history's mean.")
    sigma: float | None = Field(
        None, gt=0, title="Sigma", description="Of one value. Blank: the history's short-term variation."
    )


class NormalChart(SubgroupChart):
    @classmethod
    def measure(cls, size: int) -> Range | Deviation:
        return Range(max(size, 2))

    @property
    def sigma_of_mean(self) -> float:
        return self.sigma / sqrt(self.size)

    @classmethod
    def estimate(cls, stretches: list[np.ndarray], parameters: Any, name: str) -> dict[str, float]:
        stretches = [stretch[:, :, 0] for stretch in stretches]
        mean = np.vstack(stretches).mean()
        sigma = parameters.sigma or sigma_within(stretches, cls.measure(stretches[0].shape[1]))
        if sigma <= rounding_noise(mean):
            raise UnusableData(
                f"{name} is constant from one point to the next in this period, so it gives no limits. "
                "Choose another period, or enter a sigma."
            )
        return {"centre": float(mean) if parameters.centre is None else parameters.centre, "sigma": sigma}

    def simulate(self, points: int, error: float, rng: np.random.Generator) -> np.ndarray:
        mean, deviation = self.measure(self.size).moments
        # Neighbouring moving ranges share a point, so they are worth fewer independent ones.
        worth = self.state.values["subgroups"] / (1.2 if self.size == 1 else 1)
        relative_error = 0 if self.parameters.sigma else deviation / mean / sqrt(worth)
        return rng.normal(self.centre, self.sigma * np.exp(error * relative_error), (points, 1))
