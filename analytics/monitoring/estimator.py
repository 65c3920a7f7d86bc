"""What the control charts share as scikit-learn estimators."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from analytics.contract import Monitoring, Parameters, Progress, Series, State, UnusableData

Sizes = Mapping[str | int, float]


def _batch_number(label: Any) -> int:
    """The same label gives the same number in every call, and no label (None or NaN) gives 0."""
    if label is None or label != label:
        return 0
    text = str(int(label) if isinstance(label, float) and label.is_integer() else label)
    return int.from_bytes(blake2b(text.encode(), digest_size=7).digest()) + 1


def as_series(
    estimator: BaseEstimator,
    X: ArrayLike,
    restarts: ArrayLike | None,
    batches: ArrayLike | None,
    smallest_change: Sizes | None = None,
    *,
    reset: bool,
) -> Series:
    values = validate_data(
        estimator, X, reset=reset, dtype=float, ensure_all_finite=False, ensure_min_samples=0
    )
    names = list(getattr(estimator, "feature_names_in_", [f"column {j}" for j in range(values.shape[1])]))
    numbers = None
    if batches is not None:
        labels = np.atleast_1d(np.asarray(batches, dtype=object))
        known = {label: _batch_number(label) for label in set(labels.flat)}
        numbers = np.array([known[label] for label in labels.flat], dtype=np.int64).reshape(labels.shape)
    sizes = np.zeros(len(names))
    for variable, size in (smallest_change or {}).items():
        if variable not in names and variable not in range(len(names)):
            raise UnusableData(f"`smallest_change` names {variable!r}, which is no column of the history.")
        sizes[names.index(variable) if isinstance(variable, str) else variable] = size
    return Series(names, values, None if restarts is None else np.asarray(restarts), numbers, sizes)


class ChartEstimator(BaseEstimator):
    """After `fit`: `limit_`, `report_`, and `state_`, which is all that was learned."""

    _chart_class: ClassVar[type[Any]]
    _parameters_model: ClassVar[type[Parameters]]
    _limit_key: ClassVar[str] = "limit"

    def fit(
        self,
        X: ArrayLike,
        y: None = None,
        *,
        restarts: ArrayLike | None = None,
        batches: ArrayLike | None = None,
        smallest_change: Sizes | None = None,
    ) -> Self:
        """Learn from in-control points, shape (points, variables), in time order. NaN is a missing value.

        `restarts` is true where a point does not follow on from the one before. `batches` labels each
        point's batch. `smallest_change` gives, by column name or number, the smallest change that matters.
        """
        series = as_series(self, X, restarts, batches, smallest_change, reset=True)
        seed = check_random_state(self.random_state).randint(2**31)
        return self.fit_series(series, seed, lambda done: None)

    def fit_series(self, series: Series, seed: int, progress: Progress) -> Self:
        model = self._parameters_model
        parameters = model(**{name: getattr(self, name) for name in model.model_fields})
        fit = self._chart_class.fit(series, parameters, seed, progress)
        self.state_, self.report_, self.limit_ = fit.state, fit.report, fit.state.values[self._limit_key]
        self.chart_ = self._chart_class(parameters, fit.state)
        return self

    def monitor(
        self,
        X: ArrayLike,
        memory: State | None = None,
        *,
        restarts: ArrayLike | None = None,
        batches: ArrayLike | None = None,
    ) -> Monitoring:
        """Judge new points from a fresh start, or carry on from an earlier result's `memory`.

        The result has `statistic` and `alarm`, shape (points,), and signed `contributions`, shape of `X`.
        """
        check_is_fitted(self, "chart_")
        return self.chart_.monitor(as_series(self, X, restarts, batches, reset=False), memory)
