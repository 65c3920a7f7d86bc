"""Linear and quadratic discriminants that grade inspection cards, and the design of checklist cards."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from analytics.discriminant.estimators import FisherDiscriminant, QuadraticDiscriminant

__all__ = ["FisherDiscriminant", "QuadraticDiscriminant"]


def __getattr__(name: str) -> Any:
    # The web server imports this package for the plugins' forms, and should not pay for scikit-learn.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.estimators"), name)
