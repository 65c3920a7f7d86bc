"""Estimating a linear or a quadratic boundary from a sample."""

import numpy as np
from sklearn.covariance import oas

from analytics.contract import UnusableData
from analytics.discriminant.moments import PRIOR_CARDS, Moments
from analytics.discriminant.rule import Rule
from analytics.discriminant.sample import Sample

MAX_QUADRATIC_FEATURES = 500
_MIN_SHRINKAGE = 1e-6  # Keeps repeated features invertible, however many cards there are.


def class_offsets(priors: np.ndarray, good: int | None, cost: float) -> np.ndarray:
    """Return a rule's offsets, where passing a bad card is `cost` times as bad as failing a good one."""
    offsets = np.log(priors / priors.sum())
    if good is not None:
        offsets[good] -= np.log(cost)
    return offsets


def fit_linear(sample: Sample, offsets: np.ndarray) -> Rule:
    """Pool the covariance, and shrink its correlations towards 0 in Ledoit and Wolf's way.

    The share is the one for normal data (OAS). Their own estimate of it rests on fourth moments, so a few
    outliers inflate it, and correlations that tell the classes apart are shrunk away.
    """
    moments = Moments(sample)
    means, deviations = moments.means[0], np.sqrt(moments.pooled_variances[0])
    residuals = np.nan_to_num(sample.values - means[sample.codes], copy=False)
    lengths = np.linalg.norm(residuals, axis=0)
    varying = lengths > 1e-9
    correlations = np.eye(len(lengths))
    if varying.sum() > 1:
        shrunk, _ = oas(residuals[:, varying] / lengths[varying], assume_centered=True)
        correlations[np.ix_(varying, varying)] = (1 - _MIN_SHRINKAGE) * len(residuals) * shrunk
        np.fill_diagonal(correlations, 1)
    precision = np.linalg.inv(correlations) / np.outer(deviations, deviations)
    return Rule(sample.centre, sample.gain, means, precision[None], offsets)


def fit_quadratic(sample: Sample, offsets: np.ndarray) -> Rule:
    """Give each class a covariance of its own."""
    features = len(sample.gain)
    if features > MAX_QUADRATIC_FEATURES:
        raise UnusableData(
            f"A quadratic boundary takes at most {MAX_QUADRATIC_FEATURES} inputs; there are {features:,}. "
            "Select a few first, or use the linear one."
        )
    # A class with under two cards a feature cannot fix its own covariance, so the prior makes up the lack.
    moments = Moments(
        sample, prior=max(PRIOR_CARDS, 2.0 * np.count_nonzero(sample.gain) - sample.counts.min())
    )
    covariances = np.stack([moments.covariances_with(feature)[0] for feature in range(features)], axis=-1)
    return Rule(sample.centre, sample.gain, moments.means[0], np.linalg.inv(covariances), offsets)
