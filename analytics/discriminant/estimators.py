"""The discriminants as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from analytics.contract import UnusableData
from analytics.discriminant.fitting import class_offsets, fit_linear, fit_quadratic
from analytics.discriminant.rule import Rule, probabilities
from analytics.discriminant.sample import Sample


class RuleClassifier(ClassifierMixin, BaseEstimator):
    """An estimator whose `fit` leaves a `rule_`. `X` has shape (cards, features), and may hold NaN."""

    rule_: Rule
    classes_: np.ndarray

    def predict(self, X: ArrayLike) -> np.ndarray:
        codes = self._log_scores(X).argmax(axis=1)
        return self.classes_[codes]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return each class's probability, weighted by the cost of missing it where one is set."""
        return probabilities(self._log_scores(X))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the log-odds of `classes_[1]`; with more than two classes, a log score for each."""
        scores = self._log_scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def _sample(self, X: ArrayLike, y: ArrayLike) -> Sample:
        values, labels = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan")
        if labels.dtype.kind == "f":  # Only these can be a measurement given by mistake.
            check_classification_targets(labels)
        if labels.dtype == object and any(label is None for label in labels):
            raise UnusableData("A card has no class. Leave out those whose class is not known.")
        sample = Sample.of(values, labels)
        self.classes_ = sample.classes
        return sample

    def _inputs(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "rule_")
        return validate_data(self, X, reset=False, dtype=float, ensure_all_finite="allow-nan")

    def _log_scores(self, X: ArrayLike) -> np.ndarray:
        values = self._inputs(X)
        return self.rule_.log_scores(values)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class _Discriminant(RuleClassifier):
    def __init__(self, priors: ArrayLike | None = None, good: Any = None, cost: float = 1.0) -> None:
        self.priors = priors
        self.good = good
        self.cost = cost

    def _good_and_offsets(self, sample: Sample) -> tuple[int, np.ndarray]:
        classes = len(sample.classes)
        priors = np.ones(classes) if self.priors is None else np.asarray(self.priors, dtype=float)
        if priors.shape != (classes,) or not (np.isfinite(priors) & (priors > 0)).all():
            raise ValueError(f"priors needs a positive number for each of the {classes} classes.")
        if not 0 < self.cost < np.inf:
            raise ValueError("cost must be a positive number.")
        if self.cost != 1 and self.good is None:
            raise ValueError("A cost of passing a bad card needs `good`, the label of the good class.")
        good = classes - 1 if self.good is None else sample.code_of(self.good)
        return good, class_offsets(priors, good, self.cost)


class FisherDiscriminant(_Discriminant):
    """Fisher's linear discriminant, on a pooled and shrunk covariance `D`.

    `priors` follow the sorted classes, and are equal by default. `good` is the good class's label, by default
    the last. `cost` is that of passing a bad card, against 1 for failing a good one.

    With two classes, `weights_` solves `D a = m_good − m_bad`, a card is good when `a·x > threshold_`, and
    `distance_` is the Mahalanobis distance. With more, each has one entry for every class, which sets the
    good class against that one.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        sample = self._sample(X, y)
        good, offsets = self._good_and_offsets(sample)
        return self._adopt(fit_linear(sample, offsets), good)

    @classmethod
    def from_moments(cls, mean_good: ArrayLike, mean_bad: ArrayLike, covariance: ArrayLike) -> Self:
        """Return the discriminant of two known normals, unshrunk. It predicts "good" or "bad"."""
        good, bad, matrix = (np.asarray(given, dtype=float) for given in (mean_good, mean_bad, covariance))
        if good.ndim != 1 or bad.shape != good.shape or matrix.shape != good.shape * 2:
            raise UnusableData("The means must have one length d, and the covariance the shape (d, d).")
        if not all(np.isfinite(given).all() for given in (good, bad, matrix)):
            raise UnusableData("The means and the covariance must be finite numbers.")
        refusal = UnusableData("The covariance must be symmetric and positive definite.")
        if (matrix.diagonal() <= 0).any():
            raise refusal
        gain, centre = matrix.diagonal() ** -0.5, (good + bad) / 2
        correlations = matrix * np.outer(gain, gain)
        if not np.allclose(correlations, correlations.T) or np.linalg.eigvalsh(correlations)[0] < 1e-12:
            raise refusal
        model = cls()
        model.classes_, model.n_features_in_ = np.array(["bad", "good"]), len(good)
        means = (np.stack([bad, good]) - centre) * gain
        return model._adopt(Rule(centre, gain, means, np.linalg.inv(correlations)[None], np.zeros(2)), good=1)

    def _adopt(self, rule: Rule, good: int) -> Self:
        self.rule_ = rule
        self.weights_, self.threshold_, self.distance_ = (
            measure(good, 1 - good)
            if len(self.classes_) == 2
            else np.array([measure(good, other) for other in range(len(self.classes_))])
            for measure in (rule.weights, rule.threshold, rule.distance)
        )
        return self


class QuadraticDiscriminant(_Discriminant):
    """The log-likelihood ratio of normals with a covariance each. Parameters as for `FisherDiscriminant`."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        sample = self._sample(X, y)
        self.rule_ = fit_quadratic(sample, self._good_and_offsets(sample)[1])
        return self
