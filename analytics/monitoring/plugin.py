"""Offers an estimator of many variables as a plugin."""

from typing import Any, ClassVar

import analytics
from analytics.contract import Fit, Monitor, Monitoring, Progress, Series, State
from analytics.monitoring.series import MAX_VARIABLES


class EstimatorPlugin(Monitor):
    max_variables = MAX_VARIABLES
    estimator: ClassVar[str]
    """Its name in `analytics`. It loads scikit-learn, which only a fit needs."""
    chart_class: ClassVar[type[Any]]
    """What the estimator judges with, made from its parameters and its fitted state."""

    def __init__(self, parameters: Any, state: State) -> None:
        super().__init__(parameters, state)
        self.chart = self.chart_class(parameters, state)

    @classmethod
    def fit(cls, data: Series, parameters: Any, seed: int, progress: Progress) -> Fit:
        fitted = getattr(analytics, cls.estimator)(**parameters.model_dump()).fit_series(data, seed, progress)
        return Fit(fitted.state_, fitted.report_)

    def monitor(self, series: Series, memory: State | None) -> Monitoring:
        return self.chart.monitor(series, memory)
