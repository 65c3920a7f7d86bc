"""The RTC-LR monitor in scikit-learn's manner."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from analytics.contract import Monitoring, Series, State
from analytics.rtc.parameters import RTCParameters
from analytics.rtc.plugin import RTCLRMonitor


class RTCMonitor(BaseEstimator):
    """A control chart that asks, at each point, how well a lasso tells the latest points from the history.

    `design` is "adaptive" or "classic". `arl0` is the mean number of in-control points until a false
    alarm. `window` and `penalty` default to each design's own; for `classic` the penalty is 1/C in
    scikit-learn's terms.

    After `fit`: `limit_`; `arl0_range_`, where the true ARL0 is likely to lie; and `report_`, whose
    `warnings` name any constant variables.
    """

    def __init__(
        self,
        design: str = "adaptive",
        arl0: float = 200,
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

    def fit(self, X: ArrayLike, y: None = None, *, restarts: np.ndarray | None = None) -> Self:
        """Learn from in-control points, shape (points, variables), in time order. NaN is a missing value."""
        parameters = RTCParameters(**{name: getattr(self, name) for name in RTCParameters.model_fields})
        seed = check_random_state(self.random_state).randint(2**31)
        fit = RTCLRMonitor.fit(self._series(X, restarts, reset=True), parameters, seed, lambda done: None)
        self.monitor_ = RTCLRMonitor(parameters, fit.state)
        self.limit_ = self.monitor_.limit
        self.report_ = fit.report
        self.arl0_range_ = tuple(fit.state.values["arl0_range"])
        return self

    def monitor(
        self, X: ArrayLike, memory: State | None = None, *, restarts: np.ndarray | None = None
    ) -> Monitoring:
        """Judge new points from a fresh start, or carry on from an earlier result's `memory`.

        The result has `statistic` and `alarm`, shape (points,), and signed `contributions`, shape of `X`.
        """
        check_is_fitted(self, "monitor_")
        return self.monitor_.monitor(self._series(X, restarts, reset=False), memory)

    def _series(self, X: ArrayLike, restarts: np.ndarray | None, *, reset: bool) -> Series:
        values = validate_data(
            self, X, reset=reset, dtype=float, ensure_all_finite=False, ensure_min_samples=0
        )
        names = getattr(self, "feature_names_in_", [f"column {j}" for j in range(values.shape[1])])
        return Series(list(names), values, restarts)
