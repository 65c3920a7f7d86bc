"""Straight lines through the results of several batches, by least squares with one error term."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Line:
    """The fitted mean is `level + slope * (month - centre)`. Its two terms are uncorrelated."""

    centre: float
    level: float
    slope: float
    count: int
    spread: float
    """The sum of squares of the months behind the slope."""

    @property
    def intercept(self) -> float:
        return self.at(0)

    def at(self, month: float) -> float:
        return self.level + self.slope * (month - self.centre)

    def leverage(self, month: float) -> float:
        """Return the variance of the fitted mean, in units of the error's."""
        return 1 / self.count + (month - self.centre) ** 2 / self.spread


@dataclass(frozen=True)
class Fit:
    lines: list[Line]
    """One for each batch."""
    squares: float
    """Of the residuals."""
    freedom: int

    @property
    def variance(self) -> float:
        return self.squares / self.freedom


def fit_lines(months: Floats, values: Floats, batch: NDArray[np.intp], *, common_slope: bool) -> Fit:
    """`batch` numbers the batches from 0. Each slope needs results at two different months."""
    counts = np.bincount(batch)
    centres, levels = np.bincount(batch, months) / counts, np.bincount(batch, values) / counts
    x, y = months - centres[batch], values - levels[batch]
    spreads, products = np.bincount(batch, x * x), np.bincount(batch, x * y)
    if common_slope:
        spreads[:], products[:] = spreads.sum(), products.sum()
    slopes = products / spreads
    columns = (each.tolist() for each in (centres, levels, slopes, counts, spreads))
    lines = [Line(*row) for row in zip(*columns, strict=True)]
    terms = len(lines) + (1 if common_slope else len(lines))
    return Fit(lines, float(((y - slopes[batch] * x) ** 2).sum()), len(values) - terms)
