"""Measures of spread within a subgroup, and their distributions for a normal process with σ = 1."""

from dataclasses import dataclass
from functools import cached_property
from math import exp, lgamma, pi, sqrt

import numpy as np
from scipy.special import chdtr, ndtr


@dataclass(frozen=True)
class Range:
    size: int

    def of(self, subgroups: np.ndarray) -> np.ndarray:
        return np.ptp(subgroups, axis=1)

    def share_below(self, width: np.ndarray | float) -> np.ndarray:
        lowest, step = np.linspace(-10, 8, 181, retstep=True)
        others = (ndtr(np.add.outer(width, lowest)) - ndtr(lowest)) ** (self.size - 1)
        return self.size * others @ np.exp(-(lowest**2) / 2) * step / sqrt(2 * pi)

    @cached_property
    def moments(self) -> tuple[float, float]:
        """d₂, to the three decimals of the published tables so that limits agree with theirs, and d₃."""
        nodes, weights = np.polynomial.legendre.leggauss(48)
        widths = 6 * (nodes + 1)
        above = 6 * weights * (1 - self.share_below(widths))
        return round(float(above.sum()), 3), sqrt(2 * widths @ above - above.sum() ** 2)


@dataclass(frozen=True)
class Deviation:
    size: int

    def of(self, subgroups: np.ndarray) -> np.ndarray:
        return subgroups.std(axis=1, ddof=1)

    def share_below(self, width: np.ndarray | float) -> np.ndarray:
        return chdtr(self.size - 1, (self.size - 1) * np.square(width))

    @cached_property
    def moments(self) -> tuple[float, float]:
        """c₄ and √(1 − c₄²)."""
        c4 = sqrt(2 / (self.size - 1)) * exp(lgamma(self.size / 2) - lgamma((self.size - 1) / 2))
        return c4, sqrt(1 - c4**2)


def sigma_within(stretches: list[np.ndarray], measure: Range | Deviation | None = None) -> float:
    """The short-term σ of stretches shaped (subgroups, size): by moving ranges where the size is 1."""
    if stretches[0].shape[1] == 1:
        stretches = [np.hstack([values[:-1], values[1:]]) for values in stretches]
    subgroups = np.vstack(stretches)
    measure = measure or Range(subgroups.shape[1])
    return float(measure.of(subgroups).mean() / measure.moments[0]) if len(subgroups) else 0.0
