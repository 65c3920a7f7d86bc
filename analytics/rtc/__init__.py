"""Real-time contrasts with a lasso logistic regression."""

from typing import Any

__all__ = ["RTCMonitor"]


def __getattr__(name: str) -> Any:
    # On first use, because the web server imports this package for the plugin's parameters alone.
    if name != "RTCMonitor":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from analytics.rtc.estimator import RTCMonitor

    return RTCMonitor
