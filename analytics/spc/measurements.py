"""Shewhart charts of a measurement: I-MR, X̄-R and X̄-S."""

from dataclasses import replace

import numpy as np
from pydantic import Field
from scipy.special import ndtr

from analytics.contract import Companion
from analytics.monitoring.multivariable import Arrays
from analytics.spc.chart import Plotted
from analytics.spc.dispersion import Deviation
from analytics.spc.normal import KnownProcess, NormalChart, SubgroupSize
from analytics.spc.shewhart import ShewhartParameters, judge


class MeasurementParameters(KnownProcess, ShewhartParameters):
    watch_spread: bool = Field(
        True, title="Alarm on spread", description="Also alarm when the range or deviation leaves its limits."
    )


class SubgroupParameters(MeasurementParameters):
    subgroup_size: SubgroupSize = Field(5, ge=2)


class _MeanAndSpreadChart(NormalChart):
    companion_name = "Spread"
    plots_the_mean = True

    def _spread_limits(self) -> tuple[float, float]:
        """In units of the process's σ."""
        mean, deviation = self.measure(self.size).moments
        return max(mean - self.width * deviation, 0), mean + self.width * deviation

    def subgroups_to_false_alarm(self) -> float:
        rate = 2 * ndtr(-self.width)
        if self.parameters.watch_spread:
            low, high = self.measure(self.size).share_below(np.array(self._spread_limits()))
            rate += low + 1 - high
        return 1 / max(rate, 1e-300)

    def plot(self, subgroups: np.ndarray, memory: Arrays) -> Plotted:
        values, reach = subgroups[:, :, 0], self.width * self.sigma_of_mean
        means = values.mean(axis=1)
        z = (means - self.centre) / self.sigma_of_mean
        plotted = judge(means, z, (self.centre - reach, self.centre + reach), self.parameters.rules, memory)
        telling = np.full(len(z), self.parameters.watch_spread)
        if self.size == 1:
            before = np.append(memory.get("last", np.nan), means[:-1])
            values = np.column_stack([before, means])
            # The return from a point that alarmed is a large range too, but no new signal.
            telling &= ~(self.parameters.rule_1 & (np.abs(before - self.centre) > reach))
        spread = self.measure(self.size).of(values)
        lower, upper = (np.full(len(z), self.sigma * limit) for limit in self._spread_limits())
        for beyond, side in ((spread > upper, "above its upper"), (spread < lower, "below its lower")):
            fired = beyond & telling & (plotted.causes == "")
            plotted.causes[fired], plotted.run_length[fired] = f"{self.companion_name} {side} limit", 1
        return replace(
            plotted,
            memory=plotted.memory | {"last": means[-1:]},
            companion=Companion(self.companion_name, spread, upper, lower),
        )


class IndividualsChart(_MeanAndSpreadChart):
    key = "i_mr"
    title = "Individuals and moving range chart (I-MR)"
    description = "Plots each value of one variable. The usual choice for a lab result, batch by batch."
    parameters_model = MeasurementParameters
    companion_name = "Moving range"


class MeanRangeChart(_MeanAndSpreadChart):
    key = "xbar_r"
    title = "Mean and range chart (X̄-R)"
    description = "Plots the mean and the range of small subgroups of one variable."
    parameters_model = SubgroupParameters
    companion_name = "Range"


class MeanDeviationChart(_MeanAndSpreadChart):
    key = "xbar_s"
    title = "Mean and standard deviation chart (X̄-S)"
    description = "Plots the mean and the standard deviation of subgroups of one variable. Best above ten."
    parameters_model = SubgroupParameters
    companion_name = "Standard deviation"

    @classmethod
    def measure(cls, size: int) -> Deviation:
        return Deviation(size)
