"""The EWMA chart, for small lasting shifts of one variable."""

from math import inf

import numpy as np
from pydantic import Field
from scipy.special import ndtr

from analytics.monitoring.change_point import points_since_change
from analytics.monitoring.multivariable import Arrays
from analytics.monitoring.smoothing import smooth, smoothed_variance
from analytics.spc.chart import Plotted, WantedArl0, Width
from analytics.spc.normal import KnownProcess, NormalChart, SubgroupSize

_LOOK_BACK = 60


class EWMAParameters(KnownProcess):
    smoothing: float = Field(
        0.2,
        ge=0.02,
        le=1,
        title="Smoothing (λ)",
        description="The newest point's weight. Less suits small shifts.",
    )
    width: Width = 3
    arl0: WantedArl0 = None
    subgroup_size: SubgroupSize = 1
    narrow_start: bool = Field(
        True, title="Exact limits", description="Narrower at first, while the average holds few points."
    )


class EWMAChart(NormalChart):
    key = "ewma"
    title = "Exponentially weighted moving average chart (EWMA)"
    description = "Plots a running average of one variable, which shows a small drift early."
    parameters_model = EWMAParameters

    def plot(self, subgroups: np.ndarray, memory: Arrays) -> Plotted:
        weight, new = self.parameters.smoothing, subgroups[:, :, 0].mean(axis=1) - self.centre
        average = smooth(new, weight, memory.get("average", 0.0))
        ages = memory.get("age", 0) + np.arange(1, len(new) + 1)
        sigma = self.sigma_of_mean * np.sqrt(
            smoothed_variance(weight, ages if self.parameters.narrow_start else inf)
        )
        statistic, reach = self.centre + average, self.width * sigma
        upper, lower = self.centre + reach, self.centre - reach
        alarm = (statistic > upper) | (statistic < lower)
        recent = np.append(memory.get("recent", []), new)
        run_length = points_since_change(recent[:, None], alarm, np.zeros(len(new), int), ages, _LOOK_BACK)
        causes = np.where(alarm, "The moving average is beyond a control limit", "")
        kept = {"average": average[-1:], "age": ages[-1:], "recent": recent[-_LOOK_BACK:]}
        return Plotted(statistic, upper, lower, average / sigma, run_length, causes, kept)

    def subgroups_to_false_alarm(self) -> float:
        """By Brook and Evans's Markov chain, with the steady limits."""
        if self.width > 7:  # Rarer than any ARL0 that can be asked for, and than the chain can resolve.
            return inf
        weight, cells = self.parameters.smoothing, 201
        edges = self.width * np.sqrt(smoothed_variance(weight, inf)) * np.linspace(-1, 1, cells + 1)
        middles = (edges[1:] + edges[:-1]) / 2
        moves = np.diff(ndtr((edges - (1 - weight) * middles[:, None]) / weight))
        return float(np.linalg.solve(np.eye(cells) - moves, np.ones(cells))[cells // 2])
