"""The RTC-LR monitor as a plugin."""

from analytics.monitoring.plugin import EstimatorPlugin
from analytics.rtc.chart import RTCChart
from analytics.rtc.parameters import RTCParameters


class RTCPlugin(EstimatorPlugin):
    key = "rtc_lr"
    title = "Real-time contrasts (RTC-LR)"
    description = (
        "Watches many variables at once, and names those that moved. It finds out whether batches follow "
        "a course or differ in their set points. The usual choice for a machine."
    )
    version = "1.0"
    parameters_model = RTCParameters
    estimator = "RTCMonitor"
    chart_class = RTCChart
