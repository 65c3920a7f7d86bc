"""The divergence selector as a scikit-learn estimator."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, check_scalar

from analytics.discriminant.estimators import RuleClassifier
from analytics.discriminant.fitting import fit_quadratic
from analytics.divergence.search import saturated, search
from analytics.divergence.selection import largest_set, select


class DivergenceSelector(SelectorMixin, RuleClassifier):
    """Choose the few features that tell classes apart, and classify on them with a quadratic boundary.

    With `n_features=None`, it keeps the smallest set whose divergence J reaches `threshold` and whose
    held-out balanced error is within `gate`. Where none of up to `max_features` does, it keeps the set at
    which that error stops falling. With a number, it keeps so many and applies neither condition.

    After `fit`:

    - `selected_`: the chosen columns, in the order chosen.
    - `divergences_`: J of the first column of the search, of the first two, and so on. With more than two
      classes it is that of the closest pair.
    - `feature_divergences_`: J of each column alone.
    - `errors_`, `threshold_met_`, `gate_met_`: the held-out error for each size, and whether the kept set met
      each condition. They are None where `n_features` is given.
    """

    def __init__(
        self,
        n_features: int | None = None,
        threshold: float = 90.0,
        gate: float = 0.01,
        max_features: int = 15,
    ) -> None:
        self.n_features = n_features
        self.threshold = threshold
        self.gate = gate
        self.max_features = max_features

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._check_parameters()
        sample = self._sample(X, y)
        size = largest_set(sample, self.n_features, self.max_features)
        self.errors_ = self.threshold_met_ = self.gate_met_ = None
        if self.n_features is None:
            selection = select(sample, size, self.threshold, self.gate)
            path, size, self.errors_ = selection.path, selection.best_size, selection.errors
            self.threshold_met_ = bool(selection.reaches_threshold[size - 1])
            self.gate_met_ = bool(selection.passes_gate[size - 1])
        else:
            path = search(sample, size)
        self.selected_ = np.array(path.features[:size])
        self.divergences_, self.feature_divergences_ = path.divergences, saturated(path.own_divergences)
        self.rule_ = fit_quadratic(sample.columns(self.selected_), np.zeros(len(sample.classes)))
        return self

    def _check_parameters(self) -> None:
        if self.n_features is not None:
            check_scalar(self.n_features, "n_features", Integral, min_val=1)
        check_scalar(self.max_features, "max_features", Integral, min_val=1)
        if not (self.threshold >= 0 and 0 <= self.gate <= 1):
            raise ValueError("threshold must be 0 or more, and gate a share from 0 to 1.")

    def _inputs(self, X: ArrayLike) -> np.ndarray:
        return super()._inputs(X)[:, self.selected_]

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "selected_")
        return np.isin(np.arange(self.n_features_in_), self.selected_)
