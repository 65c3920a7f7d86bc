"""T² and MEWMA in scikit-learn's manner."""

import numpy as np

from analytics.monitoring.estimator import ChartEstimator
from analytics.multivariate.charts import HotellingChart, MEWMAChart
from analytics.multivariate.parameters import HotellingParameters, MEWMAParameters


class HotellingT2(ChartEstimator):
    """Each point's squared Mahalanobis distance from the history. `limit_from` is "history" or "theory"."""

    _chart_class, _parameters_model = HotellingChart, HotellingParameters

    def __init__(
        self,
        arl0: float = 200,
        limit_from: str = "history",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.arl0 = arl0
        self.limit_from = limit_from
        self.random_state = random_state


class MEWMA(ChartEstimator):
    """The squared Mahalanobis distance of a moving average that gives the newest point weight `smoothing`."""

    _chart_class, _parameters_model = MEWMAChart, MEWMAParameters

    def __init__(
        self,
        arl0: float = 200,
        smoothing: float = 0.1,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.arl0 = arl0
        self.smoothing = smoothing
        self.random_state = random_state
