"""The charts of one variable in scikit-learn's manner. Each takes its chart's parameters as keywords."""

from dataclasses import make_dataclass
from typing import Any

from analytics.monitoring.estimator import ChartEstimator
from analytics.spc import counts, cusum, ewma, measurements
from analytics.spc.chart import SubgroupChart


def _estimator(name: str, chart: type[SubgroupChart]) -> Any:
    """scikit-learn reads the parameters from the constructor, so that is made from their one declaration."""
    declared = chart.parameters_model.model_fields
    parameters = [(key, field.annotation, field.default) for key, field in declared.items()]
    estimator: Any = make_dataclass(
        name,
        [*parameters, ("random_state", Any, None)],
        bases=(ChartEstimator,),
        repr=False,
        eq=False,
        kw_only=True,
    )
    estimator.__module__, estimator.__doc__ = __name__, f"{chart.description} `limit_` is its width in σ."
    estimator._chart_class, estimator._parameters_model = chart, chart.parameters_model
    estimator._limit_key = "width"
    return estimator


IMR = _estimator("IMR", measurements.IndividualsChart)
XbarR = _estimator("XbarR", measurements.MeanRangeChart)
XbarS = _estimator("XbarS", measurements.MeanDeviationChart)
EWMA = _estimator("EWMA", ewma.EWMAChart)
CUSUM = _estimator("CUSUM", cusum.CUSUMChart)
PChart = _estimator("PChart", counts.PChart)
NPChart = _estimator("NPChart", counts.NPChart)
CChart = _estimator("CChart", counts.CChart)
UChart = _estimator("UChart", counts.UChart)
