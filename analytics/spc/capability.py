"""How well a process fits within its specification: Cp, Cpk, Pp and Ppk."""

from dataclasses import dataclass
from math import hypot, isfinite, sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtri, ndtri

from analytics.contract import UnusableData
from analytics.monitoring.scaling import rounding_noise
from analytics.spc.dispersion import sigma_within


@dataclass(frozen=True)
class Indices:
    """Capability at one σ. An index is None where a limit that it needs is absent."""

    sigma: float
    potential: float | None
    """(upper − lower) / 6σ"""
    lower: float | None
    upper: float | None
    actual: float
    """The smaller of `lower` and `upper`: the distance from the mean to a limit, over 3σ."""
    potential_interval: tuple[float, float] | None
    actual_interval: tuple[float, float]
    """95%, for normal values: by χ² for `potential`, and by Bissell's approximation for `actual`."""


@dataclass(frozen=True)
class Capability:
    count: int
    mean: float
    within: Indices
    """From the short-term σ: the ranges of subgroups, or moving ranges."""
    overall: Indices
    """From the standard deviation of all the values."""
    cpm: float | None

    @property
    def cp(self) -> float | None:
        return self.within.potential

    @property
    def cpk(self) -> float:
        return self.within.actual

    @property
    def pp(self) -> float | None:
        return self.overall.potential

    @property
    def ppk(self) -> float:
        return self.overall.actual


def _indices(count: int, mean: float, sigma: float, lower: float | None, upper: float | None) -> Indices:
    below = None if lower is None else (mean - lower) / (3 * sigma)
    above = None if upper is None else (upper - mean) / (3 * sigma)
    actual = min(side for side in (below, above) if side is not None)
    margin = float(ndtri(0.975)) * sqrt(1 / (9 * count) + actual**2 / (2 * (count - 1)))
    potential = interval = None
    if below is not None and above is not None:
        potential = (below + above) / 2
        low, high = potential * np.sqrt(chdtri(count - 1, [0.975, 0.025]) / (count - 1))
        interval = float(low), float(high)
    return Indices(sigma, potential, below, above, actual, interval, (actual - margin, actual + margin))


def capability(
    values: ArrayLike,
    lower: float | None = None,
    upper: float | None = None,
    *,
    subgroup_size: int = 1,
    target: float | None = None,
) -> Capability:
    """Judge values in time order against one or both limits, or raise `UnusableData`. NaN is skipped.

    Each `subgroup_size` consecutive values are a subgroup. Cpm needs `target` and both limits.
    """
    lower, upper, target = (None if limit is None else float(limit) for limit in (lower, upper, target))
    if lower is None and upper is None:
        raise UnusableData("Capability needs a lower or an upper limit.")
    if not all(isfinite(limit) for limit in (lower, upper, target) if limit is not None):
        raise UnusableData("A limit must be a finite number. Leave out one that does not exist.")
    if lower is not None and upper is not None and lower >= upper:
        raise UnusableData(f"The lower limit, {lower:g}, must be below the upper, {upper:g}.")
    if not 1 <= subgroup_size <= 25:
        raise UnusableData(f"A subgroup has 1 to 25 values, not {subgroup_size}.")
    given = np.asarray(values, dtype=float)
    if given.ndim != 1 or np.isinf(given).any():
        raise UnusableData("Capability needs one flat list of finite numbers.")
    seen = given[~np.isnan(given)]
    if len(seen) < 2 * subgroup_size:
        raise UnusableData(
            f"Capability needs at least {2 * subgroup_size} values, and there are {len(seen)}."
        )
    # Subgroups are cut before gaps are dropped, so that one gap does not shift all the later ones.
    whole = given[: len(given) // subgroup_size * subgroup_size].reshape(-1, subgroup_size)
    mean, sigma = float(seen.mean()), sigma_within([whole[~np.isnan(whole).any(axis=1)]])
    if sigma <= rounding_noise(seen.mean()):
        raise UnusableData("The values do not vary from one to the next, so capability is not defined.")
    within = _indices(len(seen), mean, sigma, lower, upper)
    overall = _indices(len(seen), mean, float(seen.std(ddof=1)), lower, upper)
    cpm = None
    if within.potential is not None and target is not None:
        cpm = within.potential / hypot(1, (mean - target) / sigma)
    return Capability(len(seen), mean, within, overall, cpm)
