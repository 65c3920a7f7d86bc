"""Pearson's χ² test of whether a feature is normal within a class."""

import numpy as np
from scipy.special import chdtrc, ndtr

from analytics.discriminant.sample import Sample

MIN_VALUES = 20
"""Four bins, each expecting five values: the least that leaves a degree of freedom."""


def normality(sample: Sample) -> np.ndarray:
    """Return p-values of shape (classes, features): NaN for too few values, 0 where all are equal."""
    return np.array(
        [
            [_p_value(values[~np.isnan(values)]) for values in sample.values[sample.codes == code].T]
            for code in range(len(sample.classes))
        ]
    )


def _p_value(values: np.ndarray) -> float:
    if len(values) < MIN_VALUES:
        return np.nan
    if values.min() == values.max():
        return 0
    bins = min(len(values) // 5, int(np.ceil(2 * len(values) ** 0.4)))  # Equally likely; Moore's number.
    places = ndtr((values - values.mean()) / values.std(ddof=1))
    observed, expected = np.histogram(places, bins, range=(0, 1))[0], len(values) / bins
    return float(chdtrc(bins - 3, np.square(observed - expected).sum() / expected))
