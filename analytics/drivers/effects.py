"""How large a factor's effect is, in the outcome's own units."""

import numpy as np
from scipy.special import softmax
from scipy.stats import t

from analytics.drivers.evidence import Model
from analytics.drivers.findings import Effect
from analytics.drivers.inputs import Batches, Factor

_LEVEL_SIZES = np.geomspace(0.05, 30, 16)
"""Levels are drawn towards each other as far as the data suggest. Otherwise the two extremes would be mostly luck."""
_FREE = np.array([1e3])


def effect_of(factor: Factor, batches: Batches, model: Model) -> Effect:
    """Estimate it beyond what `model` holds, averaging over the drifts."""
    columns, sizes = factor.forms[0], _FREE if factor.is_numeric else _LEVEL_SIZES
    outcome = batches.centred(batches.outcome)
    scale = outcome.std()
    remainders = list(model.remainders(outcome[:, None] / scale))
    fits = [remainder.together(columns, sizes) for remainder in remainders]
    weights = softmax([likelihood[:, 0] for likelihood, *_ in fits])
    # For each drift and size, the coefficients' posterior mean.
    means = np.array([(variances * moments.T) @ directions.T for _, directions, variances, moments in fits])

    low: float | str
    high: float | str
    if factor.is_numeric:
        values = batches.numeric[factor.name]
        low, high = _span(values)
        contrast = np.array([(high - low) * np.abs(columns).max() / np.abs(batches.centred(values)).max()])
    else:
        overall = np.tensordot(weights, means, 2)
        drift, likeliest = np.unravel_index(weights.argmax(), weights.shape)
        _, directions, variances, _ = fits[drift]
        noise = remainders[drift].squares[0] / remainders[drift].freedom
        lowest, highest = _surest_pair(overall, noise * (directions * variances[likeliest]) @ directions.T)
        low, high = factor.levels[lowest], factor.levels[highest]
        contrast = np.zeros(len(overall))
        contrast[[lowest, highest]] = -1, 1

    differences = means @ contrast
    uncertainty = [
        (variances @ (contrast @ directions) ** 2)
        * (remainder.squares[0] - variances @ moments[:, 0] ** 2).clip(0)
        / (remainder.freedom - 1)
        for remainder, (_, directions, variances, moments) in zip(remainders, fits, strict=True)
    ]
    size = np.sum(weights * differences)
    reach = t.ppf(0.975, remainders[0].freedom - 1) * np.sqrt(
        np.sum(weights * (uncertainty + (differences - size) ** 2))
    )
    return Effect(
        low=low, high=high, size=scale * size, interval=(scale * (size - reach), scale * (size + reach))
    )


def _surest_pair(means: np.ndarray, covariance: np.ndarray) -> tuple[int, int]:
    """Return the lower and the higher of the two levels whose difference has the highest lower bound."""
    variances = covariance.diagonal()
    bounds = means - means[:, None] - 2 * np.sqrt((variances + variances[:, None] - 2 * covariance).clip(0))
    bounds[(means < means[:, None]) | np.eye(len(means), dtype=bool)] = -np.inf
    lowest, highest = np.unravel_index(bounds.argmax(), bounds.shape)
    return int(lowest), int(highest)


def _span(values: np.ndarray) -> tuple[float, float]:
    """Return the 10th and 90th percentiles or, where those are equal, the extremes."""
    low, high = np.nanquantile(values, [0.1, 0.9], method="nearest")
    return (float(low), float(high)) if low < high else (float(np.nanmin(values)), float(np.nanmax(values)))
