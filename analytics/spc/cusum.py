"""The two-sided tabular CUSUM chart."""

from math import expm1

import numpy as np
from pydantic import Field

from analytics.monitoring.multivariable import Arrays
from analytics.spc.chart import Plotted, WantedArl0
from analytics.spc.normal import KnownProcess, NormalChart, SubgroupSize


class CUSUMParameters(KnownProcess):
    slack: float = Field(
        0.5,
        ge=0.05,
        le=3,
        title="Slack (k)",
        description="In σ: half the shift that should be found soonest.",
    )
    width: float = Field(5, gt=0, le=100, title="Decision interval (h)", description="In σ.")
    arl0: WantedArl0 = None
    subgroup_size: SubgroupSize = 1


def _accumulate(steps: np.ndarray, total: float, run: float) -> np.ndarray:
    """Rows of the sum, which never falls below zero, and of the number of points since it was zero."""
    rows = []
    for step in steps.tolist():
        total, run = (total + step, run + 1) if total + step > 0 else (0.0, 0)
        rows.append((total, run))
    return np.array(rows)


class CUSUMChart(NormalChart):
    """The statistic is the larger of the two sums, in the variable's unit: negative for the downward one."""

    key = "cusum"
    title = "Cumulative sum chart (CUSUM)"
    description = "Adds up one variable's deviations from its centre, which shows a small step early."
    parameters_model = CUSUMParameters

    def plot(self, subgroups: np.ndarray, memory: Arrays) -> Plotted:
        new = subgroups[:, :, 0].mean(axis=1) - self.centre
        slack, limit = self.parameters.slack * self.sigma_of_mean, self.width * self.sigma_of_mean
        up = _accumulate(new - slack, *memory.get("up", np.zeros(2)).tolist())
        down = _accumulate(-new - slack, *memory.get("down", np.zeros(2)).tolist())
        rising = up[:, 0] >= down[:, 0]
        statistic, run_length = (
            np.where(rising, up[:, 0], -down[:, 0]),
            np.where(rising, up[:, 1], down[:, 1]),
        )
        causes = np.where(np.abs(statistic) > limit, "The cumulative sum is beyond the decision interval", "")
        kept = {"up": up[-1], "down": down[-1]}
        return Plotted(statistic, limit, -limit, statistic / self.sigma_of_mean, run_length, causes, kept)

    def subgroups_to_false_alarm(self) -> float:
        """By Siegmund's approximation."""
        slack = self.parameters.slack
        exponent = min(2 * slack * (self.width + 1.166), 700)
        return (expm1(exponent) - exponent) / (4 * slack**2)
