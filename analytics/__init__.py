"""The numerical methods, in scikit-learn's manner. Nothing here needs Django."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that the web server starts without scikit-learn and numba.
_HOMES = {
    "DivergenceSelector": "analytics.divergence",
    "FisherDiscriminant": "analytics.discriminant",
    "IterativeKNN": "analytics.knn",
    "RTCMonitor": "analytics.rtc",
}
__all__ = ["DivergenceSelector", "FisherDiscriminant", "IterativeKNN", "RTCMonitor"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'analytics' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
