"""The numerical methods, in scikit-learn's manner. Nothing here needs Django."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that the web server starts without scikit-learn and numba.
_HOMES = {
    "BatchChart": "analytics.batches.estimator",
    "DivergenceSelector": "analytics.divergence.estimator",
    "FisherDiscriminant": "analytics.discriminant.estimators",
    "HotellingT2": "analytics.multivariate.estimators",
    "IterativeKNN": "analytics.knn.estimator",
    "MEWMA": "analytics.multivariate.estimators",
    "QuadraticDiscriminant": "analytics.discriminant.estimators",
    "RTCMonitor": "analytics.rtc.estimator",
    **dict.fromkeys(
        ["IMR", "XbarR", "XbarS", "EWMA", "CUSUM", "PChart", "NPChart", "CChart", "UChart"],
        "analytics.spc.estimators",
    ),
    "compare_batch": "analytics.drivers.comparison",
    "find_drivers": "analytics.drivers.study",
    "sampling_plan": "analytics.sampling.plans",
    "mean_kinetic_temperature": "analytics.stability.temperature",
    "shelf_life": "analytics.stability.shelf_life",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'analytics' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
