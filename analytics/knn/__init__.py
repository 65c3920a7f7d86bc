"""Iterative nearest neighbours with per-sample weights: suggestions for a case from past cases."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from analytics.knn.estimator import IterativeKNN

__all__ = ["IterativeKNN"]


def __getattr__(name: str) -> Any:
    # Loaded on first use: the web server imports the plugin for its parameters alone.
    if name != "IterativeKNN":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from analytics.knn.estimator import IterativeKNN

    return IterativeKNN
