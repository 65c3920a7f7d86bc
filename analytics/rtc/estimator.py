"""The RTC-LR monitor in scikit-learn's manner."""

from typing import Self

import numpy as np

from analytics.contract import Progress, Series
from analytics.monitoring.estimator import ChartEstimator
from analytics.rtc.chart import RTCChart
from analytics.rtc.parameters import RTCParameters


class RTCMonitor(ChartEstimator):
    """A control chart that contrasts the latest points with a reference, and names what moved.

    For a steady process the reference is the history, and the statistic says how well a lasso tells the two
    apart. Given `batches`, the adaptive design finds out whether they follow a course or differ in their set
    points. The reference is then the good batches' course, or the running batch's own earlier points.

    `design` is "adaptive", "classic", or "recent", whose reference is always the points just before.
    `arl0` is the mean number of in-control points until a false
    alarm: by default 200, or 100 batches where the reference is a course or the batch itself. `window` and
    `penalty` default to each design's own; for `classic` the penalty is 1/C in scikit-learn's terms.

    After `fit`: `limit_`; `behaviour_`, which is "steady", "set_points", "machine" or "course";
    `arl0_range_`, where the true ARL0 is likely to lie, or None where that cannot be simulated; and
    `report_`, whose `warnings` name any constant variables.
    """

    _chart_class, _parameters_model = RTCChart, RTCParameters

    def __init__(
        self,
        design: str = "adaptive",
        arl0: float | None = None,
        random_state: int | np.random.RandomState | None = None,
        *,
        window: int | None = None,
        penalty: float | None = None,
    ) -> None:
        self.design = design
        self.arl0 = arl0
        self.random_state = random_state
        self.window = window
        self.penalty = penalty

    def fit_series(self, series: Series, seed: int, progress: Progress) -> Self:
        super().fit_series(series, seed, progress)
        learned = self.state_.values
        self.behaviour_ = learned["behaviour"]
        self.arl0_range_ = tuple(learned["arl0_range"]) if "arl0_range" in learned else None
        return self
