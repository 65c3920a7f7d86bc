"""T² and MEWMA as plugins."""

from analytics.monitoring.plugin import EstimatorPlugin
from analytics.multivariate.charts import HotellingChart, MEWMAChart
from analytics.multivariate.parameters import HotellingParameters, MEWMAParameters


class MEWMAMonitor(EstimatorPlugin):
    key = "mewma"
    title = "Multivariate EWMA (MEWMA)"
    description = "Watches a running average of many variables. Good at a small shift in many at once."
    parameters_model = MEWMAParameters
    version = "1.0"
    estimator = "MEWMA"
    chart_class = MEWMAChart


class HotellingMonitor(EstimatorPlugin):
    key = "hotelling_t2"
    title = "Hotelling's T²"
    description = (
        "Watches each point's distance from the centre of many variables. Good at large, sudden shifts."
    )
    parameters_model = HotellingParameters
    version = "1.0"
    estimator = "HotellingT2"
    chart_class = HotellingChart
