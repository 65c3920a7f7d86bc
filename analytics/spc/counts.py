"""Shewhart charts of counts: p and np for defective units, c and u for defects."""

from math import ceil, floor, sqrt
from typing import Any, ClassVar

import numpy as np
from pydantic import Field
from scipy.special import bdtr, pdtr

from analytics.contract import UnusableData
from analytics.monitoring.multivariable import Arrays
from analytics.spc.chart import Plotted, SubgroupChart
from analytics.spc.shewhart import ShewhartParameters, judge


class SampleParameters(ShewhartParameters):
    sample_size: float | None = Field(
        None,
        gt=0,
        le=1e9,
        title="Sample size",
        description="Units inspected for each count. If it varies, choose it as a second variable.",
    )


class _CountChart(SubgroupChart):
    """The first variable is the count, and a second, if there is one, the size of its sample."""

    max_variables = 2
    parameters_model: ClassVar[type[ShewhartParameters]] = SampleParameters
    binomial: ClassVar[bool]
    """Whether each unit is counted at most once."""
    per_unit: ClassVar[bool]
    """Whether the count is plotted over its sample size."""

    @classmethod
    def usable(cls, values: np.ndarray) -> np.ndarray:
        return super().usable(values) & (values[:, 1:] > 0).all(axis=1)

    @classmethod
    def _counts_and_sizes(cls, subgroups: np.ndarray, parameters: Any) -> tuple[np.ndarray, np.ndarray]:
        counts, given = subgroups[:, 0, 0], getattr(parameters, "sample_size", 1)
        if (subgroups.shape[2] == 2) == (given is not None):
            raise UnusableData(
                f"The {cls.title} needs the sample size once: either entered, or as a second variable."
            )
        return counts, subgroups[:, 0, 1] if given is None else np.full(len(counts), float(given))

    @classmethod
    def estimate(cls, stretches: list[np.ndarray], parameters: Any, name: str) -> dict[str, float]:
        counts, sizes = cls._counts_and_sizes(np.vstack(stretches), parameters)
        if (counts < 0).any() or (counts % 1).any():
            raise UnusableData(f"{name} must hold counts: whole numbers from 0, not averaged or centred.")
        if cls.binomial and (counts > sizes).any():
            raise UnusableData(f"{name} counts more defective units than its sample has.")
        rate, typical = float(counts.sum() / sizes.sum()), float(np.quantile(sizes, 0.5, method="lower"))
        sigma = sqrt(rate * (1 - rate) if cls.binomial else rate)
        if sigma == 0:
            raise UnusableData(
                f"{name} is constant in this period, so it gives no limits. Choose a longer one."
            )
        centre = rate if cls.per_unit else rate * typical
        return {
            "centre": centre,
            "sigma": sigma,
            "rate": rate,
            "units": float(sizes.sum()),
            "typical": typical,
        }

    def _count_limits(self, sizes: Any) -> tuple[Any, Any]:
        expected, reach = self.state.values["rate"] * sizes, self.width * self.sigma * np.sqrt(sizes)
        return np.maximum(expected - reach, 0), np.minimum(
            expected + reach, sizes if self.binomial else np.inf
        )

    def plot(self, subgroups: np.ndarray, memory: Arrays) -> Plotted:
        counts, sizes = self._counts_and_sizes(subgroups, self.parameters)
        z = (counts - self.state.values["rate"] * sizes) / (self.sigma * np.sqrt(sizes))
        unit, (lower, upper) = sizes if self.per_unit else 1, self._count_limits(sizes)
        return judge(counts / unit, z, (lower / unit, upper / unit), self.parameters.rules, memory)

    def subgroups_to_false_alarm(self) -> float:
        rate, size = self.state.values["rate"], self.state.values["typical"]
        lower, upper = self._count_limits(size)

        def at_most(count: int) -> float:
            return bdtr(count, ceil(size), rate) if self.binomial else pdtr(count, rate * size)

        return 1 / max((at_most(ceil(lower) - 1) if lower else 0) + 1 - at_most(floor(upper)), 1e-300)

    def simulate(self, points: int, error: float, rng: np.random.Generator) -> np.ndarray:
        learned = self.state.values
        rate, size = max(learned["rate"] + error * self.sigma / sqrt(learned["units"]), 0), learned["typical"]
        counts = (
            rng.binomial(ceil(size), min(rate, 1), points)
            if self.binomial
            else rng.poisson(rate * size, points)
        )
        return np.column_stack([counts, np.full(points, size)])[:, : len(learned["variables"])]


class PChart(_CountChart):
    key = "p_chart"
    title = "Proportion defective chart (p)"
    description = "Plots the share of each sample that is defective, from a count of defective units."
    binomial, per_unit = True, True


class NPChart(_CountChart):
    key = "np_chart"
    title = "Number defective chart (np)"
    description = "Plots the count of defective units in samples of one size."
    binomial, per_unit = True, False


class CChart(_CountChart):
    key = "c_chart"
    title = "Count of defects chart (c)"
    description = "Plots the count of defects in samples of one size."
    max_variables = 1
    parameters_model = ShewhartParameters
    binomial, per_unit = False, False


class UChart(_CountChart):
    key = "u_chart"
    title = "Defects per unit chart (u)"
    description = "Plots defects per unit, from a count of defects in samples whose size may vary."
    binomial, per_unit = False, True
