"""Plugins that watch a process."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from analytics.contract.plugin import Plugin
from analytics.contract.state import State


@dataclass(frozen=True)
class Series:
    """Points in time order. The host has already dropped stopped periods, and averaged the rest."""

    variables: list[str]
    values: np.ndarray
    """Shape (points, variables). NaN is a missing value."""
    restarts: np.ndarray | None = None
    """Shape (points,). True where a point does not follow on from the one before, as at a batch's start."""
    batches: np.ndarray | None = None
    """Shape (points,). An integer for each point's batch, or 0 for none. A batch ends where it changes."""
    smallest_changes: np.ndarray | None = None
    """Shape (variables,), for a fit. The smallest change that matters, in each variable's unit, or 0."""


@dataclass(frozen=True)
class Companion:
    """A second chart of the same points, such as the range beside the mean. NaN where it has no value."""

    name: str
    statistic: np.ndarray
    upper: np.ndarray
    lower: np.ndarray


@dataclass(frozen=True)
class Band:
    """Where each value was expected, in its own unit. Shape (points, variables); NaN where not known."""

    centre: np.ndarray
    half_width: np.ndarray


@dataclass(frozen=True)
class Monitoring:
    """The judgement of each point. Row i of every array belongs to point i, and is final."""

    statistic: np.ndarray
    """NaN where a point gives no statistic, as inside an unfinished subgroup."""
    upper: np.ndarray
    lower: np.ndarray
    """NaN where the chart has no such limit."""
    alarm: np.ndarray
    contributions: np.ndarray
    """Shape (points, variables). The size is a variable's responsibility, the sign its direction."""
    run_length: np.ndarray
    """At an alarm, the estimated number of points since the change, this one included."""
    causes: list[str]
    """The rule that fired, in words; empty where none did."""
    memory: State
    """To be handed to the next call."""
    companion: Companion | None = None
    """For display: its signals are already in `alarm` and `causes`."""
    centre: float | None = None
    """The chart's centre line, if it has one."""
    band: Band | None = None
    """From a chart whose expectation moves. Otherwise the history's level is what was expected."""


class Monitor(Plugin):
    """Its parameters include `arl0`, the mean number of points between false alarms, where that applies."""

    kind = "monitor"
    max_variables: ClassVar[int | None] = None

    @abstractmethod
    def monitor(self, series: Series, memory: State | None) -> Monitoring:
        """Judge the next points. Any split of a series into calls gives exactly the same result."""
